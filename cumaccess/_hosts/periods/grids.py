"""The periods of `resample`, as a function of a label, a frequency, a zone and the first label.

A period's number is one of its edges, in microseconds since 1970 UTC, or in nanoseconds if the
frequency has any. Stored states hold such numbers, so they must not change.
"""

from typing import Any

import numpy as np
import pandas as pd

from .clocks import DAY, NANOSECONDS, is_cftime, nanoseconds, on_wall, ticks, when_shown

_ONE_DAY = pd.Timedelta(1, "D").as_unit("s")
# Closed on the right, these periods take in the whole day that is their edge.
_ENDS = {"W", "ME", "QE", "YE", "BME", "BQE", "BYE"}
_STARTS = {"MS", "QS", "YS", "BMS", "BQS", "BYS", "SMS", "SME"}


def numbered(times: pd.Index, grouper: Any, first: Any) -> np.ndarray:
    """Return the period of each time. None is missing, and none is earlier than `first`."""
    if is_cftime(times):
        return _of_cftimes(times, grouper, first)
    if has_fixed_length(times, grouper):
        return _of_fixed_length(times, grouper, first)
    edges, labels, unit = listed(grouper, first, times.max())
    numbers = labels // (1000 // NANOSECONDS[unit])
    return looked_up(times, grouper, edges, unit, numbers)


def looked_up(
    times: pd.Index, grouper: Any, edges: np.ndarray, unit: str, numbers: np.ndarray
) -> np.ndarray:
    """Return the period of each time, given those that lie between some edges."""
    counts = ticks(times, unit, grouper.closed == "right" and not _has_whole_days(grouper))
    if times.is_monotonic_increasing:
        return numbers.repeat(np.diff(counts.searchsorted(edges)))
    return numbers[edges.searchsorted(counts, "right") - 1]


def listed(
    grouper: Any, first: pd.Timestamp, last: pd.Timestamp
) -> tuple[np.ndarray, np.ndarray, str]:
    """Return the edges and the labels of days or longer periods around two times, and the unit."""
    walls = (_days if _is_day(grouper) else _calendar)(grouper, first, last)
    labels = when_shown(walls, first.tz)
    edges = when_shown(walls + _ONE_DAY, first.tz) if _has_whole_days(grouper) else labels
    return edges, labels[1:] if grouper.label == "right" else labels[:-1], walls.unit


def first_of_periods(earliest: pd.Timestamp, grouper: Any) -> pd.Timestamp:
    """Return the `first` for a PeriodIndex, whose "2M" starts at the earliest label.

    That of dates ends there, so this is the end of the month before.
    """
    is_multiple = grouper.freq.n > 1 and _has_whole_days(grouper)
    return earliest - grouper.freq.base if is_multiple else earliest


def has_fixed_length(times: pd.Index, grouper: Any) -> bool:
    """Tell whether the periods of some times are found by dividing, or else are `listed`."""
    return times.dtype.kind == "m" or is_fixed_in_utc(grouper)


def needs_first(times: pd.Index, grouper: Any) -> bool:
    """Tell whether the periods could lie elsewhere if the first label were another."""
    freq, origin = grouper.freq, grouper.origin
    if times.dtype.kind == "m":
        return True
    if not isinstance(freq, pd.offsets.Tick | pd.offsets.Day):
        return freq.n > 1 or freq.rule_code == "W" or _rule(grouper) not in _ENDS | _STARTS
    if origin != "start_day":
        return origin in ("start", "end", "end_day")
    # A change of the clocks moves midnight among the periods of a fixed length.
    moves = getattr(times, "tz", None) is not None and is_fixed_in_utc(grouper)
    return moves or DAY % freq.nanos != 0


def is_fixed_in_utc(grouper: Any) -> bool:
    """Tell whether the periods have one length whatever the clocks do, as hours but not days do."""
    return isinstance(grouper.freq, pd.offsets.Tick) and not _is_day(grouper)


def _is_day(grouper: Any) -> bool:
    return isinstance(grouper.freq, pd.offsets.Day)


def _has_whole_days(grouper: Any) -> bool:
    return grouper.closed == "right" and _rule(grouper) in _ENDS


def _rule(grouper: Any) -> str:
    return grouper.freq.rule_code.partition("-")[0]


