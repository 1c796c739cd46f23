"""The promises about numbers. That of exactness is what the other files test throughout."""

import numpy as np
import pytest

import cumaccess as ca

from ..support.reference import assert_same

SIZE = 2**22
SHAPES = [
    ((SIZE,), 0),
    ((256, SIZE // 256), 1),
    ((SIZE // 256, 256), 0),
    ((16, 512, 512), 1),
    ((SIZE // 8, 8), 0),
    ((SIZE // 2, 2), 0),
    ((SIZE // 8, 8), 1),
    ((8, SIZE // 8), 1),
]
shapes = pytest.mark.parametrize(("shape", "axis"), SHAPES, ids=str)
floats = pytest.mark.parametrize("dtype", ["float32", "float64"])


def nine_decades(size, dtype):
    """Non-negative values with zeros among them, most far too small to move the total."""
    rng = np.random.default_rng(1)
    scales = np.repeat(10 ** rng.uniform(-9, 0, size >> 9), 1 << 9)
    return (rng.random(size) ** 8 * scales * (rng.random(size) < 0.8)).astype(dtype)


def test_totals_do_not_stall(engine):
    assert engine("cumsum", np.ones(2**24 + 4096, "float32"))[-1] == 16781312


def test_totals_do_not_drift(engine):
    assert abs(engine("cumsum", np.full(10**7, 0.1, "float32"))[-1] - 1e6) <= 2


@shapes
@floats
def test_error_bound(engine, shape, axis, dtype):
    x = np.random.default_rng(2).normal(0.1, 1, shape).astype(dtype)
    error = abs(engine("cumsum", x, axis) - x.cumsum(axis, np.longdouble))
    # A serial loop's bound grows by half an eps a step; float32 is promised 16 at any length.
    steps = np.ones(shape).cumsum(axis)
    allowed = 16 if dtype == "float32" else steps / 2
    assert (error <= allowed * np.finfo(dtype).eps * abs(x).cumsum(axis, "float64")).all()


@shapes
@floats
def test_sums_never_step_back_and_zeros_change_nothing(engine, shape, axis, dtype):
    x = nine_decades(SIZE, dtype).reshape(shape)
    steps = np.diff(engine("cumsum", x, axis), axis=axis, prepend=0)
    assert steps.min() >= 0
    assert not steps[x == 0].any()


def test_sums_down_odd_columns_never_step_back(engine):
    x = nine_decades(SIZE, "float64")[: SIZE // 9 * 9].reshape(-1, 9)
    assert np.diff(engine("cumsum", x, 0), axis=0).min() == 0


@shapes
def test_exclusive_is_inclusive_shifted(engine, shape, axis):
    x = nine_decades(SIZE, "float64").reshape(shape)
    inclusive, exclusive = (engine("cumsum", x, axis, exclusive=flag) for flag in (False, True))
    assert_same(np.delete(exclusive, 0, axis), np.delete(inclusive, -1, axis))


def test_equal_bits_twenty_times(engine):
    x = nine_decades(2**24, "float32")
    first = engine("cumsum", x)
    assert (first[1:] >= first[:-1]).all()
    assert all(np.array_equal(engine("cumsum", x), first) for _ in range(20))


@shapes
@pytest.mark.parametrize("name", ["cumsum", "cumprod"])
def test_equal_bits_at_every_thread_count(engine, name, shape, axis):
    x = np.random.default_rng(3).normal(1, 1e-3, shape)
    first = engine(name, x, axis, initial=0.3)
    for threads in (1, 2, 3, 7, 16):
        with ca.set_options(threads=threads):
            assert np.array_equal(engine(name, x, axis, initial=0.3), first)


@floats
def test_zero_product_stays_zero(engine, dtype):
    x = np.full(10**6 + 1, 10, dtype)
    x[0] = 0
    assert not engine("cumprod", x).any()
    assert not engine("cumprod", np.tile(x[:20_000, None], 16), 0).any()


@shapes
@floats
def test_products_in_range_stay_in_range(engine, shape, axis, dtype):
    # The running product swings between the ends of the range, so most parts of it overflow.
    limit = np.finfo(dtype).maxexp - 2
    exponents = np.array([-limit, 0, limit, 0])[np.ones(shape, int).cumsum(axis) % 4]
    x = np.ldexp(1.0, np.diff(exponents, axis=axis, prepend=0)).astype(dtype)
    assert_same(engine("cumprod", x, axis), np.ldexp(1.0, exponents).astype(dtype))


@pytest.mark.parametrize("lanes", [1, 8])
@pytest.mark.parametrize("step", [1, 12, 13, 100])
@floats
def test_products_come_back_from_beyond_the_range(engine, dtype, step, lanes):
    exponents = np.repeat([step, -step, -step, step] * 3, 1000 + step)
    x = np.ldexp(np.ones((len(exponents), lanes), dtype), exponents[:, None])
    with np.errstate(over="ignore"):
        right = np.ldexp(np.ones_like(x), exponents.cumsum()[:, None])
    assert_same(engine("cumprod", x, 0), right)


def test_a_product_s_exponent_has_no_limit(engine):
    assert engine("cumprod", np.repeat([2.0**-1000, 2.0**1000], 2**22))[-1] == 1


@floats
def test_products_are_as_accurate_as_a_serial_loop(engine, dtype):
    x = np.random.default_rng(4).lognormal(0, 0.01, 100_000).astype(dtype)
    exact = x.cumprod(dtype=np.longdouble)
    allowed = np.arange(1, len(x) + 1) * np.finfo(dtype).eps / 2
    assert (abs(engine("cumprod", x) / exact - 1) <= allowed).all()


def test_float32_parts_of_a_sum_do_not_overflow(engine):
    x = np.tile(np.float32([-3e38, 3e38, 3e38, -3e38]), 10_000)
    assert_same(engine("cumsum", x), x.cumsum())
