"""Sums with decay. A state is a function from one total to a later one, and functions compose."""

import numpy as np

from ..dtypes import HALVES
from .arithmetic import NO_EXPONENT, Product, power_of_two
from .base import SPAN, Element, Input, Operator, Shortcut, State, Values
from .bounds import clip

DECAY = Input("decay", np.float64(1))

_FACTORS = Product(np.dtype(np.float64))


class DecayedSum(Operator):
    """`y = decay * y + x`. A state is the product of the decays, and the outcome for `y = 0`.

    The product keeps its exponent apart. As inf or 0, it would turn a total of 0 or inf into NaN.
    """

    inputs = (DECAY,)

    @property
    def identity(self) -> State:
        return (*_FACTORS.identity, np.float64(0))

    @property
    def joins_prefixes(self) -> bool:
        return self.dtype in HALVES  # which drop over 40 bits of the state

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
        first, rest = _powers_of_two(exponent)
        if self.dtype == np.float64:
            return total * (mantissa * first) * rest
        # A narrower total has room for the first, and that product is the same for a whole batch.
        return total * first * mantissa * rest


class _ModeratelyDecayedSum(DecayedSum):
    """Takes decays as mantissas, with no exponent."""

    def refuses(self, element: Element) -> Values:
        decay = element[DECAY]
        size = abs(decay.astype(np.float32 if decay.dtype.itemsize <= 4 else np.float64))
        bits = (384 if self.dtype == np.float64 else 768) // element[SPAN]  # that `_times` can take
        bits = min(bits, 126)  # and that a float32 can
        return (size < 2.0**-bits) & (size > 0) | (size > 2.0**bits)

    def _split(self, decay: Values) -> State:
        return decay, NO_EXPONENT

    def _times(self, total: Values, mantissa: Values, exponent: Values) -> Values:
        return total * mantissa


class PlainDecayedSum(Operator):
    """The same with no exponent apart, for data that are narrower than its dtype."""

    inputs = (DECAY,)

    @property
    def identity(self) -> State:
        return self.dtype.type(1), self.dtype.type(0)

    @property
    def shortcut(self) -> Shortcut:
        return Shortcut(_StepOfPlainDecayedSum(self.dtype), lambda element: np.False_)

    def lift(self, element: Element) -> State:
        return element[DECAY].astype(self.dtype), element.value.astype(self.dtype)

    def combine(self, left: State, right: State) -> State:
        return self._times(left[0], right[0]), self._times(left[1], right[0]) + right[1]

    def finish(self, state: State, element: Element) -> Values:
        return state[1]

    def _times(self, one: Values, other: Values) -> Values:
        """The product of many decays may overflow, and must still leave a 0 as it is."""
        return np.where((one == 0) | (other == 0), 0.0, one * other)


class _StepOfPlainDecayedSum(PlainDecayedSum):
    def _times(self, one: Values, other: Values) -> Values:
        return one * other


class GatedSum(Operator):
    """The same for decays that are bools. A state is whether all were true, and the outcome."""

    inputs = (DECAY,)
    identity = np.int32(1), np.float64(0)

    def lift(self, element: Element) -> State:
        return element[DECAY].astype(np.int32), element.value.astype(np.float64)

    def combine(self, left: State, right: State) -> State:
        return left[0] & right[0], np.where(right[0] != 0, left[1], 0.0) + right[1]

    def finish(self, state: State, element: Element) -> Values:
        return state[1].astype(self.dtype)


def _powers_of_two(exponent: Values) -> State:
    """Return `2.0**exponent` as two factors, finite and not subnormal, which would be slow."""
    if getattr(exponent, "count", 0):  # a CPU's vector
        first = clip(exponent, -500.0, 500.0)
        return power_of_two(first), power_of_two(clip(exponent - first, -1022.0, 1023.0))
    # A GPU clips integers in half the time. This sum's upper word counts from `zero`.
    zero, counted = 0x41380000, ((exponent + 1.5 * 2**20).view(np.int64) >> 32).astype(np.int32)
    first = np.minimum(np.maximum(counted, zero - 500), zero + 500)
    both = np.minimum(np.maximum(counted, zero - 1522), zero + 1523)
    fields = first - (zero - 1023), both - first + 1023
    return tuple((each.astype(np.int64) << 52).view(np.float64) for each in fields)
