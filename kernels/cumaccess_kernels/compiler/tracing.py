"""Let kernels call NumPy-style functions, by running them on `Value`s while compiling.

A traced function is inlined with exact dtypes (Numba would widen int32 arithmetic), and its
Python loops are unrolled. It stays an ordinary function, which other traced functions can call.
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice, repeat
from typing import Any, TypeVar, get_args, get_origin

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_constant
from numba.core.typing import templates
from numba.extending import (
    lower_builtin,
    models,
    register_model,
    typeof_impl,
)
from numba.np.numpy_support import as_dtype, from_dtype

from ..dtypes import BOOL
from .values import Value, as_bit, as_value, builder, llvm_type

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Static:
    """The base of a kernel's compile-time constants, which take no room at run time."""


class _StaticType(types.Dummy):
    def __init__(self, value: Static) -> None:
        self.value = value
        super().__init__(repr(value))

    @property
    def key(self) -> Static:
        return self.value


class _VectorType(types.Type):
    def __init__(self, dtype: np.dtype, count: int) -> None:
        self.element, self.count = dtype, count
        super().__init__(f"{dtype}x{count}")


register_model(_StaticType)(models.OpaqueModel)
typeof_impl.register(Static)(lambda value, _: _StaticType(value))
lower_constant(_StaticType)(lambda context, *_: context.get_dummy_value())


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, llvm_type(kind.element, kind.count))


def traced(function: Function) -> Function:
    """Mark a part of a kernel. It takes and returns values and tuples of them."""

    @cache
    def result_type(kinds: tuple[types.Type, ...]) -> types.Type:
        if function.__annotations__.get("return", Any) is None:  # which saves tracing it twice
            return types.none
        scratch = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), []), "scratch")
        builder.set(ir.IRBuilder(scratch.append_basic_block()))
        return _type_of(function(*(_unpack(kind, None) for kind in kinds)))

    class Typing(templates.AbstractTemplate):
        key = function

        def generic(self, args: tuple[types.Type, ...], kwargs: Any) -> templates.Signature:
            kinds = tuple(map(types.unliteral, args))
            return result_type(kinds)(*kinds)

    @lower_builtin(function, types.VarArg(types.Any))
    def lower(context: Any, emit: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        builder.set(emit)
        result = function(*map(_unpack, signature.args, args))
        return _pack(context, signature.return_type, result)

    templates.infer_global(function, types.Function(Typing))
    return function


def _unpack(kind: Any, llvm: ir.Value | None) -> Any:
    """Turn a Numba value into what traced code takes. Without `llvm`, make a placeholder."""
    if isinstance(kind, _StaticType):
        return kind.value
    if isinstance(kind, types.BaseTuple):
        parts = [None] * len(kind) if llvm is None else cgutils.unpack_tuple(builder.get(), llvm)
        items = map(_unpack, kind, parts)
        return kind.instance_class(*items) if hasattr(kind, "instance_class") else tuple(items)
    dtype, count = (
        (kind.element, kind.count) if isinstance(kind, _VectorType) else (as_dtype(kind), 0)
    )
    if llvm is None:
        llvm = llvm_type(dtype, count)(None)
    elif kind == types.boolean:
        llvm = builder.get().zext(llvm, llvm_type(BOOL))
    return Value(llvm, dtype)


def _type_of(result: Any) -> types.Type:
    if result is None:
        return types.none
    if isinstance(result, tuple):
        return types.BaseTuple.from_types([_type_of(item) for item in result], type(result))
    value = as_value(result)
    return _VectorType(value.dtype, value.count) if value.count else from_dtype(value.dtype)


def _pack(context: Any, kind: Any, result: Any) -> ir.Value:
    if result is None:
        return context.get_dummy_value()
    if isinstance(result, tuple):
        parts = [_pack(context, *pair) for pair in zip(kind, result, strict=True)]
        return context.make_tuple(builder.get(), kind, parts)
    return as_bit(result) if kind == types.boolean else as_value(result).llvm


def signature_of(kernel: Callable[..., None], operands: int = 0) -> templates.Signature:
    """Return a kernel's signature, from annotations that all come down to int64.

    Each is `int`, a named tuple of such fields, `Annotated[tuple[int, ...], length]`, or a plain
    `tuple[kind, ...]`, which has an item for each of the job's operands.
    """
    parameters = inspect.signature(kernel).parameters.values()
    return types.void(
        *(_type_of(nested(each.annotation, repeat(np.int64(0)), operands)) for each in parameters)
    )


def nested(annotation: Any, numbers: Iterator[Any], operands: int) -> Any:
    """Fill one such annotation with the next numbers."""
    if hasattr(annotation, "__metadata__"):
        return tuple(islice(numbers, *annotation.__metadata__))
    if hasattr(annotation, "_fields"):
        fields = annotation.__annotations__.values()
        return annotation(*(nested(each, numbers, operands) for each in fields))
    if get_origin(annotation) is tuple:
        return tuple(nested(get_args(annotation)[0], numbers, operands) for _ in range(operands))
    return next(numbers)
