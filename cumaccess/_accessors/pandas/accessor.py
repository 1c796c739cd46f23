"""What the public methods of `.cum` hand their checked arguments to."""

from typing import Any

from ..._reductions.request import Request as Reduction
from ..._rounding import Request as Rounding
from ..._scans.given import Given
from ..._scans.request import Request as Scan
from .reductions import reduce
from .rounding import round_numbers
from .scans import scan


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
