"""Calls of the C library's mathematics on a CPU, and of NVIDIA's libdevice on a GPU."""

import sys
from typing import Any

import numpy as np

from . import floats
from .calls import call
from .standins import Value, builder, stack

# Both libraries have these in float32 to 2 ulp. The others go through float64.
_GOOD_IN_SINGLE = {
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
    *("sin", "cos", "atan", "cosh", "tanh", "cbrt", "fmod"),
}
_HOST_NAMES = {"hypot": "_hypot"} if sys.platform == "win32" else {}


def evaluate(name: str, *operands: Value) -> Any:
    """Call the function that C has for doubles, on each element of a vector."""
    first, emit = operands[0], builder.get()
    if first.dtype == np.float32 and name not in _GOOD_IN_SINGLE:
        wide = (each.astype(np.float64) if each.dtype.kind == "f" else each for each in operands)
        return evaluate(name, *wide).astype(np.float32)
    if first.count:
        return stack([evaluate(name, *(each[i] for each in operands)) for i in range(first.count)])
    name += "f" * (first.dtype == np.float32)
    name = f"__nv_{name}" if floats.on_gpu(emit) else _HOST_NAMES.get(name, name)
    result = call(emit, name, first.llvm.type, *(each.llvm for each in operands))
    result.callee.attributes.add("readnone")  # nothing reads errno, so an unused call may go
    return Value(result, first.dtype)
