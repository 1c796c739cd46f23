"""Share memory and threads among several jobs of host data, such as a frame's blocks."""

import math
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from cumaccess_kernels.cpu import pool
from cumaccess_kernels.layout import ceil_div

from . import _options
from ._arrays import HostArray
from ._prepare import Prepared

_ALIGNMENT = 16  # bytes, as NumPy's own allocations have


def run_all(parts: list[Any]) -> list[Any]:
    """Return a list with each prepared job in it replaced by its result."""
    if len(parts) == 1:
        return [parts[0]()] if type(parts[0]) is Prepared else parts
    done = iter(_run([part for part in parts if type(part) is Prepared]))
    return [next(done) if type(part) is Prepared else part for part in parts]


def _run(tasks: list[Prepared]) -> list[Any]:
    """Where many are of a like size, a thread for each beats sharing every one among them all."""
    sizes = [math.prod(task.job.shape) for task in tasks]
    total = sum(sizes)
    if len(tasks) == 1 or total <= 2 * pool.ELEMENTS_PER_THREAD:
        return [task() for task in tasks]
    roomless = [index for index, task in enumerate(tasks) if not task.out]
    rooms = dict(zip(roomless, _allocate_together([tasks[i] for i in roomless]), strict=True))
    threads = _options.threads()
    # Below the lower bound, threads would mostly wait for each other's Python.
    chosen = [
        index
        for index, size in enumerate(sizes)
        if 1 << 16 <= size <= total // threads and tasks[index].engine != "cuda"
    ]
    alone = chosen if len(chosen) >= threads else []

    results = [None] * len(tasks)

    def run_alone(index: int) -> None:
        with _options.few_threads(1):
            results[index] = tasks[index](rooms.get(index))

    pool.run((partial(run_alone, index) for index in alone), threads)
    for index in sorted(set(range(len(tasks))).difference(alone)):
        results[index] = tasks[index](rooms.get(index))
    return results


def _allocate_together(tasks: list[Prepared]) -> list[HostArray]:
    """Return an array for each job's result, all in one allocation.

    That gets huge pages. Small allocations get few or none, and their page faults can take longer
    than the work.
    """
    sizes = (math.prod(task.job.result_shape) * task.dtype.itemsize for task in tasks)
    *offsets, end = accumulate((_ALIGNMENT * ceil_div(n, _ALIGNMENT) for n in sizes), initial=0)
    memory = np.empty(end, np.uint8)
    return [
        HostArray(np.ndarray(task.job.result_shape, task.dtype, memory, offset, task.job.target))
        for task, offset in zip(tasks, offsets, strict=True)
    ]
