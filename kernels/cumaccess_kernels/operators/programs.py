"""A user's function as plain data, which can be hashed, pickled and replayed on any values.

Kernels are compiled for a program, never for the function, so none can be stale.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from traceback import FrameSummary, format_list
from types import CodeType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..dtypes import BFLOAT16, HALVES, computed_in, kind_of
from .base import Values
from .exactness import as_numpy_does

# A dtype or, for a Python number, which takes the dtype of what it meets, `int` or `float`.
Kind: TypeAlias = Any

_CHEAP = "where", "astype", "minimum", "maximum", "absolute", "sqrt", "isnan"
_FLOATS = "Bools and integers become floats if they are to hold a NaN, so fill their gaps first"
_COMPARISONS = np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal


class Weak(NamedTuple):
    """A Python number, held in 64 bits."""

    value: Values


class Constant(NamedTuple):
    """A number as text, since 0, 0.0 and -0.0 are equal, and NaN is not equal to itself."""

    kind: str  # the name of its type, Python's or NumPy's
    text: str

    @staticmethod
    def of(number: Any) -> "Constant":
        """Return one of Python's or NumPy's numbers."""
        if isinstance(number, bool | np.generic):
            return Constant(type(number).__name__, repr(np.asarray(number).item()))
        kind = int if isinstance(number, int) else float
        return Constant(kind.__name__, repr(kind(number)))

    @property
    def value(self) -> Values:
        """The number, as a program takes it."""
        if self.kind == "bool":
            return np.bool_(self.text == "True")
        number = (int if self.text.lstrip("-").isdigit() else float)(self.text)
        if self.kind in ("int", "float"):
            return Weak(np.asarray(number)[()])
        return np.dtype(self.kind).type(number)


class Instruction(NamedTuple):
    """A call on earlier values, which count the program's arguments and then its instructions."""

    function: str  # a ufunc's name, "where" or "astype"
    arguments: tuple[int | Constant, ...]  # a cast's second is a number of the new dtype
    is_operator: bool  # then the result for Python's numbers is one too


Line: TypeAlias = tuple[CodeType, int] | None  # of the user's code


@dataclass(frozen=True)
class Source:
    """The line of each instruction, for errors. It tells no two programs apart."""

    lines: Sequence[Line] = field(default=(), compare=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, ()


def quoted(line: Line) -> str:
    """Return a line as a traceback shows it, to end a message with."""
    if line is None:
        return ""
    code, number = line
    return ".\n" + format_list([FrameSummary(code.co_filename, number, code.co_name)])[0].rstrip()


class Program(NamedTuple):
    """Straight-line code, which has no dtypes until it is replayed."""

    instructions: tuple[Instruction, ...]
    results: tuple[int | Constant, ...]
    source: Source

    def replay(self, *arguments: Values) -> list[Values]:
        """Return the results, by NumPy's rules for dtypes."""
        values = list(arguments)

        def fetch(places: Sequence[int | Constant]) -> list[Values]:
            return [each.value if isinstance(each, Constant) else values[each] for each in places]

        with as_numpy_does(), np.errstate(all="ignore"):
            for step, line in zip_longest(self.instructions, self.source.lines):
                try:
                    result = _call(step.function, *(given := fetch(step.arguments)))
                except TypeError as error:
                    kinds = " and ".join(np.dtype(kind_in(each)).name for each in given)
                    reason = f"{step.function} of {kinds} cannot be compiled: {error}"
                    if "float" in kinds and step.function.startswith(("bitwise", "invert")):
                        reason = f"{step.function} cannot take {kinds}. {_FLOATS}"
                    raise TypeError(reason + quoted(line)) from None
                is_weak = step.is_operator and all(isinstance(each, Weak) for each in given)
                values.append(Weak(result) if is_weak and result.dtype != bool else result)
        return fetch(self.results)

    @property
    def cost(self) -> int:
        """Roughly how many instructions it takes."""
        return sum(
            1 if each.function in _CHEAP or (each.is_operator and each.function != "power") else 40
            for each in self.instructions
        )

    @property
    def constants(self) -> list[Constant]:
        """The numbers in it."""
        places = [place for each in self.instructions for place in each.arguments]
        return [each for each in (*places, *self.results) if isinstance(each, Constant)]


def kind_in(value: Values) -> Kind:
    """Return the kind of a value."""
    if isinstance(value, Weak):
        return float if value.value.dtype.kind == "f" else int
    return value.dtype


def as_kind(value: Values, kind: Kind) -> Values:
    """Return an input as a value of its kind."""
    return Weak(value) if isinstance(kind, type) else value


def sample_of(kind: Kind) -> Values:
    """Return some value of a kind."""
    return as_kind(np.dtype(kind).type(1), kind)


def common_kind(*kinds: Kind) -> Kind:
    """Return the kind that holds values of several."""
    if all(isinstance(each, type) for each in kinds):
        return float if float in kinds else int
    strong = [each for each in kinds if not isinstance(each, type)]
    if all(each == BFLOAT16 or each.kind == "b" for each in strong) and BFLOAT16 in strong:
        return BFLOAT16  # which NumPy does not know for a float
    strong = [computed_in(each) if each == BFLOAT16 else each for each in strong]
    return np.result_type(*strong, *(each(0) for each in kinds if isinstance(each, type)))


def cast(value: Values, dtype: np.dtype | None = None) -> Values:
    """Return a value in a dtype, by default its own. As in NumPy, a Python integer must fit."""
    if not isinstance(value, Weak):
        return value if dtype is None else value.astype(dtype)
    number = value.value
    limits = np.iinfo(dtype) if dtype is not None and dtype.kind in "iu" else None
    if limits and isinstance(number, np.integer) and not limits.min <= int(number) <= limits.max:
        raise TypeError(f"the integer {number} does not fit {dtype}; cast the data first")
    return cast(number, dtype)


def _call(function: str, *given: Values) -> Values:
    if function == "astype":
        return cast(cast(given[0]), given[1].dtype)
    if function == "where":
        dtype = np.dtype(common_kind(*map(kind_in, given[1:])))
        return _chosen(cast(cast(given[0]), np.dtype(bool)), *(cast(e, dtype) for e in given[1:]))
    ufunc, kinds = getattr(np, function), list(map(kind_in, given))
    if ufunc in _COMPARISONS and all(kind_of(np.dtype(each)) in "biu" for each in kinds):
        kinds = [cast(each).dtype for each in given]  # any two integers can be compared
    if any(each == BFLOAT16 for each in kinds) and common_kind(*kinds) == BFLOAT16:
        *wanted, result = [BFLOAT16] * (len(kinds) + 1)
        result = ufunc.resolve_dtypes((*map(computed_in, wanted), None))[-1]
        result = BFLOAT16 if result.kind == "f" else result
    else:
        *wanted, result = ufunc.resolve_dtypes((*kinds, None))
    operands = [cast(*each) for each in zip(given, wanted, strict=True)]
    if ufunc is np.power and result.kind == "i" and isinstance(operands[1], np.ndarray):
        operands[1] = np.maximum(operands[1], 0)  # NumPy would refuse some of the laws' samples
    # Half precision is computed in single, and rounded at once.
    return ufunc(*(e.astype(np.float32) if e.dtype in HALVES else e for e in operands)).astype(
        result
    )


def _chosen(condition: Values, if_true: Values, if_false: Values) -> Values:
    found = np.where(condition, if_true, if_false)
    return found[()] if isinstance(found, np.ndarray) else found
