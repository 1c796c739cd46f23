"""From a frequency in `by` or `reset` to keys, or to where runs start."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from cumaccess_kernels.dtypes import NAT

from ..._chunks import Link
from ..._operations import MAX
from ..._scans.given import Given
from ..._scans.request import Request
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


def grouper_keys(grouper: pd.Grouper, labels: pd.Index, link: Link | None) -> Any:
    """Return the keys that a `pd.Grouper` makes of the labels that it names."""
    if grouper.freq is not None:
        times, periods = periods_of(labels, grouper, "by", link)
        return pd.arrays.IntegerArray(periods, periods == NAT) if times.hasnans else periods
    if grouper.dropna:
        return labels
    codes, distinct = pd.factorize(labels)
    keys = np.fromiter([*distinct, _NO_KEY], object, len(distinct) + 1)
    return pd.Categorical.from_codes(codes % len(keys), pd.Index(keys, object, tupleize_cols=False))


def with_frequency(given: Given, labels: pd.Index, names: str) -> Given:
    """Make runs start where the period differs from that of the group's previous label.

    The argument `reset` is a frequency, since it is none of the `names` which it could have been.
    """
    subject, by, link = f"reset={given.reset!r}", given.by, given.link
    grouper = _grouper(given.reset, isinstance(labels, pd.PeriodIndex), names)
    times, periods = periods_of(labels, grouper, f"reset, which does not name {names},", link)
    if times.hasnans:
        raise ValueError(f"{subject} needs a time in every label, but some are missing")
    if link:  # the previous label may be in another chunk
        keep_frequency(link, grouper.freq)
        check_one_way(times, periods, by, link, subject)
        return given._replace(reset=None, periods=periods)
    if by and by.lazy:
        if not (times.is_monotonic_increasing or times.is_monotonic_decreasing):
            check_one_way(times, periods, by, None, subject)
        return given._replace(reset=None, periods=periods)
    if by is None:
        before = np.concatenate([periods[:1], periods[:-1]])
    else:
        latest = Request(MAX, False, "fill", False, True, "cpu", hides_keyless=False)
        previous = latest.run(np.arange(len(periods)), 0, Given(-1, by))
        before = np.where(previous < 0, periods, periods[previous])
    if not times.is_monotonic_increasing and (periods < before).any() and (periods > before).any():
        check_one_way(times, periods, by, None, subject)
    return given._replace(reset=periods != before)


def keep_frequency(link: Link, frequency: Any) -> None:
    """Raise unless `reset` has the first chunk's frequency or, as in that chunk, None."""
    if (first := link.fact("frequency", frequency)) != frequency:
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
