"""Wrappers that give any operator its treatment of missing values."""

from dataclasses import dataclass, field, replace

import numpy as np

from .base import Operator, Shortcut, State, Values, choose


@dataclass(frozen=True)
class _Wrapper(Operator):
    dtype: np.dtype = field(init=False, repr=False)
    inner: Operator

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", self.inner.dtype)

    @property
    def exact(self) -> bool:
        return self.inner.exact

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

    def settle(self, state: State) -> State:
        return self.inner.settle(state)

    def finish(self, state: State, value: Values) -> Values:
        return self.inner.finish(state, value)


class Skip(_Wrapper):
    """Leave missing elements out, so that their positions show the result so far."""

    def lift(self, value: Values, position: Values) -> State:
        return choose(np.isnan(value), self.empty, self.inner.lift(value, position))


class KeepGaps(_Wrapper):
    """Show missing wherever the element itself is missing."""

    def finish(self, state: State, value: Values) -> Values:
        return np.where(np.isnan(value), self.dtype.type(np.nan), self.inner.finish(state, value))


class MissingUntilSeen(_Wrapper):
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

    def settle(self, state: State) -> State:
        return (*self.inner.settle(state[:-1]), state[-1])

    def finish(self, state: State, value: Values) -> Values:
        result = self.inner.finish(state[:-1], value)
        return np.where(state[-1] != 0, result, self.dtype.type(np.nan))
