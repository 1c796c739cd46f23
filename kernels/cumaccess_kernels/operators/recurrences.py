"""Sums whose steps do more than add. A state is a function from one total to a later one.

Functions compose associatively, so these are cut among threads and tiles like any other operator.
"""

from dataclasses import dataclass

import numpy as np

from .arithmetic import NO_EXPONENT, Product, power_of_two
from .base import Element, Input, Operator, Shortcut, State, Values
from .extremes import limits_of

LOWER, UPPER = Input("lower"), Input("upper")
DECAY = Input("decay", np.float64(1))

_FACTORS = Product(np.dtype(np.float64))


def _clip(value: Values, lowest: Values, highest: Values) -> Values:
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
        if rest and self.dtype == np.float64:  # a longer step ends alike, but its sums may overflow
            reach = np.maximum(4 * np.maximum(abs(first), abs(rest[0])), 2.0**960)
            step = _clip(step, 0 - reach, reach)
        # Shifts of inf and -inf would give NaN, so one of them moves the first bound instead.
        endless = step == -self.identity[1]
        return np.where(endless, 0.0, step), np.where(endless, step, first), *rest

    def combine(self, left: State, right: State) -> State:
        joined = [each + right[0] for each in left]
        for index, name in enumerate(self.bounds, 1):  # a bound also clips the later ones
            bound = right[index]
            joined[index:] = [
                np.where(_beyond(name, bound, each), each, bound) for each in joined[index:]
            ]
        return tuple(joined)

    def finish(self, state: State, element: Element) -> Values:
        total = state[0]
        for name, bound in zip(self.bounds, state[1:], strict=True):
            total = np.where(_beyond(name, total, bound), bound, total)
        return total.astype(self.dtype)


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
        return step, *(_clip(each, element[LOWER], element[UPPER]) for each in outcomes)

    def combine(self, left: State, right: State) -> State:
        return left[0] + right[0], _outcome(right, left[1]), _outcome(right, left[2])

    def finish(self, state: State, element: Element) -> Values:
        return _outcome(state, self.dtype.type(0))


def _outcome(state: State, total: Values) -> Values:
    shift, low, high = state
    return _clip(total, low - shift, high - shift) + shift  # clipped first, it cannot overflow


class DecayedSum(Operator):
    """`y = decay * y + x`. A state is the product of the decays, and the outcome for `y = 0`.

    The product keeps its exponent apart. As inf or 0, it would turn a total of 0 or inf into NaN.
    """

    inputs = (DECAY,)

    @property
    def identity(self) -> State:
        return (*_FACTORS.identity, np.float64(0))

    @property
    def shortcut(self) -> Shortcut:
        plain = _ModeratelyDecayedSum(self.dtype)
        return Shortcut(plain, plain.refuses)

    def lift(self, element: Element) -> State:
        decay = element[DECAY].astype(np.float64)
        step = element.value.astype(self.dtype).astype(np.float64)
        return (*self._split(decay), decay * 0.0 + step)

    def skipped(self, element: Element) -> State:
        """A step that adds nothing still decays. With no decay either, it is no step at all."""
        decay = np.where(np.isnan(element[DECAY]), 1.0, element[DECAY].astype(np.float64))
        return (*self._split(decay), np.float64(0))

    def combine(self, left: State, right: State) -> State:
        return (*_FACTORS.combine(left[:2], right[:2]), self._times(left[2], *right[:2]) + right[2])

    def normalize(self, state: State) -> State:
        return (*_FACTORS.normalize(state[:2]), state[2])

    def finish(self, state: State, element: Element) -> Values:
        return state[2].astype(self.dtype)

    def _split(self, decay: Values) -> State:
        return _FACTORS.lift(Element(decay))

    def _times(self, total: Values, mantissa: Values, exponent: Values) -> Values:
        # The factor comes in two parts that are finite and not subnormal, which would be slow.
        first = _clip(exponent, -500.0, 500.0)
        rest = _clip(exponent - first, -1022.0, 1023.0)
        return total * (mantissa * power_of_two(first)) * power_of_two(rest)


class _ModeratelyDecayedSum(DecayedSum):
    """Takes decays as mantissas, with no exponent."""

    def refuses(self, element: Element) -> Values:
        size = abs(element[DECAY].astype(np.float64))
        return (size < 2.0**-6) & (size > 0) | (size > 2.0**6)

    def _split(self, decay: Values) -> State:
        return decay, NO_EXPONENT

    def _times(self, total: Values, mantissa: Values, exponent: Values) -> Values:
        return total * mantissa
