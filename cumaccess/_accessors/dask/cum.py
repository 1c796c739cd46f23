"""`.cum` on a dask Series or DataFrame. It has pandas' methods, with lazy results."""

from typing import Any

from dask.dataframe.extensions import register_dataframe_accessor, register_series_accessor

from ..._reductions.request import Request as Reduction
from ..._rounding import Request as Rounding
from ..._scans.given import Given
from ..._scans.request import Request as Scan
from ..pandas.accessor import Accessor
from ..pandas.cum import PandasAccessor
from ..pandas.cum_reduce import Reductions
from ..pandas.rounding import round_numbers
from .frames import mapped
from .reductions import reduce
from .scans import scan


class _Lazy(Accessor):
    def _scan(self, request: Scan, axis: object, numeric_only: object, given: Given) -> Any:
        return scan(request, self._obj, axis, numeric_only, given)

    def _reduce(self, request: Reduction, axis: object, numeric_only: object) -> Any:
        return reduce(request, self._obj, axis, numeric_only)

    def _round(self, request: Rounding) -> Any:
        return mapped(round_numbers, request, self._obj)


class LazyReductions(_Lazy, Reductions):
    """Reductions, which compute to what those of pandas objects return."""


@register_series_accessor("cum")
@register_dataframe_accessor("cum")
class DaskAccessor(_Lazy, PandasAccessor):
    """Scans and rounding, which keep the partitions, and reductions under `reduce`."""

    @property
    def reduce(self) -> Reductions:
        """The reductions, as in ``obj.cum.reduce.max()``."""
        return LazyReductions(self._obj)
