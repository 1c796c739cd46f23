"""Segmented scans, for `reset`, periods and adjacent groups, and the scan of a chunk."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..dtypes import NAT
from .base import Element, Input, State, Values, choose
from .words import from_words
from .wrappers import Flagged, Hiding, Wrapper

RESET = Input("reset", np.False_)  # whether the scan restarts here
HEAD = Input("head", np.False_)  # whether it is the first of a group whose elements are adjacent
NULL_KEY = Input("null_key", np.False_)  # whether its group's key is missing
INITIAL = Input("initial")  # the words of the state that its segment starts in
PERIOD = Input("period")  # a segment ends wherever this changes
# These two are for a chunk of a longer axis.
CARRY = Input("carry")  # the state that earlier chunks left, from one operand for each field
START = Input("start")  # the position of the chunk itself

_RESTARTED, _ENDS_AT_HEAD, _NONEMPTY = np.int32(1), np.int32(2), np.int32(4)
_NO_PERIODS = np.int64(NAT), np.int64(NAT), np.int32(0)


@dataclass(frozen=True)
class Segmented(Flagged):
    """Restart at each element with a head flag. The state's flag says that it spans one."""

    exclusive: bool
    head_flags: tuple[str, ...] = (RESET.name, HEAD.name)  # the inputs that mark those elements

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self._flags

    @property
    def _flags(self) -> tuple[Input, ...]:
        return tuple(Input(name, np.False_) for name in self.head_flags)

    def lift(self, element: Element) -> State:
        return (*self.inner.lift(element), self._is_head(element).astype(np.int32))

    def combine(self, left: State, right: State) -> State:
        joined = self.inner.combine(left[:-1], right[:-1])
        cut, flags = self._join_flags(left[-1], right[-1])
        return (*choose(cut, right[:-1], joined), flags)

    def finish(self, state: State, element: Element) -> Values:
        if self.exclusive:
            state = choose(self._in_other_segment(state[-1], element), self.empty, state)
        return super().finish(state, element)

    def _is_head(self, element: Element) -> Values:
        return reduce(np.bitwise_or, (element[each] for each in self._flags))

    def _join_flags(self, left: Values, right: Values) -> tuple[Values, Values]:
        """Tell whether a segment starts after the left state, and return the joined flags."""
        return right != 0, left | right

    def _in_other_segment(self, flags: Values, element: Element) -> Values:
        """Tell whether the state before an element belongs to another segment."""
        return self._is_head(element)


class SegmentedInReverse(Segmented):
    """The same segments in a reverse scan, where a head flag marks a segment's last step."""

    def lift(self, element: Element) -> State:
        flags = np.where(self._is_head(element), _NONEMPTY | _ENDS_AT_HEAD, _NONEMPTY)
        return (*self.inner.lift(element), flags)

    def _join_flags(self, left: Values, right: Values) -> tuple[Values, Values]:
        onward = np.where(left & _ENDS_AT_HEAD != 0, right | _RESTARTED, right)
        nonempty = right != 0
        restarts = nonempty & (onward & _RESTARTED != 0)
        return restarts, np.where(nonempty, onward | left & _RESTARTED, left)

    def _in_other_segment(self, flags: Values, element: Element) -> Values:
        return flags & _ENDS_AT_HEAD != 0


@dataclass(frozen=True)
class WithinPeriods(Wrapper):
    """Restart where the period changes. A chunk cannot know the head flags of its first elements.

    The state ends with its first period, its last, and whether they change in between.
    """

    exclusive: bool

    inputs = (PERIOD,)

    @property
    def identity(self) -> State:
        return (*self.inner.identity, *_NO_PERIODS)

    @property
    def empty(self) -> State:
        return (*self.inner.empty, *_NO_PERIODS)

    def lift(self, element: Element) -> State:
        return (*self.inner.lift(element), element[PERIOD], element[PERIOD], np.int32(0))

    def combine(self, left: State, right: State) -> State:
        (first, before, was_cut), (after, last, is_cut) = left[-3:], right[-3:]
        cut = (is_cut != 0) | (before != after) & (before != NAT) & (after != NAT)
        return (
            *choose(cut, right[:-3], self.inner.combine(left[:-3], right[:-3])),
            np.where(first != NAT, first, after),
            np.where(last != NAT, last, before),
            was_cut | cut.astype(np.int32),
        )

    def normalize(self, state: State) -> State:
        return (*self.inner.normalize(state[:-3]), *state[-3:])

    def finish(self, state: State, element: Element) -> Values:
        if self.exclusive:
            state = choose(state[-2] != element[PERIOD], self.empty, state)
        return self.inner.finish(state[:-3], element)


class Continued(Wrapper):
    """Continue from the carry of earlier chunks.

    The carry is combined last, so the next one is to the bit this chunk's last state, although it
    comes from the chunk's own total. A seed would round differently, and sums could step back.
    """

    inputs = (CARRY, START)

    def lift(self, element: Element) -> State:
        if element[START] is not None:
            element = element.replace(position=element.position + element[START])
        return self.inner.lift(element)

    def finish(self, state: State, element: Element) -> Values:
        return self.inner.finish(self.inner.combine(tuple(element[CARRY]), state), element)


class Finished(Wrapper):
    """Have a scan that summarizes store each group's last result, which makes it a reduction."""

    def summary(self, state: State, element: Element) -> State:
        return (self.output(state, element),)


class Seeded(Wrapper):
    """Start each segment and group from `INITIAL`. A lane's seed would reach only the first."""

    inputs = (INITIAL,)

    def finish(self, state: State, element: Element) -> Values:
        start = from_words(self.inner, element[INITIAL])
        return self.inner.finish(self.inner.combine(start, state), element)


class HideNullKeys(Hiding):
    """Output missing wherever an element's key is missing."""

    inputs = (NULL_KEY,)

    def finish(self, state: State, element: Element) -> Values:
        result = self.inner.finish(state, element).astype(self.dtype)
        return np.where(element[NULL_KEY], self.missing, result)
