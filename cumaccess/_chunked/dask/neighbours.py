"""The chunks that each one's runs and windows reach, so that its results depend on no others."""

import math

import numpy as np

from cumaccess_kernels.jobs import Reach

from ..._arrays import is_lazy
from ..._operations import Role
from ..._planning import Call
from ..driver import Line
from ..rows import by_group, heads_of, steps_of, ticks_of
from .arguments import Argument

_Ends = tuple[np.ndarray, np.ndarray]  # the first and the last step of each of some ranges


def line_of(call: Call, sizes: tuple[int, ...], arrays: list[Argument], axis: int) -> Line:
    """Return what the arguments in memory tell of chunks of some sizes, which may be unknown."""
    times, keys = ([e.values for e in arrays if e.role is role] for role in (Role.TIME, Role.KEY))
    reach, length = call.reach, sum(sizes)
    line = Line(call.reverse, reach, _are_many(keys, len(sizes)), length < 16 * len(sizes))
    line = line._replace(is_serial=call.operation.is_serial)
    if not length or math.isnan(length):
        return line
    filled, stops = np.flatnonzero(sizes), np.cumsum(sizes)
    ends = (stops - sizes)[filled], stops[filled] - 1

    def chunks(reached: _Ends | None) -> list[range] | None:
        if reached is None:
            return None
        lowest, highest = np.tile(np.arange(len(sizes)), (2, 1))
        lowest[filled], highest[filled] = stops.searchsorted(reached, "right")
        return list(map(range, lowest.tolist(), (highest + 1).tolist()))

    line = line._replace(runs=chunks(_in_runs(call, _heads(arrays, keys, axis), keys, *ends)))
    if not reach or any(map(is_lazy, times + keys)):
        return line
    if times:
        return line._replace(near=chunks(_in_time(reach, times[0], *ends)))
    if keys:
        return line._replace(near=chunks(_in_groups(reach, keys[0], ends[0])))
    behind, ahead = steps_of(reach, length)
    return line._replace(near=chunks((ends[0] - behind, np.minimum(ends[1] + ahead, length - 1))))


def _are_many(keys: list[np.ndarray], chunks: int) -> bool:
    """Tell whether the states of all groups could be a burden beside one of so many chunks."""
    if any(map(is_lazy, keys)):
        return True
    if not (keys and len(numbers := keys[0])):
        return False
    span = float(np.fmax.reduce(numbers)) - float(np.fmin.reduce(numbers))
    return span > len(numbers) / chunks / 8


def _heads(arrays: list[Argument], keys: list[np.ndarray], axis: int) -> np.ndarray | None:
    """Return the steps at which every lane starts a run, as far as `reset` tells that now."""
    for name, _, values, axes in arrays:
        if name == "periods":
            is_sorted = (values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all()
            return heads_of(values) if is_sorted else None
        # A mask cuts only the group of its own step.
        if name == "reset" and axis in axes and not any(map(is_lazy, [values, *keys])):
            return values.all(tuple(each for each in range(values.ndim) if each != axis))
    return None


def _in_runs(
    call: Call,
    heads: np.ndarray | None,
    keys: list[np.ndarray],
    firsts: np.ndarray,
    lasts: np.ndarray,
) -> _Ends | None:
    """Return how far the runs extend that have steps in some ranges."""
    is_lazy_key = any(map(is_lazy, keys))
    if heads is not None and (is_lazy_key or not keys):  # which then cut all groups
        edges = np.concatenate([[0], np.flatnonzero(heads), [len(heads)]])
        before, after = edges.searchsorted((firsts, lasts), "right")
        return edges[before - 1], edges[after] - 1
    # A window gets its periods as a key.
    if not keys or is_lazy(keys[0]) or (heads is None and not call.reach):
        return None
    order, sizes = by_group(keys[0])
    starts = keys[0] != keys[0]  # a step with no key needs no other
    starts = (starts if heads is None else starts | heads)[order]
    starts[sizes.cumsum() - sizes] = True
    sizes = np.diff(opens := np.flatnonzero(starts), append=len(order))
    return _in_steps(order, opens.repeat(sizes), (opens + sizes - 1).repeat(sizes), firsts)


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
    lowest = np.maximum(steps - behind, (stops - sizes).repeat(sizes))
    return _in_steps(order, lowest, np.minimum(steps + ahead, (stops - 1).repeat(sizes)), firsts)


def _in_steps(order: np.ndarray, lows: np.ndarray, highs: np.ndarray, firsts: np.ndarray) -> _Ends:
    """Return the steps that some ranges reach, given how far each reaches in another order."""
    lowest, highest = np.empty((2, len(order)), int)
    lowest[order], highest[order] = order[lows], order[highs]
    return np.minimum.reduceat(lowest, firsts), np.maximum.reduceat(highest, firsts)
