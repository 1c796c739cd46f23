"""The CPU engine's entry point."""

import math
from collections.abc import Callable
from types import ModuleType

import numpy as np

from ..jobs import Buffers, Job, Map, Reduction, Scan, Serial, Window
from ..views import View, address_of, c_strides
from . import elementwise, pool, serial
from .reduce import plan as reduce
from .scan import plan as scan
from .window import plan as window

_KINDS: dict[type, ModuleType] = {
    Scan: scan,
    Serial: serial,
    Window: window,
    Reduction: reduce,
    Map: elementwise,
}


def useful_threads(job: Job) -> int:
    """Return how many threads a job could keep busy, which is at least 1."""
    size = math.prod(job.shape)
    if type(job) in (Reduction, Map):
        # What a reduction or a map costs is its bytes, and a scan's element takes as long as eight.
        size = size * job.dtype.itemsize // 8
    return size // pool.ELEMENTS_PER_THREAD or 1


def run(job: Job, buffers: Buffers, threads: int) -> None:
    """Run a job on host memory, with at most `threads` threads."""
    _KINDS[type(job)].run(job, buffers, min(threads, useful_threads(job)) if threads > 1 else 1)


def bind_small(job: Job, dtype: np.dtype) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from a job's source to a new result, for a job without operands.

    It stays on this thread, and has the least Python around its kernel.
    """
    call, shape, strides = _KINDS[type(job)].only_call(job), job.result_shape, job.target
    is_c_order = strides == c_strides(shape, dtype.itemsize)  # which is quicker to allocate

    def result_for(source: np.ndarray) -> np.ndarray:
        result = (
            np.empty(shape, dtype) if is_c_order else np.ndarray(shape, dtype, None, 0, strides)
        )
        if call:
            call((address_of(source), address_of(result), 0, 0, 0))  # no seeds, position or table
        else:
            run(job, Buffers(View(source), View(result)), 1)
        return result

    return result_for
