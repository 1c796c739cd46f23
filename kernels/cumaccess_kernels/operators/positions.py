"""Operators whose state has a position: that of an extreme, or of the first or last value."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..dtypes import computed_in, has_nan
from .base import Element, Operator, State, Values, choose
from .extremes import Extreme
from .words import from_parts, parts_of


@dataclass(frozen=True)
class Position(Operator):
    """The position of an extreme, or -1 for none. Where NaN wins, the first one stays."""

    dtype: np.dtype = field(default=np.dtype(np.int64), init=False, repr=False)
    extreme: Extreme
    later: bool  # whether, of two equal values, the one that is scanned later wins
    index: np.dtype  # holds every position; a narrow one is faster

    @property
    def counter(self) -> np.dtype:
        return self.index

    @property
    def selects(self) -> bool:
        return True

    @property
    def missing(self) -> Values:
        return np.int64(-1)

    @property
    def identity(self) -> State:
        return (*self.extreme.identity, self.index.type(-1))

    def lift(self, element: Element) -> State:
        return (*self.extreme.lift(element), element.position.astype(self.index))

    def combine(self, left: State, right: State) -> State:
        holder, challenger = left[0], right[0]
        holds = self.extreme.beats(holder, challenger)
        if not self.later:
            holds = holds | (holder == challenger)
        if self.extreme.nan == "loses":  # and so does the identity, which is a NaN
            return choose(holds | np.isnan(challenger), left, right)
        holds = holds | np.isnan(holder)
        # Elements may tie with the identity, so its -1 gives way. Masks of values and of positions
        # differ in width, and joining them would be slow.
        if self.later:
            return choose(holds, left, (challenger, _unless_none(right[1], left[1])))
        return choose(holds, (holder, _unless_none(left[1], right[1])), right)

    def merge(self, one: State, other: State) -> State:
        return self.combine(*in_order(one, other))

    def finish(self, state: State, element: Element) -> Values:
        best, position = state
        if self.extreme.nan == "loses":
            position = np.where(np.isnan(best), -1, position)
        return position.astype(self.dtype)


@dataclass(frozen=True)
class Outermost(Operator):
    """The first or the last value. Its position lets states merge in any order.

    As in a `Position`, that is the second field, and -1 for none. An imaginary part follows it.
    """

    last: bool
    index: np.dtype

    exactly_associative = True

    @property
    def counter(self) -> np.dtype:
        return self.index

    @property
    def identity(self) -> State:
        blank = self.missing if has_nan(self.dtype) else self.dtype.type(0)  # a mask will tell
        return self.lift(Element(blank, np.int64(-1)))

    def lift(self, element: Element) -> State:
        real, *imaginary = parts_of(element.value.astype(computed_in(self.dtype)))
        return real, element.position.astype(self.index), *imaginary

    def combine(self, left: State, right: State) -> State:
        return choose(right[1] < 0 if self.last else left[1] >= 0, left, right)

    def merge(self, one: State, other: State) -> State:
        return self.combine(*in_order(one, other))

    def finish(self, state: State, element: Element) -> Values:
        return from_parts((state[0], *state[2:])).astype(self.dtype)


def _unless_none(position: Values, otherwise: Values) -> Values:
    return position & (otherwise | (position >> 8 * position.dtype.itemsize - 1 ^ -1))


def in_order(one: State, other: State) -> tuple[State, State]:
    """Return two states that have positions, the one with the lower position first."""
    ordered = one[1] < other[1]
    return choose(ordered, one, other), choose(ordered, other, one)


def relocated(
    state: State, part: Sequence[int], origin: Sequence[int], whole: Sequence[int]
) -> State:
    """Turn states' flat positions in a box of the shape `part` at `origin` into `whole`'s."""
    rest, flat, stride = state[1].astype(np.int64), 0, 1
    for size, start, length in reversed(list(zip(part, origin, whole, strict=True))):
        rest, index = np.divmod(rest, max(size, 1))
        flat, stride = flat + (start + index) * stride, stride * length
    return state[0], np.where(state[1] < 0, -1, flat).astype(state[1].dtype), *state[2:]
