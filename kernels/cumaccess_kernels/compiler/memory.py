"""Loads and stores by address, for traced code on the CPU. No address need be aligned."""

from typing import Any

import numpy as np
from llvmlite import ir

from .calls import call
from .values import Value, as_bit, as_value, builder, llvm_type

LINE = 64  # bytes in a cache line
_UNALIGNED = ir.IntType(32)(1)


def load(address: Any, dtype: np.dtype, count: int = 0) -> Value:
    """Read a scalar, or a vector of `count` adjacent elements."""
    pointer = _pointer(address, llvm_type(dtype, count))
    return Value(builder.get().load(pointer, align=1), dtype)


def store(address: Any, value: Any) -> None:
    """Write a scalar or a vector."""
    llvm = as_value(value).llvm
    builder.get().store(llvm, _pointer(address, llvm.type), align=1)


def masked_load(address: Any, wanted: Value, others: Value) -> Value:
    """Read those elements of a vector that are `wanted`, and take the rest from `others`."""
    kind = others.llvm.type
    args = _pointer(address, kind), _UNALIGNED, as_bit(wanted), others.llvm
    return Value(call(builder.get(), _masked("load", others), kind, *args), others.dtype)


def masked_store(address: Any, wanted: Value, values: Value) -> None:
    """Write those elements of a vector that are `wanted`."""
    args = values.llvm, _pointer(address, values.llvm.type), _UNALIGNED, as_bit(wanted)
    call(builder.get(), _masked("store", values), ir.VoidType(), *args)


def _masked(action: str, vector: Value) -> str:
    return f"llvm.masked.{action}.v{vector.count}{vector.llvm.type.element.intrinsic_name}.p0"


def prefetch(address: Any) -> None:
    """Start fetching a line into the CPU's cache. The address need not be valid."""
    for_reading, keep_close, as_data = map(ir.IntType(32), (0, 3, 1))
    pointer = _pointer(address, ir.IntType(8))
    call(
        builder.get(), "llvm.prefetch.p0", ir.VoidType(), pointer, for_reading, keep_close, as_data
    )


def atomic_add(address: Any, amount: int) -> Value:
    """Add to an aligned int64 that other threads share, and return its old value.

    No load or store of this thread moves across it, in either direction.
    """
    emit, kind = builder.get(), ir.IntType(64)
    emit.fence("seq_cst")
    old = emit.atomic_rmw("add", _pointer(address, kind), kind(amount), "seq_cst")
    emit.fence("seq_cst")
    return Value(old, np.int64)


def atomic_load(address: Any) -> Value:
    """Read such an int64. No load of this thread moves across it."""
    emit, kind = builder.get(), ir.IntType(64)
    emit.fence("acquire")
    return Value(emit.load_atomic(_pointer(address, kind), "acquire", 8, typ=kind), np.int64)


def _pointer(address: Any, kind: ir.Type) -> ir.Value:
    return builder.get().inttoptr(as_value(address).llvm, kind.as_pointer())
