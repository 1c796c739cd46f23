"""Rounding to a number of decimals.

No product that rounds is ever added to: a GPU would fuse the two, and differ from the CPU.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, TypeAlias

import ml_dtypes
import numpy as np

from ..dtypes import HALVES, computed_in, kind_of
from .base import Values
from .elementwise import Constants, Elementwise, constants_of, copying
from .words import from_bits, to_bits

Mode: TypeAlias = Literal["floor", "ceil", "trunc", "half_even", "half_away"]

_SINGLE = np.dtype(np.float32)
_FURTHEST = 400  # beyond so many decimals, either way, no dtype's results change
_PART_BITS = 26  # a float64 cut in two gives exact products with such a part


def rounding(dtype: np.dtype, mode: Mode, decimals: int) -> tuple[Elementwise, Constants]:
    """Return the operator that rounds so, and its constants."""
    decimals = max(-_FURTHEST, min(decimals, _FURTHEST))
    if kind_of(dtype) != "f":
        if decimals >= 0:
            return copying(dtype)
        top = np.iinfo(_unsigned(dtype)).max
        unit = 10**-decimals
        numbers = min(unit, top), top * (unit <= top), unit & top, min(unit // 2 - 1, top)
        return _ToMultiple(dtype, mode), constants_of(numbers, _unsigned(dtype))
    if decimals == 0:
        return _ToWhole(dtype, mode), constants_of([], dtype)
    if 5 ** abs(decimals) < _first_gap(dtype):
        if dtype in HALVES:
            return _ByFactor(dtype, mode), constants_of([10.0**decimals, 10.0**-decimals], _SINGLE)
        power = constants_of([10 ** abs(decimals)], dtype)
        return _ByExactPower(dtype, mode, decimals > 0), power
    both = [*_factors(Fraction(10) ** decimals), *_factors(Fraction(10) ** -decimals)]
    return _ByLongPower(dtype, mode), constants_of(both, np.dtype(np.float64))


def _unsigned(dtype: np.dtype) -> np.dtype:
    return np.dtype(f"u{max(4, dtype.itemsize)}")


def _first_gap(dtype: np.dtype) -> float:
    """Return the size from which a float dtype lacks some whole numbers."""
    return 2.0 ** (ml_dtypes.finfo(dtype).nmant + 1)


@dataclass(frozen=True)
class _Rounding(Elementwise):
    mode: Mode

    @property
    def _to_nearest(self) -> bool:
        return self.mode in ("half_even", "half_away")

    def _goes_up(self, value: Values) -> Values:
        return value < 0 if self.mode == "trunc" else np.bool_(self.mode == "ceil")


def _whole(value: Values, mode: Mode) -> Values:
    if mode == "half_away":  # adding 0.5 itself would take the float just below it to 1
        below_half = np.nextafter(value.dtype.type(0.5), value.dtype.type(0))
        return np.copysign(np.floor(abs(value) + below_half), value)
    return {"floor": np.floor, "ceil": np.ceil, "trunc": np.trunc}.get(mode, np.rint)(value)


class _ToWhole(_Rounding):
    def apply(self, value: Values, constants: Constants) -> Values:
        x = value.astype(computed_in(self.dtype))
        # Each processor has its own way with the bits of a NaN.
        return np.where(np.isnan(x), value, _whole(x, self.mode).astype(self.dtype))


class _ToDecimals(_Rounding):
    """Finds the floats of the two decimals around a value. If it is one of them, it stays."""

    @property
    @abstractmethod
    def _wide(self) -> np.dtype: ...

    @abstractmethod
    def _scale(self, x: Values, constants: Constants) -> Values: ...

    @abstractmethod
    def _unscale(self, count: Values, constants: Constants) -> Values: ...

    def _rounded(self, x: Values) -> Values:
        return x.astype(self.dtype).astype(self._wide)

    def apply(self, value: Values, constants: Constants) -> Values:
        constants = tuple(from_bits(each, self._wide) for each in constants)
        x, one = value.astype(self._wide), self._wide.type(1)
        scaled = self._scale(x, constants)
        count = _whole(scaled, self.mode if self._to_nearest else "half_even")
        near = self._rounded(self._unscale(count, constants))
        far = self._rounded(self._unscale(count + np.where(near > x, -one, one), constants))
        result = near if self._to_nearest else np.where((near > x) == self._goes_up(x), near, far)
        # From that size on, decimals lie closer together than floats. NaN and inf fail too.
        moves = (abs(scaled) < _first_gap(self.dtype)) & (near != x) & (far != x)
        return np.where(moves, np.copysign(result, x).astype(self.dtype), value)


@dataclass(frozen=True)
class _ByExactPower(_ToDecimals):
    """NumPy's arithmetic, for a power of ten that the dtype holds."""

    enlarges: bool

    @property
    def _wide(self) -> np.dtype:
        return self.dtype

    def _scale(self, x: Values, constants: Constants) -> Values:
        return x * constants[0] if self.enlarges else x / constants[0]

    def _unscale(self, count: Values, constants: Constants) -> Values:
        return count / constants[0] if self.enlarges else count * constants[0]


