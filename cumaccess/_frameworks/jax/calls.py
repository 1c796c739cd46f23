"""A public function's call in which some value is traced."""

from typing import Any

from ..._planning import Call
from ..recording import record_call
from .primitives import JAX


def apply(call: Call, x: Any, axis: object, out: Any) -> Any:
    """Have JAX record the call."""
    if out is not None:
        raise ValueError("out must be None where values are traced: JAX writes to no array")
    return record_call(JAX, call, x, axis)
