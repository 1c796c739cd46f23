"""From a chunk's labels to their periods, on the clock and from the anchor of the first chunk."""

from datetime import UTC, timedelta, timezone
from typing import Any

import numpy as np
import pandas as pd

from cumaccess_kernels.dtypes import NAT

from ..._chunked import Context
from . import grids
from .clocks import is_cftime

_NAIVE = "times with no zone"


def periods_of(
    labels: pd.Index, grouper: Any, name: str, context: Context | None
) -> tuple[pd.Index, np.ndarray]:
    """Return labels as times, and the number of each one's period, or NAT if it is missing."""
    subject = f"{name} has the frequency {grouper.freq.freqstr!r}"
    facts = context.before.facts if context else {}
    if context and context.is_batch and not len(labels):  # whose dtype may be anything
        labels = pd.DatetimeIndex([])
    if (times := as_times(labels, facts.get(("clock", grouper.key, grouper.level)))) is None:
        raise ValueError(
            f"{subject}, which needs labels that are times, not of {labels.dtype}. To name the "
            f'times, write pd.Grouper(key="ts", freq="{grouper.freq.freqstr}")'
        )
    if grouper.freq.n <= 0:
        raise ValueError(f"{subject}, which must be positive")
    if context:
        times = _on_first_clock(times, grouper, context, subject)
    present = times[times.notna()] if times.hasnans else times
    first = present.min() if len(present) else None
    if first is not None and isinstance(labels, pd.PeriodIndex):
        first = grids.first_of_periods(first, grouper)
    if context and grids.needs_first(times, grouper):
        first = _anchored(present, first, grouper, context, subject)
    found = _numbered(present, grouper, first, subject) if len(present) else np.empty(0, np.int64)
    if present is times:
        return times, found
    numbers = np.full(len(times), NAT)
    numbers[times.notna()] = found
    return times, numbers


def _numbered(times: pd.Index, grouper: Any, first: Any, subject: str) -> np.ndarray:
    try:
        return grids.numbered(times, grouper, first)
    except (ValueError, ArithmeticError, NotImplementedError) as error:
        raise ValueError(
            f"{subject}, by which these labels cannot be resampled ({error})"
        ) from None


def has_times(labels: pd.Index) -> bool:
    """Tell whether labels are dates, durations or periods."""
    return isinstance(labels, pd.PeriodIndex) or is_cftime(labels) or labels.dtype.kind in "mM"


def as_times(labels: pd.Index, clock: Any) -> pd.Index | None:
    """Return labels, or their only level of times, in a form that can be resampled."""
    levels = [i for i, level in enumerate(getattr(labels, "levels", ())) if has_times(level)]
    labels = labels.get_level_values(levels[0]) if len(levels) == 1 else labels
    if labels.dtype == object and labels.dropna().inferred_type == "date":
        return pd.DatetimeIndex(labels)
    if not has_times(labels):
        # Stamps from both sides of a change of the clocks are objects, if each has its offset.
        is_mixed = not isinstance(clock, str | None) and labels.inferred_type == "datetime"
        is_zoned = is_mixed and all(each.tzinfo for each in labels.dropna())
        return pd.to_datetime(labels, utc=True) if is_zoned else None
    if isinstance(labels.dtype, pd.ArrowDtype):
        if labels.dtype.kind == "m":
            return pd.TimedeltaIndex(labels)
        return pd.DatetimeIndex(labels, tz=getattr(labels.dtype.pyarrow_dtype, "tz", None))
    return labels.to_timestamp() if isinstance(labels, pd.PeriodIndex) else labels


def clock_of(times: pd.Index) -> Any:
    """Return the zone of some times or, if they have none, their sort in words."""
    if is_cftime(times):
        return f"dates in the calendar {times.calendar!r}"
    return "durations" if times.dtype.kind == "m" else times.tz or _NAIVE


def _on_first_clock(times: pd.Index, grouper: Any, context: Context, subject: str) -> pd.Index:
    """Return times in the zone of the first chunk's."""
    name = grouper.key, grouper.level
    if times.isna().all() and (len(times) or is_cftime(times)):  # whose dtype says nothing
        return times
    own, edge = clock_of(times), context.before.facts.get(("edge", *name))
    clock = own if edge is None else _clock_with_edge(times, grouper, edge)
    first = context.fact(("clock", *name), clock)
    if not (isinstance(first, str) or isinstance(own, str)):
        return times.tz_convert(first)
    if len(times) and first != own:
        old, new = (each if isinstance(each, str) else f"times in {each}" for each in (first, own))
        raise ValueError(f"{subject}, so the labels must stay {old}, not become {new}")
    return times


def _clock_with_edge(times: pd.Index, grouper: Any, edge: int) -> Any:
    """Return the clock of a state that was stored without it, but with a period's midnight."""
    if isinstance(own := clock_of(times), str) or grids.is_fixed_in_utc(grouper):
        return own
    time = pd.DatetimeIndex(np.array([edge], "M8[us]"), tz=UTC).tz_convert(own)
    if grids.numbered(time, grouper, time[0])[0] == edge:
        return own
    day = timedelta(days=1)
    ahead = timedelta(microseconds=-edge) % day
    # An offset of +13:00 and one of -11:00 have the same midnights, on different dates.
    return timezone(min(ahead, ahead - day, key=lambda each: abs(each - time[0].utcoffset())))


def _anchored(times: pd.Index, first: Any, grouper: Any, context: Context, subject: str) -> Any:
    """Return the label from which the periods count, given the earliest of a chunk's own."""
    assert context.anchors is not None
    if grouper.origin in ("end", "end_day"):
        raise ValueError(f"{subject} and counts from the end, which a chunk or batch cannot know")
    name = grouper.key, grouper.level
    if context.anchors.get(name) is None:
        context.anchors[name] = first
    if first is None:
        return None
    anchor = context.anchors[name]
    if isinstance(anchor, np.datetime64):  # in UTC, from a state that was stored without its zone
        anchor = context.anchors[name] = pd.Timestamp(anchor, tz=UTC).tz_convert(times.tz)
    if first >= anchor or times.min() >= anchor:
        return anchor
    # Two, since the edges on both sides of a day that a zone skips are one instant.
    probes = type(times)([anchor, anchor + timedelta(days=10)])
    new, old = (_numbered(probes, grouper, each, subject) for each in (first, anchor))
    if (new != old).any():
        raise ValueError(
            f"{subject}, which counts from the earliest label. That was {anchor} in the first "
            f"batch or partition, and {first} would move its periods, so no label may be earlier"
        )
    return first
