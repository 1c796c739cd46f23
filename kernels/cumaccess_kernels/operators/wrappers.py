"""Operators made from other operators."""

from dataclasses import dataclass, field, replace

import numpy as np

from .base import Element, Operator, Shortcut, State, Values
from .words import from_words


@dataclass(frozen=True)
class Wrapper(Operator):
    """An operator that does as `inner` does, in all that a subclass leaves alone."""

    dtype: np.dtype = field(init=False, repr=False)
    inner: Operator

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", self.inner.dtype)

    @property
    def regroups(self) -> bool:
        return self.inner.regroups

    @property
    def selects(self) -> bool:
        return self.inner.selects

    @property
    def counter(self) -> np.dtype | None:
        return self.inner.counter

    @property
    def missing(self) -> Values:
        return self.inner.missing

    @property
    def identity(self) -> State:
        return self.inner.identity

    @property
    def empty(self) -> State:
        return self.inner.empty

    @property
    def shortcut(self) -> Shortcut | None:
        inner = self.inner.shortcut
        return inner and inner._replace(operator=replace(self, inner=inner.operator))

    def lift(self, element: Element) -> State:
        return self.inner.lift(element)

    def skipped(self, element: Element) -> State:
        return self.inner.skipped(element)

    def combine(self, left: State, right: State) -> State:
        return self.inner.combine(left, right)

    def merge(self, one: State, other: State) -> State:
        return self.inner.merge(one, other)

    def settle(self, state: State) -> State:
        return self.inner.settle(state)

    def finish(self, state: State, element: Element) -> Values:
        return self.inner.finish(state, element)


class Flagged(Wrapper):
    """Adds an int32 to the state. Unless a subclass says otherwise, joining keeps all its bits."""

    @property
    def identity(self) -> State:
        return (*self.inner.identity, np.int32(0))

    @property
    def empty(self) -> State:
        return (*self.inner.empty, np.int32(0))

    def skipped(self, element: Element) -> State:
        return (*self.inner.skipped(element), np.int32(0))

    def combine(self, left: State, right: State) -> State:
        return (*self.inner.combine(left[:-1], right[:-1]), left[-1] | right[-1])

    def merge(self, one: State, other: State) -> State:
        return (*self.inner.merge(one[:-1], other[:-1]), one[-1] | other[-1])

    def settle(self, state: State) -> State:
        return (*self.inner.settle(state[:-1]), state[-1])

    def finish(self, state: State, element: Element) -> Values:
        return self.inner.finish(state[:-1], element)


class Resumed(Wrapper):
    """Goes on with a reduction. Each element is the words of a settled state, in no set order."""

    @property
    def shortcut(self) -> None:
        return None

    def lift(self, element: Element) -> State:
        return from_words(self.inner, element.value)

    def combine(self, left: State, right: State) -> State:
        return self.inner.merge(left, right)
