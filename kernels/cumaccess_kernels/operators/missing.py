"""Wrappers that give any operator its treatment of missing values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..dtypes import has_nan
from .base import Element, Operator, State, Values, choose
from .wrappers import Flagged, Wrapper


class Skip(Wrapper):
    """Leave missing elements out, so that the output there is the result so far."""

    def lift(self, element: Element) -> State:
        return choose(self.lacks(element), self.skipped(element), self.inner.lift(element))

    def prefixed(self, prefixes: Sequence[State], state: State) -> State:
        return self.inner.prefixed(prefixes, state)


def without_skip(operator: Operator) -> Operator:
    """Return an operator that does the same for the elements that are not missing."""
    if not isinstance(operator, Wrapper):
        return operator
    inner = without_skip(operator.inner)
    return inner if isinstance(operator, Skip) else replace(operator, inner=inner)


class KeepGaps(Wrapper):
    """Output missing wherever the element itself is missing."""

    def finish(self, state: State, element: Element) -> Values:
        return np.where(self.lacks(element), self.missing, self.inner.finish(state, element))

    def prefixed(self, prefixes: Sequence[State], state: State) -> State:
        return self.inner.prefixed(prefixes, state)


class MissingUntilSeen(Flagged):
    """Output missing, not the inner operator's starting value, until the first element."""

    def lift(self, element: Element) -> State:
        return (*self.inner.lift(element), np.int32(1))

    def finish(self, state: State, element: Element) -> Values:
        result = super().finish(state, element)
        return np.where(state[-1] != 0, result, self.missing) if has_nan(self.dtype) else result
