"""Rounding, against NumPy where it is right and against exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo
from numpy import inf, nan

import cumaccess as ca
from cumaccess_kernels.compiler import floats
from cumaccess_kernels.operators import rounding

from ..support.backends import Backend
from ..support.reference import assert_same
from ..support.rounding import WHOLE

modes = pytest.mark.parametrize("mode", WHOLE)
HALVES = np.arange(2**16).astype("uint16").view("float16")


def rounded(backend, mode, x, decimals=0):
    if mode.startswith("half"):
        return backend("round", x, decimals, mode=mode)
    return backend(mode, x, decimals)


def by_numpy_arithmetic(mode, x, decimals):
    """Run the operator on NumPy arrays, which needs no compiling."""
    operator, constants = rounding(x.dtype, mode, decimals)
    with np.errstate(all="ignore"):
        return operator.apply(x, tuple(np.int64(constants)))


def assert_same_bits(actual, wanted):
    assert actual.dtype == wanted.dtype
    assert_same(*(each.view(f"u{each.itemsize}") for each in (actual, wanted)))


@pytest.mark.parametrize(
    ("mode", "x", "decimals", "right"),
    [
        ("half_even", [0.5, 1.5, 2.5, -2.5], 0, [0, 2, 2, -2]),
        ("half_away", [0.5, 1.5, 2.5, -2.5], 0, [1, 2, 3, -3]),
        ("half_even", np.float32([0.49999997, 8388609]), 0, [0, 8388609]),
        ("half_away", np.float32([0.49999997, 8388609]), 0, [0, 8388609]),
        ("half_even", [0.49999999999999994], 0, [0]),
        ("half_away", [0.49999999999999994], 0, [0]),
        ("floor", [1e300, inf, nan, -0.0], 0, [1e300, inf, nan, -0.0]),
        ("ceil", [-0.5], 0, [-0.0]),
        ("half_even", np.float16([700]), 2, [700]),
        ("half_even", [1e307, -inf, nan, -0.001], 2, [1e307, -inf, nan, -0.0]),
        ("floor", [0.29, 0.299, -0.291, 1e-300], 2, [0.29, 0.29, -0.3, 0]),
        ("floor", [6.626e-34, 6.6269e-34, 1e300], 37, [6.626e-34, 6.626e-34, 1e300]),
        ("floor", [5e-324, 1.0], 10**6, [5e-324, 1]),
        ("half_even", [2**62 + 45, -25, 35], -1, [2**62 + 46, -20, 40]),
        ("half_even", [2**62 + 1], 3, [2**62 + 1]),
        ("floor", [True, False], 0, [True, False]),
    ],
)
def test_cases(scan, mode, x, decimals, right):
    x = np.asarray(x)
    assert_same_bits(rounded(scan, mode, x, decimals), np.array(right, x.dtype))


def nearest_float(number, dtype):
    """Round a fraction once."""
    info, size = finfo(dtype), abs(number)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    size = round(size / unit) * unit
    return math.copysign(inf if size > float(info.max) else size, -1 if number < 0 else 1)


def exactly(mode, x, decimals):
    """Round in fractions. A float that is the nearest to such a decimal stays."""
    unit, results = Fraction(10) ** -decimals, []
    for value in x.tolist():
        count = Fraction(value) / unit
        if x.dtype.kind in "iu":
            results.append(int(WHOLE[mode](count) * unit) % 2**64)
            continue
        near = {n: nearest_float(n * unit, x.dtype) for n in (math.floor(count), math.ceil(count))}
        result = value if value in near.values() else near[WHOLE[mode](count)]
        results.append(math.copysign(result, value))
    return np.array(results, "uint64" if x.dtype.kind in "iu" else "float64").astype(x.dtype)


def awkward(dtype, decimals, count):
    """Return finite values of all sizes, most of them at or beside a decimal or a half."""
    rng, dtype = np.random.default_rng(abs(decimals)), np.dtype(dtype)
    anything = rng.integers(0, 256, count * dtype.itemsize, "uint8").view(dtype)
    if dtype.kind != "f":
        info = np.iinfo(dtype)
        halves = rng.integers(-30, 30, count).astype("u8") * np.uint64(10**-decimals // 2 % 2**64)
        return np.concatenate([anything, halves.astype(dtype), dtype.type([info.min, info.max, 1])])
    counts = 2 ** rng.uniform(0, np.finfo(dtype).nmant + 3, count) * rng.choice([-1, 1], count)
    with np.errstate(all="ignore"):
        marks = np.array([f"{int(n) * 5}e{-decimals - 1}" for n in counts], float).astype(dtype)
        x = np.concatenate(
            [anything, marks, *(np.nextafter(marks, to * abs(marks)) for to in (0, 2))]
        )
    return x[np.isfinite(x)]


DECIMALS = {
    "float16": [-5, -3, -1, 0, 1, 2, 4, 5, 7, 9],
    "float32": [-39, -11, -10, -2, 0, 1, 3, 10, 11, 30, 44],
    "float64": [-400, -300, -23, -22, -1, 0, 2, 15, 22, 23, 100, 305, 322],
}


@pytest.mark.parametrize("dtype", DECIMALS)
@pytest.mark.parametrize("mode", ["floor", "ceil", "trunc"])
def test_directed_rounding_is_exact(mode, dtype):
    for decimals in DECIMALS[dtype]:
        x = awkward(dtype, decimals, 60)
        assert_same_bits(by_numpy_arithmetic(mode, x, decimals), exactly(mode, x, decimals))


@pytest.mark.parametrize("dtype", DECIMALS)
@pytest.mark.parametrize("mode", ["half_even", "half_away"])
def test_round_is_numpy_s_unless_a_value_has_so_few_decimals(mode, dtype):
    for decimals in DECIMALS[dtype]:
        x = awkward(dtype, decimals, 60)
        low, high = (exactly(each, x, decimals) for each in ("floor", "ceil"))
        result = by_numpy_arithmetic(mode, x, decimals)
        assert ((result == low) | (result == high)).all()
        if 5 ** abs(decimals) > 2 ** (np.finfo(dtype).nmant + 1):  # NumPy's power of ten is off
            counts = [abs(Fraction(v) * Fraction(10) ** decimals) for v in x.tolist()]
            clear = np.array([abs(n % 1 - Fraction(1, 2)) > n / 2**51 for n in counts])
            assert_same_bits(result[clear], exactly(mode, x[clear], decimals))
            continue
        x, result, power = x[low != high], result[low != high], x.dtype.type(10 ** abs(decimals))
        with np.errstate(over="ignore"):
            right = np.round(x, decimals)
        if mode == "half_away":
            tied = abs(x * power if decimals > 0 else x / power) % 1 == 0.5
            right[tied] = np.where(x > 0, high[low != high], low[low != high])[tied]
        assert_same_bits(result, right)


@modes
@pytest.mark.parametrize("dtype", "bhiqBHIQ")
def test_integers_are_exact_and_wrap(mode, dtype):
    for decimals in (-1, -2, -3, -9, -10, -18, -19, -20, -70):
        x = awkward(dtype, decimals, 40)
        assert_same(by_numpy_arithmetic(mode, x, decimals), exactly(mode, x, decimals))


def check_kernel(backend, mode, dtype, all_decimals):
    for decimals in all_decimals:
        x = HALVES if dtype == "float16" else awkward(dtype, decimals, 3_000)
        if dtype in ("float32", "float64"):
            x = np.concatenate([x, np.array([inf, -inf, nan, -nan, 0.0, -0.0], dtype)])
        assert_same_bits(
            rounded(backend, mode, x, decimals), by_numpy_arithmetic(mode, x, decimals)
        )


@pytest.mark.parametrize(
    ("mode", "dtype", "decimals"),
    [
        *[(mode, "float16", [0]) for mode in WHOLE],
        ("half_even", "float16", [1, 2, 4]),
        ("ceil", "float16", [-1, -3, 5, 7]),
        ("half_away", "float32", [0, 3]),
        ("trunc", "float32", [-2, 30]),
        ("floor", "float64", [0, 2, 22, -300, 23, 322]),
        ("half_even", "int64", [-1, -19, -20]),
        ("floor", "int8", [-1, -3]),
    ],
    ids=str,
)
def test_kernels_do_as_their_operators(engine, mode, dtype, decimals):
    check_kernel(engine, mode, dtype, decimals)


@modes
@pytest.mark.parametrize("dtype", [*DECIMALS, "int8", "uint16", "int32", "int64", "uint64"])
def test_the_gpu_equals_the_cpu_bit_for_bit(gpu, mode, dtype):
    for engine in ("cpu", "cuda"):
        check_kernel(Backend(engine), mode, dtype, DECIMALS.get(dtype, [-1, -2, -9, -19, -20]))


@pytest.mark.parametrize("name", ["floor", "ceil", "trunc", "round"])
def test_every_float16(engine, name):
    with np.errstate(invalid="ignore"):
        right = np.where(np.isnan(HALVES), HALVES, getattr(np, name)(HALVES))
    assert_same_bits(engine(name, HALVES, 0), right)


def test_float16_on_processors_without_it():
    numbers = HALVES[~np.isnan(HALVES)]
    singles = numbers.astype("float32")
    assert_same_bits(floats.from_half_by_hand(numbers), singles)
    with np.errstate(all="ignore"):
        ties = (singles[1:] + singles[:-1]) / 2
        x = np.concatenate([singles, ties, np.nextafter(ties, 0), np.float32([65520, 1e30, nan])])
        assert_same(floats.to_half_by_hand(x), x.astype("float16"))


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x,
        lambda x: x.ravel()[1:],
        lambda x: x.T,
        lambda x: x[::-1, ::-1, ::-1],
        lambda x: x[:, :, :3],
        lambda x: x[1:, ::2, 4:100],
        lambda x: x.reshape(5, 6, 10, 20, 10, 12)[::2, :5, 1:, ::3, 2:, 1:],
        lambda x: np.broadcast_to(x[0, :, :1], (3, 200, 77)),
        lambda x: x[:0],
        lambda x: x[0, 0, 0, ...],
    ],
)
def test_layouts(engine, view):
    x = view(np.random.default_rng(0).normal(0, 9, (30, 200, 120)))
    assert_same(engine("floor", x, 0), np.asarray(np.floor(x)))


def test_out(scan):
    x = np.arange(40).reshape(5, 8) / 3
    for target in (lambda a: a, lambda a: a[::-1]):
        there = scan.put(x)
        out = target(there)
        assert ca.floor(there, out=out, engine=scan.engine) is out
        assert_same(target(scan.get(there)), np.floor(x))


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"decimals": 1.0}, ValueError, "decimals must be an integer, not 1.0"),
        ({"decimals": True}, ValueError, "decimals"),
        ({"decimals": None}, ValueError, "decimals"),
        ({"decimals": [1]}, ValueError, "decimals"),
        ({"mode": "half_up"}, ValueError, "mode must be one of 'half_even', 'half_away'"),
        ({"mode": "floor"}, ValueError, "mode"),
        ({"engine": "gpu"}, ValueError, "engine"),
        ({"x": [1j, 2j]}, TypeError, "dtype of the data for round must be .* float16"),
        ({"x": [True, False], "decimals": -1}, TypeError, "not bool"),
        ({"x": [1, 2]}, TypeError, "out must have the result's dtype, int64"),
        ({"x": [1.5]}, ValueError, "out must have the result's shape"),
    ],
)
def test_errors(keywords, error, message):
    out = np.zeros(2)
    ca.round([1.5, 2.5], 1)  # an equal argument that was accepted must not let these through
    with pytest.raises(error, match=message):
        ca.round(**{"x": [1.5, 2.5], **keywords}, out=out)
    assert not out.any()


@pytest.mark.parametrize("decimals", [0, 2, -3, 7])
def test_bfloat16(engine, decimals):
    x = HALVES.view(bfloat16)[::61]
    with np.errstate(invalid="ignore"):
        x = x[np.isfinite(x)]
    low, high = (exactly(mode, x, decimals) for mode in ("floor", "ceil"))
    assert_same_bits(rounded(engine, "floor", x, decimals), low)
    nearest = rounded(engine, "half_even", x, decimals)
    assert ((nearest == low) | (nearest == high)).all()
    assert_same_bits(nearest, by_numpy_arithmetic("half_even", x, decimals))
