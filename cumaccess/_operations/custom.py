"""The operations that users define. Their dtypes follow from those of all their inputs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels import operators
from cumaccess_kernels.dtypes import has_nan, native
from cumaccess_kernels.operators import Operator
from cumaccess_kernels.operators.custom import SOURCE, Associative, Recurrence
from cumaccess_kernels.operators.programs import (
    Constant,
    Kind,
    Program,
    cast,
    common_kind,
    kind_in,
    sample_of,
)

from . import windows
from .keywords import Grouped, Keyword, Reversible, Role, with_operands
from .laws import check_laws
from .missing import left_to_operator
from .operation import Operation, as_float
from .setup import Setup

_FLOAT = np.dtype(np.float64)
_CUTS = "group", "head", "reset", "period"
_OPERAND = Keyword("", role=Role.PER_ELEMENT, gap=np.nan)
_INITIAL = Keyword("", role=Role.PER_LANE, gap=np.nan)
# The families that take a user's operator, which treats its windows as their sum does.
WINDOW_SUMS = {"rolling": windows.ROLLING["sum"], "expanding": windows.EXPANDING["sum"]}


class Definition(NamedTuple):
    """All that was recorded of a user's operator or step."""

    programs: tuple[Program, ...]  # lift, combine and finish, or else the step
    identity: tuple[Constant, ...]  # which a step lacks
    arguments: tuple[str, ...]  # the input for each of the values that they take

    @property
    def initials(self) -> tuple[str, ...]:
        """The input for the first value of each field of a step's state."""
        count = 0 if self.identity else len(self.programs[0].results)
        return ("initial",) if count == 1 else tuple(f"initial_{i}" for i in range(count))


class RecurrenceKeywords(Reversible, Grouped):
    """The keywords of a recurrence, beside its operands and `initial`."""


@dataclass(frozen=True, kw_only=True, eq=False)
class _Defined(Operation):
    recipe: tuple[Any, ...]  # the arguments of `operation_for`

    def __post_init__(self) -> None:
        """It is not found by its name, but made again."""

    def __reduce__(self) -> tuple[Any, ...]:
        return operation_for, self.recipe

    def __dask_tokenize__(self) -> str:
        return repr(self.recipe)


@lru_cache(maxsize=256)  # so that plans are found again
def operation_for(definition: Definition, result: int, keywords: Any, family: str) -> Operation:
    """Return the operation for one of a definition's results, in a `family` of windows or none."""
    names = [name for name in definition.arguments if name != SOURCE]
    operands = dict.fromkeys(names, _OPERAND) | dict.fromkeys(definition.initials, _INITIAL)
    is_serial = not definition.identity
    operation = _Defined(
        recipe=(definition, result, keywords, family),
        name="recurrence" if is_serial else "scan",
        operator=partial(_recurrence if is_serial else _associative, definition, result),
        missing=left_to_operator if is_serial else _skip,
        keywords=with_operands(keywords, operands),
        neutral=not is_serial,
        infers_dtypes=True,
        is_serial=is_serial,
    )
    if not family:
        return operation
    total = WINDOW_SUMS[family]

    def missing(operator: Operator, setup: Setup) -> Operator:
        source = _FLOAT if _may_lack(operator) else setup.source
        return total.missing(operator, setup._replace(source=source, dtype=operator.dtype))

    traits = {name: getattr(total, name) for name in ("implies", "constants", "reach", "mask")}
    return replace(operation, function=f"{family}.scan", family=family, missing=missing, **traits)


def _samples(setup: Setup, source: np.dtype) -> dict[str, Any]:
    """Return a value for each input. A Python integer is itself, to see that it fits."""
    kinds = {SOURCE: native(source), **dict(setup.kinds)}
    return {
        name: Constant.of(kind).value if isinstance(kind, int) else sample_of(kind)
        for name, kind in kinds.items()
    }


def _fields(first: list[Kind], after: Callable[[list[Any]], list[Any]], setup: Setup) -> Any:
    """Return the kinds of a state, which hold its first value and every later one."""
    held = enumerate(setup.parameters.get("held", ()))
    kinds, earlier = list(first), list[str]()
    for at, dtype in ((at, dtype) for at, dtype in held if dtype is not None and at < len(kinds)):
        kinds[at] = common_kind(kinds[at], dtype)
    while list(map(repr, kinds)) != earlier:  # since a Python type equals its dtype
        earlier, later = list(map(repr, kinds)), after(list(map(sample_of, kinds)))
        kinds = list(map(common_kind, kinds, map(kind_in, later)))
    return tuple(kinds)


def _check_fit(name: str, values: list[Any], fields: tuple[Kind, ...]) -> None:
    for value, kind in zip(values, fields, strict=True):
        try:
            cast(value, np.dtype(kind))
        except TypeError as error:
            raise TypeError(f"{name} must fit the state, but {error}") from None


def _arguments(definition: Definition, samples: dict[str, Any]) -> tuple[tuple[str, Kind], ...]:
    return tuple((name, kind_in(samples[name])) for name in definition.arguments)


def _associative(definition: Definition, result: int, setup: Setup) -> Operator:
    (lift, combine, finish), samples = definition.programs, _samples(setup, setup.source)
    lifted = lift.replay(*map(samples.get, definition.arguments))
    blank = [each.value for each in definition.identity]
    first = list(map(common_kind, map(kind_in, blank), map(kind_in, lifted)))
    fields = _fields(first, lambda state: combine.replay(*state, *state), setup)
    _check_fit("identity", blank, fields)
    dtype = cast(finish.replay(*map(sample_of, fields))[result]).dtype
    given = _arguments(definition, samples), fields, result, definition.identity
    operator = Associative(dtype, *given, *definition.programs)
    check_laws(replace(operator, dtype=_FLOAT, result=0))
    return operator


def _recurrence(definition: Definition, result: int, setup: Setup) -> Operator:
    is_masked = "masked" in setup.inputs
    source = as_float(setup.source) if is_masked else setup.source  # to hold a NaN
    (step,), samples = definition.programs, _samples(setup, source)
    values, first = (
        [samples[e] for e in each] for each in (definition.arguments, definition.initials)
    )
    fields = _fields(list(map(kind_in, first)), lambda state: step.replay(*state, *values), setup)
    _check_fit("initial", first, fields)
    cuts = tuple(name for name in _CUTS if name in setup.inputs)
    given = _arguments(definition, samples), fields, result, step, definition.initials
    return Recurrence(np.dtype(fields[result]), *given, cuts, setup.reverse, is_masked)


def _may_lack(operator: Any) -> bool:
    return any(has_nan(np.dtype(kind)) for _, kind in operator.arguments)


def _skip(operator: Operator, setup: Setup) -> Operator:
    """Leave out the elements that lack any value. The states are the same for every result."""
    skips_nan = setup.skipna and setup.nan_is_missing
    if skips_nan and setup.gaps == "carry" and not setup.exclusive:
        skipping: Operator = operators.MissingUntilSeen(operator)
    else:
        skipping = operator
    if skips_nan and _may_lack(operator):
        skipping = operators.Skip(skipping)
        if setup.gaps == "keep" and has_nan(operator.dtype):
            skipping = operators.KeepGaps(skipping)
    return operators.SkipMasked(skipping) if "masked" in setup.inputs else skipping