def _origin(grouper: Any, first: pd.Timestamp, last: pd.Timestamp) -> pd.Timestamp:
    """Return a time that is an edge, but for `offset`. One with no zone is on the wall clock."""
    if not isinstance(origin := grouper.origin, str):
        if (origin.tz is None) != (first.tz is None):
            raise ValueError("the origin must have a time zone if the labels do, and only then")
        return origin if origin.tz is None else origin.tz_convert(first.tz)
    if origin == "end_day":
        return on_wall(last).ceil("D")
    midnight = on_wall(first).normalize()
    return {"start_day": midnight, "epoch": pd.Timestamp(0), "start": first, "end": last}[origin]


def _phase(grouper: Any, origin: int) -> tuple[int, int, str]:
    """Return the periods' length and their first edge since 1970, in a unit that holds both."""
    length = grouper.freq.nanos
    phase = (origin + (nanoseconds(grouper.offset) if grouper.offset else 0)) % length
    return (
        (length, phase, "ns")
        if length % 1000 or phase % 1000
        else (length // 1000, phase // 1000, "us")
    )


def spacing(times: pd.Index, grouper: Any, first: Any) -> tuple[int, int, str]:
    """Return the length of fixed periods, their first edge since 1970, and the unit of both."""
    if times.dtype.kind == "m":
        if not isinstance(grouper.freq, pd.offsets.Tick | pd.offsets.Day):
            raise ValueError("durations need periods of a fixed length, such as '24h' or '3D'")
        origin = nanoseconds(first)
    elif (time := _origin(grouper, first, times.max())).tz is None and first.tz is not None:
        midnight = pd.DatetimeIndex(np.array([time.asm8], "M8[us]"))
        origin = int(when_shown(midnight, first.tz)[0]) * NANOSECONDS["us"]
    else:
        origin = nanoseconds(time)
    return _phase(grouper, origin)


def _of_fixed_length(times: pd.Index, grouper: Any, first: Any) -> np.ndarray:
    """Divide, since to list the edges would list every empty period, such as a year's seconds."""
    length, phase, unit = spacing(times, grouper, first)
    is_right = grouper.closed == "right"
    edges = (ticks(times, unit, is_right) - phase) // length
    edges *= length
    edges += phase + length * is_right
    return edges // 1000 if unit == "ns" and grouper.freq.nanos % 1000 == 0 else edges


def _days(grouper: Any, first: pd.Timestamp, last: pd.Timestamp) -> pd.DatetimeIndex:
    """Return edges on the wall clock, by which days have a fixed length, around two times."""
    length, phase, unit = _phase(grouper, nanoseconds(on_wall(_origin(grouper, first, last))))
    low, high = (
        (nanoseconds(on_wall(each)) // NANOSECONDS[unit] - phase) // length
        for each in (first, last)
    )
    return pd.DatetimeIndex((np.arange(low - 1, high + 3) * length + phase).view(f"M8[{unit}]"))


def _calendar(grouper: Any, first: pd.Timestamp, last: pd.Timestamp) -> pd.DatetimeIndex:
    """Return the edges of weeks, months and the like on the wall clock, around two times."""
    freq = grouper.freq
    low, high = (on_wall(each).as_unit("us").normalize() for each in (first, last))
    low = freq.rollback(low) if grouper.closed == "left" else low - freq
    edges = pd.date_range(low, high + 2 * _ONE_DAY + freq, freq=freq, unit="us")
    return edges.insert(0, edges[0] - freq)


def _of_cftimes(times: pd.Index, grouper: Any, first: Any) -> np.ndarray:
    places, distinct = pd.factorize(np.append(times.to_numpy(), first), sort=True)
    labels, codes = resampled(distinct, grouper)
    return labels.asi8[codes[places[:-1]]]


def resampled(distinct: np.ndarray, grouper: Any, label: Any = None) -> tuple[Any, np.ndarray]:
    """Return the labels of all periods that some sorted cftime dates span, and each date's."""
    import xarray as xr
    from xarray.groupers import TimeResampler

    settings = {each: getattr(grouper, each) for each in ("closed", "origin", "offset")}
    array = xr.DataArray(distinct, {"time": xr.CFTimeIndex(distinct)}, "time", "time")
    found = TimeResampler(grouper.freq.freqstr, label=label, **settings).factorize(array)
    return xr.CFTimeIndex(found.full_index), found.codes.values
