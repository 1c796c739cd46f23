"""From a frequency in `by` or `reset` to keys, or to where runs start."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from cumaccess_kernels.dtypes import NAT

from ..._chunked import Context
from ..._execution import execute
from ..._execution.keys import Groups, Key, Periods
from ..._operations.extremes import MAX
from ..._planning import Call
from .order import check_one_way
from .times import periods_of


class Grid(NamedTuple):
    """What the periods in a key were made from."""

    times: pd.Index
    grouper: pd.Grouper
    period_dtype: Any  # that of the labels, if they were periods themselves
    resamples: bool  # whether it came as `reset`, or else in `by`


def is_frequency(reset: Any) -> bool:
    """Tell whether `reset` is meant as a frequency, unless it is a name."""
    return isinstance(reset, str | pd.offsets.BaseOffset | pd.Grouper)


def settings_of(key: Any) -> dict[str, Any] | None:
    """Return all that decides a key's periods, if it is a `pd.Grouper` with a frequency."""
    if not isinstance(key, pd.Grouper) or key.freq is None:
        return None
    return {each: getattr(key, each) for each in ("freq", "closed", "label", "origin", "offset")}


def grouper_key(grouper: pd.Grouper, labels: pd.Index, context: Context | None) -> Key:
    """Return the key that a `pd.Grouper` in `by` makes of the labels that it names."""
    if grouper.freq is None:
        return Key(labels, labels.name, grouper.dropna)
    return _key(labels, grouper, "by", context)


def reset_key(frequency: Any, labels: pd.Index, context: Context | None, names: str) -> Key:
    """Return the key of a `reset` that is none of the `names`, and so must be a frequency."""
    if settings_of(frequency):
        return _key(labels, frequency, "reset", context)
    if isinstance(frequency, pd.Grouper):
        raise ValueError('a pd.Grouper in reset must have a frequency, such as freq="MS"')
    grouper = _grouper(frequency, isinstance(labels, pd.PeriodIndex), names)
    return _key(labels, grouper, f"reset, which does not name {names},", context)


def _key(labels: pd.Index, grouper: pd.Grouper, subject: str, context: Context | None) -> Key:
    times, numbers = periods_of(labels, grouper, subject, context)
    dtype = labels.dtype if isinstance(labels, pd.PeriodIndex) else None
    values = pd.arrays.IntegerArray(numbers, numbers == NAT) if times.hasnans else numbers
    return Key(values, times.name, grid=Grid(times, grouper, dtype, subject != "by"))


def resets_for(frequency: Any, key: Key, by: Groups | None, context: Context | None) -> Any:
    """Make runs start where the period differs from that of the group's previous label."""
    times, periods, subject = key.grid.times, key.values, f"reset={_shown(frequency)}"
    if times.hasnans:
        raise ValueError(f"{subject} needs a time in every label, but some are missing")
    if context:  # the previous label may be in another chunk
        keep_frequency(context, key.grid.grouper)
        check_one_way(times, periods, by, context, subject)
        return Periods(periods)
    if by and by.lazy:
        if not (times.is_monotonic_increasing or times.is_monotonic_decreasing):
            check_one_way(times, periods, by, None, subject)
        return Periods(periods)
    if by is None or (order := by.order) is None:
        return _heads(times, periods, by, subject)
    heads, by = np.empty(len(order), bool), Groups([by.factorized.as_key()[order]], len(order))
    heads[order] = _heads(times[order], periods[order], by, subject)
    return heads


def _heads(times: pd.Index, periods: np.ndarray, by: Groups | None, subject: str) -> np.ndarray:
    if by is None:
        before = np.concatenate([periods[:1], periods[:-1]])
    else:
        latest = Call(MAX, exclusive=True, engine="cpu", hides_null_keys=False)
        previous = execute(latest.with_inputs(initial=-1, by=by), np.arange(len(periods)), 0)
        before = np.where(previous < 0, periods, periods[previous])
    if not times.is_monotonic_increasing and (periods < before).any() and (periods > before).any():
        check_one_way(times, periods, by, None, subject)
    return periods != before


def keep_frequency(context: Context, grouper: pd.Grouper | None) -> None:
    """Raise unless `reset` has the first chunk's periods or, as in that chunk, None."""
    own = settings_of(grouper)
    if grouper and own == settings_of(pd.Grouper(freq=grouper.freq)):
        own = grouper.freq
    if (first := context.fact("frequency", own)) != own:
        old, new = (
            _shown(getattr(each, "freqstr", each)) if each else "none" for each in (first, own)
        )
        raise ValueError(
            f"reset must have the same frequency in every batch, {old}, not {new}: or else the "
            "start of a period could be missed. To cut runs in other places too, give masks only"
        )


def _shown(frequency: Any) -> str:
    if isinstance(frequency, pd.Grouper):  # whose own text lists all its defaults
        return f"pd.Grouper(freq={frequency.freq.freqstr!r})"
    return repr(frequency)


def _grouper(frequency: Any, of_periods: bool, names: str) -> pd.Grouper:
    if of_periods:  # which have names of their own, such as "M"
        with suppress(TypeError, ValueError, Warning):
            return pd.Grouper(freq=to_offset(frequency, is_period=True))
    try:
        return pd.Grouper(freq=frequency)
    # pandas 2 warns that a mistyped name is outdated, and a filter may make that an error.
    except (TypeError, ValueError, NotImplementedError, Warning) as error:
        raise ValueError(
            f"reset must be a mask, the name of {names}, or a frequency, not {frequency!r} "
            f"({error})"
        ) from None
