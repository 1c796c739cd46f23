"""Tell which framework takes a call. Only its own arrays get its package here imported."""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from .._arrays import is_tensor, loaded
from .._execution.keys import keys_in
from .._planning import Call

# For some types of data, what calls a public function's body in its place. Frameworks add to this.
REPEATERS: dict[type, Callable[..., Any]] = {}


def framework_for(call: Call, x: Any) -> Callable[[Call, Any, object, Any], Any] | None:
    """Return the function for a call on a tensor, or with any traced value of JAX's."""
    if is_tensor(x):
        return _apply_of("pytorch")
    if "jax" in sys.modules:
        tracer = loaded("jax.core", "Tracer")
        if any(isinstance(each, tracer) for each in values_in(call, x)):
            return _apply_of("jax")
    return None


def values_in(call: Call, x: Any) -> tuple[Any, ...]:
    """Return all that may be a framework's array: the data, the inputs, and each array of keys."""
    return x, *call.inputs.values(), *keys_in(call.inputs.get("by"))


@cache
def _apply_of(framework: str) -> Callable[[Call, Any, object, Any], Any]:
    return import_module(f".{framework}.calls", __package__).apply
