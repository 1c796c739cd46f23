"""Operators made from other operators."""

from dataclasses import dataclass, field, replace

import numpy as np

from .base import Operator, Shortcut, State, Values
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
    def flagged(self) -> bool:
        return self.inner.flagged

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

    def lift(self, value: Values, position: Values) -> State:
        return self.inner.lift(value, position)

    def combine(self, left: State, right: State) -> State:
        return self.inner.combine(left, right)

    def merge(self, one: State, other: State) -> State:
        return self.inner.merge(one, other)

    def settle(self, state: State) -> State:
        return self.inner.settle(state)

    def finish(self, state: State, value: Values) -> Values:
        return self.inner.finish(state, value)


class Resumed(Wrapper):
    """Goes on with a reduction. Each element is the words of a settled state, in no set order."""

    @property
    def flagged(self) -> bool:
        return False

    @property
    def shortcut(self) -> None:
        return None

    def lift(self, value: Values, position: Values) -> State:
        return from_words(self.inner, value)

    def combine(self, left: State, right: State) -> State:
        return self.inner.merge(left, right)
