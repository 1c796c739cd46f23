"""From times as users have them to NumPy's dates or durations, in UTC if they have a zone."""

from typing import Any

import numpy as np
import pandas as pd

from cumaccess_kernels.dtypes import native

from .._arrays import is_lazy
from .._chunked import Context
from .._chunked.states import in_finer_unit
from .._execution.times import Times
from .._operations.spans import Labels
from .periods import as_times, clock_of, is_cftime

_HELD_BY_PANDAS = pd.Series | pd.Index | pd.api.extensions.ExtensionArray | list | tuple | range


def times_of(name: str, given: Any, labels: Any, length: Any, context: Context | None) -> Any:
    """Return an input of times as `Times`, unless it is lazy, or None if there are none.

    `given` may stand for the `labels`, which an array lacks.
    """
    if is_lazy(given):
        return given
    values = labels if isinstance(given, Labels) else given
    values, clock = (None, None) if values is None else _converted(values, length == 0)
    if isinstance(given, Labels) and clock is None:
        if given is Labels.IF_TIMES:
            return None
        found = "" if labels is None else f", or labels that are times and not of {labels.dtype}"
        raise ValueError(f"a span of time needs the argument {name}{found}")
    if context and context.is_batch and length:
        values = _like_first(name, values, clock, context)
    return Times(name, values, length)


def _converted(values: Any, is_empty: bool) -> tuple[Any, Any]:
    """Return times as an array, and what they are measured by, or None if they are no times."""
    if is_empty:  # whose dtype may be anything
        return np.empty(np.shape(values), "M8[us]"), "no times"
    if type(values).__module__ == "pyarrow.lib":
        values = pd.arrays.ArrowExtensionArray(values)
    if isinstance(values, np.ma.MaskedArray):
        values = values.data if not values.mask.any() else np.full(values.shape, "NaT", "M8[s]")
    if isinstance(values, _HELD_BY_PANDAS) or getattr(values, "dtype", None) == np.dtype(object):
        labels = pd.Index(values) if np.ndim(values) == 1 else pd.Index([None])
        if (times := as_times(labels.infer_objects(), pd.Timestamp)) is None:
            return (
                _converted(np.asarray(labels), False)
                if labels.dtype.kind in "iu"
                else (np.asarray(values), None)
            )
        clock = clock_of(times)
        dtype = "M8[us]" if is_cftime(times) else f"{times.dtype.kind}8[{times.unit}]"
        return times.asi8.view(dtype), clock if isinstance(clock, str) else "times with a zone"
    if not isinstance(values, np.ndarray):
        return values, None
    if values.dtype.kind not in "mM":
        return values.astype(np.int64) if values.dtype.kind in "iu" else values, None
    by_calendar = values.dtype.kind == "M" and np.datetime_data(values.dtype)[0] in "YM"
    values = values.astype("M8[D]" if by_calendar else native(values.dtype), copy=False)
    return values, clock_of(pd.Index(np.empty(0, f"{values.dtype.kind}8[s]")))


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
    if ((cast := values.astype(dtype)) < values).any():
        raise ValueError(f"{name} must fit {dtype}, as in the first batch, but has finer digits")
    return cast
