"""The operations on `Value`s that are one LLVM instruction, which the others are built from."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..dtypes import BOOL
from .standins import Value, builder, llvm_type


def binary(name: str) -> Callable[[Any, Any], Any]:
    """Return the function that emits an instruction on two values of one dtype."""
    return lambda a, b: Value(getattr(builder.get(), name)(a.llvm, b.llvm), a.dtype)


def emitted(function: Callable[..., Any], *first: Any) -> Callable[..., Any]:
    """Adapt a function of a builder, `first` and LLVM's values to `Value`s of one dtype."""
    return lambda *values: Value(
        function(builder.get(), *first, *(each.llvm for each in values)), values[0].dtype
    )


def compare(sign: str, a: Value, b: Value) -> Any:
    """Compare two numbers of one dtype."""
    emit = builder.get()
    if a.dtype.kind == "f":
        instruction = emit.fcmp_unordered if sign == "!=" else emit.fcmp_ordered
    else:
        instruction = emit.icmp_signed if a.dtype.kind == "i" else emit.icmp_unsigned
    return Value(emit.zext(instruction(sign, a.llvm, b.llvm), llvm_type(BOOL, a.count)), BOOL)


def unsigned(value: Any) -> Any:
    """Return a number's bits."""
    return value.view(np.dtype(f"u{value.dtype.itemsize}"))
