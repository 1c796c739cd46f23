"""The chunks that each one's windows reach, so that its results need depend on no others."""

import math

import numpy as np

from cumaccess_kernels.jobs import Reach

from ..._arrays import is_lazy
from ..._operations import Role
from ..._planning import Call
from ..rows import by_group, steps_of, ticks_of
from .arguments import Argument

_Ends = tuple[np.ndarray, np.ndarray]  # the first and the last step of each of some ranges


def neighbours(call: Call, sizes: tuple[int, ...], arrays: list[Argument]) -> list[range] | None:
    """Return a range of chunks for each one, or None if that is known only when they are run."""
    times, keys = ([e.values for e in arrays if e.role is role] for role in (Role.TIME, Role.KEY))
    reach, length = call.reach, sum(sizes)
    if not (reach and length) or math.isnan(length) or any(map(is_lazy, times + keys)):
        return None
    filled = np.flatnonzero(sizes)
    stops = np.cumsum(sizes)
    firsts, lasts = (stops - sizes)[filled], stops[filled] - 1
    if times:
        reached = _in_time(reach, times[0], firsts, lasts)
    elif keys:
        reached = _in_groups(reach, keys[0], firsts)
    else:
        behind, ahead = steps_of(reach, length)
        reached = firsts - behind, np.minimum(lasts + ahead, length - 1)
    if reached is None:
        return None
    lowest, highest = np.tile(np.arange(len(sizes)), (2, 1))
    lowest[filled], highest[filled] = stops.searchsorted(reached, "right")
    return list(map(range, lowest.tolist(), (highest + 1).tolist()))


def _in_time(
    reach: Reach, times: np.ndarray, firsts: np.ndarray, lasts: np.ndarray
) -> _Ends | None:
    """Return the steps that some ranges reach, unless times are in order only within groups."""
    ticks = times.view(np.int64)
    ticks = ticks if ticks[0] <= ticks[-1] else ~ticks
    if (ticks[1:] < ticks[:-1]).any():
        return None
    since = (ticks - ticks[0]).view(np.uint64)  # in which no distance overflows
    (behind, ahead), early, late = ticks_of(reach, times.dtype), since[firsts], since[lasts]
    lowest = since.searchsorted(early - np.minimum(behind, early))
    if not reach.looks_ahead:
        return lowest, lasts
    return lowest, since.searchsorted(late + np.minimum(ahead, since[-1] - late), "right") - 1


def _in_groups(reach: Reach, keys: np.ndarray, firsts: np.ndarray) -> _Ends:
    """Do that for windows that count the steps of their own group."""
    (order, sizes), (behind, ahead) = by_group(keys), steps_of(reach, len(keys))
    stops, steps = sizes.cumsum(), np.arange(len(keys))
    lowest, highest = np.empty((2, len(keys)), int)
    lowest[order] = order[np.maximum(steps - behind, (stops - sizes).repeat(sizes))]
    highest[order] = order[np.minimum(steps + ahead, (stops - 1).repeat(sizes))]
    return np.minimum.reduceat(lowest, firsts), np.maximum.reduceat(highest, firsts)
