"""`exp` and `log1p` of float64s in plain arithmetic, since LLVM has neither for vectors.

With `single`, a result is right to about 1e-9, which is enough if it is rounded to float32.
"""

import math

import numpy as np

from .base import Values

# log(2) in two parts. The first has so few bits that its products with exponents are exact.
LOG_2 = 2977044471 / 2**32, 1.9082149292705877e-10
_LEAST = -700.0
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest whole number in a float's lowest bits
_ROOT_OF_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


def exp_of_negative(x: Values, single: bool = False) -> Values:
    """Return `exp(x)` for `x <= 0`, and 0 if that is under 1e-304 or `x` is NaN."""
    shifted = x * math.log2(math.e) + _ROUNDER
    twos = shifted - _ROUNDER
    rest = x - twos * math.log(2) if single else x - twos * LOG_2[0] - twos * LOG_2[1]
    terms = range(9 if single else 14)  # for a rest within log(2) / 2 of 0
    series = np.polyval([1 / math.factorial(n) for n in reversed(terms)], rest)
    scaled = series.view(np.uint64) + (shifted.view(np.uint64) << np.uint64(52))
    return np.where(x > _LEAST, scaled.view(np.float64), 0.0)


def nearest_power(x: Values) -> tuple[Values, Values]:
    """Return the exponent of the power of two that is nearest in ratio to a normal float64.

    It comes as a float, and as the integer by which a product with that power raises the bits.
    """
    excess = x.view(np.int64) - _ROOT_OF_HALF & -(2**52)
    high = (excess.view(np.uint64) >> np.uint64(32)).astype(np.int32)
    return (high >> 20).astype(np.float64), excess  # few CPUs convert vectors of int64


def log1p(x: Values, single: bool = False) -> Values:
    """Return `log(1 + x)` for a finite `x >= 0`."""
    twos, excess = nearest_power(1 + x)
    inverse = (np.float64(1).view(np.int64) - excess).view(np.float64)
    rest = x * inverse + (inverse - 1)  # (1 + x) / 2**twos - 1, which keeps a small x whole
    ratio = rest * np.reciprocal(2 + rest) if single else rest / (2 + rest)
    odd = range(1, 11 if single else 23, 2)
    series = ratio * np.polyval([2 / n for n in reversed(odd)], ratio * ratio)  # of 2 artanh
    if single:
        return twos * math.log(2) + series
    return twos * LOG_2[0] + (series + twos * LOG_2[1])
