"""Runs and groups that each start from a value of their own."""

from dataclasses import dataclass

import numpy as np

from ..dtypes import computed_in
from .base import Element, Input, State, Values, choose
from .words import from_parts, parts_of
from .wrappers import Wrapper

OPENING = Input("opening")  # what a run starts from, if this is its first element
NO_OPENING = Input("no_opening", np.False_)  # whether that is masked

_NO_ELEMENTS, _GIVEN, _ABSENT = np.int32(0), np.int32(1), np.int32(2)


@dataclass(frozen=True)
class FromFirst(Wrapper):
    """Start from the first element's `OPENING`. The state ends with that, and a flag.

    No range can tell whether it begins its run, so each keeps its opening apart until `finish`.
    """

    opening: np.dtype

    inputs = (OPENING, NO_OPENING)

    @property
    def blank(self) -> State:
        """The fields that this adds, for no elements."""
        return (*parts_of(np.zeros((), computed_in(self.opening))[()]), _NO_ELEMENTS)

    @property
    def identity(self) -> State:
        return (*self.inner.identity, *self.blank)

    @property
    def empty(self) -> State:
        return (*self.inner.empty, *self.blank)

    @property
    def shortcut(self) -> None:
        return None  # which would have to take any opening

    def lift(self, element: Element) -> State:
        return (*self.inner.lift(element), *self._own(element))

    def combine(self, left: State, right: State) -> State:
        (one, first), (other, later) = self._split(left), self._split(right)
        return (*self.inner.combine(one, other), *_earlier(first, later))

    def normalize(self, state: State) -> State:
        inner, first = self._split(state)
        return (*self.inner.normalize(inner), *first)

    def finish(self, state: State, element: Element) -> Values:
        inner, first = self._split(state)
        *parts, flag = _earlier(first, self._own(element))  # an exclusive scan may have had none
        lifted = self.inner.lift(Element(from_parts(tuple(parts))))
        start = choose(flag == _ABSENT, self.inner.empty, lifted)
        return self.inner.finish(self.inner.combine(start, inner), element)

    def _own(self, element: Element) -> State:
        value = element[OPENING].astype(computed_in(self.opening))
        return (*parts_of(value), np.where(element[NO_OPENING], _ABSENT, _GIVEN))

    def _split(self, state: State) -> tuple[State, State]:
        count = len(self.blank)
        return state[:-count], state[-count:]


@dataclass(frozen=True)
class Opened(Wrapper):
    """For a reduction of single elements, which turns each lane's `OPENING` into its seed."""

    opening: np.dtype

    shortcut = None

    def lift(self, element: Element) -> State:
        return self.inner.lift(Element(element[OPENING].astype(self.opening)))

    def merge(self, one: State, other: State) -> State:
        return self.inner.combine(one, other)  # of which one is the identity

    def finish(self, state: State, element: Element) -> Values:
        return np.zeros((), self.dtype)[()]  # since only the states are stored


def _earlier(first: State, later: State) -> State:
    return choose(first[-1] != _NO_ELEMENTS, first, later)
