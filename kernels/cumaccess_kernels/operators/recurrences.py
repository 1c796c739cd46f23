"""Sums whose steps do more than add. A state is a function from one total to a later one.

Functions compose associatively, so these are cut among threads and tiles like any other operator.
"""

import numpy as np

from ..dtypes import kind_of
from .arithmetic import Product, power_of_two
from .base import Element, Operator, State, Values
from .extremes import limits_of

_FACTORS = Product(np.dtype(np.float64))


def _clip(value: Values, lowest: Values, highest: Values) -> Values:
    value = np.where(value < lowest, lowest, value)
    return np.where(highest < value, highest, value)


class ClampedSum(Operator):
    """`y = clip(y + x, lower, upper)`. A state is a shift, and the bounds of its outcome.

    Integers never wrap: a bound that is not given is their dtype's limit.
    """

    @property
    def _wide(self) -> np.dtype:
        return np.dtype(np.float64) if kind_of(self.dtype) == "f" else self.dtype

    @property
    def identity(self) -> State:
        return (self._wide.type(0), *limits_of(self._wide))

    def lift(self, element: Element) -> State:
        step = element.value.astype(self.dtype).astype(self._wide)
        zero, low, high = self.identity
        if self._wide.kind == "f":  # an infinite step has one outcome; as a shift it would give NaN
            endless = abs(step) == np.inf
            step, low, high = (
                np.where(endless, *each) for each in ((zero, step), (step, low), (step, high))
            )
        else:
            low, high = low + np.maximum(step, zero), high + np.minimum(step, zero)
        if element.lower is None:  # as for `initial`
            return step, low, high
        lower, upper = element.lower.astype(self._wide), element.upper.astype(self._wide)
        return step, _clip(low, lower, upper), _clip(high, lower, upper)

    def combine(self, left: State, right: State) -> State:
        return left[0] + right[0], self._apply(right, left[1]), self._apply(right, left[2])

    def finish(self, state: State, element: Element) -> Values:
        return self._apply(state, self._wide.type(0)).astype(self.dtype)

    def _apply(self, state: State, total: Values) -> Values:
        shift, low, high = state
        if self._wide.kind == "f":
            return _clip(total + shift, low, high)
        return (
            _clip(total, low - shift, high - shift) + shift
        )  # right even if the shift has wrapped


class DecayedSum(Operator):
    """`y = decay * y + x`. A state is the product of the decays, and the outcome for `y = 0`.

    The product keeps its exponent apart. As inf or 0, it would turn a total of 0 or inf into NaN.
    """

    @property
    def identity(self) -> State:
        return (*_FACTORS.identity, np.float64(0))

    def lift(self, element: Element) -> State:
        decay = element.decay.astype(np.float64)
        step = element.value.astype(self.dtype).astype(np.float64)
        return (*_FACTORS.lift(Element(decay)), decay * 0.0 + step)

    def combine(self, left: State, right: State) -> State:
        mantissa, exponent, step = right
        # The factor, in two parts that are finite and stay clear of subnormals, which are slow.
        first = _clip(exponent, -960.0, 500.0)
        rest = _clip(exponent - first, -960.0, 1023.0)
        carried = left[2] * (mantissa * power_of_two(first)) * power_of_two(rest)
        return (*_FACTORS.combine(left[:2], right[:2]), carried + step)

    def settle(self, state: State) -> State:
        return (*_FACTORS.settle(state[:2]), state[2])

    def finish(self, state: State, element: Element) -> Values:
        return state[2].astype(self.dtype)
