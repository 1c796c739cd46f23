"""Share memory and threads among several jobs of host data, such as a frame's blocks."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from cumaccess_kernels.cpu import pool
from cumaccess_kernels.layout import ceil_div

from . import _options
from ._prepare import Prepared

_ALIGNMENT = 16  # bytes, as NumPy's own allocations have


def run_all(parts: list[Any]) -> list[Any]:
    """Return a list with each prepared job in it replaced by its result."""
    if len(parts) == 1:
        return [parts[0]()] if type(parts[0]) is Prepared else parts
    done = iter(_run([part for part in parts if type(part) is Prepared]))
    return [next(done) if type(part) is Prepared else part for part in parts]


def _run(tasks: list[Prepared]) -> list[Any]:
    sizes = [math.prod(task.job.shape) for task in tasks]
    if len(tasks) == 1 or _is_small(sizes):
        return [task() for task in tasks]
    _allocate_together([task for task in tasks if not (task.out or task.room)])
    return call_all(tasks, sizes, [task.engine != "cuda" for task in tasks])


def _is_small(sizes: list[int]) -> bool:
    return sum(sizes) <= 2 * pool.ELEMENTS_PER_THREAD


def call_all(calls: Sequence[Callable[[], Any]], sizes: list[int], free: list[bool]) -> list[Any]:
    """Return the results of calls on so many elements. Those that are `free` may leave this thread.

    Where many are of a like size, a thread for each beats sharing every one among the threads.
    """
    threads, total = _options.threads(), sum(sizes)
    # Below the lower bound, threads would mostly wait for each other's Python.
    alone = [i for i, size in enumerate(sizes) if free[i] and 1 << 16 <= size <= total // threads]
    results = {}

    def call_alone(index: int) -> None:
        with _options.few_threads(1):
            results[index] = calls[index]()

    if len(alone) >= threads and not _is_small(sizes):
        pool.run((partial(call_alone, index) for index in alone), threads)
    return [results[i] if i in results else call() for i, call in enumerate(calls)]


def _allocate_together(tasks: list[Prepared]) -> None:
    """Place the results of some jobs in one allocation.

    That gets huge pages. Small allocations get few or none, and their page faults can take longer
    than the work.
    """
    sizes = (_ALIGNMENT * ceil_div(task.nbytes, _ALIGNMENT) for task in tasks)
    *offsets, end = accumulate(sizes, initial=0)
    memory = np.empty(end, np.uint8)
    for task, offset in zip(tasks, offsets, strict=True):
        task.place_in(memory, offset)
