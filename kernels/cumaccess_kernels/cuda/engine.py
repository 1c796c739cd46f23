"""The way into the CUDA engine."""

from collections.abc import Callable

from ..jobs import Job, Map, Operands, Reduction, Scan
from . import driver, elementwise
from .reduce import plan as reduce
from .scan import plan as scan

_RUN: dict[type, Callable[..., None]] = {
    Scan: scan.run,
    Reduction: reduce.run,
    Map: elementwise.run,
}


def run(job: Job, operands: Operands, queue: driver.Queue, scratch: driver.Scratch) -> None:
    """Queue a job on device memory, and return at once."""
    with queue:
        _RUN[type(job)](job, operands, queue, scratch)
