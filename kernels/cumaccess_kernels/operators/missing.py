"""Wrappers that give any operator its treatment of missing values."""

import numpy as np

from .base import State, Values, choose
from .wrappers import Wrapper


class Skip(Wrapper):
    """Leave missing elements out, so that their positions show the result so far."""

    def lift(self, value: Values, position: Values) -> State:
        return choose(np.isnan(value), self.empty, self.inner.lift(value, position))


class KeepGaps(Wrapper):
    """Show missing wherever the element itself is missing."""

    def finish(self, state: State, value: Values) -> Values:
        return np.where(np.isnan(value), self.missing, self.inner.finish(state, value))


class MissingUntilSeen(Wrapper):
    """Show missing, not the inner operator's starting value, until an element is taken in."""

    @property
    def identity(self) -> State:
        return (*self.inner.identity, np.int32(0))

    @property
    def empty(self) -> State:
        return (*self.inner.empty, np.int32(0))

    def lift(self, value: Values, position: Values) -> State:
        return (*self.inner.lift(value, position), np.int32(1))

    def combine(self, left: State, right: State) -> State:
        return (*self.inner.combine(left[:-1], right[:-1]), left[-1] | right[-1])

    def merge(self, one: State, other: State) -> State:
        return (*self.inner.merge(one[:-1], other[:-1]), one[-1] | other[-1])

    def settle(self, state: State) -> State:
        return (*self.inner.settle(state[:-1]), state[-1])

    def finish(self, state: State, value: Values) -> Values:
        result = self.inner.finish(state[:-1], value)
        return np.where(state[-1] != 0, result, self.missing)
