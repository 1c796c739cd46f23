"""Calls as operations of PyTorch and of JAX, with their shapes, batching rules and gradients.

`recording` turns a call into a `Node` on a framework's arrays, and the framework's `Library` binds
that. A `Tape` takes the way back. Only a framework's own arrays get its package here imported.
"""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from .._arrays import is_tensor, loaded
from .._execution.keys import several_keys
from .._planning import Call


def framework_for(call: Call, x: Any) -> Callable[[Call, Any, object, Any], Any] | None:
    """Return the function for a call on a tensor, or with any traced value of JAX's."""
    if is_tensor(x):
        return _apply_of("pytorch")
    if "jax" in sys.modules:
        tracer, by = loaded("jax.core", "Tracer"), call.inputs.get("by")
        keys = by if several_keys(by) else ()
        if any(isinstance(each, tracer) for each in (x, *call.inputs.values(), *keys)):
            return _apply_of("jax")
    return None


@cache
def _apply_of(framework: str) -> Callable[[Call, Any, object, Any], Any]:
    return import_module(f".{framework}.calls", __package__).apply
