"""Sums and products. Floats accumulate in float64; integers wrap in their own dtype."""

import numpy as np

from ..dtypes import HALVES, computed_in, kind_of
from .base import Commutative, Element, Shortcut, State, Values

NO_EXPONENT = np.float64(-0.0)  # a compiler can drop an addition of this, but not one of 0.0


class Sum(Commutative):
    """The sum."""

    @property
    def _wide(self) -> np.dtype:
        return np.dtype(np.float64) if kind_of(self.dtype) == "f" else self.dtype

    @property
    def identity(self) -> State:
        return (self._wide.type(-0.0),)  # adding 0.0 would change a -0.0

    @property
    def empty(self) -> State:
        return (self._wide.type(0),)

    def lift(self, element: Element) -> State:
        return (element.value.astype(self.dtype).astype(self._wide),)

    def combine(self, left: State, right: State) -> State:
        return (left[0] + right[0],)


class CompensatedSum(Sum):
    """The sum of floats. A state is the sum, and the sum of its additions' rounding errors."""

    @property
    def identity(self) -> State:
        return (*super().identity, np.float64(0))

    @property
    def empty(self) -> State:
        return (*super().empty, np.float64(0))

    def lift(self, element: Element) -> State:
        return (*super().lift(element), np.float64(0))

    def combine(self, left: State, right: State) -> State:
        total = left[0] + right[0]
        taken = total - left[0]
        lost = (left[0] - (total - taken)) + (right[0] - taken)  # exactly: Knuth's two-sum
        return total, left[1] + (lost + right[1])

    def finish(self, state: State, element: Element) -> Values:
        total, lost = state
        # After an inf, what was lost is NaN. And adding 0.0 would change a -0.0.
        return np.where(abs(lost) > 0, total + lost, total).astype(self.dtype)


class Product(Commutative):
    """The product.

    A float state is a mantissa and an exponent, both float64, so the product of one tile cannot
    overflow or vanish on its own. A normalized mantissa is 0, inf, NaN or in [1, 2) in size.
    """

    @property
    def _is_integer(self) -> bool:
        return kind_of(self.dtype) != "f"

    @property
    def joins_prefixes(self) -> bool:
        return self._is_integer or self.dtype in HALVES  # which drop over 40 bits of the state

    @property
    def identity(self) -> State:
        return (self.dtype.type(1),) if self._is_integer else (np.float64(1), np.float64(0))

    @property
    def shortcut(self) -> Shortcut | None:
        plain = _ProductOfModerates(self.dtype)
        return None if self._is_integer else Shortcut(plain, plain.refuses)

    def lift(self, element: Element) -> State:
        value = element.value.astype(self.dtype)
        if self._is_integer:
            return (value,)
        if self.dtype in HALVES:  # none is subnormal or huge in float64, so one round will do
            mantissa, exponent = _split(value.astype(np.float64))
        else:
            nearly, first = _split(value)
            mantissa, second = _split(nearly)
            exponent = first + second
        return mantissa.astype(np.float64), exponent.astype(np.float64)

    def combine(self, left: State, right: State) -> State:
        product = left[0] * right[0]
        return (product,) if self._is_integer else (product, left[1] + right[1])

    def normalize(self, state: State) -> State:
        if self._is_integer:
            return state
        mantissa, exponent = _split(state[0])
        return mantissa, state[1] + exponent

    def finish(self, state: State, element: Element) -> Values:
        return (
            state[0]
            if self._is_integer
            else scaled(state[0], state[1], self.dtype).astype(self.dtype)
        )


class _ProductOfModerates(Product):
    """Takes values as mantissas. Scaling by powers of two is exact, so the results are the same."""

    def refuses(self, element: Element) -> Values:
        size = abs(element.value.astype(self.dtype).astype(computed_in(self.dtype)))
        return (size < 2.0**-12) | (size > 2.0**12)

    def lift(self, element: Element) -> State:
        return element.value.astype(self.dtype).astype(np.float64), NO_EXPONENT


def _split(value: Values) -> State:
    inverse, exponent = unit_of(value)
    return value * inverse, exponent


def unit_of(value: Values) -> State:
    """Return the inverse of the power of two in a float's exponent field, and that exponent.

    The inverse is a normal float, so subnormals and the largest floats need a second round.
    """
    info, unsigned = np.finfo(value.dtype), np.dtype(f"u{value.dtype.itemsize}").type
    one, infinity = np.array([1, np.inf], value.dtype).view(unsigned)
    power = (value.view(unsigned) & infinity).view(value.dtype)
    largest = 1 / info.smallest_normal  # whose inverse is a normal float
    field = np.where(power < largest, power, largest).view(unsigned)
    inverse = (one + one - field).view(value.dtype)
    return inverse, (field >> unsigned(info.nmant)).astype(np.int32) - (info.maxexp - 1)


def scaled(mantissa: Values, exponent: Values, wanted: np.dtype) -> Values:
    """Return `mantissa * 2**exponent` in float64, wherever the dtype `wanted` can hold that."""
    last = _normal(exponent)
    # One power of two spans float32's range. float64 needs two, of which the first is exact.
    if wanted == np.float64:
        mantissa = mantissa * power_of_two(_normal(exponent - last))
    return mantissa * power_of_two(last)


def _normal(exponent: Values) -> Values:
    """Clip an exponent to those of normal float64s."""
    exponent = np.where(exponent > -1022, exponent, -1022.0)
    return np.where(exponent < 1023, exponent, 1023.0)


def power_of_two(exponent: Values) -> Values:
    """Return `2.0**exponent`. Adding 2^52 leaves a whole number in a float's lowest bits."""
    return ((exponent + (2.0**52 + 1023)).view(np.uint64) << np.uint64(52)).view(np.float64)
