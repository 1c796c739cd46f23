"""The CUDA engine's entry point."""

from collections.abc import Callable

from ..jobs import Buffers, Job, Map, Reduction, Scan, Window
from . import driver, elementwise
from .reduce import plan as reduce
from .scan import plan as scan
from .window import plan as window

_RUN: dict[type, Callable[..., None]] = {
    Scan: scan.run,
    Window: window.run,
    Reduction: reduce.run,
    Map: elementwise.run,
}


def run(job: Job, buffers: Buffers, stream: driver.Stream, scratch: driver.Scratch) -> None:
    """Queue a job on device memory, and return at once."""
    with stream:
        _RUN[type(job)](job, buffers, stream, scratch)
