"""The threads that run kernels.

Numba's own `parallel=True` kills a forked child (OpenMP) or aborts when two threads call at once
(workqueue). Kernels that release the GIL, on an ordinary pool, survive both.
"""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise
from threading import Lock
from typing import Any

from ..interrupts import uninterrupted

ELEMENTS_PER_THREAD = 1 << 18  # less work than this does not repay waking a thread
_CORES = os.cpu_count() or 1


@cache
def _executor(size: int) -> ThreadPoolExecutor:
    """Return a pool. It fills up in time, since it adds a thread whenever none is idle yet."""
    return ThreadPoolExecutor(size, thread_name_prefix="cumaccess")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_executor.cache_clear)  # a child has no threads


def worth_waking(threads: int, shape: tuple[int, ...]) -> int:
    """Return how many of `threads` threads the work on an array can keep busy."""
    return max(1, min(threads, math.prod(shape) // ELEMENTS_PER_THREAD))


def ranges(count: int, threads: int) -> list[tuple[int, int]]:
    """Share `range(count)` evenly, and return the start and stop of each share."""
    parts = min(count, threads)
    return list(pairwise(count * i // parts for i in range(parts + 1)))


def for_each(task: Callable[[Any], object], shares: list[Any]) -> None:
    """Call `task` with each share, on as many threads."""
    if len(shares) == 1:
        task(shares[0])
    else:
        run((partial(task, share) for share in shares), len(shares))


@uninterrupted()  # or threads would go on writing to arrays that the caller has freed
def run(tasks: Iterable[Callable[[], object]], threads: int) -> None:
    """Run the tasks on up to `threads` threads, this one included."""
    queue = deque(tasks)

    def work() -> None:
        while True:
            try:
                task = queue.popleft()
            except IndexError:
                return
            task()

    def help_out(index: int) -> None:
        with enrolling:
            enrolled = index < len(helpers)  # `submit` can queue this and still raise
        if enrolled:
            work()

    helpers: list[Future[None]] = []
    enrolling = Lock()
    try:
        # Where no thread can start, as while the interpreter exits, this one does all the work.
        with suppress(RuntimeError):
            count = min(threads, len(queue)) - 1
            executor = _executor(max(_CORES, 1 << count.bit_length()))
            for index in range(count):
                with enrolling:
                    helpers.append(executor.submit(help_out, index))
        work()
    finally:
        # Also after an error: nothing may go on writing to the caller's arrays.
        queue.clear()
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
