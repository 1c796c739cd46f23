"""Calls of the functions that LLVM itself provides."""

from llvmlite import ir
from numba.core.cgutils import get_or_insert_function


def call(emit: ir.IRBuilder, name: str, result: ir.Type, *args: ir.Value) -> ir.Value:
    """Emit a call, and declare the function if this module has not yet."""
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return emit.call(get_or_insert_function(emit.module, kind, name), args)
