"""The CUDA engine's entry point."""

from collections.abc import Callable
from typing import Any

from ..jobs import GROUP, ROUTE, Buffers, Job, Map, Reduction, Scan, Serial, Window
from . import driver, elementwise, routing
from .reduce import plan as reduce
from .scan import plan as scan
from .serial import plan as serial
from .tables import plan as tables
from .window import plan as window

_RUN: dict[type, Callable[..., None]] = {
    Scan: scan.run,
    Serial: serial.run,
    Window: window.run,
    Reduction: reduce.run,
    Map: elementwise.run,
}


def run(job: Job, buffers: Buffers, stream: driver.Stream, scratch: driver.Scratch) -> None:
    """Queue a job on device memory, and return at once."""
    own: Any = job
    names = [each.name for each in own.operands] if buffers.operands else ()
    with stream:
        if ROUTE.name in names:
            routing.run(own, buffers, stream, scratch, _RUN[type(job)])
        elif GROUP.name in names:
            tables.run(own, buffers, stream, scratch)
        else:
            _RUN[type(job)](job, buffers, stream, scratch)
