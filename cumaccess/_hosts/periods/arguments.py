"""From a frequency in `by` or `reset` to keys, or to where runs start."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from cumaccess_kernels.dtypes import NAT

from ..._chunked import Context
from ..._execution import execute
from ..._execution.keys import Groups, Periods
from ..._operations.extremes import MAX
from ..._planning import Call
from .order import check_one_way
from .times import periods_of

_NO_KEY = ()  # stands for the missing keys, where they are a group


def is_frequency(reset: Any) -> bool:
    """Tell whether `reset` is meant as a frequency, unless it is a name."""
    return isinstance(reset, str | pd.offsets.BaseOffset)


def settings_of(key: Any) -> dict[str, Any] | None:
    """Return all that decides a key's periods, if it is a `pd.Grouper` with a frequency."""
    if not isinstance(key, pd.Grouper) or key.freq is None:
        return None
    return {each: getattr(key, each) for each in ("freq", "closed", "label", "origin", "offset")}


def grouper_keys(grouper: pd.Grouper, labels: pd.Index, context: Context | None) -> Any:
    """Return the keys that a `pd.Grouper` makes of the labels that it names."""
    if grouper.freq is not None:
        times, periods = periods_of(labels, grouper, "by", context)
        return pd.arrays.IntegerArray(periods, periods == NAT) if times.hasnans else periods
    if grouper.dropna:
        return labels
    codes, distinct = pd.factorize(labels)
    keys = np.fromiter([*distinct, _NO_KEY], object, len(distinct) + 1)
    return pd.Categorical.from_codes(codes % len(keys), pd.Index(keys, object, tupleize_cols=False))


def resets_for(
    frequency: Any, labels: pd.Index, by: Groups | None, context: Context | None, names: str
) -> np.ndarray | Periods:
    """Make runs start where the period differs from that of the group's previous label.

    The argument `reset` is a frequency, since it is none of the `names` which it could have been.
    """
    subject = f"reset={frequency!r}"
    grouper = _grouper(frequency, isinstance(labels, pd.PeriodIndex), names)
    times, periods = periods_of(labels, grouper, f"reset, which does not name {names},", context)
    if times.hasnans:
        raise ValueError(f"{subject} needs a time in every label, but some are missing")
    if context:  # the previous label may be in another chunk
        keep_frequency(context, grouper.freq)
        check_one_way(times, periods, by, context, subject)
        return Periods(periods)
    if by and by.lazy:
        if not (times.is_monotonic_increasing or times.is_monotonic_decreasing):
            check_one_way(times, periods, by, None, subject)
        return Periods(periods)
    if by is None:
        before = np.concatenate([periods[:1], periods[:-1]])
    else:
        latest = Call(MAX, exclusive=True, engine="cpu", hides_null_keys=False)
        previous = execute(latest.with_inputs(initial=-1, by=by), np.arange(len(periods)), 0)
        before = np.where(previous < 0, periods, periods[previous])
    if not times.is_monotonic_increasing and (periods < before).any() and (periods > before).any():
        check_one_way(times, periods, by, None, subject)
    return periods != before


def keep_frequency(context: Context, frequency: Any) -> None:
    """Raise unless `reset` has the first chunk's frequency or, as in that chunk, None."""
    if (first := context.fact("frequency", frequency)) != frequency:
        old, new = (repr(each.freqstr) if each else "none" for each in (first, frequency))
        raise ValueError(
            f"reset must have the same frequency in every batch, {old}, not {new}: or else the "
            "start of a period could be missed. To cut runs in other places too, give masks only"
        )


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
