"""Counts, means and other statistics. Floats accumulate in float64."""

import numpy as np

from ..dtypes import NAT, computed_in, kind_of
from .base import Commutative, Element, Operator, State, Values, choose
from .exponentials import exp_of_negative, log1p
from .extremes import Maximum
from .masks import MASKED

_BROKEN = np.int64(-(2**63))
_SCALE = 2.0**-40  # so that 10^12 values of any size have a finite sum
_NEARLY_ONE = np.float32(1 - 2.0**-20)


class Count(Commutative):
    """The number of elements."""

    identity = (np.int64(0),)

    def lift(self, element: Element) -> State:
        return (np.int64(1),)

    def combine(self, left: State, right: State) -> State:
        return (left[0] + right[0],)


class Streak(Operator):
    """The number of true elements since the last false one. The sign bit says there was one."""

    inputs = (MASKED,)
    identity = (np.int64(0),)

    def lift(self, element: Element) -> State:
        value = element.value.astype(computed_in(element.value.dtype))
        is_true = abs(value) > 0 if kind_of(value.dtype) == "f" else value != 0
        return (np.where(is_true & (element[MASKED] == 0), np.int64(1), _BROKEN),)

    def combine(self, left: State, right: State) -> State:
        return (np.where(right[0] < 0, right[0], left[0] + right[0]),)

    def finish(self, state: State, element: Element) -> Values:
        return state[0] & ~_BROKEN


class Mean(Commutative):
    """The sum over the count, for results that are narrower than the float64 it adds in."""

    identity = (np.float64(0), np.float64(0))

    def count(self, state: State) -> Values:
        return state[1]

    def lift(self, element: Element) -> State:
        return element.value.astype(np.float64), np.float64(1)

    def combine(self, left: State, right: State) -> State:
        return left[0] + right[0], left[1] + right[1]

    def finish(self, state: State, element: Element) -> Values:
        return (state[0] * np.reciprocal(state[1])).astype(self.dtype)


class SplitMean(Commutative):
    """The mean in float64, which of a constant is that constant, however large.

    A state is the sum of the values' leading 24 bits times `_SCALE`, the count, and the sum of
    their other bits. Up to 2^29 equal values, the first sum is exact, and the errors of the second
    are negligible. That takes a third of the additions of a compensated sum.
    """

    identity = (np.float64(0),) * 3

    def count(self, state: State) -> Values:
        return state[1]

    def lift(self, element: Element) -> State:
        value = element.value.astype(np.float64)
        high = _leading(value + 0.0, 24) * _SCALE  # adding sets a leading bit in any NaN
        return high, np.float64(1), value - high * (1 / _SCALE)

    def combine(self, left: State, right: State) -> State:
        return tuple(map(np.add, left, right))

    def finish(self, state: State, element: Element) -> Values:
        high, count, low = state
        # Long division: the quotient's leading bits, from below, whose product with a count is
        # exact, and then the remainder's share.
        start = _leading(high * (_NEARLY_ONE / count.astype(np.float32)).astype(np.float64), 18)
        rest = (high - start * count) * (1 / _SCALE) + low
        # A sum with no other bits is simply divided. So is an infinite one, whose others are NaN.
        whole = np.float64(0), high, count * _SCALE
        start, rest, divisor = choose(abs(low) > 0, (start * (1 / _SCALE), rest, count), whole)
        return start + rest / divisor


def _leading(value: Values, bits: int) -> Values:
    return (value.view(np.uint64) & np.uint64(2**64 - 2 ** (53 - bits))).view(np.float64)


class LogSumExp(Operator):
    """`log(sum(exp(x)))`. A state is the largest value, and the others' sum relative to it."""

    identity = (np.float64(-np.inf), np.float64(0))
    joins_prefixes = is_costly = True

    def lift(self, element: Element) -> State:
        return element.value.astype(np.float64), np.float64(0)

    def combine(self, left: State, right: State) -> State:
        rises = (right[0] > left[0]) | np.isnan(right[0])
        high, low = choose(rises, right, left), choose(rises, left, right)
        ratio = exp_of_negative(-abs(right[0] - left[0]), self.is_narrow)
        return high[0], high[1] + (1 + low[1]) * ratio

    def finish(self, state: State, element: Element) -> Values:
        return (state[0] + log1p(state[1], self.is_narrow)).astype(self.dtype)


class LogOdds(LogSumExp):
    """In an exclusive scan, each element less the `LogSumExp` of those before it."""

    def finish(self, state: State, element: Element) -> Values:
        value = element.value.astype(np.float64)
        ahead = np.where(value == state[0], 0.0, value - state[0])  # of two infinities too
        return np.where(value == -np.inf, value, ahead - log1p(state[1]))


class Drawdown(Maximum):
    """Each element less the maximum so far."""

    def lift(self, element: Element) -> State:
        if element.value.dtype == np.uint64 and self.dtype == np.int64:  # keeps order and distances
            return (element.value.view(np.int64) ^ np.int64(-(2**63)),)
        return super().lift(element)

    def finish(self, state: State, element: Element) -> Values:
        (value,), (peak,) = self.lift(element), state
        if kind_of(self.dtype) == "f":  # a peak of inf is no fall either
            return np.where(value == peak, 0, value - peak).astype(self.dtype)
        if self.dtype.kind != "m":
            return value - peak
        fall = value.view(np.int64) - peak.view(np.int64)
        fall = np.where(fall == NAT, 1, fall)  # so that every overflow is positive
        return np.where(np.isnan(value) | np.isnan(peak), NAT, fall).view(self.dtype)


class RelativeDrawdown(Maximum):
    """The drawdown over the size of the maximum so far."""

    def finish(self, state: State, element: Element) -> Values:
        (value,), (peak,) = self.lift(element), state
        return np.where(value == peak, 0, 0 - abs(value / peak - 1)).astype(self.dtype)
