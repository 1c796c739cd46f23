"""Instructions on floats that differ between targets. Half precision is held as its bits."""

import platform
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, config

from ..dtypes import BFLOAT16
from .calls import call, intrinsic

_PTX_ROUNDINGS = {"floor": "rmi", "ceil": "rpi", "trunc": "rzi", "rint": "rni"}
_PTX_REGISTERS = {"i16": "h", "float": "f", "double": "d"}


def on_gpu(emit: ir.IRBuilder) -> bool:
    """Tell whether the code is for a GPU."""
    return emit.module.triple.startswith("nvptx")


def architecture(emit: ir.IRBuilder) -> ir.Value:
    """Emit the GPU's compute capability times 100, which the compiler turns into a constant."""
    text, name = cgutils.make_bytearray(b"__CUDA_ARCH\0"), "architecture"
    query = emit.module.globals.get(name) or cgutils.global_constant(emit.module, name, text)
    return call(emit, "__nvvm_reflect", ir.IntType(32), emit.bitcast(query, cgutils.voidptr_t))


def _ptx(emit: ir.IRBuilder, instruction: str, result: ir.Type, value: ir.Value) -> ir.Value:
    registers = f"={_PTX_REGISTERS[str(result)]},{_PTX_REGISTERS[str(value.type)]}"
    kind = ir.FunctionType(result, [value.type])
    return emit.asm(kind, f"{instruction} $0, $1;", registers, [value], False)


def _like(value: ir.Value, scalar: ir.Type) -> ir.Type:
    return ir.VectorType(scalar, value.type.count) if hasattr(value.type, "count") else scalar


def to_whole(emit: ir.IRBuilder, name: str, value: ir.Value) -> ir.Value:
    """Emit floor, ceil, trunc or rint. NVIDIA's compiler refuses LLVM's own last two."""
    if not on_gpu(emit):
        return intrinsic(emit, name, value)
    kind = value.type.intrinsic_name
    return _ptx(emit, f"cvt.{_PTX_ROUNDINGS[name]}.{kind}.{kind}", value.type, value)


def square_root(emit: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """Emit a square root."""
    return intrinsic(emit, "sqrt", value)


def unfused_product(emit: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """Emit a product that is rounded. NVIDIA's compiler fuses a plain one with the next sum."""
    if not on_gpu(emit):
        return emit.fmul(a, b)
    return call(emit, f"llvm.nvvm.mul.rn.{_PTX_REGISTERS[str(a.type)]}", a.type, a, b)


def reciprocal(emit: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """Emit `1 / value`. On a GPU, that of a float64 is right to an ulp, or NaN unless normal."""
    one = value.type([1.0] * value.type.count if hasattr(value.type, "count") else 1.0)
    if not on_gpu(emit) or value.type != ir.DoubleType():
        return emit.fdiv(one, value)
    # Newton's steps take a third of the instructions of a division that handles every case.
    guess, negated = (
        _ptx(emit, "rcp.approx.ftz.f64", value.type, value),
        emit.fsub(one.type(-0.0), value),
    )
    for _ in range(2):
        error = call(emit, "llvm.fma.f64", value.type, negated, guess, one)
        guess = call(emit, "llvm.fma.f64", value.type, guess, error, guess)
    return guess


def converts_halves(emit: ir.IRBuilder) -> bool:
    """Tell whether the target can convert float16. If not, LLVM calls a function that is absent."""
    return on_gpu(emit) or _cpu_converts_halves()


@cache
def _cpu_converts_halves() -> bool:
    if platform.machine().lower() in ("arm64", "aarch64"):
        return True
    chosen = config.CPU_FEATURES
    features = codegen.get_host_cpu_features() if chosen is None else chosen
    return {"+avx", "+f16c"} <= set(features.split(","))


def from_half(emit: ir.IRBuilder, bits: ir.Value) -> ir.Value:
    """Emit the float32 of a float16."""
    if on_gpu(emit):
        return _ptx(emit, "cvt.f32.f16", ir.FloatType(), bits)
    single = emit.fpext(emit.bitcast(bits, _like(bits, ir.HalfType())), _like(bits, ir.FloatType()))
    # LLVM would move the work that follows back to float16, and then do it element by element.
    return intrinsic(emit, "arithmetic.fence", single)


def to_half(emit: ir.IRBuilder, single: ir.Value) -> ir.Value:
    """Emit the float16 nearest to a float32, on a CPU."""
    half = emit.fptrunc(single, _like(single, ir.HalfType()))
    return emit.bitcast(half, _like(single, ir.IntType(16)))


def to_half_on_gpu(emit: ir.IRBuilder, value: ir.Value, dtype: np.dtype) -> ir.Value:
    """Emit the float16 or bfloat16 nearest to a float32 or float64."""
    kind = "bf16" if dtype == BFLOAT16 else "f16"
    return _ptx(emit, f"cvt.rn.{kind}.{value.type.intrinsic_name}", ir.IntType(16), value)


def shortened(double: Any) -> Any:
    """Round a float64 to odd at 14 bits: the last bit is set if any are lost.

    float32 holds that exactly, and it rounds to half precision as the float64 itself would.
    """
    bits, lost = double.view(np.uint64), 2**39 - 1
    return ((bits | (bits & lost) + lost) & 2**64 - 1 - lost).view(np.float64)


def from_bfloat(bfloat: Any) -> Any:
    """Return the float32 of a bfloat16, which is its upper half."""
    return (bfloat.view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def to_bfloat(single: Any) -> Any:
    """Return the bfloat16 nearest to a float32."""
    bits = single.view(np.uint32)
    nearest = np.where(np.isnan(single), 0x7FC0, bits + 0x7FFF + (bits >> 16 & 1) >> 16)
    return nearest.astype(np.uint16).view(BFLOAT16)


_SHIFT, _REBIAS = 23 - 10, (127 - 15) << 23  # from float16's fields to float32's


def from_half_by_hand(half: Any) -> Any:
    """Do as `from_half`, in NumPy's terms."""
    bits = half.view(np.uint16).astype(np.uint32)
    size = bits & 0x7FFF
    normal = np.where(size < 0x7C00, (size << _SHIFT) + _REBIAS, size << _SHIFT | 0x7F800000)
    subnormal = (size.astype(np.float32) * 2.0**-24).view(np.uint32)
    return (np.where(size < 0x400, subnormal, normal) | (bits ^ size) << 16).view(np.float32)


def to_half_by_hand(single: Any) -> Any:
    """Do as `to_half`, in NumPy's terms."""
    size = abs(single)
    bits = size.view(np.uint32)
    normal = bits - _REBIAS + 0xFFF + (bits >> _SHIFT & 1) >> _SHIFT
    subnormal = (size + 0.5).view(np.uint32) & 0x7FF  # the last bit of 0.5 is worth 2^-24
    half = np.where(size < 2.0**-14, subnormal, np.minimum(normal, 0x7C00))
    half = np.where(np.isnan(size), 0x7E00, half) | (single.view(np.uint32) ^ bits) >> 16
    return half.astype(np.uint16).view(np.float16)
