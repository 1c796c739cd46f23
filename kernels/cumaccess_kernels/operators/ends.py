"""The first and the last value of a range, and what follows from them: shifts and differences."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..dtypes import NAT, computed_in, has_nan, kind_of
from .base import Element, Input, Operator, State, Values, choose
from .segmented import NULL_KEY
from .windows import FEWEST, has_enough
from .words import from_parts, parts_of

FILL = Input("fill_value")


@dataclass(frozen=True)
class Ends(Operator):
    """The value at one end. A state has the parts of each end that it keeps, and then the count."""

    held: np.dtype  # of the values
    keeps: tuple[Literal["first", "last"], ...]
    tally: np.dtype  # holds every count

    exactly_associative = True

    @property
    def identity(self) -> State:
        blank = parts_of(np.zeros((), computed_in(self.held))[()])
        return (*blank * len(self.keeps), self.tally.type(0))

    def count(self, state: State) -> Values:
        return state[-1]

    def lift(self, element: Element) -> State:
        return (*self._parts(element.value) * len(self.keeps), self.tally.type(1))

    def combine(self, left: State, right: State) -> State:
        joined: State = ()
        for end, ours, theirs in zip(self.keeps, self._ends(left), self._ends(right), strict=True):
            joined += choose(left[-1] > 0 if end == "first" else right[-1] == 0, ours, theirs)
        return (*joined, left[-1] + right[-1])

    def finish(self, state: State, element: Element) -> Values:
        return from_parts(self._ends(state)[0]).astype(self.dtype)

    def _parts(self, value: Values) -> State:
        is_ticks = self.held.kind == "m"  # of which a constant is given as its count
        return parts_of(value.view(self.held) if is_ticks else value.astype(computed_in(self.held)))

    def _ends(self, state: State) -> list[State]:
        size = len(state[:-1]) // len(self.keeps)
        return [state[at : at + size] for at in range(0, len(state) - 1, size)]


class Shift(Ends):
    """The far end of a window, which it keeps first, if the window is whole. Or else `FILL`."""

    inputs = (FEWEST, FILL)

    def finish(self, state: State, element: Element) -> Values:
        whole, (far, *near) = has_enough(state[-1], element), self._ends(state)
        if (fill := element[FILL]) is not None:
            return self._result(choose(whole, far, self._parts(fill)), near, element)
        return np.where(whole, self._result(far, near, element), self._lacking)

    @property
    def _lacking(self) -> Values:
        return self.missing if has_nan(self.dtype) else self.dtype.type(0)  # a mask will tell

    def _result(self, far: State, near: list[State], element: Element) -> Values:
        return from_parts(far).astype(self.dtype)


class Difference(Shift):
    """The near end less the far one. In an exclusive scan, the element itself is the near end."""

    def _result(self, far: State, near: list[State], element: Element) -> Values:
        own = near[0] if near else self._parts(element.value)
        if kind_of(self.held) in "fc":
            return from_parts(tuple(map(np.subtract, own, far))).astype(self.dtype)
        return self._of_whole_numbers(own[0], far[0])

    def _of_whole_numbers(self, own: Values, far: Values) -> Values:
        wrapped, estimate = _differences(own, far)
        if self.dtype.kind == "m":
            return np.where(np.isnan(own) | np.isnan(far), NAT, wrapped).view(self.dtype)
        if self.dtype.kind == "f":
            return np.where(abs(estimate) < 2.0**62, wrapped.astype(self.dtype), estimate)
        return wrapped


def _differences(own: Values, far: Values) -> State:
    """Subtract integers or times, as int64 and as float64."""
    own, far = (each.view(np.int64) if each.dtype.kind == "m" else each for each in (own, far))
    return tuple(own.astype(dtype) - far.astype(dtype) for dtype in (np.int64, np.float64))


class DifferenceOverflows(Difference):
    """True where a difference of integers or times leaves int64."""

    missing = np.False_

    def _of_whole_numbers(self, own: Values, far: Values) -> Values:
        wrapped, estimate = _differences(own, far)
        beyond = abs(estimate - wrapped.astype(np.float64)) > 2.0**63
        return (beyond | (wrapped == NAT)) & (own == own) & (far == far)


@dataclass(frozen=True)
class MaskedEnds(Shift):
    """Given a mask, true where a shift or a difference reads a masked element or none."""

    is_filled: bool
    reads_own: bool

    inputs = (FEWEST,)  # type: ignore[assignment]

    def finish(self, state: State, element: Element) -> Values:
        (far,), *near = self._ends(state)
        masked = np.where(has_enough(state[-1], element), far, np.bool_(not self.is_filled))
        return masked | (near[0][0] if near else element.value) if self.reads_own else masked


class Turns(Ends):
    """In an exclusive scan of times: 1 where they rise, -1 where they fall, and 2 at a NaT."""

    inputs = (NULL_KEY,)

    def finish(self, state: State, element: Element) -> Values:
        own, (before, count) = element.value.view(self.held), state
        way = (own > before).astype(self.dtype) - (own < before).astype(self.dtype)
        return np.where(np.isnan(own), 2, np.where((count > 0) & (element[NULL_KEY] == 0), way, 0))
