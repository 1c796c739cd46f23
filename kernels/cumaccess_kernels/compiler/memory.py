"""Loads and stores by address, for traced code."""

from typing import Any

import numpy as np
from llvmlite import ir

from .calls import call
from .values import Value, as_value, builder, llvm_type


def load(address: Any, dtype: np.dtype, count: int = 0, *, align: int = 1, space: int = 0) -> Value:
    """Read a scalar, or a vector of `count` adjacent elements."""
    pointer = _pointer(address, llvm_type(dtype, count), space)
    return Value(builder.get().load(pointer, align=align), dtype)


def store(address: Any, value: Any, *, align: int = 1, space: int = 0) -> None:
    """Write a scalar or a vector."""
    llvm = as_value(value).llvm
    builder.get().store(llvm, _pointer(address, llvm.type, space), align=align)


def prefetch(address: Any) -> None:
    """Start fetching a line into the CPU's cache. The address need not be valid."""
    for_reading, keep_close, as_data = map(ir.IntType(32), (0, 3, 1))
    pointer = _pointer(address, ir.IntType(8), 0)
    call(
        builder.get(), "llvm.prefetch.p0", ir.VoidType(), pointer, for_reading, keep_close, as_data
    )


def _pointer(address: Any, kind: ir.Type, space: int) -> ir.Value:
    return builder.get().inttoptr(as_value(address).llvm, kind.as_pointer(space))
