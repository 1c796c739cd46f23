"""Complex sums with decay, which turns the total as well as scaling it."""

import numpy as np

from ..dtypes import part_of
from .arithmetic import scaled
from .base import Element, Operator, State, Values, choose
from .complexes import ComplexProduct
from .recurrences import DECAY
from .words import make_complex

_FLOAT, _ZERO = np.dtype(np.float64), np.float64(0)
_FACTORS = ComplexProduct(np.dtype(np.complex128))


class ComplexDecayedSum(Operator):
    """`y = decay * y + x`. A state is the product of the decays, and the outcome for `y = 0`."""

    inputs = (DECAY,)
    identity = (*_FACTORS.identity, _ZERO, _ZERO)

    def lift(self, element: Element) -> State:
        factor, step = _FACTORS.lift(Element(element[DECAY])), element.value.astype(self.dtype)
        spoiled = (factor[0] + factor[1]) * 0.0
        return (*factor, spoiled + step.real.astype(_FLOAT), spoiled + step.imag.astype(_FLOAT))

    def skipped(self, element: Element) -> State:
        """A step that adds nothing still decays. With no decay either, it is no step at all."""
        idle = self.lift(element.replace(value=_ZERO))
        return choose(np.isnan(element[DECAY]), self.identity, idle)

    def combine(self, left: State, right: State) -> State:
        (a, b), (c, d, exponent) = left[3:], _FACTORS.normalize(right[:3])
        # A real factor leaves the parts apart, so that an infinite one does not become NaN.
        real, imag = choose(d == 0, (a * c, b * c), (a * c - b * d, a * d + b * c))
        return (
            *_FACTORS.combine(left[:3], right[:3]),
            scaled(real, exponent, _FLOAT) + right[3],
            scaled(imag, exponent, _FLOAT) + right[4],
        )

    def normalize(self, state: State) -> State:
        return (*_FACTORS.normalize(state[:3]), *state[3:])

    def finish(self, state: State, element: Element) -> Values:
        return make_complex(*(part.astype(part_of(self.dtype)) for part in state[3:]))
