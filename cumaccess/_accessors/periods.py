"""Frequencies such as "YS-OCT": which period each label lies in, and where a new one begins."""

import copy
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.groupers import TimeResampler

from .._groups import Groups
from .._operations import MAX
from .._scans.given import Given
from .._scans.request import Request


def has_times(labels: pd.Index) -> bool:
    """Tell whether labels are dates, durations or periods."""
    return isinstance(labels, pd.PeriodIndex | xr.CFTimeIndex) or labels.dtype.kind in "mM"


def period_keys(labels: pd.Index, grouper: Any, name: str) -> pd.Categorical:
    """Return the number of each label's period, by a `pd.Grouper` with a frequency."""
    if not has_times(labels):
        raise ValueError(
            f"{name} has the frequency {grouper.freq.freqstr!r}, which needs labels that are "
            f"times, not of dtype {labels.dtype}"
        )
    if isinstance(labels, pd.PeriodIndex):
        labels = labels.to_timestamp()
    elif isinstance(labels.dtype, pd.ArrowDtype):
        labels = (pd.DatetimeIndex if labels.dtype.kind == "M" else pd.TimedeltaIndex)(labels)
    if labels.is_monotonic_increasing:
        numbers = _of_sorted(labels, grouper)
    else:
        places, distinct = pd.factorize(labels, sort=True)
        numbers = np.append(_of_sorted(type(labels)(distinct), grouper), -1)[places]
    return pd.Categorical.from_codes(numbers, range(numbers.max(initial=-1) + 1), validate=False)


def _of_sorted(labels: pd.Index, grouper: Any) -> np.ndarray:
    if labels.empty:
        return np.empty(0, int)
    if isinstance(labels, xr.CFTimeIndex):
        settings = {each: getattr(grouper, each) for each in ("closed", "origin", "offset")}
        times = xr.DataArray(labels, {"time": labels}, "time", "time")
        return TimeResampler(grouper.freq.freqstr, **settings).factorize(times).codes.values
    grouper = copy.copy(grouper)
    grouper.key = grouper.level = None
    sizes = pd.Series(False, labels).groupby(grouper).size().to_numpy()
    sizes = sizes[sizes > 0]
    return np.repeat(np.arange(len(sizes)), sizes)


def resets_for(frequency: Any, labels: pd.Index, by: Groups | None, names: str) -> np.ndarray:
    """Return where the period differs from that of the group's previous label.

    `frequency` is an argument `reset` that is none of the `names` which it could have been.
    """
    try:
        grouper = pd.Grouper(freq=pd.tseries.frequencies.to_offset(frequency))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"reset must be a mask, the name of {names}, or a frequency, not {frequency!r}"
        ) from error
    periods = period_keys(labels, grouper, f"reset, which is not the name of {names},").codes
    if (periods < 0).any():
        raise ValueError(f"reset={frequency!r} needs a time in every label, but some are missing")
    if by is None:
        return np.diff(periods, prepend=periods[:1]) != 0
    latest = Request(MAX, False, "fill", False, True, "cpu", hides_keyless=False)
    return periods != periods[latest.run(np.arange(len(periods)), 0, Given(0, by))]
