"""Operators that look at one element at a time."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np

from .base import Values
from .words import to_bits

_COUNT = 12
# The int64 bits of numbers that may change without a new kernel.
Constants: TypeAlias = Annotated[tuple[Values, ...], _COUNT]


def constants_of(numbers: Values, dtype: np.dtype) -> Constants:
    """Return some numbers of a dtype as constants. `from_bits` gives them back."""
    bits = to_bits(np.array(numbers, dtype)).astype(np.int64).tolist()
    return (*bits, *[0] * (_COUNT - len(bits)))


@dataclass(frozen=True)
class Elementwise(ABC):
    """A function that keeps the dtype. Like an `Operator`, it never branches on data."""

    dtype: np.dtype

    @abstractmethod
    def apply(self, value: Values, constants: Constants) -> Values:
        """Return an element's result."""


class Copy(Elementwise):
    """Each element as it is, so that an engine can move data between any two layouts."""

    def apply(self, value: Values, constants: Constants) -> Values:
        return value


def copying(dtype: np.dtype) -> tuple[Elementwise, Constants]:
    """Return the operator that copies a dtype, and its constants."""
    return Copy(dtype), (0,) * _COUNT
