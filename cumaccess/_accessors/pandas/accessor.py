"""What the public methods of `.cum` hand their checked arguments to."""

from typing import Any

import numpy as np

from ..._operations import Operation
from ..._reductions.request import Request as Reduction
from ..._rounding import Request as Rounding
from ..._scans.given import Given
from ..._scans.request import Request as Scan
from ..._scans.request import request as scan_request
from .reductions import reduce
from .rounding import round_numbers
from .scans import scan


def request(
    operation: Operation,
    skipna: object,
    gaps: object,
    reverse: object,
    exclusive: object,
    *others: Any,
    **keywords: Any,
) -> Scan:
    """Check a scan's keywords, with pandas' default for `gaps`."""
    if gaps is None:  # to keep a gap would give away something of the row's own value
        gaps = "carry" if exclusive is True or exclusive is np.True_ else "keep"
    return scan_request(operation, skipna, gaps, reverse, exclusive, *others, **keywords)


class Accessor:
    """Does the work at once. dask's frames have the same methods, over a lazy one."""

    def __init__(self, obj: Any) -> None:
        self._obj = obj

    def _scan(self, request: Scan, axis: object, numeric_only: object, given: Given) -> Any:
        return scan(request, self._obj, axis, numeric_only, given)

    def _reduce(self, request: Reduction, axis: object, numeric_only: object) -> Any:
        return reduce(request, self._obj, axis, numeric_only)

    def _round(self, request: Rounding) -> Any:
        return round_numbers(request, self._obj)
