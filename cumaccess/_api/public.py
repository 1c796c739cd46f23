"""Make a public function, which turns its keywords into a checked call and hands that to a host."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from cumaccess_kernels.cuda import support

from .. import _options
from .._frameworks.dispatch import REPEATERS
from .._hosts.dispatch import as_input
from .._operations import Keyword, Operation, Role, Span
from .._operations.keywords import declared
from .._planning import Call
from .dynamo import as_node
from .signatures import OfContainers, Settings, docstring, published, signature_of

_FIELDS = frozenset(Call._fields) - {"span"}  # which as a keyword is pandas' span of a decay
# Keywords of these types are checked only once, since that takes as long as small work does.
_LITERALS = frozenset({bool, int, str, type(None)})


class Container(NamedTuple):
    """The conventions that the functions of one kind of container share."""

    run: Callable[..., Any]  # takes a call, the data or the accessor, and then the settings
    example: str  # a call, with the fields `name`, `data`, `labels`, `reduce` and `arguments`
    positional: tuple[str, ...]  # of scans and reductions. A map takes `decimals` instead.
    named: tuple[str, ...] = ()  # further settings
    omits: tuple[str, ...] = ()  # keywords
    defaults: Mapping[str, Any] = {}  # where they are not the keywords' own
    translate: Callable[[dict[str, Any]], None] | None = None  # the values that only it takes
    has_x: bool = False  # whether the functions take the data as `x`, or else are methods
    as_array: str = ""  # makes an example's result something that has `tolist`
    has_labels: bool = True  # or else it lacks the methods that return some
    takes_names: bool = False  # for all inputs

    def __hash__(self) -> int:  # which its mapping would prevent
        return hash(self.run)

    @property
    def as_list(self) -> str:
        """What shows an example's result."""
        return f"{self.as_array}.tolist()"

    def offers(self, operation: Operation) -> bool:
        """Tell whether there is to be a function for an operation."""
        return self.has_labels or operation.result != "label"

    def public(self, operation: Operation, span: Span = "scan", keywords: Any = None) -> Any:
        """Return the function for a scan, a map or, with its own `keywords`, a reduction."""
        parameters = self.parameters(span, keywords or operation.keywords)
        settings = frozenset(parameters.keys() & declared(Settings))
        known = {k: v for k, v in parameters.items() if k not in settings}
        defaults = {k: v.default for k, v in known.items() if k in self.defaults or k == "decimals"}
        positional = [k for k in parameters if k in self.positional or k == "decimals"]
        if operation.moves_values and span == "scan" and "numeric_only" in positional:
            positional.remove("numeric_only")  # as in pandas' own
        name = Call(operation, span).name if self.has_x else operation.name
        signature = signature_of(self.has_x, positional, parameters)
        run, translate = self.run, self.translate
        leading = len(settings.intersection(positional[:1]))  # which `run` takes by position too

        def translated(**given: Any) -> Call:
            given = defaults | given
            if translate:
                translate(given)
            return _checked(operation, span, known, given)

        remembered = lru_cache(maxsize=32, typed=True)(translated)

        def check(given: Mapping[str, Any]) -> Call:
            is_literal = _LITERALS.issuperset(map(type, given.values()))
            return _on_engine((remembered if is_literal else translated)(**given))

        def function(x: Any, *args: Any, **given: Any) -> Any:
            if "torch._dynamo" not in sys.modules and type(x) not in REPEATERS:
                is_usual = usual and len(args) <= leading and settings.issuperset(given)
                if is_usual and not _options.engine():
                    return run(usual, x, *args, **given)  # since there is nothing to check
            return in_full(x, *args, **given)

        def called(x: Any, *args: Any, **given: Any) -> Any:
            if type(x) in REPEATERS and not operation.infers_dtypes:
                return REPEATERS[type(x)](body, x, args, given)
            return body(x, args, given)

        def body(x: Any, args: tuple[Any, ...], given: dict[str, Any]) -> Any:
            if len(args) > len(positional):
                signature.bind(x, *args)  # raises, in Python's own words
            for key, value in zip(positional, args, strict=False):
                if key in given:
                    raise TypeError(f"{name}() got multiple values for argument {key!r}")
                given[key] = value
            own = {key: given.pop(key) for key in settings.intersection(given)}
            return run(check(given), x, **own)

        usual = None if operation.family else translated()  # a window has no default
        in_full = as_node(called, name if self.has_x and not operation.family else "")
        vars(function).update(operation=operation, span=span, check=check)
        example = self.example.replace("{name}", name)
        doc = docstring(operation, span, parameters, example, self.as_list, self.has_x)
        return published(function, name, signature, doc)

    def parameters(self, span: Span, keywords: Any) -> dict[str, Keyword]:
        """Return all the parameters after the first, in their order."""
        own = {k: v for k, v in declared(keywords).items() if k not in self.omits}
        every = declared(OfContainers) | own
        leading = ["decimals"] if span == "map" else [k for k in self.positional if k in every]
        names = [*leading, *(k for k in own if k != "engine"), *self.named, "engine"]
        return {k: replace(every[k], default=self.defaults.get(k, every[k].default)) for k in names}


def takes_names(data: Any) -> bool:
    """Tell whether any input of an accessor or a batch may be a name, not only keys and times."""
    container = getattr(getattr(type(data), "cum", data), "_container", None)
    return isinstance(container, Container) and container.takes_names


def _checked(
    operation: Operation, span: Span, known: Mapping[str, Keyword], keywords: Mapping[str, Any]
) -> Call:
    """Check the options among some keywords. The inputs need the data, and are checked later."""
    given: dict[str, Any] = {"operation": operation}
    for name, value in keywords.items():
        if (keyword := known.get(name)) is None:
            function = Call(operation, span).name
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")
        if keyword.role is Role.OPTION:
            given[name] = keyword.check(name, value)
        elif value is not None:
            given[name] = value if keyword.role in (Role.KEY, Role.TIME) else as_input(value)
    if operation.implies:
        given |= operation.implies(given)
    if _FIELDS.issuperset(given):
        return Call(**given, span=span)
    own, inputs = [], {}
    for name in [name for name in given if name not in _FIELDS]:
        if name not in known or known[name].role is Role.OPTION:
            own.append((name, given.pop(name)))
        elif (value := given.pop(name)) is not None:
            inputs[name] = value
    return Call(**given, span=span, own_options=tuple(own), inputs=inputs)


def _on_engine(call: Call) -> Call:
    """Give a call the engine of `set_options` if it names none, and raise if there is no GPU."""
    if call.engine is None and (engine := _options.engine()):
        call = call._replace(engine=engine)
    if call.engine == "cuda" and not _has_cluster():
        support.require()
    return call


def _has_cluster() -> bool:
    """Tell whether dask would run its tasks elsewhere, where there may be a GPU."""
    try:
        return bool(sys.modules["distributed"].default_client())
    except (KeyError, AttributeError, ValueError):
        return False
