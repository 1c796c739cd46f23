"""Wrappers that cut a lane into runs, as `reset` and groups whose elements are adjacent do."""

from dataclasses import dataclass

import numpy as np

from ..dtypes import nan_of
from .base import Element, State, Values, choose
from .words import from_words
from .wrappers import Flagged, Wrapper

_CUT, _CLOSED, _FILLED = np.int32(1), np.int32(2), np.int32(4)


def _starts_run(element: Element) -> Values:
    return element.resets | element.opens


@dataclass(frozen=True)
class Restarted(Flagged):
    """Start afresh at the first element of each run. The flag says that the state has done so."""

    exclusive: bool

    def lift(self, element: Element) -> State:
        return (*self.inner.lift(element), _starts_run(element).astype(np.int32))

    def combine(self, left: State, right: State) -> State:
        joined = self.inner.combine(left[:-1], right[:-1])
        cut, flags = self._joint(left[-1], right[-1])
        return (*choose(cut, right[:-1], joined), flags)

    def finish(self, state: State, element: Element) -> Values:
        if self.exclusive:
            state = choose(self._is_over(state[-1], element), self.empty, state)
        return super().finish(state, element)

    def _joint(self, left: Values, right: Values) -> tuple[Values, Values]:
        """Tell whether a state is cut off from the one before it, and return the flags of both."""
        return right != 0, left | right

    def _is_over(self, flags: Values, element: Element) -> Values:
        """Tell whether the state before an element belongs to another run."""
        return _starts_run(element)


class RestartedInReverse(Restarted):
    """The same runs from the end, so that the first element of each closes it."""

    def lift(self, element: Element) -> State:
        flags = np.where(_starts_run(element), _FILLED | _CLOSED, _FILLED)
        return (*self.inner.lift(element), flags)

    def _joint(self, left: Values, right: Values) -> tuple[Values, Values]:
        onward = np.where(left & _CLOSED != 0, right | _CUT, right)
        filled = right != 0
        return filled & (onward & _CUT != 0), np.where(filled, onward | left & _CUT, left)

    def _is_over(self, flags: Values, element: Element) -> Values:
        return flags & _CLOSED != 0


class Seeded(Wrapper):
    """Take `initial` in before each run and group. A lane's seed would reach only its first."""

    def finish(self, state: State, element: Element) -> Values:
        start = from_words(self.inner, element.initial)
        return self.inner.finish(self.inner.combine(start, state), element)


@dataclass(frozen=True)
class HideKeyless(Wrapper):
    """Show missing wherever an element's key is missing."""

    as_float: bool  # whether results become float64, to have a missing value

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", np.dtype(float) if self.as_float else self.inner.dtype)

    @property
    def missing(self) -> Values:
        return nan_of(self.dtype) if self.as_float else self.inner.missing

    def finish(self, state: State, element: Element) -> Values:
        result = self.inner.finish(state, element).astype(self.dtype)
        return np.where(element.keyless, self.missing, result)
