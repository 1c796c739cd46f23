"""Frequencies such as "YS-OCT": which period each label lies in, and where a new one begins."""

import copy
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from .._arrays import loaded
from .._chunks import Link
from .._operations import MAX
from .._scans.given import Given
from .._scans.request import Request

_NO_KEY = ()  # stands for the missing keys, where they are a group


def is_frequency(reset: Any) -> bool:
    """Tell whether `reset` is meant as a frequency, unless it is a name."""
    return isinstance(reset, str | pd.offsets.BaseOffset)


def grouper_keys(grouper: pd.Grouper, labels: pd.Index, link: Link | None) -> Any:
    """Return the keys that a `pd.Grouper` makes of the labels that it names."""
    if grouper.freq is not None:
        return _periods(labels, grouper, "by", link)
    if grouper.dropna:
        return labels
    codes, distinct = pd.factorize(labels)
    keys = np.fromiter([*distinct, _NO_KEY], object, len(distinct) + 1)
    return pd.Categorical.from_codes(codes % len(keys), pd.Index(keys, object, tupleize_cols=False))


def with_frequency(given: Given, labels: pd.Index, names: str) -> Given:
    """Make runs start where the period differs from that of the group's previous label.

    The argument `reset` is a frequency, since it is none of the `names` which it could have been.
    """
    frequency, by = given.reset, given.by
    try:
        with warnings.catch_warnings(action="ignore"):  # pandas 2 calls any mistyped name outdated
            offset = _offset(frequency, isinstance(labels, pd.PeriodIndex))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"reset must be a mask, the name of {names}, or a frequency, not {frequency!r} "
            f"({error})"
        ) from None
    name = f"reset, which does not name {names},"
    found = _periods(labels, pd.Grouper(freq=offset), name, given.link)
    if ((periods := found.codes) < 0).any():
        raise ValueError(f"reset={frequency!r} needs a time in every label, but some are missing")
    if given.link or (by and by.lazy):  # the previous label may be in another chunk
        return given._replace(reset=None, periods=found.categories.to_numpy(np.int64)[periods])
    if by is None:
        return given._replace(reset=np.diff(periods, prepend=periods[:1]) != 0)
    latest = Request(MAX, False, "fill", False, True, "cpu", hides_keyless=False)
    previous = latest.run(np.arange(len(periods)), 0, Given(0, by))
    return given._replace(reset=periods != periods[previous])


def _offset(frequency: Any, of_periods: bool) -> Any:
    if of_periods:  # which have names of their own, such as "M"
        with suppress(ValueError):
            return to_offset(frequency, is_period=True)
    return to_offset(frequency)


def _is_cftime(labels: pd.Index) -> bool:
    return isinstance(labels, loaded("xarray", "CFTimeIndex"))


def _has_times(labels: pd.Index) -> bool:
    return isinstance(labels, pd.PeriodIndex) or _is_cftime(labels) or labels.dtype.kind in "mM"


def _times(labels: pd.Index) -> pd.Index | None:
    """Return labels, or their only level of times, in a form that can be resampled."""
    levels = [i for i, level in enumerate(getattr(labels, "levels", ())) if _has_times(level)]
    labels = labels.get_level_values(levels[0]) if len(levels) == 1 else labels
    if not _has_times(labels):
        return None
    if isinstance(labels.dtype, pd.ArrowDtype):
        return (pd.DatetimeIndex if labels.dtype.kind == "M" else pd.TimedeltaIndex)(labels)
    return labels.to_timestamp() if isinstance(labels, pd.PeriodIndex) else labels


def _periods(labels: pd.Index, grouper: Any, name: str, link: Link | None) -> pd.Categorical:
    """Return each label's period. With a link, its number is the same in every chunk."""
    subject = f"{name} has the frequency {grouper.freq.freqstr!r}"
    if (times := _times(labels)) is None:
        raise ValueError(f"{subject}, which needs labels that are times, not of {labels.dtype}")
    if grouper.freq.n <= 0:
        raise ValueError(f"{subject}, which must be positive")
    if link and not _is_fixed_in_time(grouper, times):
        times = _anchored(times, grouper, link, subject)
    try:
        if times.is_monotonic_increasing:
            codes, edges = _of_sorted(times, grouper)
        else:
            places, distinct = pd.factorize(times, sort=True)
            codes, edges = _of_sorted(type(times)(distinct), grouper)
            codes = np.append(codes, -1)[places]
        numbers = _numbers(edges, grouper) if link else range(len(edges))
    except (ValueError, ArithmeticError, NotImplementedError) as error:
        raise ValueError(
            f"{subject}, by which these labels cannot be resampled ({error})"
        ) from None
    return pd.Categorical.from_codes(codes[len(times) - len(labels) :], numbers, validate=False)


