"""The table of NumPy's functions on `Value`s, and the choice of their operands' dtypes."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ..dtypes import BOOL, HALVES, NAT
from ..operators.exactness import exact
from ..operators.words import make_complex
from . import floats, integers, library, reals, series
from .instructions import binary, compare, emitted, unsigned
from .standins import Value, as_bit, as_value, builder

Rule: TypeAlias = Callable[..., Any]  # takes values of the dtypes that NumPy's own loop does

_SIGNS: dict[np.ufunc, str] = {
    np.less: "<",
    np.less_equal: "<=",
    np.greater: ">",
    np.greater_equal: ">=",
    np.equal: "==",
    np.not_equal: "!=",
}


def apply(function: Any, *inputs: Any, **keywords: Any) -> Any:
    """Emit a ufunc, `np.where` or `np.clip`, of `Value`s and constants."""
    if function in _FUNCTIONS:
        return _FUNCTIONS[function](*inputs, **keywords)
    if function not in UFUNCS:
        raise TypeError(f"traced code has no {function.__name__}")
    if function is np.isnan:  # which also takes the dtypes that nothing is computed in
        return _is_nan(*inputs)
    count = _common_count(inputs)
    if function in _SIGNS and (_is_beyond(*inputs) or _is_beyond(*reversed(inputs))):
        return as_value(function(*(0 if isinstance(v, Value) else v for v in inputs)), BOOL, count)
    dtypes = [BOOL if type(v) is bool else getattr(v, "dtype", type(v)) for v in inputs]
    *wanted, _ = function.resolve_dtypes((*dtypes, None))
    if wanted[0] in HALVES or (wanted[0].kind == "c" and "c" not in UFUNCS[function]):
        raise TypeError(f"traced code cannot compute in {wanted[0]}; convert it first")
    operands = [as_value(v, dtype, count) for v, dtype in zip(inputs, wanted, strict=True)]
    for kinds, rule in UFUNCS[function].items():
        if wanted[0].kind in kinds:
            return rule(*operands)
    raise TypeError(f"traced code has no {function.__name__} of {wanted[0]}")


def _common_count(values: tuple[Any, ...]) -> int:
    return max(v.count if isinstance(v, Value) else np.ndim(v) and len(v) for v in values)


def _is_beyond(number: Any, value: Any) -> bool:
    """Tell whether a Python integer is outside the range of an integer value's dtype."""
    if type(number) is not int or value.dtype.kind not in "iu":
        return False
    return not np.iinfo(value.dtype).min <= number <= np.iinfo(value.dtype).max


def _where(condition: Any, *choices: Any) -> Value:
    dtypes = [value.dtype for value in choices if hasattr(value, "dtype")]
    dtype, count = np.result_type(*dtypes or choices), _common_count((condition, *choices))
    a, b = (as_value(value, dtype, count).llvm for value in choices)
    return Value(builder.get().select(as_bit(condition), a, b), dtype)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    a, least, most = as_value(a), min if a_min is None else a_min, max if a_max is None else a_max
    bounds = [
        (limit, bound)
        for limit, bound, outwards in ((np.maximum, least, -1), (np.minimum, most, 1))
        if bound is not None and not (_is_beyond(bound, a) and bound * outwards > 0)
    ]
    a = a.astype(np.result_type(a.dtype, *(getattr(each, "dtype", each) for _, each in bounds)))
    for limit, bound in bounds:
        a = limit(a, bound)
    return a


def _is_nan(value: Any) -> Any:
    if value.dtype.kind == "c":
        return np.isnan(value.real) | np.isnan(value.imag)
    if value.dtype.kind == "m":
        return value.view(np.int64) == NAT
    value = value.astype(np.float32) if value.dtype in HALVES else value
    return value != value


def _comparison(ufunc: np.ufunc) -> dict[str, Rule]:
    sign = _SIGNS[ufunc]

    def of_durations(a: Any, b: Any) -> Any:  # NaT compares as NaN does
        counts, unordered = ufunc(a.view(np.int64), b.view(np.int64)), _is_nan(a) | _is_nan(b)
        return counts | unordered if sign == "!=" else counts & (unordered == 0)

    def of_numbers(a: Any, b: Any) -> Any:
        if a.dtype == b.dtype:
            return compare(sign, a, b)
        # An int64 and a uint64, which no dtype holds both of.
        as_bits = compare(sign, unsigned(a), unsigned(b))
        return np.where(a < 0, ufunc(-1, 0), np.where(b < 0, ufunc(0, -1), as_bits))

    return {"m": of_durations, "biuf": of_numbers}


def _extreme(beats: np.ufunc, yields: np.ufunc) -> Rule:
    """Return `minimum` or `maximum`, which keep NaN and give the second of equal numbers."""

    def extreme(a: Any, b: Any) -> Any:
        # A serial loop then waits only for x86's maxsd, or to keep the sign of a 0, for a blend.
        if exact.get() and b.constant is not None and not np.isnan(b.constant):
            return np.where(yields(a, b), b, a)
        return np.where(beats(a, b) | np.isnan(a), a, b)

    return extreme


def _logical(bitwise: np.ufunc) -> dict[str, Rule]:
    return {"biuf": lambda *values: bitwise(*(each.astype(BOOL) for each in values))}


def _always(answer: bool) -> Rule:
    return lambda value: as_value(answer, BOOL, value.count)


def _same(value: Value) -> Value:
    return value


def _plus(a: Any, b: Any) -> Any:
    return make_complex(a.real + b.real, a.imag + b.imag)


def _times(a: Any, b: Any) -> Any:
    return make_complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def _to_whole(name: str) -> dict[str, Rule]:
    return {"f": emitted(floats.to_whole, name), "biu": _same}


