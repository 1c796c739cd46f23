"""Compiled ufuncs give what NumPy and the C library do."""

import ctypes
import math
import re
from itertools import product
from types import SimpleNamespace

import llvmlite.binding as llvm
import numpy as np
import pytest
from llvmlite import ir
from numba.core import codegen, types

from cumaccess_kernels.compiler import memory
from cumaccess_kernels.compiler.tracing import traced
from cumaccess_kernels.compiler.ufuncs import UFUNCS
from cumaccess_kernels.compiler.values import Value, builder, repeat
from cumaccess_kernels.dtypes import bits_dtype
from cumaccess_kernels.operators.exactness import TRACEABLE, as_numpy_does

from ..support.tiers import exhaustive

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

LENGTH = 4096
IN_C = {
    np.power: math.pow,
    np.float_power: math.pow,
    **{
        getattr(np, name): getattr(math, name.replace("arc", "a"))
        for name in (
            *("hypot", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
            *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2"),
            *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
        )
    },
}
OUR_OWN = [np.exp, np.expm1, np.log, np.log1p, np.tanh]
COMPARISONS = [np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal]


def numbers(dtype, side, length=LENGTH):
    """Return one operand: with the other side's, every pair of special values, then any."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(side)
    if dtype.kind == "b":
        return rng.random(length) < 0.5
    anything = rng.integers(0, 256, length * dtype.itemsize, np.uint8).view(dtype)
    if dtype.kind == "f":
        info = np.finfo(dtype)
        edges = np.log([info.max, info.tiny, info.smallest_subnormal])
        special = [0, 0.1, 0.5, 1, 2, 3, 1e22, np.inf, info.max, info.tiny, info.eps, *edges]
        special = np.array([*special, info.smallest_subnormal], dtype)
        special = np.array([*special, *-special, np.nan], dtype)
        usual = rng.normal(size=length) * 2.0 ** rng.integers(-4, rng.choice([2, 10], length))
        anything[np.isnan(anything)] = 1  # C treats a signalling NaN in ways of its own
    else:
        info = np.iinfo(dtype)
        special = np.array([0, 1, 2, 3, -1, -2, info.bits - 1, info.bits]).astype(dtype)
        special = np.append(special, np.array([info.min, info.min + 1, info.max], dtype))
        usual = rng.integers(-70, 70, length)
    pairs = np.array(list(product(special, special)), dtype)[:, side]
    others = np.where(rng.random(length) < 0.25, anything, usual.astype(dtype))
    return np.concatenate([pairs, others])[:length]


def map_rows(functions, dtypes, load, store, start, index, length):
    """Trace functions of two operands. Operands and results are rows of 8 bytes an element."""

    def address(row, dtype):
        return start + 8 * length * row + index * dtype.itemsize

    operands = [load(address(row, dtype), dtype) for row, dtype in enumerate(dtypes)]
    with as_numpy_does():
        results = [function(*operands[: getattr(function, "nin", 2)]) for function in functions]
    for row, result in enumerate(results, 2):
        store(address(row, result.dtype), result)
    return [result.dtype for result in results]


def new_function(result, *arguments):
    function = ir.Function(ir.Module(), ir.FunctionType(result, arguments), "function")
    builder.set(ir.IRBuilder(function.append_basic_block()))
    return function


def host_machine():
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple().create_target_machine(
        llvm.get_host_cpu_name(), codegen.get_host_cpu_features(), jit=True
    )


def optimized(function, machine):
    module = llvm.parse_assembly(str(function.module))
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
    passes.getModulePassManager().run(module, passes)
    return module


def on_cpu(count):
    def run(functions, dtypes, rows):
        function, found = new_function(ir.VoidType(), ir.IntType(64)), []
        start, length = Value(function.args[0], np.int64), rows.shape[1]

        def load(address, dtype):
            return memory.load(address, dtype, count)

        def step(index):
            found.extend(map_rows(functions, dtypes, load, memory.store, start, index, length))
            return index + max(count, 1)

        repeat(lambda index: index < length, step, np.int64(0))
        builder.get().ret_void()
        machine = host_machine()
        engine = llvm.create_mcjit_compiler(optimized(function, machine), machine)
        engine.finalize_object()
        call = ctypes.CFUNCTYPE(None, ctypes.c_int64)(engine.get_function_address("function"))
        call(rows.ctypes.data)
        return found

    return run


def gpu_kernel(functions, dtypes, found):
    from cumaccess_kernels.cuda import primitives as gpu

    def load(address, dtype):
        return gpu.load(address, bits_dtype(dtype.itemsize), 1)[0].view(dtype)

    def store(address, value):
        gpu.store(address, [value.view(bits_dtype(value.dtype.itemsize))])

    @traced
    def step(start, index):
        found[:] = map_rows(functions, dtypes, load, store, start, index, LENGTH)

    def kernel(start):
        step(start, gpu.block_index())

    return kernel


def results_of(run, functions, a, b):
    rows = np.zeros((2 + len(functions), len(a)), np.int64)
    for row, operand in zip(rows, (a, b), strict=False):
        row.view(operand.dtype)[: len(a)] = operand
    dtypes = run(functions, (a.dtype, b.dtype), rows)
    return [row.view(dtype)[: len(a)] for row, dtype in zip(rows[2:], dtypes, strict=True)]


@pytest.fixture(params=["scalars", "vectors", "cuda"])
def engine(request):
    if request.param != "cuda":
        return on_cpu(4 * (request.param == "vectors"))
    request.getfixturevalue("gpu")
    from cumaccess_kernels.cuda.toolchain import cuda

    def run(functions, dtypes, rows):
        found, there = [], cuda.to_device(rows)
        kernel = cuda.jit(types.void(types.int64), lto=False)(gpu_kernel(functions, dtypes, found))
        kernel[LENGTH, 1](there.__cuda_array_interface__["data"][0])
        there.copy_to_host(rows)
        return found

    return run


@pytest.fixture
def compile_to_ptx(cuda_compiler, monkeypatch):
    device = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: device)

    def compile_functions(functions, dtype):
        kernel = gpu_kernel(functions, [np.dtype(dtype)] * 2, [])
        return cuda_compiler.compile_ptx(kernel, types.void(types.int64), cc=(9, 0))[0]

    return compile_functions


def ufuncs_of(dtype):
    """Return the ufuncs that have a loop for a dtype."""
    dtype = np.dtype(dtype)
    return [each for each in UFUNCS if f"{dtype.char * each.nin}-" in {t[:-2] for t in each.types}]


def ulps(actual, wanted):
    """Return the errors, which are infinite for a wrong special value or sign."""
    rounded = wanted.astype(actual.dtype)
    same = (actual == rounded) & (np.signbit(actual) == np.signbit(rounded))
    same |= np.isnan(actual) & np.isnan(rounded)
    unit = np.spacing(np.minimum(abs(rounded), np.nextafter(np.finfo(actual.dtype).max, 0)))
    errors = np.where(
        np.signbit(actual) == np.signbit(rounded), abs(actual - wanted) / unit, np.inf
    )
    return np.where(np.isfinite(errors), errors, np.where(same, 0, np.inf))


def in_c(ufunc, *operands):
    def one(*values):
        try:
            return IN_C[ufunc](*values)
        except (ValueError, OverflowError):
            return ufunc(*values)

    return np.array(list(map(one, *(each.tolist() for each in operands))))


def power_of_integers(base, exponent):
    if exponent < 0:
        return base ** (exponent % 2) if abs(base) == 1 else 0
    return pow(base, exponent, 2**64)


def expected(function, *operands):
    """Return NumPy's result, or ours where NumPy raises or leaves it to the platform."""
    a = operands[0]
    if function is np.power and a.dtype.kind in "iu":
        powers = map(power_of_integers, *(each.tolist() for each in operands))
        return np.array([each % 2**64 for each in powers], np.uint64).astype(a.dtype)
    if function is np.reciprocal and a.dtype.kind in "iu":
        return np.where(a == 0, 0, function(a))
    return function(*operands)


def check(run, functions, a, b):
    for function, actual in zip(functions, results_of(run, functions, a, b), strict=True):
        operands = (a, b)[: getattr(function, "nin", 2)]
        wanted, name = expected(function, *operands), function.__name__
        assert actual.dtype == wanted.dtype, name
        if wanted.dtype.kind != "f":
            np.testing.assert_array_equal(actual, wanted, name)
        elif function in IN_C:
            # C's own float64 results can be further than this from the truth.
            precise = function(*(each.astype(np.longdouble) for each in operands))
            references = in_c(function, *operands), precise
            errors = np.minimum(*(ulps(actual, each.astype(actual.dtype)) for each in references))
            assert errors.max() <= 2, name
        elif function in (np.logaddexp, np.logaddexp2):  # whose two terms may cancel
            tolerance = 4 * np.finfo(a.dtype).eps
            np.testing.assert_allclose(actual, wanted, tolerance, tolerance, err_msg=name)
        elif function in (np.minimum, np.maximum, np.fmin, np.fmax):  # 0 or -0, by the platform
            np.testing.assert_array_equal(actual, wanted, name)
        else:
            assert not ulps(actual, wanted).any(), name


def test_the_table_has_every_traceable_ufunc():
    assert set(UFUNCS) == TRACEABLE


@pytest.mark.parametrize("dtype", [*"?bIlfd", *exhaustive(*"BhHiL")])
def test_every_ufunc(engine, dtype):
    check(engine, ufuncs_of(dtype), numbers(dtype, 0), numbers(dtype, 1))


@pytest.mark.parametrize(
    ("functions", "first", "second"),
    [
        (COMPARISONS, "int64", "uint64"),
        (COMPARISONS, "uint64", "int8"),
        ([np.ldexp, np.logical_xor], "float64", "int64"),
        ([np.ldexp, np.power], "float32", "int16"),
    ],
)
def test_operands_of_two_dtypes(engine, functions, first, second):
    check(engine, functions, numbers(first, 0), numbers(second, 1))


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float32"])
def test_constants_and_clipping(engine, dtype):
    functions = [
        lambda a, b: a**2,
        lambda a, b: a // 7 + b % 3,
        lambda a, b: (a > -1) & (b != 2**70) ^ True,
        lambda a, b: np.maximum(a, 3),
        lambda a, b: np.minimum(5, np.minimum(a, 9)),
        lambda a, b: np.maximum(a, np.float32("nan")),
        lambda a, b: np.clip(a, *(-5, 300) if np.__version__ >= "2.1" else (0, 255)),
        lambda a, b: np.clip(a, 2.5, np.float64(7)),
        lambda a, b: np.clip(a, None, 9),
        lambda a, b: np.clip(a, b | 1 if dtype != "float32" else abs(b) + 1, 50),
        lambda a, b: np.where(a > b, 1, 0.5),
        lambda a, b: a * b + a if dtype == "float32" else a**13,
    ]
    check(engine, functions, numbers(dtype, 0), numbers(dtype, 1))


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="needs a more precise reference")
@pytest.mark.parametrize("dtype", "fd")
def test_our_own_series_are_within_an_ulp(dtype):
    x = numbers(dtype, 0, 2**17)
    for ufunc, actual in zip(OUR_OWN, results_of(on_cpu(8), OUR_OWN, x, x), strict=True):
        assert ulps(actual, ufunc(x.astype(np.longdouble))).max() < 1, ufunc.__name__