def _is_fixed_in_time(grouper: Any, times: pd.Index) -> bool:
    """Tell whether the periods lie where they do whatever the first label is."""
    freq = grouper.freq
    if times.dtype.kind == "m" or grouper.origin in ("start", "end", "end_day"):
        return False
    if _has_fixed_length(freq):  # an hour, since a time zone may shift midnight by one
        return pd.Timedelta(hours=1) % pd.Timedelta(freq) == pd.Timedelta(0)
    return freq.n == 1


def _anchored(times: pd.Index, grouper: Any, link: Link, subject: str) -> pd.Index:
    """Put the label that the periods count from before a chunk's own."""
    assert link.anchors is not None
    if grouper.origin in ("end", "end_day"):
        raise ValueError(f"{subject} and counts from the end, which a chunk or batch cannot know")
    name = grouper.key, grouper.level
    if link.anchors.get(name) is None:
        link.anchors[name] = None if times.isna().all() else times.min()
    if (anchor := link.anchors[name]) is None:
        return times
    if (times < anchor).any():
        raise ValueError(f"{subject}, which counts from {anchor}, so no label may be earlier")
    return type(times)(times.insert(0, anchor))


def _numbers(edges: pd.Index, grouper: Any) -> np.ndarray:
    """Return a number for each period, from its edge in time."""
    if _is_cftime(edges):
        return edges.asi8
    is_fine = _has_fixed_length(grouper.freq) and pd.Timedelta(grouper.freq).nanoseconds
    return edges.as_unit("ns" if is_fine else "us").asi8


def _has_fixed_length(freq: Any) -> bool:
    return isinstance(freq, pd.offsets.Tick) and freq.rule_code != "D"


def _of_sorted(times: pd.Index, grouper: Any) -> tuple[np.ndarray, pd.Index]:
    """Return the number of each label's period among those that have any, and their edges."""
    if times.empty:
        return np.empty(0, int), times
    if _is_cftime(times):
        return _of_cftimes(times, grouper)
    grouper = copy.copy(grouper)
    grouper.key = grouper.level = None
    # Only then does the first label have an edge.
    if _has_fixed_length(grouper.freq) and grouper.origin not in ("end", "end_day"):
        return _of_fixed_length(times, grouper)
    sizes = _sizes(times, grouper)
    sizes = sizes[sizes > 0]
    numbers = np.arange(len(sizes), dtype=np.min_scalar_type(-len(sizes) - 1))
    return np.repeat(numbers, sizes.to_numpy()), sizes.index


def _of_cftimes(times: pd.Index, grouper: Any) -> tuple[np.ndarray, pd.Index]:
    import xarray as xr
    from xarray.groupers import TimeResampler

    settings = {each: getattr(grouper, each) for each in ("closed", "origin", "offset")}
    array = xr.DataArray(times, {"time": times}, "time", "time")
    found = TimeResampler(grouper.freq.freqstr, **settings).factorize(array)
    return found.codes.values, xr.CFTimeIndex(found.full_index)


def _sizes(times: pd.Index, grouper: Any) -> pd.Series:
    return pd.Series(False, times).groupby(grouper).size()


def _of_fixed_length(times: pd.Index, grouper: Any) -> tuple[np.ndarray, pd.Index]:
    """Divide, since `resample` would list every empty period too, such as a year's seconds."""
    edge, length = _sizes(times[:1], grouper).index[0], pd.Timedelta(grouper.freq)
    sign = 1 if grouper.closed == "left" else -1
    counts = np.asarray(sign * (times - edge) // length)
    opens = np.diff(counts, prepend=counts[:1] - 1) != 0
    return opens.cumsum() - 1, edge + pd.Index(sign * counts[opens]) * length
