"""From times as users have them to NumPy's dates or durations, in UTC if they have a zone."""

from datetime import UTC
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from cumaccess_kernels.dtypes import NAT, native

from .._arrays import is_arrow, is_lazy, is_polars, is_trainable
from .._chunked import Context
from .._chunked.states import in_finer_unit
from .._execution.times import Times
from .._operations.spans import Labels
from .periods import as_times, clock_of, is_cftime

_HELD_BY_PANDAS = pd.Series | pd.Index | ExtensionArray | np.ndarray | list | tuple | range
_CLOCKS = {kind: clock_of(pd.Index(np.empty(0, f"{kind}8[s]"))) for kind in "mM"}


class _Converted(NamedTuple):
    values: Any  # an array, in which NAT is missing
    clock: Any = None  # what they are measured by, or None if they are no times


def times_of(name: str, given: Any, labels: Any, length: Any, context: Context | None) -> Any:
    """Return an input of times as `Times`, unless it may lack values, or None if there are none.

    `given` may stand for the `labels`, which an array lacks.
    """
    if is_lazy(given) or (is_trainable(given) and not context):
        return given
    source = labels if isinstance(given, Labels) else given
    if length == 0 and source is not None:  # whose dtype may be anything
        return Times(name, np.empty(np.shape(source), "M8[us]"), length)
    are_numbers = isinstance(given, Labels) and labels is not None and labels.dtype.kind in "iuf"
    values, clock = _converted(None if are_numbers else source)  # a range is not spelled out
    if isinstance(given, Labels) and clock is None:
        if given is Labels.IF_TIMES:
            return None
        found = "" if labels is None else f", or labels that are times and not of {labels.dtype}"
        raise ValueError(f"a span of time needs the argument {name}{found}")
    if context and context.is_batch:
        values = _like_first(name, values, clock, context)
    times = Times(name, values, length)
    times.subject = "the labels" if isinstance(given, Labels) else name
    return times


def _converted(values: Any) -> _Converted:
    if is_arrow(values):
        values = pd.arrays.ArrowExtensionArray(values)
    elif is_polars(values):
        from .._execution.keys.polars import times_in

        values = times_in(values)
    if isinstance(values, np.ndarray) and values.dtype != object:
        return _of_numpy(values)
    if not isinstance(values, _HELD_BY_PANDAS):
        return _Converted(values)
    if np.ndim(values) != 1:
        return _Converted(np.asarray(values))
    return _of_labels(values if isinstance(values, pd.Index) else pd.Index(values))


def _of_numpy(values: np.ndarray) -> _Converted:
    kind, mask = values.dtype.kind, np.ma.getmask(values)
    if kind not in "iumM":
        return _Converted(values)
    dtype = native(values.dtype) if kind in "mM" else np.dtype(np.int64)
    by_calendar = kind == "M" and np.datetime_data(values.dtype)[0] in ("Y", "M")
    values = np.ma.getdata(values).astype("M8[D]" if by_calendar else dtype, copy=False)
    if mask.any():
        values = np.where(mask, NAT, values.view(np.int64)).view(values.dtype)
    return _Converted(values, _CLOCKS.get(kind))


def _of_labels(labels: pd.Index) -> _Converted:
    if isinstance(labels, pd.CategoricalIndex):
        labels = pd.Index(np.asarray(labels))
    if labels.dtype.kind in "iu":
        return _of_numpy(np.ma.MaskedArray(labels.fillna(0).to_numpy(), labels.isna()))
    if type(labels) is pd.Index and labels.dtype == object:
        labels = labels.infer_objects()
    if (times := as_times(labels, UTC)) is None:
        return _Converted(np.asarray(labels))
    clock = clock_of(times)
    dtype = "M8[us]" if is_cftime(times) else f"{times.dtype.kind}8[{times.unit}]"
    return _Converted(
        times.asi8.view(dtype), clock if isinstance(clock, str) else "times with a zone"
    )


def _like_first(name: str, values: Any, clock: Any, context: Context) -> Any:
    """Return a batch's times in the unit of the states: microseconds, or a finer first one."""
    if (first := context.fact("sort of times", clock)) != clock:
        raise ValueError(f"{name} must stay {first or 'numbers'}, not become {clock or 'numbers'}")
    if clock is None:
        return values
    finest = np.promote_types(values.dtype, f"{values.dtype.kind}8[us]")
    dtype = context.fact("dtype of times", finest)
    if np.can_cast(values.dtype, dtype):
        return values if values.dtype == dtype else in_finer_unit(values, dtype)
    if not ((cast := values.astype(dtype)) < values).any():
        return cast
    before = context.before_all()
    if not (before.rows and before.rows.reach.by_time and before.rows.times is not None):
        raise ValueError(
            f"{name} must fit {dtype}, as in the first batch, but has finer digits; give every "
            f"batch's as {finest}"
        )
    # A rolling window's rows are all that holds times, so they can be revised.
    before.rows = before.rows._replace(times=in_finer_unit(before.rows.times, finest))
    before.facts["dtype of times"] = finest
    return values
