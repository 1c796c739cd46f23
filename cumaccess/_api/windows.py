"""The small objects that `rolling`, `expanding` and `ewm` return, whose methods compute."""

from collections.abc import Callable, Mapping
from functools import cached_property
from inspect import Signature
from typing import Any, NamedTuple

from .._operations import Operation, decays, spans, windows
from .._operations.custom import WINDOW_SUMS
from .._operations.keywords import declared
from . import custom
from .durations import as_duration
from .dynamo import as_node, opaque
from .public import Container
from .signatures import by_name, describe, docstring, published, signature_of


class Family(NamedTuple):
    """One kind of window."""

    statistics: Mapping[str, Operation]
    keywords: type
    positional: tuple[str, ...]
    doc: str
    example: str  # its arguments in the examples


FAMILIES = {
    "rolling": Family(
        windows.ROLLING,
        spans.RollingKeywords,
        ("window", "min_periods", "center"),
        "Return windows of so many steps or so much time, whose methods compute statistics.",
        "4, min_periods=1",
    ),
    "expanding": Family(
        windows.EXPANDING,
        spans.ExpandingKeywords,
        ("min_periods",),
        "Return windows of all the steps so far, whose methods compute statistics.",
        "",
    ),
    "ewm": Family(
        decays.EWM,
        decays.EwmKeywords,
        ("com", "span", "halflife", "alpha", "min_periods", "adjust", "ignore_na"),
        "Return weights that decay exponentially, whose methods compute statistics.",
        "alpha=0.5",
    ),
}
STATISTICS = {e.function: e for family in FAMILIES.values() for e in family.statistics.values()}

_OF_METHODS = "other", "ddof", "bias", "numeric_only"  # which they take by position too
_LABELS = [*range(2020, 2025)]  # of the examples
_RESULT = "result\n    A small object with a method for each statistic."
_METHODS: dict[Callable, "WindowMethods"] = {}  # by their container's `run`


class Windows:
    """Some data with the keywords of their windows."""

    def __init__(self, run: Callable, family: str, data: Any, keywords: dict[str, Any]) -> None:
        self._run, self._family, self._obj, self._keywords = run, family, data, keywords

    def __reduce__(self) -> tuple[Any, ...]:  # since the classes cannot be found by their names
        return _reopened, (self._run, self._family, self._obj, self._keywords)

    def __repr__(self) -> str:
        shown = (f"{k}={_brief(v)}" for k, v in self._keywords.items())
        return f"{type(self).__name__}({', '.join(shown)})"


def _reopened(run: Callable, *arguments: Any) -> Any:
    return _METHODS[run].open(*arguments)


def _brief(value: Any) -> str:
    return "..." if getattr(value, "shape", ()) or isinstance(value, list | tuple) else repr(value)


def _after_first(
    name: str, signature: Signature, args: tuple[Any, ...], keywords: Any
) -> dict[str, Any]:
    """Return the arguments that a function was given, but for the first."""
    _, *given = by_name(name, signature, (None, *args), keywords).items()
    return dict(given)


class WindowMethods:
    """A container's windows. They are made on first use, since there are many."""

    def __init__(self, container: Container, example: Callable[[str, str], str]) -> None:
        def translate(given: dict[str, Any]) -> None:
            for name in given.keys() & {"window", "halflife"}:
                given[name] = as_duration(name, given[name])

        self.container = container._replace(translate=translate)
        self.example = example  # from a family and its arguments to a call, with `{data}` in it
        self._functions: dict[str, Any] = {}
        _METHODS[container.run] = self

    def function(self, name: str) -> Any:
        """Return a statistic such as "rolling.mean" as one function that takes all the keywords."""
        if name not in self._functions:
            self._functions[name] = self.container.public(STATISTICS[name])
        return self._functions[name]

    def opener(self, name: str, positional: list[str]) -> Any:
        """Return the function that takes the keywords of a family of windows."""
        family, has_x = FAMILIES[name], self.container.has_x
        known = self.container.parameters("scan", family.keywords)
        named = [k for k in declared(family.keywords) if k not in positional]
        parameters = {k: known[k] for k in (*positional, *named) if k in known}
        parameters["engine"] = parameters.pop("engine")
        signature = signature_of(has_x, positional, parameters, required=["window"])

        def opened(x: Any, *args: Any, **keywords: Any) -> Any:
            return self.open(name, x, _after_first(name, signature, args, keywords))

        call = self.example(name, family.example).format(data=windows.EXAMPLE, labels=_LABELS)
        means = family.statistics["mean"].examples[0].result
        example = f">>> {call}.mean(){self._as_list}\n{means}"
        doc = describe(family.doc, has_x, parameters, _RESULT, [example])
        return published(as_node(opened, name * has_x), name, signature, doc)

    def open(self, name: str, data: Any, keywords: dict[str, Any]) -> Any:
        """Check the keywords of some windows, and return the object for them."""
        own = {k: v for k, v in keywords.items() if k in declared(FAMILIES[name].keywords)}
        self.function(f"{name}.mean").check(own)
        return self._classes[name](self.container.run, name, data, keywords)

    @property
    def _as_list(self) -> str:
        return f"{self.container.as_array}.astype(float).round(2).tolist()"

    @cached_property
    def _classes(self) -> dict[str, type]:
        def class_for(name: str, family: Family) -> type:
            offered = filter(self.container.offers, family.statistics.values())
            members = {each.name: self._method(family, each) for each in offered}
            if name in WINDOW_SUMS:
                example = self.example(name, family.example).format(
                    data="[1.0, -4.0, 2.0]", labels=_LABELS[:3]
                )
                members["scan"] = custom.window_method(
                    self.container, name, family.keywords, example
                )
            members |= {"__doc__": family.doc.replace("Return w", "W"), "__module__": "cumaccess"}
            return type(name.capitalize(), (Windows,), members)

        return {name: class_for(name, family) for name, family in FAMILIES.items()}

    def _method(self, family: Family, operation: Operation) -> Any:
        known = self.container.parameters("scan", operation.keywords)
        others = {*declared(family.keywords), "axis", "dim"}
        positional = [k for k in _OF_METHODS if k in known]
        parameters = {k: known[k] for k in (*positional, *known) if k not in others}
        signature = signature_of(False, positional, parameters, required=["other"])

        @opaque
        def method(windows: Windows, /, *args: Any, **keywords: Any) -> Any:
            if args or keywords or "other" in parameters:
                keywords = _after_first(operation.function, signature, args, keywords)
            return self.function(operation.function)(windows._obj, **windows._keywords, **keywords)

        example = (
            f"{self.example(operation.family, family.example)}.{operation.name}({{arguments}})"
        )
        doc = docstring(operation, "scan", parameters, example, self._as_list, False)
        return published(method, operation.name, signature, doc)
