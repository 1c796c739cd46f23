"""`scan` and `recurrence`, by the conventions of each container."""

from inspect import Parameter
from typing import Any

from ..._operations import Keyword, Span
from ..._operations.custom import RecurrenceKeywords
from ..._operations.keywords import ScanKeywords
from ..dynamo import as_node, opaque
from ..public import Container
from ..signatures import by_name, describe, published, signature_of
from .operator import Operator
from .recorded import check_operator, check_step, operands_in, recorded, run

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
_SETTINGS = """optional
    `numeric_only` in pandas, or `keep_attrs` in xarray."""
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
    is_step, has_x = first == "step", container.has_x
    keywords = RecurrenceKeywords if is_step else keywords
    known = container._replace(named=() if has_x else container.named).parameters(span, keywords)
    known = ({"initial": Keyword(_INITIAL)} if is_step else {}) | known
    known = {"axis": known.pop("axis"), **known} if has_x else known
    signature = signature_of(False, ["axis"] * has_x, known, required=["initial"])
    owner, *rest = signature.parameters.values()
    kind = Parameter.POSITIONAL_OR_KEYWORD
    operands = Parameter("x", kind) if has_x else Parameter("others", Parameter.VAR_POSITIONAL)
    signature = signature.replace(
        parameters=[*[owner] * (not has_x), Parameter(first, kind), operands, *rest]
    )
    name = "recurrence" if is_step else "scan"

    def called(*args: Any, **keywords_given: Any) -> Any:
        given = by_name(name, signature, args, keywords_given)
        defined, initial = given.pop(first), given.pop("initial", None)
        if is_step:
            check_step(defined, initial)
        else:
            check_operator(defined)
        at, values = operands_in(given.pop("x")) if has_x else (0, [given.pop("self")])
        found = recorded(defined, [*values, *given.pop("others", ())], at, initial, keywords)
        return run(container, found, given, span)

    doc = _docstring(container, first, name, known, span == "reduce")
    return published(as_node(called, name * has_x), name, signature, doc)


def _docstring(
    container: Container, first: str, name: str, known: dict[str, Keyword], reduces: bool
) -> str:
    (summary, function, results), has_x = _FUNCTIONS[first], container.has_x
    summary = summary.replace("the results", "the last result") if reduces else summary
    data, labels = "[1, -4, 2]", [2020, 2021, 2022]
    arguments = ", ".join([function, *[data] * has_x, *["initial=0"] * ("initial" in known)])
    fields = {"data": data, "labels": labels, "reduce": ".reduce" * reduces, "name": name}
    call = (
        f"ca.{name}({arguments})"
        if has_x
        else container.example.format(**fields, arguments=arguments)
    )
    shown = f".item()\n{results[-1]}" if reduces else f"{container.as_list}\n{results}"
    leading = {first: Keyword(_STEP if first == "step" else _OP)}
    leading |= {"x": Keyword(_X)} if has_x else {"*others": Keyword(_OTHERS)}
    return describe(summary, False, leading | known, _RESULTS, [f">>> {call}{shown}"])


def window_method(container: Container, family: str, keywords: type, example: str) -> Any:
    """Return the `scan` of a family of windows. `example` opens some."""

    @opaque
    def scan(self: Any, op: Operator, *others: Any, **settings: Any) -> Any:
        check_operator(op)
        at, values = 0, [self._obj, *others]
        if container.has_x and isinstance(self._obj, tuple):
            at, values = operands_in((*self._obj, *others))
        found = recorded(op, values, at, None, keywords, family)
        return run(container, found, self._keywords | settings)

    shown = f">>> {example}.scan({_LARGEST}){container.as_list}\n[1.0, 4.0, 4.0]"
    parameters = {"op": Keyword(_OP), "*others": Keyword(_OTHERS)}
    if not container.has_x:
        parameters["**settings"] = Keyword(_SETTINGS)
    summary = "Return the result of an associative operator for each window."
    scan.__doc__ = describe(summary, False, parameters, _RESULTS, [shown])
    scan.__module__ = "cumaccess"
    return scan
