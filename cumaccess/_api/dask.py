"""`.cum` on a dask Series or DataFrame."""

from typing import Any, NamedTuple

from dask.dataframe.extensions import register_dataframe_accessor, register_series_accessor

from .._chunked.graph import snapshot
from .._hosts.dask.host import LazyFrame
from .._hosts.pandas.host import axis_number
from .._planning import Call
from .accessor import Accessor
from .pandas import PANDAS


class _Keys(NamedTuple):
    """What `groupby` keeps. Only a partition can factorize its keys."""

    by: Any
    dropna: bool


def _apply(call: Call, cum: Any, axis: object = 0, numeric_only: object = False) -> Any:
    if isinstance(keys := (call := cum._with_keys(call)).inputs.get("by"), _Keys):
        if axis_number(axis, cum._obj.ndim):
            raise ValueError("axis must be 0, since groupby groups the rows, not 1")
        call = call.with_inputs(by=keys.by)._replace(hides_null_keys=keys.dropna)
    return cum._run(LazyFrame(cum._obj, axis, numeric_only, cum._source), call)


@register_series_accessor("cum")
@register_dataframe_accessor("cum")
class DaskAccessor(Accessor, container=PANDAS._replace(run=_apply)):
    """pandas' scans, rounding and reductions, with lazy results."""

    _is_lazy = True

    def _group(self, by: Any, order_by: Any, dropna: bool) -> Any:
        return _Keys(list(map(snapshot, by)) if isinstance(by, list) else snapshot(by), dropna)