def _elementary(name: str, of_vectors: Rule | None = None) -> dict[str, Rule]:
    def evaluate(x: Value, *others: Value) -> Any:
        if of_vectors and x.count > 1:
            return of_vectors(x.astype(np.float64), x.dtype == np.float32).astype(x.dtype)
        return library.evaluate(name, x, *others)

    return {"f": evaluate}


_FUNCTIONS: dict[Any, Rule] = {np.where: _where, np.clip: _clip, np.polyval: series.polyval}

# Each ufunc's rules, by the kinds of dtype that its first operand may have.
UFUNCS: dict[np.ufunc, dict[str, Rule]] = {
    np.add: {"f": binary("fadd"), "iu": binary("add"), "b": binary("or_"), "c": _plus},
    np.subtract: {"f": binary("fsub"), "iu": binary("sub")},
    np.multiply: {"f": reals.multiply, "iu": binary("mul"), "b": binary("and_"), "c": _times},
    np.true_divide: {"f": binary("fdiv")},
    np.floor_divide: {"f": reals.floor_divide, "iu": integers.floor_divide},
    np.remainder: {"f": reals.remainder, "iu": integers.remainder},
    np.fmod: {"f": partial(library.evaluate, "fmod"), "iu": integers.fmod},
    np.reciprocal: {"f": reals.reciprocal, "iu": integers.reciprocal},
    np.power: {"f": reals.power, "iu": integers.power},
    np.float_power: {"f": reals.power},
    np.square: {"iuf": lambda value: value * value},
    np.sqrt: {"f": emitted(floats.square_root)},
    np.gcd: {"iu": integers.gcd},
    np.lcm: {"iu": integers.lcm},
    # Signs
    np.positive: {"iuf": _same},
    np.conjugate: {"iuf": _same, "c": lambda z: make_complex(z.real, -z.imag)},
    np.negative: {"f": reals.negative, "iu": lambda value: 0 - value},
    np.absolute: {"f": reals.absolute, "i": lambda x: np.maximum(x, 0 - x), "bu": _same},
    np.fabs: {"f": reals.absolute},
    np.sign: {"iuf": lambda x: np.where(np.isnan(x), x, (x > 0).astype(x.dtype) - (x < 0))},
    np.signbit: {"f": reals.signbit},
    np.copysign: {"f": reals.copysign},
    np.heaviside: {"f": reals.heaviside},
    # Bits and truth
    np.bitwise_and: {"biu": binary("and_")},
    np.bitwise_or: {"biu": binary("or_")},
    np.bitwise_xor: {"biu": binary("xor")},
    np.invert: {"biu": lambda value: value ^ ~value.dtype.type(0)},
    np.bitwise_count: {"iu": integers.bitwise_count},
    np.left_shift: {"iu": integers.shift("shl")},
    np.right_shift: {"i": integers.shift("ashr"), "u": integers.shift("lshr")},
    np.logical_and: _logical(np.bitwise_and),
    np.logical_or: _logical(np.bitwise_or),
    np.logical_xor: _logical(np.bitwise_xor),
    np.logical_not: _logical(np.invert),
    # Order
    **{each: _comparison(each) for each in _SIGNS},
    np.minimum: {"biufm": _extreme(np.less, np.greater_equal)},
    np.maximum: {"biufm": _extreme(np.greater, np.less_equal)},
    np.fmin: {"biufm": lambda a, b: np.where((a <= b) | np.isnan(b), a, b)},
    np.fmax: {"biufm": lambda a, b: np.where((a >= b) | np.isnan(b), a, b)},
    # The format of floats
    np.isnan: {"biufcm": _is_nan},
    np.isnat: {"m": _is_nan},
    np.isinf: {"f": lambda value: abs(value) == np.inf, "biu": _always(False)},
    np.isfinite: {"f": lambda value: abs(value) < np.inf, "biu": _always(True)},
    np.floor: _to_whole("floor"),
    np.ceil: _to_whole("ceil"),
    np.trunc: _to_whole("trunc"),
    np.rint: _to_whole("rint"),
    np.nextafter: {"f": reals.nextafter},
    np.spacing: {"f": reals.spacing},
    np.ldexp: {"f": reals.ldexp},
    # Elementary functions
    np.deg2rad: {"f": reals.radians},
    np.radians: {"f": reals.radians},
    np.rad2deg: {"f": reals.degrees},
    np.degrees: {"f": reals.degrees},
    np.logaddexp: {"f": reals.logaddexp},
    np.logaddexp2: {"f": reals.logaddexp2},
    np.hypot: {"f": reals.hypot},
    np.cbrt: _elementary("cbrt"),
    np.exp: _elementary("exp", series.exp),
    np.exp2: _elementary("exp2"),
    np.expm1: _elementary("expm1", series.expm1),
    np.log: _elementary("log", series.log),
    np.log2: _elementary("log2"),
    np.log10: _elementary("log10"),
    np.log1p: _elementary("log1p", series.log1p),
    np.sin: _elementary("sin"),
    np.cos: _elementary("cos"),
    np.tan: _elementary("tan"),
    np.arcsin: _elementary("asin"),
    np.arccos: _elementary("acos"),
    np.arctan: _elementary("atan"),
    np.arctan2: _elementary("atan2"),
    np.sinh: _elementary("sinh"),
    np.cosh: _elementary("cosh"),
    np.tanh: _elementary("tanh", series.tanh),
    np.arcsinh: _elementary("asinh"),
    np.arccosh: _elementary("acosh"),
    np.arctanh: _elementary("atanh"),
}
