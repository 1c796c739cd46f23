"""Sums with both decay and bounds."""

import numpy as np

from .arithmetic import Product, power_of_two, scaled
from .base import Element, Input, Operator, State, Values, choose
from .bounds import LOWER, UPPER, as_skipped, clip, spoiled_by_bounds
from .recurrences import DECAY

_LOWER, _UPPER = Input(LOWER.name, np.float64(-np.inf)), Input(UPPER.name, np.float64(np.inf))
_FLOAT, _ZERO = np.dtype(np.float64), np.float64(0)
_FACTORS = Product(_FLOAT)


class LeakySum(Operator):
    """`y = clip(decay * y + x, lower, upper)`, for decays of 0 or more.

    A state is a factor, a shift, and the range of its outcome. The first two keep their exponents
    apart: decays above 1 make both overflow, although the bounds hold the total.
    """

    inputs = (DECAY, _LOWER, _UPPER)
    identity = (np.float64(1), _ZERO, _ZERO, _ZERO, _LOWER.default, _UPPER.default)

    def lift(self, element: Element) -> State:
        step = spoiled_by_bounds(element, self.dtype).value.astype(_FLOAT)
        decay, lower, upper = (element[each].astype(_FLOAT) for each in self.inputs)
        end = clip(step, lower, upper)  # where an infinite step takes any total
        factor, step, lower, upper = choose(
            abs(step) == np.inf, (_ZERO, _ZERO, end, end), (decay, step, lower, upper)
        )
        return (*_split(factor), *_split(decay * 0.0 + step), lower, upper)

    def skipped(self, element: Element) -> State:
        """A step that adds nothing still decays. With no decay either, it is no step at all."""
        idle = self.lift(as_skipped(element))
        return choose(np.isnan(element[DECAY]), self.identity, idle)

    def combine(self, left: State, right: State) -> State:
        factor = _FACTORS.normalize(_FACTORS.combine(left[:2], right[:2]))
        shift = _FACTORS.normalize(_plus(_FACTORS.combine(left[2:4], right[:2]), right[2:4]))
        return (*factor, *shift, _outcome(right, left[4]), _outcome(right, left[5]))

    def finish(self, state: State, element: Element) -> Values:
        return clip(scaled(state[2], state[3], _FLOAT), *state[4:]).astype(self.dtype)


def _split(value: Values) -> State:
    return _FACTORS.normalize((value, _ZERO))


def _plus(one: State, other: State) -> State:
    """Add two numbers that are a mantissa and an exponent. That of a 0 means nothing."""
    first = np.where(one[0] == 0, other[1], one[1])
    second = np.where(other[0] == 0, first, other[1])
    gap = first - second
    ratio = power_of_two(np.where(abs(gap) < 500, 0 - abs(gap), -500.0))
    return choose(gap > 0, (one[0] + other[0] * ratio, first), (one[0] * ratio + other[0], second))


def _outcome(state: State, total: Values) -> Values:
    total = np.where(state[0] == 0, 0.0, total)  # which may be infinite, for want of a bound
    mantissa, exponent = _plus(_FACTORS.combine(_split(total), state[:2]), state[2:4])
    return clip(scaled(mantissa, exponent, _FLOAT), *state[4:])
