"""NumPy's rules for integers, where LLVM's instructions would trap or be undefined."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..operators.exactness import exact
from .calls import intrinsic
from .instructions import binary, emitted, unsigned
from .standins import as_value, repeat


def _divide(a: Any, b: Any) -> tuple[Any, Any]:
    """Return C's quotient and remainder. Both are 0 if `b` is, and the least over -1 wraps."""
    if a.dtype.kind == "u":
        safe = np.maximum(b, 1)
        return np.where(b == 0, 0, binary("udiv")(a, safe)), binary("urem")(a, safe)
    traps = (b == 0) | (b == -1)
    safe = np.where(traps, 1, b)
    return np.where(traps, a * b, binary("sdiv")(a, safe)), binary("srem")(a, safe)


def fmod(a: Any, b: Any) -> Any:
    """Return the remainder that has the sign of `a`."""
    return _divide(a, b)[1]


def _was_rounded_up(rest: Any, b: Any) -> Any:
    return (rest != 0) & (rest ^ b < 0)


def floor_divide(a: Any, b: Any) -> Any:
    """Return the quotient, rounded down. The kernels' own unsigned divisors need no guard."""
    if a.dtype.kind == "u" and not exact.get():
        return binary("udiv")(a, b)
    quotient, rest = _divide(a, b)
    return quotient - _was_rounded_up(rest, b)


def remainder(a: Any, b: Any) -> Any:
    """Return the remainder that has the sign of `b`."""
    rest = fmod(a, b)
    return np.where(_was_rounded_up(rest, b), rest + b, rest)


def reciprocal(value: Any) -> Any:
    """Return `1 / value` rounded towards 0, and 0 for 0."""
    return np.where(abs(value) == 1, value, 0)


def shift(instruction: str) -> Callable[[Any, Any], Any]:
    """Return a shift. The kernels' own counts are in range; any other shifts every bit out."""
    plain = binary(instruction)

    def shifted(value: Any, count: Any) -> Any:
        if not exact.get():
            return plain(value, count)
        count, most = unsigned(count), 8 * value.dtype.itemsize - 1
        if instruction == "ashr":
            return plain(value, np.minimum(count, most))
        return np.where(count <= most, plain(value, count & most), 0)

    return shifted


def _any(condition: Any) -> Any:
    return condition.any() if condition.count else condition


def power(base: Any, exponent: Any) -> Any:
    """Raise by squaring. NumPy refuses a negative exponent; here the result is rounded to 0."""

    def square(state: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
        result, factor, left = state
        return np.where(left & 1, result * factor, result), factor * factor, left >> 1

    one = as_value(1, base.dtype, base.count)
    if exponent.constant is not None and exponent.constant >= 0:
        state = one, base, exponent.constant
        while state[2]:
            state = square(state)
        return state[0]
    state = one, np.where(exponent < 0, reciprocal(base), base), unsigned(abs(exponent))
    return repeat(lambda state: _any(state[2] != 0), square, state)[0]


def gcd(a: Any, b: Any) -> Any:
    """Return the greatest common divisor, by Euclid's algorithm."""

    def step(pair: tuple[Any, Any]) -> tuple[Any, Any]:
        return np.where(pair[1] == 0, *pair), fmod(*pair)

    start = unsigned(abs(a)), unsigned(abs(b))
    return repeat(lambda pair: _any(pair[1] != 0), step, start)[0].view(a.dtype)


def lcm(a: Any, b: Any) -> Any:
    """Return the least common multiple, which may wrap."""
    return _divide(unsigned(abs(a)), unsigned(gcd(a, b)))[0].view(a.dtype) * abs(b)


def bitwise_count(value: Any) -> Any:
    """Count the bits that are set in the absolute value."""
    return emitted(intrinsic, "ctpop")(abs(value)).astype(np.uint8)
