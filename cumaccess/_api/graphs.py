"""Put an array function's call into the graph of `torch.compile`, which traces this file.

The node repeats the public call. PyTorch then runs that on its fake tensors, as `torch.export`
does, and so records the operations of `_frameworks/pytorch`.
"""

import sys
from types import FunctionType
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map

from .._frameworks.pytorch import callbacks

_OPENERS, _OF_FUNCTIONS = ("rolling", "expanding", "ewm"), ("scan", "recurrence")
_LITERALS = type(None), bool, int, float, complex, str, torch.dtype, type
# Only these may be arrays, since the values of options must be known as the graph is made.
_INPUTS = "x", "by", "reset", "initial", "decay", "lower", "upper", "fill_value", "on", "other"
_functions: dict[int, Any] = {}  # users' own, by their ids


def takes(name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    """Tell whether a call's data are a tensor, and a graph can hold all its arguments."""
    at = int(name in _OF_FUNCTIONS)
    x = args[at] if len(args) > at else keywords.get("x")
    has_tensor = any(isinstance(each, torch.Tensor) for each in (x if type(x) is tuple else [x]))
    return has_tensor and _holds(name, args, keywords, at + 1)


def _holds(name: str, args: tuple[Any, ...], keywords: dict[str, Any], inputs: int) -> bool:
    """Tell whether a graph can hold a call's arguments, of which the first so many are `inputs`."""
    if name in _OF_FUNCTIONS and not (args and _is_free_standing(args[0])):
        return False
    named = [("x" if at < inputs else "", each) for at, each in enumerate(args)]
    return all(_fits(*each) for each in [*named[name in _OF_FUNCTIONS :], *keywords.items()])


def _is_free_standing(defined: Any) -> bool:
    """Tell whether a user's functions close over no variables, which only the trace may have."""
    functions = [defined] if callable(defined) else [defined.combine, defined.lift, defined.finish]
    return not any(isinstance(e, FunctionType) and e.__code__.co_freevars for e in functions)


def _fits(name: str, value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return all(_fits(name, each) for each in value)
    if not isinstance(value, (torch.Tensor, np.ndarray)):  # as NumPy's scalars are here too
        return isinstance(value, _LITERALS)
    return name in _INPUTS and not (name == "by" and torch.as_tensor(value).is_floating_point())


def add(name: str, args: tuple[Any, ...], keywords: dict[str, Any], before: Any = ()) -> Any:
    """Return the result of a call that it `takes`, or of a method of what came `before`."""
    if name in _OPENERS:
        return _Windows((name, args, keywords))
    if name in _OF_FUNCTIONS:
        args = (_parts_of(args[0]), *args[1:])
    return _called([*before, (name, args, keywords)])


class _Windows:
    """Stands for what `rolling`, `expanding` and `ewm` return."""

    def __init__(self, opening: Any) -> None:
        self.opening = opening

    def __getattr__(self, name: str) -> Any:
        def method(*args: Any, **keywords: Any) -> Any:
            inputs = len(args) if name == "scan" else int(name in ("cov", "corr"))
            if _holds(name, args, keywords, inputs):
                return add(name, args, keywords, [self.opening])
            return _outside(self.opening, name, args, keywords)

        return method


@torch.compiler.disable
def _outside(opening: Any, name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return getattr(_result_of([opening]), name)(*args, **keywords)


def _parts_of(defined: Any) -> tuple[Any, ...]:
    """Return a user's step, or an operator's fields, in a form that a graph can hold."""
    if callable(defined):
        return (_number_of(defined),)
    fields = defined.combine, defined.lift, defined.finish
    return (*[None if each is None else _number_of(each) for each in fields], defined.identity)


def _number_of(function: Any) -> int:
    id(function)  # which has PyTorch compile again for another, even if that has the same code
    return _remembered(function)


@torch.compiler.assume_constant_result
def _remembered(function: Any) -> int:
    _functions[id(function)] = function
    return id(function)


@torch.compiler.allow_in_graph
def _called(calls: list[tuple[str, Any, Any]]) -> Any:
    name, args, keywords = calls[-1]
    if isinstance(keywords.get("decay"), torch.SymFloat):  # which a schedule may keep changing
        one = (args[0] if args else keywords["x"]).new_ones((), dtype=torch.float64)
        calls = [(name, args, {**keywords, "decay": one * keywords["decay"]})]
    calls = tree_map(_specialized, calls)
    if name not in _OF_FUNCTIONS:
        return _result_of(calls)
    # What a user's function reads may change unseen, so it is recorded at each run.
    return callbacks.deferred(_result_of, calls)


def _result_of(calls: list[tuple[str, Any, Any]]) -> Any:
    """Call a public function, and perhaps a method of its result."""
    found = package = sys.modules["cumaccess"]
    for name, args, keywords in calls:
        if name in _OF_FUNCTIONS:
            first, *others = (_functions.get(each) for each in args[0][:3])
            fields = dict(zip(("lift", "finish"), others, strict=False))
            args = package.Operator(first, args[0][3], **fields) if others else first, *args[1:]
        found = getattr(found, name)(*args, **keywords)
    return found


def _specialized(value: Any) -> Any:
    if isinstance(value, torch.SymInt):
        return int(value)
    return float(value) if isinstance(value, torch.SymFloat) else value
