"""The kernel for windows that end at a time, or at the edge of a run."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from ...jobs import Reach, is_within
from ...operators import TIME, Values
from ...operators.base import choose
from ...operators.windows import RUN
from .. import primitives as gpu
from . import middles
from .lanes import Lane
from .pyramid import Pyramid
from .staging import Stage
from .variant import Tiling

_FIRST_STRIDE = 32  # of a search that has no neighbour's result to start from


def searched_windows(lane: Lane, tiling: Tiling, reach: Reach, pyramid: Pyramid) -> None:
    """Compute the results of a thread's steps."""
    variant, operator = lane.variant, lane.operator
    assert variant.search
    origin, last = lane.start, np.maximum(lane.length - 1, 0)
    # With the neighbours': the last step of the row before, and the first of the next.
    steps = [origin + lane.row * variant.items + item for item in range(-1, variant.items + 1)]
    near = [_Near(lane, np.minimum(np.maximum(step, 0), last)) for step in steps]
    for each in near[1:-1]:  # since searches wait for one load after another
        gpu.prefetch(lane.piece.source.at(0, lane.place(each.step), 0))
    starts = _starts(near[1:], reach.behind)
    if variant.search.ends == "at its step":
        stops = [np.minimum(step + 1, lane.length) for step in steps[:-1]]
    elif variant.search.ends == "before its time":
        stops = _starts(near[:-1], np.int64(0))
    else:
        stops = _stops(near[:-1], reach.ahead)

    # Windows that are too short to have a middle are each folded whole.
    has_middle, suffixes, state = starts[-1] <= stops[0], [], operator.empty
    ends = [np.where(has_middle, *pair) for pair in zip(starts[1:], stops[1:], strict=True)]
    oldest = [lane.lift(start, start < end) for start, end in zip(starts, ends, strict=False)]
    entering = pyramid.fold(
        lane, stops[0], np.where(has_middle, stops[-1], stops[0]), variant.items
    )
    for item in reversed(range(variant.items)):
        leaving = pyramid.fold(lane, starts[item] + 1, ends[item], onto=oldest[item])
        suffixes.append(state := lane.combine(leaving, choose(has_middle, state, operator.empty)))
    middle = middles.of_any_range(lane, pyramid, starts[-1], stops[0], state, entering)

    results, state = [], choose(has_middle, middle, operator.empty)
    for step, (start, stop), suffix in zip(
        steps[1:], pairwise(stops), suffixes[::-1], strict=False
    ):
        if variant.search.ends == "at its step":
            state = lane.combine(state, lane.lift(step, has_middle))
        else:
            state = lane.combine(
                state, pyramid.fold(lane, start, np.where(has_middle, stop, start))
            )
        results.append(operator.output(operator.combine(suffix, state), lane.element(step)))
    Stage(lane, 0, origin).store(results, origin, 0)


class _Near:
    """Tells which steps are near one step."""

    def __init__(self, lane: Lane, step: Values) -> None:
        self.lane, self.step = lane, step
        self.time, self.run = self._time(step), lane.read(RUN.name, step)

    def within(self, distance: Values) -> Callable[[Values], Values]:
        """Return the test of whether a step is in the same run, and at most so far away."""
        time, run = self.time, self.run

        def test(other: Values) -> Values:
            found = is_within(self._time(other), time, distance)
            return found if run is None else found & (self.lane.read(RUN.name, other) == run)

        return test

    def _time(self, step: Values) -> Values:
        time = self.lane.read(TIME.name, step)
        return step.astype(np.int64) if time is None else time


def _starts(steps: list[_Near], distance: Values) -> list[Values]:
    """Return for each of some consecutive steps the first that is within a distance of it."""

    def start(near: _Near, earlier: Values) -> Values:
        within = near.within(distance)
        if earlier is None:
            return near.step - _count(lambda k: within(near.step - 1 - k), near.step, _FIRST_STRIDE)
        return earlier + _count(lambda k: within(earlier + k) == 0, near.step - earlier, 2)

    found: list[Values] = [None]
    for near in steps:
        found.append(start(near, found[-1]))
    return found[1:]


def _stops(steps: list[_Near], distance: Values) -> list[Values]:
    """Return for each the step after the last that is within a distance of it."""

    def stop(near: _Near, earlier: Values) -> Values:
        within, first = near.within(distance), np.minimum(near.step + 1, near.lane.length)
        first, stride = (
            (first, _FIRST_STRIDE) if earlier is None else (np.maximum(first, earlier), 2)
        )
        return first + _count(lambda k: within(first + k), near.lane.length - first, stride)

    found: list[Values] = [None]
    for near in steps:
        found.append(stop(near, found[-1]))
    return found[1:]


def _count(holds: Callable[[Values], Values], most: Values, stride: int) -> Values:
    """Return for how many of 0, 1, 2 and so on a test holds, by galloping and then bisecting."""

    def probe(current: tuple[Values, Values]) -> tuple[Values, Values]:
        low, high = current
        tried = low + np.minimum(low + (stride - 1), high - low - 1 >> 1)
        passes = holds(tried)
        return np.where(passes, tried + 1, low), np.where(passes, high, tried)

    return gpu.repeat(lambda current: current[0] < current[1], probe, (most * 0, most))[0]
