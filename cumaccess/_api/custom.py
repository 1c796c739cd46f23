"""The user's own operators and steps: `Operator`, and the functions and methods that run them."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from inspect import Parameter
from typing import Any, NamedTuple

from cumaccess_kernels.operators.custom import SOURCE
from cumaccess_kernels.operators.programs import Program

from .._execution import results
from .._hosts.operands import broadcast
from .._operations import Keyword, Operation, Span
from .._operations.custom import Definition, RecurrenceKeywords, operation_for
from .._operations.keywords import ScanKeywords
from .._operations.recording import (
    Structure,
    constant,
    leaves,
    nested,
    outline,
    record,
    structure_of,
)
from .dynamo import never_traced
from .public import Container
from .signatures import describe, signature_of


@dataclass(frozen=True)
class Operator:
    """An associative computation, for `scan` and for the `scan` methods of windows and reductions.

    The functions are plain NumPy code on single elements. They are traced at each call, and
    compiled once for what they do.

    Parameters
    ----------
    combine : callable
        ``combine(left, right)`` joins the states of adjacent ranges. It must be associative, but
        need not commute.
    identity : number or tuple of them
        The state that changes no other. All states have its structure.
    lift : callable, optional
        ``lift(*values)`` gives the state of one element. By default that is the values.
    finish : callable, optional
        ``finish(state)`` gives a result, or a tuple of them. By default that is the state.

    Examples
    --------
    >>> mean = ca.Operator(
    ...     lambda l, r: (l[0] + r[0], l[1] + r[1]),
    ...     (0, 0),
    ...     lift=lambda x, weight: (x * weight, weight),
    ...     finish=lambda state: state[0] / state[1],
    ... )
    >>> ca.scan(mean, ([2, 8, 3], [1, 3, 4]))
    array([2.  , 6.5 , 4.75])
    """

    combine: Callable[[Any, Any], Any]
    identity: Any
    _: KW_ONLY
    lift: Callable[..., Any] | None = None
    finish: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        for name in "combine", "lift", "finish":
            function = getattr(self, name)
            if not callable(function) and (function is not None or name == "combine"):
                raise TypeError(f"{name} must be a function, not {function!r}")
        try:
            if not list(map(constant, leaves(self.identity))):
                raise TypeError("it is empty")
        except TypeError as error:
            raise TypeError(f"identity must be a number or a tuple of them: {error}") from None


Operator.__module__ = "cumaccess"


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
        if isinstance(value, str):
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
    if outline(found) != outline(wanted):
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


def values_in(x: Any) -> tuple[int, list[Any]]:
    """Return which value of an array function's `x` is the data, and them all."""
    if not isinstance(x, tuple):
        return 0, [x]
    if not x:
        raise TypeError("x must be an array or a tuple of operands, not an empty tuple")
    return broadcast(x)


_OP = "Operator\n    The computation."
_STEP = """callable
    ``step(state, *values)`` returns the next state, in plain NumPy code on single elements.
    Missing values reach it as NaN."""
_X = """array_like or tuple
    The values, or a tuple of arrays and scalars, which broadcast. A number that is passed here
    compiles nothing new when it changes."""
_OTHERS = """scalar or array_like
    The values after the data's own, which are aligned by their labels."""
_INITIAL = """scalar, array_like or tuple of them
    The state before each lane, group and run: one for all, one for each lane, or one for each
    element, of which that at the first counts. On an accessor, it is aligned by its labels."""
_RESULTS = "result\n    A container of the input's kind for each result, alone or in a tuple."
_LARGEST = "ca.Operator(np.maximum, 0, lift=abs)"
_FUNCTIONS = {
    "op": ("Return the results of an associative operator.", _LARGEST, [1, 4, 4]),
    "step": (
        "Return the state after each step, taking the steps one after another.",
        "lambda state, x: abs(state) // 2 + x",
        [1, -4, 4],
    ),
}


def method(
    container: Container,
    first: str = "op",
    keywords: Any = ScanKeywords,
    span: Span = "scan",
) -> Any:
    """Return `scan` or, if its `first` parameter is a step, `recurrence`."""
    is_step, has_x = first == "step", container.first == "x"
    keywords = RecurrenceKeywords if is_step else keywords
    known = container._replace(named=() if has_x else container.named).parameters(span, keywords)
    known = ({"initial": Keyword(_INITIAL)} if is_step else {}) | known
    known = {"axis": known.pop("axis"), **known} if has_x else known
    signature = signature_of("self", ["axis"] * has_x, known, required=["initial"])
    owner, *rest = signature.parameters.values()
    kind = Parameter.POSITIONAL_OR_KEYWORD
    operands = Parameter("x", kind) if has_x else Parameter("others", Parameter.VAR_POSITIONAL)
    signature = signature.replace(
        parameters=[*[owner] * (not has_x), Parameter(first, kind), operands, *rest]
    )
    name = "recurrence" if is_step else "scan"

    @never_traced
    def function(*args: Any, **keywords_given: Any) -> Any:
        try:
            given = signature.bind(*args, **keywords_given).arguments
        except TypeError as error:
            raise TypeError(f"{name}(): {error}") from None
        defined, initial = given.pop(first), given.pop("initial", None)
        check_step(defined, initial) if is_step else check_operator(defined)
        at, values = values_in(given.pop("x")) if has_x else (0, [given.pop("self")])
        found = recorded(defined, [*values, *given.pop("others", ())], at, initial, keywords)
        return run(container, found, given, span)

    summary, example, shown = _FUNCTIONS[first]
    data, reduces = "[1, -4, 2]", span == "reduce"
    summary = summary.replace("the results", "the last result") if reduces else summary
    arguments = ", ".join([example, *[data] * has_x, *["initial=0"] * is_step])
    call = container.example.format(
        data=data,
        labels=[2020, 2021, 2022],
        reduce=".reduce" * reduces,
        name=name,
        arguments=arguments,
    )
    call = f"ca.{name}({arguments})" if has_x else call
    shown = f".item()\n{shown[-1]}" if reduces else f"{container.as_list}\n{shown}"
    leading = {first: Keyword(_STEP if is_step else _OP)}
    leading |= {"x": Keyword(_X)} if has_x else {"*others": Keyword(_OTHERS)}
    function.__doc__ = describe(summary, False, leading | known, _RESULTS, [f">>> {call}{shown}"])
    function.__name__ = function.__qualname__ = name
    vars(function)["__signature__"], function.__module__ = signature, "cumaccess"
    return function


def run(container: Container, found: Recorded, keywords: dict[str, Any], span: str = "scan") -> Any:
    """Return the results of what was recorded."""
    keywords = found.operands | keywords
    return found.results(lambda each: function_for(container, each, span)(found.data, **keywords))


def window_method(container: Container, family: str, keywords: type, example: str) -> Any:
    """Return the `scan` of a family of windows. `example` opens some."""

    @never_traced
    def scan(self: Any, op: Operator, *others: Any, **settings: Any) -> Any:
        check_operator(op)
        at, values = 0, [self._obj, *others]
        if container.first == "x" and isinstance(self._obj, tuple):
            at, values = values_in((*self._obj, *others))
        found = recorded(op, values, at, None, keywords, family)
        return run(container, found, self._keywords | settings)

    shown = f">>> {example}.scan({_LARGEST}){container.as_list}\n[1.0, 4.0, 4.0]"
    parameters = {"op": Keyword(_OP), "*others": Keyword(_OTHERS)}
    summary = "Return the result of an associative operator for each window."
    scan.__doc__ = describe(summary, False, parameters, _RESULTS, [shown])
    scan.__module__ = "cumaccess"
    return scan