@pytest.mark.skipif("x86_64" not in llvm.get_default_triple(), reason="reads x86's instructions")
@pytest.mark.parametrize(("ufunc", "instruction"), [(np.maximum, "maxsd"), (np.minimum, "minsd")])
def test_a_constant_bound_is_one_instruction(ufunc, instruction):
    function = new_function(ir.DoubleType(), ir.DoubleType())
    with as_numpy_does():
        builder.get().ret(ufunc(2.0, ufunc(Value(function.args[0], "d"), 1.5) * 3).llvm)
    machine = host_machine()
    assembly = machine.emit_assembly(optimized(function, machine))
    assert assembly.count(instruction) == 2
    assert "cmp" not in assembly


def test_what_cannot_be_traced_is_named():
    value = Value(new_function(ir.VoidType(), ir.DoubleType()).args[0], "d")
    for function, name in (np.modf, "modf"), (np.add.reduce, "add.reduce"), (np.sort, "sort"):
        with pytest.raises(TypeError, match=f"traced code has no {name}"):
            function(value)


@pytest.mark.parametrize("dtype", [*"bf", *exhaustive(*"?BhHiIlLd")])
def test_every_ufunc_compiles_for_a_gpu(compile_to_ptx, dtype):
    assert ".extern .func" not in compile_to_ptx(ufuncs_of(dtype), dtype)


@pytest.mark.parametrize("dtype", "fd")
def test_a_gpu_rounds_products_and_reciprocals_as_numpy_does(compile_to_ptx, dtype):
    ptx = compile_to_ptx([lambda a, b: a * b + a, lambda a, b: a**2 - b, np.reciprocal], dtype)
    assert "mul.rn.f" in ptx
    assert not re.search(r"fma\.|mul\.f|approx", ptx)
