"""Elementary functions of the CPU's vectors, to an ulp, where the C library takes one at a time.

Each takes float64s. With `single`, the result will be rounded to float32, so fewer terms do.
"""

import math
from typing import Any

import numpy as np

from ..operators.arithmetic import power_of_two
from ..operators.exponentials import LOG_2, nearest_power
from .calls import intrinsic
from .instructions import emitted, unsigned
from .standins import as_value


def polyval(coefficients: list[float], x: Any) -> Any:
    """Do as NumPy's, by Horner's rule, with fused steps if the processor has them."""
    total, *others = (as_value(each, x.dtype, x.count) for each in coefficients)
    for coefficient in others:
        total = emitted(intrinsic, "fmuladd")(total, x, coefficient)
    return total


def _split_exp(x: Any, single: bool) -> tuple[Any, Any, Any]:
    """Return `twos, head, tail`, for which `exp(x) = 2**twos * (1 + head + tail)`."""
    twos = np.rint(x * math.log2(math.e))
    head, lost = x - twos * LOG_2[0], twos * LOG_2[1]
    rest = head - lost  # within log(2) / 2 of 0
    series = polyval([1 / math.factorial(n) for n in range(8 if single else 14, 1, -1)], rest)
    return twos, head, rest * rest * series - lost


def _scaled(x: Any, twos: Any, single: bool) -> Any:
    """Return `x * 2**twos`, in two steps if the power itself may be out of range."""
    if single:
        return x * power_of_two(twos)
    half = np.floor(twos * 0.5)
    return x * power_of_two(half) * power_of_two(twos - half)


def _between(least: float, x: Any, most: float) -> Any:
    x = np.where(x < least, least, x)
    return np.where(x > most, most, x)


def exp(x: Any, single: bool) -> Any:
    """Return `e**x`."""
    limit = 110.0 if single else 750.0
    twos, head, tail = _split_exp(_between(-limit, x, limit), single)
    return _scaled(1 + (head + tail), twos, single)


def _split_expm1(x: Any, single: bool) -> tuple[Any, Any, Any]:
    """Return `twos, head, tail`, for which `expm1(x) = 2**twos * (head + tail)`."""
    twos, head, tail = _split_exp(x, single)
    one = power_of_two(0 - np.where(twos > 99, 99, twos))
    start = 1 - one
    total = start + head
    lost = (1 - start - one) + (start - total + head)  # by rounding those two
    return twos, total, tail if single else tail + lost


def expm1(x: Any, single: bool) -> Any:
    """Return `e**x - 1`."""
    twos, head, tail = _split_expm1(_between(-40.0, x, 110.0 if single else 750.0), single)
    return np.copysign(_scaled(head + tail, twos, single), x)


def _upper_half(x: Any) -> Any:
    """Keep 26 bits, so that the product of two such numbers is exact."""
    return (unsigned(x) & 2**64 - 2**27).view(np.float64)


def tanh(x: Any, single: bool) -> Any:
    """Return the hyperbolic tangent, as `expm1(2 * x) / (expm1(2 * x) + 2)`."""
    twos, head, tail = _split_expm1(2 * np.where(abs(x) > 20, 20, abs(x)), single)
    scale, total = power_of_two(twos), head + tail
    above = total * scale
    if single:
        return np.copysign(above / (above + 2), x)
    # Three roundings are too many, so a short quotient is corrected by what it leaves over.
    lost, inverse = (head - total + tail) * scale, 1 / (above + 2)
    quotient, below = _upper_half(above * inverse), _upper_half(above + 2)
    cut = np.where(above > 2, above - below + 2, 2 - below + above)  # in the order that is exact
    left = above - quotient * below + lost - quotient * (cut + lost)
    return np.copysign(quotient + left * inverse, x)


def _split_log(x: Any) -> tuple[Any, Any]:
    """Return `twos, rest`, for which a normal `x = 2**twos * (1 + rest)` and `rest` is least."""
    twos, excess = nearest_power(x)
    return twos, (x.view(np.int64) - excess).view(np.float64) - 1


def _log(x: Any, twos: Any, rest: Any, correction: Any, single: bool) -> Any:
    """Return `log(x)` from its parts, by the series of `2 * artanh(rest / (2 + rest))`."""
    ratio = rest / (2 + rest)
    square = ratio * ratio
    series = square * polyval([2 / n for n in range(9 if single else 21, 1, -2)], square)
    half_square = 0.5 * rest * rest  # with it, the largest term is `rest`, which is exact
    small = ratio * (half_square + series) + (twos * LOG_2[1] + correction) - half_square
    result = twos * LOG_2[0] + (rest + small)
    unusual = np.where(x == 0, -np.inf, np.where(x < 0, np.nan, x))
    return np.where((x > 0) & (x < np.inf), result, unusual)


def log(x: Any, single: bool) -> Any:
    """Return the natural logarithm."""
    if single:
        return _log(x, *_split_log(x), -0.0, single)
    is_tiny = x < 2.0**-1022
    twos, rest = _split_log(np.where(is_tiny, x * 2.0**52, x))
    return _log(x, np.where(is_tiny, twos - 52, twos), rest, -0.0, single)


def log1p(x: Any, single: bool) -> Any:
    """Return `log(1 + x)`."""
    total = 1 + x
    twos, rest = _split_log(total)
    correction = -0.0 if single else np.where(twos == 0, 0, (x - (total - 1)) / total)
    return np.copysign(_log(total, twos, np.where(twos == 0, x, rest), correction, single), x)
