"""The threads that run kernels.

Numba's own `parallel=True` kills a forked child (OpenMP) or aborts when two threads call at once
(workqueue). Kernels that release the GIL, on ordinary threads, survive both. The standard library's
pool would take several times as long to hand work over.
"""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

from ..interrupts import uninterrupted

ELEMENTS_PER_THREAD = 1 << 19  # less work than this is not worth waking a thread

_requests: SimpleQueue[Callable[[], None]]
_workers: list[Thread]


def _reset() -> None:
    global _requests, _workers
    _requests, _workers = SimpleQueue(), []


_reset()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset)  # a child has none of its parent's threads


def _serve(requests: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        requests.get()()


def _start_workers(count: int) -> int:
    """Start workers until there are `count`, and return how many of those are running."""
    with suppress(RuntimeError):  # no thread starts while the interpreter exits
        while len(_workers) < count:
            worker = Thread(target=_serve, args=(_requests,), name="cumaccess", daemon=True)
            worker.start()
            _workers.append(worker)
    return min(count, len(_workers))


def threads_for(threads: int, shape: tuple[int, ...]) -> int:
    """Return how many of `threads` threads the work on an array can keep busy."""
    return max(1, min(threads, math.prod(shape) // ELEMENTS_PER_THREAD))


def ranges(count: int, threads: int) -> list[tuple[int, int]]:
    """Share `range(count)` evenly, and return the start and stop of each share."""
    parts = min(count, threads)
    return list(pairwise(count * i // parts for i in range(parts + 1)))


def call_each(calls: Sequence[Callable[[Any], object]], argument: Any, memory: object) -> None:
    """Make some calls with one argument, on as many threads, each of which keeps `memory` alive."""
    if len(calls) == 1:
        calls[0](argument)
    else:
        run([partial(_holding, memory, call, argument) for call in calls], len(calls))


def _holding(memory: object, call: Callable[[Any], object], argument: Any) -> None:
    call(argument)  # a signal's handler may raise in the caller, which then drops the memory


def run(tasks: Iterable[Callable[[], object]], threads: int) -> None:
    """Run the tasks on up to `threads` threads, this one included."""
    queue = deque(tasks)
    errors: list[BaseException] = []

    def work(pressed: list[int]) -> None:
        while not pressed:
            try:
                task = queue.popleft()
            except IndexError:
                return
            try:
                task()
            except BaseException as error:
                queue.clear()
                errors.append(error)

    def work_locked(busy: Lock, pressed: list[int]) -> None:
        with busy:
            work(pressed)

    while queue:  # again after a Ctrl-C whose handler does not raise
        locks = [Lock() for _ in range(_start_workers(min(threads, len(queue)) - 1))]
        with uninterrupted() as pressed:  # or workers would go on writing after the call
            for lock in locks:
                _requests.put(partial(work_locked, lock, pressed))
            work(pressed)
            for lock in locks:  # a worker that has not started yet will find nothing to do
                with lock:
                    pass
    if errors:
        raise errors.pop(0)
