"""NumPy's rules for floats, in terms of simpler ufuncs."""

import math
from typing import Any

import numpy as np

from ..operators.exactness import exact
from . import floats, library
from .instructions import binary, emitted, unsigned


def _sign_bit(value: Any) -> int:
    return 1 << 8 * value.dtype.itemsize - 1


def absolute(value: Any) -> Any:
    """Clear the sign."""
    return (unsigned(value) & _sign_bit(value) - 1).view(value.dtype)


def copysign(size: Any, sign: Any) -> Any:
    """Return one number with the sign of another."""
    return (unsigned(abs(size)) | unsigned(sign) & _sign_bit(sign)).view(size.dtype)


def signbit(value: Any) -> Any:
    """Tell whether the sign is set."""
    return unsigned(value) >= _sign_bit(value)


def negative(value: Any) -> Any:
    """Flip the sign. A product folds into its neighbours, but may leave the sign of a NaN."""
    return (unsigned(value) ^ _sign_bit(value)).view(value.dtype) if exact.get() else value * -1


def multiply(a: Any, b: Any) -> Any:
    """Return the product, which a GPU may fuse with a sum unless NumPy's bits are asked for."""
    return (emitted(floats.unfused_product) if exact.get() else binary("fmul"))(a, b)


def reciprocal(value: Any) -> Any:
    """Return `1 / value`, which a GPU approximates unless NumPy's bits are asked for."""
    return 1 / value if exact.get() else emitted(floats.reciprocal)(value)


def _was_rounded_up(rest: Any, b: Any) -> Any:
    return (rest != 0) & ((b < 0) != (rest < 0))


def remainder(a: Any, b: Any) -> Any:
    """Return the remainder that has the sign of `b`."""
    rest = np.fmod(a, b)
    return np.copysign(np.where(_was_rounded_up(rest, b), rest + b, rest), b)


def floor_divide(a: Any, b: Any) -> Any:
    """Return the quotient that goes with `remainder`, which `floor(a / b)` may exceed."""
    rest = np.fmod(a, b)
    near = (a - rest) / b - _was_rounded_up(rest, b)  # a whole number, but for rounding
    whole = np.floor(near)
    whole = np.where(near == 0, np.copysign(near, a / b), whole + (near - whole > 0.5))
    return np.where(b == 0, a / b, whole)


def power(base: Any, exponent: Any) -> Any:
    """Return C's `pow`. A square is a product, as in NumPy."""
    return base * base if exponent.constant == 2 else library.evaluate("pow", base, exponent)


def ldexp(value: Any, exponent: Any) -> Any:
    """Return `value * 2**exponent`. C takes 32 bits, and a wider exponent changes nothing."""
    return library.evaluate("ldexp", value, np.clip(exponent, -9999, 9999).astype(np.int32))


def heaviside(value: Any, at_zero: Any) -> Any:
    """Return the step function."""
    return np.where(value == 0, at_zero, np.where(value < 0, 0, np.sign(value)))


def nextafter(start: Any, goal: Any) -> Any:
    """Return the next float towards a goal."""
    bits, least = unsigned(start), np.finfo(start.dtype).smallest_subnormal
    moved = np.where((start < goal) == (start > 0), bits + 1, bits - 1).view(start.dtype)
    moved = np.where(start == goal, goal, np.where(start == 0, np.copysign(least, goal), moved))
    return np.where(np.isnan(start) | np.isnan(goal), np.nan, moved)


def spacing(value: Any) -> Any:
    """Return the step to the next float away from 0."""
    value = np.where(value == 0, 0, value)
    return (unsigned(value) + 1).view(value.dtype) - value


def radians(value: Any) -> Any:
    """Convert from degrees."""
    return value * (value.dtype.type(math.pi) / 180)


def degrees(value: Any) -> Any:
    """Convert from radians."""
    return value * (180 / value.dtype.type(math.pi))


def logaddexp(a: Any, b: Any) -> Any:
    """Return `log(exp(a) + exp(b))`."""
    gain = np.log1p(np.exp(-abs(a - b)))
    return np.maximum(a, b) + np.where(a == b, math.log(2), gain)  # they may be infinite


def logaddexp2(a: Any, b: Any) -> Any:
    """Return `log2(2**a + 2**b)`."""
    gain = math.log2(math.e) * np.log1p(np.exp2(-abs(a - b)))
    return np.maximum(a, b) + np.where(a == b, 1, gain)


def hypot(x: Any, y: Any) -> Any:
    """Return the length of a vector. libdevice's may be an ulp too long, and then overflow."""
    short, long = np.minimum(abs(x), abs(y)), np.maximum(abs(x), abs(y))
    too_short = long * 2.0 ** -((np.finfo(x.dtype).nmant + 3) // 2)  # to add half an ulp
    return np.where(short < too_short, long, library.evaluate("hypot", x, y))
