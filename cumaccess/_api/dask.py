"""`.cum` on a dask Series or DataFrame."""

from typing import Any, NamedTuple

from dask.dataframe.extensions import register_dataframe_accessor, register_series_accessor

from .._chunked.graph import snapshot
from .._hosts.dask.host import LazyFrame
from .._hosts.dask.inputs import names_among
from .._hosts.dask.internals import are_same
from .._hosts.pandas.host import axis_number
from .._planning import Call
from .accessor import Accessor
from .pandas import PANDAS


class _Keys(NamedTuple):
    """What `groupby` keeps. Only a partition can factorize its keys."""

    by: Any
    dropna: bool
    columns: dict[Any, Any]  # those that it names, as they were

    def restored(self, frame: Any) -> Any:
        """Return a frame with those columns, in case others have been assigned to them."""
        for name, column in self.columns.items():
            if not (name in frame.columns and are_same(frame[name], column)):
                frame = frame.copy()
                frame[name] = column
        return frame


def _apply(call: Call, cum: Any, axis: object = 0, numeric_only: object = False) -> Any:
    call, frame, source = cum._with_keys(call), cum._obj, cum._source
    if isinstance(keys := call.inputs.get("by"), _Keys):
        if axis_number(axis, frame.ndim):
            raise ValueError("axis must be 0, since groupby groups the rows, not 1")
        call = call.with_inputs(by=keys.by)._replace(hides_null_keys=keys.dropna)
        if source is None:
            frame = keys.restored(frame)
        else:
            source = keys.restored(source)
    return cum._run(LazyFrame(frame, axis, numeric_only, source), call)


@register_series_accessor("cum")
@register_dataframe_accessor("cum")
class DaskAccessor(Accessor, container=PANDAS._replace(run=_apply)):
    """pandas' scans, rounding and reductions, with lazy results."""

    _is_lazy = True

    def _group(self, by: Any, order_by: Any, dropna: bool) -> Any:
        frame = self._obj if self._source is None else self._source
        keys = by if isinstance(by, list) else [by]
        names = [name for name in names_among(keys) if frame.ndim == 2 and name in frame.columns]
        by = list(map(snapshot, keys)) if keys is by else snapshot(by)
        return _Keys(by, dropna, {name: frame[name] for name in names})
