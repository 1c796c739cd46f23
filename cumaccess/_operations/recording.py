"""Record a user's function as a program, by calling it on symbols."""

import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from numbers import Integral, Real
from typing import Any, NoReturn, TypeAlias

import numpy as np

from cumaccess_kernels.dtypes import kind_of
from cumaccess_kernels.operators.exactness import TRACEABLE
from cumaccess_kernels.operators.programs import (
    Constant,
    Instruction,
    Line,
    Program,
    Source,
    quoted,
)

from .._checks import has_kernel

# How values nest: None for one, or a tuple's class with the structure of each item.
Structure: TypeAlias = Any

_BRANCH = (
    "it branches on data. Write np.where(condition, a, b) for `if`; np.minimum, np.maximum or "
    "np.clip for min and max; &, | and ~ for and, or and not; (a < x) & (x < b) for a < x < b"
)
_NUMBER = (
    "a value is not a Python number here. Write NumPy's function, such as np.exp(x) for "
    "math.exp(x), and x.astype(np.float32) for a cast"
)
_ARRAY = (
    "a value is a single element, so it can be no part of an array and no index into one. Keep "
    "several in a tuple, and pass arrays as operands. Write np.where to choose, np.maximum(a, b) "
    "for np.max, np.isnan for pd.isna, and x.astype(np.float32) for a cast"
)
_ONE = (
    "a value is a single number, and has no items. For a state of several, initial or identity "
    "must be a tuple of as many, and not a list or a dict"
)
_TUPLE = "a state that is a tuple must be taken apart. For one value for each lane, give an array"
_KNOWN = "Use arithmetic, comparisons, np.where, np.clip and NumPy's real ufuncs"
_OPERATORS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.true_divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "pow": np.power,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "neg": np.negative,
    "pos": np.positive,
    "abs": np.absolute,
    "invert": np.invert,
}


def structure_of(value: Any) -> Structure:
    """Return how a state nests."""
    if not isinstance(value, tuple):
        return None
    return type(value), tuple(map(structure_of, value))


def leaves(value: Any) -> list[Any]:
    """Return the values in nested tuples."""
    return (
        [each for item in value for each in leaves(item)] if isinstance(value, tuple) else [value]
    )


def nested(structure: Structure, values: Iterator[Any]) -> Any:
    """Undo `leaves`."""
    if structure is None:
        return next(values)
    kind, items = structure
    return getattr(kind, "_make", tuple)([nested(each, values) for each in items])


def outline(structure: Structure) -> str:
    """Return a structure as text, such as "(_, _)"."""
    return repr(_plain(nested(structure, iter(lambda: "_", None)))).replace("'", "")


def _plain(value: Any) -> Any:
    return tuple(map(_plain, value)) if isinstance(value, tuple | list) else value


def constant(value: Any) -> Constant:
    """Return a real number as a constant, or raise."""
    if type(value) is float:
        return Constant.of(value)
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    if isinstance(value, np.generic):
        if has_kernel(value.dtype) and kind_of(value.dtype) in "biuf":
            return Constant.of(value)
    elif isinstance(value, Integral):
        if -(2**63) <= int(value) < 2**64:
            return Constant.of(value)
        raise TypeError(f"{value} does not fit 64 bits; write it as a float")
    elif isinstance(value, Real):
        return Constant.of(value)
    if getattr(value, "shape", ()) or isinstance(value, list | tuple):
        raise TypeError(_TUPLE if isinstance(value, tuple) else _ARRAY)
    raise TypeError(f"values must be real numbers, not {value!r}")


