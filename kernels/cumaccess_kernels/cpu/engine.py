"""The CPU engine's entry point."""

import math
from collections.abc import Callable

from ..jobs import Buffers, Job, Map, Reduction, Scan
from . import elementwise, pool
from .reduce import plan as reduce
from .scan import plan as scan

_RUN: dict[type, Callable[..., None]] = {
    Scan: scan.run,
    Reduction: reduce.run,
    Map: elementwise.run,
}


def useful_threads(job: Job) -> int:
    """Return how many threads a job could keep busy, which is at least 1."""
    size = math.prod(job.shape)
    if type(job) is not Scan:
        # What a reduction or a map costs is its bytes, and a scan's element takes as long as eight.
        size = size * job.dtype.itemsize // 8
    return size // pool.ELEMENTS_PER_THREAD or 1


def run(job: Job, buffers: Buffers, threads: int) -> None:
    """Run a job on host memory, with at most `threads` threads."""
    _RUN[type(job)](job, buffers, min(threads, useful_threads(job)) if threads > 1 else 1)
