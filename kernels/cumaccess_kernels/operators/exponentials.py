"""`exp` and `log1p` of float64s in plain arithmetic, since LLVM has neither for vectors."""

import math

import numpy as np

from .arithmetic import power_of_two, unit_of
from .base import Values

# log(2) in two parts. The first has so few bits that its products with exponents are exact.
_LOG_2 = 2977044471 / 2**32, 1.9082149292705877e-10
_LEAST = -700.0


def _polynomial(x: Values, coefficients: list[float]) -> Values:
    total: Values = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def exp_of_negative(x: Values) -> Values:
    """Return `exp(x)` for `x <= 0`, and 0 if that is under 1e-304 or `x` is NaN."""
    in_range = x > _LEAST
    x = np.where(in_range, x, 0.0)
    twos = np.rint(x * math.log2(math.e))
    rest = x - twos * _LOG_2[0] - twos * _LOG_2[1]  # within log(2) / 2 of 0
    series = _polynomial(rest, [1 / math.factorial(n) for n in range(14)])
    return np.where(in_range, series * power_of_two(twos), 0.0)


def log1p(x: Values) -> Values:
    """Return `log(1 + x)` for a finite `x >= 0`."""
    inverse, exponent = unit_of((1 + x) * math.sqrt(2))
    twos = exponent.astype(np.float64)
    rest = x * inverse + (inverse - 1)  # (1 + x) / 2**twos - 1, which keeps a small x whole
    ratio = rest / (2 + rest)
    series = ratio * _polynomial(ratio * ratio, [2 / n for n in range(1, 23, 2)])  # of 2 artanh
    return twos * _LOG_2[0] + (series + twos * _LOG_2[1])
