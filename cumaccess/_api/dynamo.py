"""Keep `torch.compile` out of the array functions."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])


def never_traced(function: _Function) -> _Function:
    """Make a call a break in PyTorch's graph. It would otherwise trace our own compiler."""
    disabled: list[Callable[..., Any]] = []

    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        if "torch._dynamo" not in sys.modules:
            return function(*args, **keywords)
        if not disabled:
            disabled.append(sys.modules["torch"].compiler.disable(function))
        return disabled[0](*args, **keywords)

    return cast(_Function, call)
