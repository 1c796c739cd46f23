"""Calls of the functions that LLVM or the target's library provides."""

from llvmlite import ir
from numba.core.cgutils import get_or_insert_function


def call(emit: ir.IRBuilder, name: str, result: ir.Type, *args: ir.Value) -> ir.Value:
    """Emit a call, and declare the function if this module has not yet."""
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return emit.call(get_or_insert_function(emit.module, kind, name), args)


def intrinsic(emit: ir.IRBuilder, name: str, *args: ir.Value) -> ir.Value:
    """Emit one of LLVM's functions whose arguments and result are of one type."""
    kind = args[0].type
    suffix = getattr(kind, "element", kind).intrinsic_name
    if hasattr(kind, "count"):
        suffix = f"v{kind.count}{suffix}"
    return call(emit, f"llvm.{name}.{suffix}", kind, *args)
