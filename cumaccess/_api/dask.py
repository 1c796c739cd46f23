"""`.cum` on a dask Series or DataFrame."""

from typing import Any

from dask.dataframe.extensions import register_dataframe_accessor, register_series_accessor

from .._hosts.dask.host import LazyFrame
from .._planning import Call
from .accessor import Accessor
from .pandas import PANDAS


def _apply(call: Call, cum: Any, axis: object = 0, numeric_only: object = False) -> Any:
    return cum._run(LazyFrame(cum._obj, axis, numeric_only), call)


@register_series_accessor("cum")
@register_dataframe_accessor("cum")
class DaskAccessor(Accessor, container=PANDAS._replace(run=_apply)):
    """pandas' scans, rounding and reductions, with lazy results."""