class _ByFactor(_ToDecimals):
    """The same for half precision, where a product in float32 is as good as a quotient."""

    @property
    def _wide(self) -> np.dtype:
        return _SINGLE

    def _scale(self, x: Values, constants: Constants) -> Values:
        return self._rounded(x * constants[0])

    def _unscale(self, count: Values, constants: Constants) -> Values:
        return count * constants[1]


class _ByLongPower(_ToDecimals):
    """For any other power of ten, which comes as `_factors`, followed by those of its inverse."""

    @property
    def _wide(self) -> np.dtype:
        return np.dtype(np.float64)

    def _scale(self, x: Values, constants: Constants) -> Values:
        return _times(x, *constants[: len(constants) // 2])

    def _unscale(self, count: Values, constants: Constants) -> Values:
        return _times(count, *constants[len(constants) // 2 :])


def _factors(number: Fraction) -> list[float]:
    """Return two powers of two and a mantissa in four short parts, whose product is `number`."""
    exponent = number.numerator.bit_length() - number.denominator.bit_length()
    factors = [2.0 ** (exponent // 2), 2.0 ** (exponent - exponent // 2)]
    rest = number / Fraction(2) ** exponent
    for index in range(1, 5):
        unit = Fraction(2) ** (1 - index * _PART_BITS)
        part = math.floor(rest / unit) * unit
        factors.append(float(part))
        rest -= part
    return factors


def _times(x: Values, before: Values, after: Values, *parts: Values) -> Values:
    """Multiply by `_factors`, with some 100 bits until the last addition rounds."""
    x = x * before
    high = (to_bits(x) & np.uint64(2**64 - 2 ** (53 - _PART_BITS))).view(np.float64)
    low = x - high
    small = (high * parts[3] + low * parts[2]) + (high * parts[2] + low * parts[1])
    # On top of the smallest normal float, a subnormal result rounds once, and at its own last bit.
    normal = np.finfo(np.float64).smallest_normal / after
    base = np.where(abs(x * sum(parts)) < normal, np.copysign(normal, x), 0)
    total = base
    for term in high * parts[0], high * parts[1], low * parts[0]:
        total, earlier = total + term, total
        small = small + (term - (total - earlier))  # what that addition lost
    return (total + small - base) * after


class _ToMultiple(_Rounding):
    """Rounds an integer's size to a multiple of a power of ten, which may not fit the dtype."""

    def apply(self, value: Values, constants: Constants) -> Values:
        unsigned = _unsigned(self.dtype)
        divisor, fits, unit, below_half = (from_bits(each, unsigned) for each in constants[:4])
        negative, wrapped = value < 0, value.astype(unsigned)
        size = np.where(negative, 0 - wrapped, wrapped)
        count = size // divisor & fits
        rest = size - count * unit
        grows = (
            rest > below_half
            if self._to_nearest
            else (rest > 0) & (self._goes_up(value) != negative)
        )
        if self.mode == "half_even":
            grows = grows & ((rest - 1 > below_half) | (count & 1 != 0))
        size = (count + grows.astype(unsigned)) * unit
        return np.where(negative, 0 - size, size).astype(self.dtype)
