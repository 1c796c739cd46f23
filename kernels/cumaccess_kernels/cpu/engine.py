"""The way into the CPU engine."""

import math
from collections.abc import Callable

from ..jobs import Job, Map, Operands, Reduction, Scan
from . import elementwise, pool
from .reduce import plan as reduce
from .scan import plan as scan

_RUN: dict[type, Callable[..., None]] = {
    Scan: scan.run,
    Reduction: reduce.run,
    Map: elementwise.run,
}


def run(job: Job, operands: Operands, thread_limit: Callable[[], int]) -> None:
    """Run a job on host memory. The limit is asked for only if there is work for two."""
    # What a reduction or a map costs is its bytes, and a scan's element takes as long as eight.
    size = (
        math.prod(job.shape)
        if type(job) is Scan
        else math.prod(job.shape) * job.dtype.itemsize // 8
    )
    threads = size // pool.ELEMENTS_PER_THREAD
    _RUN[type(job)](job, operands, min(threads, thread_limit()) if threads > 1 else 1)
