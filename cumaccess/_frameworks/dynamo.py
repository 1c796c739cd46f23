"""Keep `torch.compile` out of our Python, where it would go on to trace our own compiler."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])


def opaque(function: _Function, instead: Callable[..., Any] | None = None) -> _Function:
    """Make a call a break in the graph, unless what is traced `instead` returns a result."""
    disabled: list[Callable[..., Any]] = []

    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        if "torch._dynamo" not in sys.modules:
            return function(*args, **keywords)
        compiler = sys.modules["torch"].compiler
        found = instead(args, keywords) if instead and compiler.is_dynamo_compiling() else None
        if found is not None:
            return found
        if not disabled:
            disabled.append(compiler.disable(function))
        return disabled[0](*args, **keywords)

    return cast(_Function, call)
