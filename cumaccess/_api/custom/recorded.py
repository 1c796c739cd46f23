"""From a user's function and its values to a call for each result."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from cumaccess_kernels.operators.custom import SOURCE
from cumaccess_kernels.operators.programs import Program

from ..._execution import results
from ..._hosts.operands import broadcast
from ..._operations import Operation
from ..._operations.custom import Definition, operation_for
from ..._operations.keywords import ScanKeywords
from ..._operations.recording import (
    Structure,
    constant,
    leaves,
    nested,
    outline,
    record,
    structure_of,
)
from ..public import Container, takes_names
from .operator import Operator


class Recorded(NamedTuple):
    """A user's operator or step with its values, as one call for each result."""

    operations: list[Operation]
    structure: Structure  # of the results
    data: Any
    operands: dict[str, Any]  # the other values, and the fields of `initial`

    def results(self, call: Callable[[Operation], Any]) -> Any:
        """Return what a call gives for each operation, in the structure of the results."""
        return nested(self.structure, iter(results.for_each(self.operations, call)))


def recorded(
    function: Any,
    values: Sequence[Any],
    at: int = 0,
    initial: Any = None,
    keywords: Any = ScanKeywords,
    family: str = "",
) -> Recorded:
    """Record an operator or, given `initial`, a step. The value `at` a place is the data."""
    names = tuple(SOURCE if place == at else f"operand_{place}" for place in range(len(values)))
    for value in values:
        if isinstance(value, str) and not takes_names(values[at]):
            raise TypeError(
                f"an operand must be a number or an array, not {value!r}. Pass a column itself, "
                "and an axis or a dim by its keyword"
            )
    if initial is None:
        identity = tuple(map(constant, leaves(function.identity)))
        programs, structure = _programs(function, len(values))
        definition = Definition(programs, identity, names)
    else:
        structure = structure_of(initial)
        step = _state("step", function, structure, "initial", structure, *[None] * len(values))
        definition = Definition((step,), (), names)
    operands = dict(zip((*names, *definition.initials), (*values, *leaves(initial)), strict=False))
    for name, value in operands.items():
        if value is None:
            raise TypeError(f"{name} must be a number or an array, not None")
    count = len(definition.programs[-1].results)
    if not count:
        raise TypeError("there must be a result, not an empty tuple")
    operations = [operation_for(definition, each, keywords, family) for each in range(count)]
    return Recorded(operations, structure, operands.pop(SOURCE), operands)


def _programs(op: Operator, count: int) -> tuple[tuple[Program, ...], Structure]:
    state, size = structure_of(op.identity), len(leaves(op.identity))
    if op.lift is None and count != size:
        raise TypeError(
            f"the state has {size} values, so give that many operands, not {count}, or a lift"
        )
    lifting = op.lift or (lambda *values: nested(state, iter(values)))
    lift = _state("lift", lifting, state, "identity", *[None] * count)
    combine = _state("combine", op.combine, state, "identity", state, state)
    finish, structure = record("finish", op.finish or (lambda state: state), state)
    return (lift, combine, finish), structure


def _state(role: str, function: Any, wanted: Structure, model: str, *given: Structure) -> Program:
    """Record a function that must return a state."""
    program, found = record(role, function, *given)
    if found != wanted and outline(found) != outline(wanted):  # a tuple need not have the names
        raise TypeError(
            f"{role} must return a state shaped as {model} is, {outline(wanted)}, "
            f"not {outline(found)}"
        )
    return program


def check_operator(op: Any) -> None:
    """Raise unless something is an `Operator`."""
    if not isinstance(op, Operator):
        raise TypeError(
            f"op must be a cumaccess.Operator, not {op!r}. Write Operator(combine, identity) or, "
            "for a step that does not associate, use recurrence"
        )


def check_step(step: Any, initial: Any) -> None:
    """Raise unless there is a step function with its first state."""
    if not callable(step):
        hint = "; an Operator goes to scan" * isinstance(step, Operator)
        raise TypeError(f"step must be a function, not a {type(step).__name__}{hint}")
    if initial is None:
        raise TypeError("a recurrence needs initial, the state before its first step")


@lru_cache(maxsize=256)
def function_for(container: Container, operation: Operation, span: Any = "scan") -> Any:
    """Return a container's function for an operation, which takes the operands as keywords."""
    return container.public(operation, span)


def operands_in(x: Any) -> tuple[int, list[Any]]:
    """Return which value of an array function's `x` is the data, and them all."""
    if not isinstance(x, tuple):
        return 0, [x]
    if not x:
        raise TypeError("x must be an array or a tuple of operands, not an empty tuple")
    return broadcast(x)


def run(container: Container, found: Recorded, keywords: dict[str, Any], span: str = "scan") -> Any:
    """Return the results of what was recorded."""
    keywords = found.operands | keywords
    return found.results(lambda each: function_for(container, each, span)(found.data, **keywords))
