"""`exp` and `log1p` of float64s in plain arithmetic, since LLVM has neither for vectors.

With `single`, a result is right to about 1e-11, which is ample if it is rounded to float32.
"""

import math
from functools import cache

import numpy as np

from .base import Values

# log(2) in two parts. The first has so few bits that its products with exponents are exact.
LOG_2 = 2977044471 / 2**32, 1.9082149292705877e-10
_LEAST = -700.0
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest whole number in a float's lowest bits
_ROOT_OF_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
# Taylor's coefficients, from the lowest power: of expm1(x) / x, and of 2 artanh(x) / x in x**2.
_EXP_TAIL = tuple(1 / math.factorial(n) for n in range(1, 14))
_ARTANH = tuple(2 / n for n in range(1, 23, 2))


@cache
def _shortened(terms: tuple[float, ...], count: int, low: float, high: float) -> tuple[float, ...]:
    """Economize a series by Chebyshev's polynomials, which beats cutting it by a hundred times."""
    kinds = np.polynomial
    short = kinds.Polynomial(terms).convert([low, high], kinds.Chebyshev).truncate(count)
    return tuple(short.convert(kind=kinds.Polynomial).coef.tolist())


def exp_of_negative(x: Values, single: bool = False) -> Values:
    """Return `exp(x)` for `x <= 0`, and 0 if that is under 1e-304 or `x` is NaN."""
    shifted = x * math.log2(math.e) + _ROUNDER
    twos = shifted - _ROUNDER
    rest = x - twos * math.log(2) if single else x - twos * LOG_2[0] - twos * LOG_2[1]
    # The rest is within log(2) / 2 of 0. That of 0 must give exactly 1, or products would drift.
    tail = _shortened(_EXP_TAIL, 8, -0.35, 0.35) if single else _EXP_TAIL
    series = np.polyval([*reversed(tail), 1.0], rest)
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
    terms = _shortened(_ARTANH, 5, 0, 0.0295) if single else _ARTANH
    series = ratio * np.polyval(terms[::-1], ratio * ratio)
    if single:
        return twos * math.log(2) + series
    return twos * LOG_2[0] + (series + twos * LOG_2[1])