def _refusing(reason: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise TypeError(reason)

    return refuse


class _Recorder:
    def __init__(self) -> None:
        self.numbers = count()  # of the arguments, and then of the instructions
        self.instructions: list[Instruction] = []
        self.lines: list[Line] = []

    def symbol(self) -> "Symbol":
        return Symbol(self, next(self.numbers))

    def place(self, value: Any) -> int | Constant:
        if not isinstance(value, Symbol):
            return constant(value)
        if value.recorder is not self:
            raise TypeError("a value from another call was kept; carry it in the state instead")
        return value.number

    def call(self, function: str, *values: Any, is_operator: bool = False) -> "Symbol":
        self.instructions.append(Instruction(function, tuple(map(self.place, values)), is_operator))
        self.lines.append(_users_line(traceback.walk_stack(sys._getframe(2))))
        return self.symbol()


class Symbol:
    """Stands for one element, and records what is done with it."""

    def __init__(self, recorder: _Recorder, number: int) -> None:
        self.recorder, self.number = recorder, number

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if ufunc is np.divmod:
            return np.floor_divide(*inputs), np.remainder(*inputs)
        if ufunc not in TRACEABLE or method != "__call__" or keywords:
            how = f" with {min(keywords)}=" if keywords else f".{method}" * (method != "__call__")
            raise TypeError(f"{ufunc.__name__}{how} cannot be compiled. {_KNOWN}")
        return self.recorder.call(ufunc.__name__, *inputs)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        if function is np.where and len(args) == 3:
            return self.recorder.call("where", *args)
        if function not in _FUNCTIONS:
            raise TypeError(f"np.{function.__name__} cannot be compiled. {_KNOWN}")
        return _FUNCTIONS[function](*args, **keywords)

    def __pow__(self, exponent: Any) -> Any:
        if type(exponent) is int and exponent == 2:  # as in NumPy, and far quicker than a power
            return self.recorder.call("multiply", self, self, is_operator=True)
        return self.recorder.call("power", self, exponent, is_operator=True)

    def __divmod__(self, other: Any) -> Any:
        return np.divmod(self, other)

    def astype(self, dtype: Any) -> Any:
        """Cast it."""
        return self.recorder.call("astype", self, np.zeros((), dtype))

    def clip(self, min: Any = None, max: Any = None) -> Any:
        """Do as `np.clip`."""
        return _clip(self, min=min, max=max)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a value has no {name} here. {_KNOWN}")

    __bool__ = _refusing(_BRANCH)
    __float__ = __int__ = __complex__ = __trunc__ = __floor__ = __ceil__ = _refusing(_NUMBER)
    __round__ = _refusing("round cannot be compiled. Write np.round(x, decimals)")
    __array__ = __hash__ = _refusing(_ARRAY)
    __getitem__ = __iter__ = __len__ = _refusing(_ONE)
    __index__ = _refusing(f"no count of turns and no index can depend on data: {_ARRAY}")


def _add_operator(name: str, ufunc: np.ufunc) -> None:
    def forwards(self: Symbol, *other: Any) -> Symbol:
        return self.recorder.call(ufunc.__name__, self, *other, is_operator=True)

    def reflected(self: Symbol, other: Any) -> Symbol:
        return self.recorder.call(ufunc.__name__, other, self, is_operator=True)

    for method, function in (f"__{name}__", forwards), (f"__r{name}__", reflected):
        if hasattr(int, method) and method != "__pow__":
            setattr(Symbol, method, function)


for _each in _OPERATORS.items():
    _add_operator(*_each)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for ufunc, bound in (
        (np.maximum, a_min),
        (np.maximum, min),
        (np.minimum, a_max),
        (np.minimum, max),
    ):
        a = a if bound is None else ufunc(a, bound)
    return a


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = np.where(condition, choice, default)
    return default


def _round(a: Any, decimals: int = 0) -> Any:
    scale = 10.0 ** abs(decimals)
    return np.rint(a * scale) / scale if decimals >= 0 else np.rint(a / scale) * scale


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.clip: _clip,
    np.select: _select,
    np.round: _round,
    np.around: _round,
}


def record(role: str, function: Callable[..., Any], *arguments: Structure) -> tuple[Program, Any]:
    """Return a function's program, and the structure of its results. Errors call it by `role`."""
    recorder = _Recorder()
    given = [nested(each, (recorder.symbol() for _ in count())) for each in arguments]
    try:
        result = function(*given)
    except Exception as error:  # another compiler's function raises its own kinds
        reason = error.__cause__ if isinstance(error.__cause__, TypeError) else error
        shown = ", ".join(map(outline, arguments))
        _, *frames = traceback.walk_tb(error.__traceback__)
        own = (each for each in reversed(frames) if _package(each[0]) == _package(frames[0][0]))
        line = quoted(_users_line(own))
        if any(_package(frame) == "numba" for frame, _ in frames):
            reason = TypeError("call a Numba function's py_func, which is plain Python")
        raise TypeError(f"{role}({shown}) cannot be compiled: {reason}{line}") from error
    result = result if isinstance(result, tuple) else _plain(result)
    try:
        places = tuple(map(recorder.place, leaves(result)))
    except TypeError as error:
        raise TypeError(f"{role} must return a value or a tuple of them: {error}") from None
    return Program(tuple(recorder.instructions), places, Source(recorder.lines)), structure_of(
        result
    )


def _package(frame: Any) -> str:
    return frame.f_globals.get("__name__", "").partition(".")[0]


def _users_line(frames: Iterable[tuple[Any, int]]) -> Line:
    """Return the first of some frames that is neither NumPy's nor ours, up to `record`."""
    for frame, number in frames:
        if (code := frame.f_code) is record.__code__:
            break
        if _package(frame) not in ("numpy", "cumaccess"):
            return code, number
    return None
