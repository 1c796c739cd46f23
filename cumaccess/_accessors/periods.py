"""Frequencies such as "YS-OCT": which period each label lies in, and where a new one begins."""

import copy
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from pandas.tseries.frequencies import to_offset
from xarray.groupers import TimeResampler

from .._groups import Groups
from .._operations import MAX
from .._scans.given import Given
from .._scans.request import Request


def grouper_keys(grouper: pd.Grouper, labels: pd.Index) -> Any:
    """Return the keys that a `pd.Grouper` makes of the labels that it names."""
    if grouper.freq is not None:
        return _periods(labels, grouper, "by")
    return labels if grouper.dropna else pd.factorize(labels, use_na_sentinel=False)[0]


def resets_for(frequency: Any, labels: pd.Index, by: Groups | None, names: str) -> np.ndarray:
    """Return where the period differs from that of the group's previous label.

    `frequency` is an argument `reset` that is none of the `names` which it could have been.
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # pandas 2 calls any mistyped name outdated
            offset = _offset(frequency, isinstance(labels, pd.PeriodIndex))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"reset must be a mask, the name of {names}, or a frequency, not {frequency!r} "
            f"({error})"
        ) from None
    periods = _periods(
        labels, pd.Grouper(freq=offset), f"reset, which does not name {names},"
    ).codes
    if (periods < 0).any():
        raise ValueError(f"reset={frequency!r} needs a time in every label, but some are missing")
    if by is None:
        return np.diff(periods, prepend=periods[:1]) != 0
    latest = Request(MAX, False, "fill", False, True, "cpu", hides_keyless=False)
    return periods != periods[latest.run(np.arange(len(periods)), 0, Given(0, by))]


def _offset(frequency: Any, of_periods: bool) -> Any:
    if of_periods:  # which have names of their own, such as "M"
        with suppress(ValueError):
            return to_offset(frequency, is_period=True)
    return to_offset(frequency)


def _has_times(labels: pd.Index) -> bool:
    return isinstance(labels, pd.PeriodIndex | xr.CFTimeIndex) or labels.dtype.kind in "mM"


def _times(labels: pd.Index) -> pd.Index | None:
    """Return labels, or their only level of times, in a form that can be resampled."""
    levels = [i for i, level in enumerate(getattr(labels, "levels", ())) if _has_times(level)]
    labels = labels.get_level_values(levels[0]) if len(levels) == 1 else labels
    if not _has_times(labels):
        return None
    if isinstance(labels.dtype, pd.ArrowDtype):
        return (pd.DatetimeIndex if labels.dtype.kind == "M" else pd.TimedeltaIndex)(labels)
    return labels.to_timestamp() if isinstance(labels, pd.PeriodIndex) else labels


def _periods(labels: pd.Index, grouper: Any, name: str) -> pd.Categorical:
    """Return the number of each label's period."""
    subject = f"{name} has the frequency {grouper.freq.freqstr!r}"
    if (times := _times(labels)) is None:
        raise ValueError(f"{subject}, which needs labels that are times, not of {labels.dtype}")
    if grouper.freq.n <= 0:
        raise ValueError(f"{subject}, which must be positive")
    try:
        if times.is_monotonic_increasing:
            numbers = _of_sorted(times, grouper)
        else:
            places, distinct = pd.factorize(times, sort=True)
            numbers = np.append(_of_sorted(type(times)(distinct), grouper), -1)[places]
    except (ValueError, ArithmeticError, NotImplementedError) as error:
        raise ValueError(
            f"{subject}, by which these labels cannot be resampled ({error})"
        ) from None
    return pd.Categorical.from_codes(numbers, range(numbers.max(initial=-1) + 1), validate=False)


def _of_sorted(times: pd.Index, grouper: Any) -> np.ndarray:
    if times.empty:
        return np.empty(0, int)
    if isinstance(times, xr.CFTimeIndex):
        settings = {each: getattr(grouper, each) for each in ("closed", "origin", "offset")}
        array = xr.DataArray(times, {"time": times}, "time", "time")
        return TimeResampler(grouper.freq.freqstr, **settings).factorize(array).codes.values
    grouper = copy.copy(grouper)
    grouper.key = grouper.level = None
    is_fixed = isinstance(grouper.freq, pd.offsets.Tick) and grouper.freq.rule_code != "D"
    if is_fixed and grouper.origin not in ("end", "end_day"):  # so that the first label has an edge
        return _of_fixed_length(times, grouper)
    sizes = _sizes(times, grouper).to_numpy()
    sizes = sizes[sizes > 0]
    return np.repeat(np.arange(len(sizes), dtype=np.min_scalar_type(-len(sizes) - 1)), sizes)


def _sizes(times: pd.Index, grouper: Any) -> pd.Series:
    return pd.Series(False, times).groupby(grouper).size()


def _of_fixed_length(times: pd.Index, grouper: Any) -> np.ndarray:
    """Divide, since `resample` would list every empty period too, such as a year's seconds."""
    edge, length = _sizes(times[:1], grouper).index[0], pd.Timedelta(grouper.freq)
    counts = np.asarray((times - edge if grouper.closed == "left" else edge - times) // length)
    return (np.diff(counts, prepend=counts[:1]) != 0).cumsum()
