"""Where each window starts and stops. Both only ever move forwards."""

from functools import reduce

import numpy as np

from ...compiler.values import stack
from ...jobs import Reach, is_within
from ...operators import HEAD, RESET, TIME, Values
from ..loops import Variable, as_long_as, only_if
from .blocks import Block

_TRIED = 16  # starts


class CountedBounds:
    """Those of windows of so many steps. Parts share theirs, so must go beyond the lane."""

    def __init__(self, block: Block, reach: Reach, first: Values) -> None:
        self.block, self.reach = block, reach

    def at(self, step: Values) -> tuple[Values, Values]:
        """Return the first step in a window, and that after its last."""
        start, stop = step - self.reach.behind, step + self.reach.ahead + 1
        if self.block.variant.form == "parts":
            return start, stop
        length = self.block.length
        start, stop = (np.minimum(np.maximum(each, 0), length) for each in (start, stop))
        return start, stop


class SearchedBounds:
    """Those of windows that end at a time, or at the edge of a run."""

    def __init__(self, block: Block, reach: Reach, first: Values) -> None:
        assert block.variant.search
        self.block, self.reach, self.search = block, reach, block.variant.search
        start = Variable(first)

        def goes_back() -> Values:
            step = start.value
            reaches = self._is_within(np.maximum(step - 1, 0), first, reach.behind)
            return (step > 0) & (self._is_head(step) == 0) & reaches

        with as_long_as(goes_back):
            start.value -= 1
        # Trying several starts at once saves mispredictions, and no step waits for the one before.
        self.first, self.stop = start, Variable(start.value)
        self.times = Variable(self._times(start.value))

    def at(self, step: Values) -> tuple[Values, Values]:
        """Return the first step in a window, and that after its last."""

        def skipped() -> Values:
            return is_within(self.times.value, self._time(step), self.reach.behind).first_true()

        def try_from(first: Values) -> None:
            self.first.value, self.times.value = first, self._times(first)

        with only_if(self._is_head(step)):
            try_from(step)
        with as_long_as(lambda: skipped() == _TRIED):
            try_from(self.first.value + _TRIED)
        start = self.first.value + skipped()
        if self.search.ends == "at its step":
            return start, step + 1
        self.stop.value = np.maximum(self.stop.value, start)
        with as_long_as(lambda: self._takes(self.stop.value, step)):
            self.stop.value += 1
        return start, self.stop.value

    def _takes(self, other: Values, step: Values) -> Values:
        """Tell whether a step's window goes on to another step."""
        if self.search.ends == "before its time":
            return (other < step) & (self._time(other) != self._time(step))
        length = self.block.length
        inside = np.minimum(other, length - 1)
        reaches = (self._is_head(inside) == 0) & self._is_within(inside, step, self.reach.ahead)
        return (other <= step) | (other < length) & reaches

    def _is_within(self, other: Values, step: Values, distance: Values) -> Values:
        return is_within(self._time(other), self._time(step), distance)

    def _time(self, step: Values) -> Values:
        return self.block.read(TIME.name, step) if self.search.by_time else step

    def _times(self, first: Values) -> Values:
        last = self.block.length - 1
        return stack([self._time(np.minimum(first + each, last)) for each in range(_TRIED)])

    def _is_head(self, step: Values) -> Values:
        flags = (self.block.read(each.name, step) for each in (HEAD, RESET))
        return reduce(np.bitwise_or, [each for each in flags if each is not None], np.False_)
