"""Share threads among several scans, such as those of a frame's blocks."""

from collections.abc import Callable
from functools import partial
from typing import Any

from cumaccess_kernels.cpu import pool

from . import _options
from ._checks import Engine


def run_all(jobs: list[tuple[Callable[[], Any], int]], engine: Engine | None) -> list[Any]:
    """Run prepared scans, each given with the size of its host data, and return their results.

    Where many are of a like size, a thread for each beats sharing every one among the threads.
    """
    sizes = [size for _, size in jobs]
    total, results = sum(sizes), {}
    if len(jobs) > 1 and total > 2 * pool.ELEMENTS_PER_THREAD and engine != "cuda":
        threads = _options.threads()
        # Below the lower bound, threads would mostly wait for each other's Python.
        chosen = [i for i, size in enumerate(sizes) if 1 << 16 <= size <= total // threads]

        def run_alone(index: int) -> None:
            with _options.one_thread():
                results[index] = jobs[index][0]()

        if len(chosen) >= threads:
            pool.run((partial(run_alone, index) for index in chosen), threads)
    return [results[i] if i in results else job() for i, (job, _) in enumerate(jobs)]
