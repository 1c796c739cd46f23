"""Send a checked request on its way: into dask's graph, into PyTorch's, or to an engine."""

from typing import Any

import numpy as np

from .._arrays import is_lazy
from .._gradients import has_gradient
from .._reductions.request import Request as Reduction
from .._rounding import Request as Rounding
from .._scans.given import NOTHING, Given
from .._scans.request import Request as Scan


def scan(request: Scan, x: Any, axis: object, given: Given = NOTHING, out: Any = None) -> Any:
    """Return the scan of any array."""
    if type(x) is not np.ndarray:
        if is_lazy(x):
            from .._lazy import scans

            return scans.scan(request, x, axis, given, out)
        others = given.initial, given.decay
        if out is None and has_gradient(request.operation, request.dtype, x, *others):
            from .._gradients.scans import Recorded

            request = Recorded(*request)
    return request.run(x, axis, given, out)


def reduce(request: Reduction, x: Any, axis: object, out: Any = None) -> Any:
    """Return the reduction of any array."""
    if type(x) is not np.ndarray:
        if is_lazy(x):
            from .._lazy import reductions

            return reductions.reduction(request, x, axis, out)
        if out is None and has_gradient(request.operation, None, x):
            from .._gradients.reductions import Reduce

            return Reduce.apply(request, x, axis)
    return request.run(x, axis, out)


def rounded(request: Rounding, x: Any, out: Any = None) -> Any:
    """Return any array rounded."""
    if is_lazy(x):
        from .._lazy import maps

        return maps.rounded(request, x, out)
    return request.run(x, out)
