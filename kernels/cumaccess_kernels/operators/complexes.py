"""Sums and products of complex numbers, whose parts accumulate in float64."""

import numpy as np

from ..dtypes import part_of
from .arithmetic import scaled, unit_of
from .base import Commutative, Element, State, Values
from .words import make_complex


class _Complex(Commutative):
    def _parts(self, value: Values) -> State:
        value = value.astype(self.dtype)
        return value.real.astype(np.float64), value.imag.astype(np.float64)

    def _joined(self, real: Values, imag: Values) -> Values:
        return make_complex(real.astype(part_of(self.dtype)), imag.astype(part_of(self.dtype)))


class ComplexSum(_Complex):
    """The sum."""

    @property
    def identity(self) -> State:
        return np.float64(-0.0), np.float64(-0.0)

    @property
    def empty(self) -> State:
        return np.float64(0), np.float64(0)

    def lift(self, element: Element) -> State:
        return self._parts(element.value)

    def combine(self, left: State, right: State) -> State:
        return left[0] + right[0], left[1] + right[1]

    def finish(self, state: State, element: Element) -> Values:
        return self._joined(*state)


class ComplexProduct(_Complex):
    """The product. As in a real one, the state keeps an exponent apart, which the parts share."""

    @property
    def identity(self) -> State:
        return np.float64(1), np.float64(0), np.float64(0)

    def lift(self, element: Element) -> State:
        return self.normalize(self.normalize((*self._parts(element.value), np.float64(0))))

    def combine(self, left: State, right: State) -> State:
        (a, b, first), (c, d, second) = left, right
        return a * c - b * d, a * d + b * c, first + second

    def normalize(self, state: State) -> State:
        real, imag, exponent = state
        inverse, more = unit_of(np.where(abs(real) > abs(imag), real, imag))
        return real * inverse, imag * inverse, exponent + more

    def finish(self, state: State, element: Element) -> Values:
        return self._joined(*(scaled(part, state[2], part_of(self.dtype)) for part in state[:2]))
