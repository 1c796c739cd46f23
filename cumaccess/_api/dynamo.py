"""What `torch.compile` sees of the public functions: one node of its graph, or else a break.

It must never trace into them, where it would go on to trace our own compiler.
"""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])


def opaque(function: _Function, name: str = "") -> _Function:
    """Keep `torch.compile` out of a function. With an array function's `name`, it is a node."""
    disabled: list[Callable[..., Any]] = []

    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        if "torch._dynamo" not in sys.modules:
            return function(*args, **keywords)
        compiler = sys.modules["torch"].compiler
        if name and compiler.is_dynamo_compiling():
            from . import graphs

            if graphs.takes(name, args, keywords):
                return graphs.add(name, args, keywords)
        if not disabled:
            disabled.append(compiler.disable(function))
        return disabled[0](*args, **keywords)

    return cast(_Function, call)
