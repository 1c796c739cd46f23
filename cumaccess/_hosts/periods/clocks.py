"""Times as integers, and between a zone's wall clock and UTC."""

from typing import Any

import numpy as np
import pandas as pd

from ..._arrays import loaded

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
DAY = 86_400 * 10**9


def is_cftime(labels: pd.Index) -> bool:
    """Tell whether labels are in one of cftime's calendars."""
    return isinstance(labels, loaded("xarray", "CFTimeIndex"))


def nanoseconds(time: pd.Timestamp | pd.Timedelta) -> int:
    """Return a duration, or a time since 1970, exactly. A time with a zone counts in UTC."""
    return int(time.asm8.view(np.int64)) * NANOSECONDS[time.unit]


def ticks(times: pd.Index, unit: str = "us", just_before: bool = False) -> np.ndarray:
    """Return the tick in which each time lies, or the instant just before it. None is missing."""
    own = "us" if is_cftime(times) else times.unit
    counts, ratio = times.asi8, NANOSECONDS[unit] // NANOSECONDS[own]
    if ratio == 0:
        factor = NANOSECONDS[own] // NANOSECONDS[unit]
        if max(-int(counts.min()), int(counts.max())) * factor >= 2**63:
            raise OverflowError(f"they do not fit the unit {unit!r}")
        counts = counts * factor
    counts = counts - 1 if just_before else counts
    return counts // ratio if ratio > 1 else counts


def on_wall(time: Any) -> Any:
    """Return what a clock on the wall shows at a time, or at each of several."""
    return time.tz_localize(None)


def when_shown(walls: pd.DatetimeIndex, zone: Any) -> np.ndarray:
    """Return the ticks in UTC at which a zone's clocks first reach some times.

    `tz_localize` cannot: it rounds a time that a clock skips to a whole hour, and calls a repeated
    one by its daylight saving, not by its order.
    """
    if zone is None:
        return walls.asi8

    def offsets(utc: np.ndarray) -> np.ndarray:
        times = pd.DatetimeIndex(utc.view(walls.dtype), tz="UTC")
        return on_wall(times.tz_convert(zone)).asi8 - utc

    wall, day = walls.asi8, DAY // NANOSECONDS[walls.unit]
    old, new = wall - offsets(wall - day), wall - offsets(wall + day)
    found = np.where(old + offsets(old) == wall, old, new)
    # The clocks reach a time that they skip when they change, which lies between the two.
    skipped = np.flatnonzero(found + offsets(found) != wall)
    low, high = new[skipped], old[skipped]
    while (high - low > 1).any():
        middle = low + (high - low) // 2
        is_past = middle + offsets(middle) > wall[skipped]
        low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
    found[skipped] = high
    return found
