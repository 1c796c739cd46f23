"""Sums with bounds. A state is a function from one total to a later one.

Functions compose associatively, so these are cut among threads and tiles like any other operator.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..dtypes import nan_of
from .base import Element, Input, Operator, State, Values
from .extremes import limits_of

LOWER, UPPER = Input("lower"), Input("upper")


def clip(value: Values, lowest: Values, highest: Values) -> Values:
    """Do as `np.clip`, but ignore a bound that is NaN."""
    value = np.where(value < lowest, lowest, value)
    return np.where(highest < value, highest, value)


@dataclass(frozen=True)
class ClampedSum(Operator):
    """`y = clip(y + x, lower, upper)` for floats. A state is a shift, then each bound in turn."""

    bounds: tuple[str, ...]  # "lower", "upper" or both

    @property
    def inputs(self) -> tuple[Input, ...]:
        return tuple(LOWER if each == "lower" else UPPER for each in self.bounds)

    @property
    def identity(self) -> State:
        return tuple(
            map(np.float64, [0, *(-np.inf if each == "lower" else np.inf for each in self.bounds)])
        )

    def lift(self, element: Element) -> State:
        step = element.value.astype(self.dtype).astype(np.float64)
        given = [element[each] for each in self.inputs]  # which `initial` does not have
        first, *rest = (
            self.identity[1:] if given[0] is None else (each.astype(float) for each in given)
        )
        if rest and self.dtype == np.float64:
            step = self._shortened(step, first, rest[0])
        # Shifts of inf and -inf would give NaN, so one of them moves the first bound instead.
        endless = step == -self.identity[1]
        return np.where(endless, 0.0, step), np.where(endless, step, first), *rest

    def _shortened(self, step: Values, lower: Values, upper: Values) -> Values:
        """A longer step ends alike, but its sums may overflow."""
        reach = np.maximum(4 * np.maximum(abs(lower), abs(upper)), 2.0**960)
        return clip(step, 0 - reach, reach)

    def combine(self, left: State, right: State) -> State:
        joined = [each + right[0] for each in left]
        for index, name in enumerate(self.bounds, 1):  # a bound also clips the later ones
            bound = right[index]
            joined[index:] = [
                np.where(_beyond(name, bound, each), each, bound) for each in joined[index:]
            ]
        return tuple(joined)

    def prefixed(self, prefixes: Sequence[State], state: State) -> State:
        """Clip one total by all the bounds in turn, and not each bound by the later ones."""
        if not prefixes:
            return state
        *nearer, furthest = prefixes
        moved = [state]
        for prefix in nearer:
            moved.append(tuple(each + moved[-1][0] for each in prefix))
        shift = moved[-1][0]
        total = self._clipped(*furthest) + shift  # rounding is monotone, so it may come last
        total = np.where(np.isnan(total), furthest[0] + shift, total)  # for an infinite bound
        for _, *bounds in reversed(moved):
            total = self._clipped(total, *bounds)
        return total, *self.identity[1:]

    def finish(self, state: State, element: Element) -> Values:
        return self._clipped(*state).astype(self.dtype)

    def _clipped(self, total: Values, *bounds: Values) -> Values:
        for name, bound in zip(self.bounds, bounds, strict=True):
            total = np.where(_beyond(name, total, bound), bound, total)
        return total


class VaryingClampedSum(ClampedSum):
    """The same with bounds that differ from step to step, which also clip at a skipped one."""

    prefixed = Operator.prefixed

    def _shortened(self, step: Values, lower: Values, upper: Values) -> Values:
        return step  # since the total before it may lie far outside these bounds

    def skipped(self, element: Element) -> State:
        return self.lift(as_skipped(element))

    def combine(self, left: State, right: State) -> State:
        shift, *bounds = super().combine(left, right)
        # Shifts that have overflowed both ways leave all to the bounds.
        return np.where(left[0] == 0 - right[0], 0.0, shift), *bounds

    def lift(self, element: Element) -> State:
        return super().lift(spoiled_by_bounds(element, self.dtype))


def spoiled_by_bounds(element: Element, dtype: np.dtype) -> Element:
    """Return an element whose value is missing if one of its bounds is."""
    value = element.value.astype(dtype)
    for bound in element[LOWER], element[UPPER]:
        value = value if bound is None else np.where(np.isnan(bound), nan_of(dtype), value)
    return element.replace(value=value)


def as_skipped(element: Element) -> Element:
    """Return an element that adds nothing, and is clipped by those bounds that it has."""
    bounds = {
        each.name: np.where(np.isnan(bound), endless, bound.astype(np.float64))
        for each, endless in ((LOWER, -np.inf), (UPPER, np.inf))
        if (bound := element[each]) is not None
    }
    return element.replace(value=np.float64(0), **bounds)


def _beyond(name: str, value: Values, bound: Values) -> Values:
    return value < bound if name == "lower" else value > bound


class ClampedIntegerSum(Operator):
    """The same for integers. A state is a shift, which may wrap, and the range of its outcome.

    The total itself never wraps: where there is no bound, it stops at the dtype's limit.
    """

    inputs = (LOWER, UPPER)

    @property
    def identity(self) -> State:
        return (self.dtype.type(0), *limits_of(self.dtype))

    def lift(self, element: Element) -> State:
        step, (zero, low, high) = element.value.astype(self.dtype), self.identity
        outcomes = low + np.maximum(step, zero), high + np.minimum(step, zero)
        if element[LOWER] is None:
            return step, *outcomes
        return step, *(clip(each, element[LOWER], element[UPPER]) for each in outcomes)

    def combine(self, left: State, right: State) -> State:
        return left[0] + right[0], _outcome(right, left[1]), _outcome(right, left[2])

    def finish(self, state: State, element: Element) -> Values:
        return _outcome(state, self.dtype.type(0))


class VaryingClampedIntegerSum(ClampedIntegerSum):
    """The same with bounds that differ from step to step, which also clip at a skipped one."""

    def skipped(self, element: Element) -> State:
        return self.lift(element.replace(value=self.dtype.type(0)))


def _outcome(state: State, total: Values) -> Values:
    shift, low, high = state
    return clip(total, low - shift, high - shift) + shift  # clipped first, it cannot overflow
