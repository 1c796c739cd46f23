"""A stand-in for NumPy values that emits LLVM IR for each operation instead of computing it."""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, ClassVar, TypeAlias

import numpy as np
from llvmlite import ir
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from ..dtypes import BFLOAT16, BOOL, HALVES, part_of
from ..operators.words import make_complex
from . import floats

# Where the function being traced puts its instructions.
builder: ContextVar[ir.IRBuilder] = ContextVar("builder")

_SINGLE, _DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
Branch: TypeAlias = Callable[[], Any]


def llvm_type(dtype: np.dtype, count: int = 0) -> ir.Type:
    """Return the type of a scalar, or of a vector of `count`. Most dtypes are held as bits."""
    if dtype in (_SINGLE, _DOUBLE):
        scalar = {4: ir.FloatType, 8: ir.DoubleType}[dtype.itemsize]()
    else:
        scalar = ir.IntType(8 * dtype.itemsize)
    return ir.VectorType(scalar, count) if count else scalar


class Value(NDArrayOperatorsMixin):
    """A scalar or a short vector in the code being compiled, with NumPy's type rules."""

    # Runs a NumPy function. Those are written in terms of this class, so `values` sets it.
    dispatch: ClassVar[Callable[..., Any]]
    constant: Any = None  # the number in every element, if that is known while tracing

    def __init__(self, llvm: ir.Value, dtype: DTypeLike) -> None:
        self.llvm = llvm
        self.dtype = np.dtype(dtype)
        self.count: int = getattr(llvm.type, "count", 0)  # 0 for a scalar

    def __bool__(self) -> bool:
        raise TypeError("traced code cannot branch on data; choose with np.where")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **_: Any) -> Any:
        if method != "__call__":
            raise TypeError(f"traced code has no {ufunc.__name__}.{method}")
        return Value.dispatch(ufunc, *inputs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return Value.dispatch(function, *args, **kwargs)

    def view(self, dtype: DTypeLike) -> "Value":
        """Reinterpret the bits as another dtype of the same size."""
        kind = llvm_type(np.dtype(dtype), self.count)
        return Value(builder.get().bitcast(self.llvm, kind), dtype)

    def astype(self, dtype: DTypeLike) -> "Value":
        """Convert as NumPy does."""
        old, new, emit = self.dtype, np.dtype(dtype), builder.get()
        if new == old:
            return self
        if old in HALVES:
            return _from_half(self).astype(new)
        if new in HALVES:
            return _to_half(self, new)
        if new.kind == "c":
            parts = (self.real, self.imag) if old.kind == "c" else (self, 0)
            return make_complex(*(as_value(each, part_of(new), self.count) for each in parts))
        if new == BOOL:
            return self != 0
        if old.kind == "f" and new.kind != "f":
            return _truncate(self).astype(new)
        if new.kind == "f" and old.kind != "f":
            convert = emit.sitofp if old.kind in "im" else emit.uitofp
        elif new.itemsize == old.itemsize:
            convert = emit.bitcast
        elif new.itemsize < old.itemsize:
            convert = emit.fptrunc if old.kind == "f" else emit.trunc
        else:
            convert = {"f": emit.fpext, "i": emit.sext}.get(old.kind, emit.zext)
        return Value(convert(self.llvm, llvm_type(new, self.count)), new)

    @property
    def real(self) -> "Value":
        """The real part of a complex number."""
        return self._part(0)

    @property
    def imag(self) -> "Value":
        """The imaginary part of a complex number."""
        return self._part(1)

    def _part(self, index: int) -> "Value":
        parts = _recut(self, part_of(self.dtype))
        return parts[list(range(index, parts.count, 2)) if self.count else index]

    def byteswap(self) -> "Value":
        """Reverse the bytes of each number, or of each part of a complex one."""
        size = (part_of(self.dtype) if self.dtype.kind == "c" else self.dtype).itemsize
        octets = _recut(self, np.dtype(np.uint8))
        swapped = octets[[index ^ size - 1 for index in range(octets.count)]]
        return Value(builder.get().bitcast(swapped.llvm, self.llvm.type), self.dtype)

    def any(self) -> "Value":
        """Tell whether any element of a vector is true."""
        emit = builder.get()
        bits = emit.bitcast(as_bit(self), ir.IntType(self.count))
        return Value(emit.zext(emit.icmp_unsigned("!=", bits, bits.type(0)), llvm_type(BOOL)), BOOL)

    def __getitem__(self, index: int | list[int]) -> "Value":
        """Return one element of a vector, or a vector of the listed elements."""
        if isinstance(index, int):
            return Value(builder.get().extract_element(self.llvm, _INDEX(index)), self.dtype)
        return self.shuffled(self, index)

    def shuffled(self, other: "Value", index: list[int]) -> "Value":
        """Return the listed elements of this vector followed by another."""
        order = ir.VectorType(_INDEX, len(index))(index)
        return Value(builder.get().shuffle_vector(self.llvm, other.llvm, order), self.dtype)

    def first_true(self) -> "Value":
        """Return the index of a vector's first true element, or its length if there is none."""
        emit, bits = builder.get(), ir.IntType(self.count)
        index = emit.cttz(emit.bitcast(as_bit(self), bits), ir.IntType(1)(0))
        return Value(emit.zext(index, ir.IntType(64)), np.int64)


_INDEX = ir.IntType(32)


def _recut(value: Value, dtype: np.dtype) -> Value:
    """Reinterpret a scalar or a vector as a vector of smaller elements."""
    count = max(value.count, 1) * value.dtype.itemsize // dtype.itemsize
    return Value(builder.get().bitcast(value.llvm, llvm_type(dtype, count)), dtype)


@make_complex.register
def _interleave(real: Value, imag: Value) -> Value:
    emit, dtype, count = builder.get(), np.dtype(f"c{2 * real.dtype.itemsize}"), real.count
    if count:
        order = [index // 2 + index % 2 * count for index in range(2 * count)]
        parts = emit.shuffle_vector(real.llvm, imag.llvm, ir.VectorType(_INDEX, 2 * count)(order))
    else:
        parts = stack([real, imag]).llvm
    return Value(emit.bitcast(parts, llvm_type(dtype, count)), dtype)


def as_value(value: Any, dtype: DTypeLike | None = None, count: int = 0) -> Value:
    """Return a constant or a value as a `Value` of `dtype`; a scalar is repeated `count` times."""
    if not isinstance(value, Value):
        constant = np.asarray(value, dtype)
        items = constant.tolist()
        if constant.dtype.kind not in "iu" and constant.dtype not in (_SINGLE, _DOUBLE):
            items = [int.from_bytes(each.tobytes(), sys.byteorder) for each in constant.flat]
            items = items if constant.ndim else items[0]
        value = Value(
            llvm_type(constant.dtype, constant.ndim and constant.size)(items), constant.dtype
        )
        value.constant = None if constant.ndim else constant[()]
    if dtype is not None:
        value = value.astype(dtype)
    if value.count or not count:
        return value
    repeated = stack([value])[[0] * count]
    repeated.constant = value.constant
    return repeated


def as_bit(condition: Any) -> ir.Value:
    """Return a condition in the form that LLVM's branches and selections take."""
    value = as_value(condition, BOOL).llvm
    return builder.get().icmp_unsigned("!=", value, value.type(None))


def either(condition: Any, then: Branch, otherwise: Branch) -> Any:
    """Emit an if-else, where `np.where` will not do, and return the value of its branch."""
    if not isinstance(condition, Value):  # known while tracing
        return then() if condition else otherwise()
    emit = builder.get()
    outcomes, blocks = [], []
    with emit.if_else(as_bit(condition), likely=True) as arms:
        for arm, branch in zip(arms, (then, otherwise), strict=True):
            with arm:
                outcome = branch()
                outcomes.append(None if outcome is None else _each(as_value, outcome))
                blocks.append(emit.block)

    def merge(*values: Any) -> Any:
        if values[0] is None:
            return None
        merged = emit.phi(values[0].llvm.type)
        for value, block in zip(values, blocks, strict=True):
            merged.add_incoming(value.llvm, block)
        return Value(merged, values[0].dtype)

    return _each(merge, *outcomes)


def repeat(going: Callable[[Any], Any], body: Callable[[Any], Any], start: Any) -> Any:
    """Emit `while going(x): x = body(x)` for a value or a tuple, and return the last `x`."""
    emit = builder.get()
    start, before = _each(as_value, start), emit.block
    test, turn, after = (emit.append_basic_block(name) for name in ("test", "turn", "after"))
    emit.branch(test)
    emit.position_at_end(test)
    current = _each(lambda value: Value(emit.phi(value.llvm.type), value.dtype), start)
    emit.cbranch(as_bit(going(current)), turn, after)
    emit.position_at_end(turn)

    def join(joined: Value, first: Value, later: Any) -> None:
        joined.llvm.add_incoming(first.llvm, before)
        joined.llvm.add_incoming(as_value(later, count=first.count).llvm, emit.block)

    _each(join, current, start, body(current))
    emit.branch(test)
    emit.position_at_end(after)
    return current


def _each(function: Callable[..., Any], *values: Any) -> Any:
    """Apply a function to each value in some tuples that are alike, however deeply they nest."""
    if not isinstance(values[0], tuple):
        return function(*values)
    results = (_each(function, *items) for items in zip(*values, strict=True))
    return getattr(values[0], "_make", tuple)(results)


def stack(scalars: list[Value]) -> Value:
    """Return the vector of some scalars."""
    vector = llvm_type(scalars[0].dtype, len(scalars))(None)
    for index, scalar in enumerate(scalars):
        vector = builder.get().insert_element(vector, scalar.llvm, _INDEX(index))
    return Value(vector, scalars[0].dtype)


def _truncate(value: Any) -> Any:
    """Convert floats to int64 bits. LLVM leaves NaN and overflow undefined; here they are -2^63."""
    value = np.where(value >= 2.0**63, value - 2.0**64, value)  # the upper half of uint64
    value = np.where(abs(value) < 2.0**63, value, -(2.0**63))
    int64 = np.dtype(np.int64)
    return Value(builder.get().fptosi(value.llvm, llvm_type(int64, value.count)), int64)


def _from_half(value: Value) -> Value:
    if value.dtype == BFLOAT16:
        return floats.from_bfloat(value)
    if not floats.converts_halves(builder.get()):
        return floats.from_half_by_hand(value)
    return Value(floats.from_half(builder.get(), value.llvm), _SINGLE)


def _to_half(value: Value, dtype: np.dtype) -> Value:
    emit = builder.get()
    if not floats.on_gpu(emit):
        return _to_half_in_steps(value, dtype)
    wide = value if value.dtype == _DOUBLE else value.astype(_SINGLE)

    def at_once() -> Value:
        return Value(floats.to_half_on_gpu(emit, wide.llvm, dtype), dtype)

    if dtype != BFLOAT16:
        return at_once()
    capable = Value(floats.architecture(emit), np.int32) >= (900 if wide.dtype == _DOUBLE else 800)
    return either(capable, at_once, lambda: _to_half_in_steps(wide, dtype))


def _to_half_in_steps(value: Value, dtype: np.dtype) -> Value:
    single = (floats.shortened(value) if value.dtype == _DOUBLE else value).astype(_SINGLE)
    if dtype == BFLOAT16:
        return floats.to_bfloat(single)
    if not floats.converts_halves(builder.get()):
        return floats.to_half_by_hand(single)
    return Value(floats.to_half(builder.get(), single.llvm), dtype)
