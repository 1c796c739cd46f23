"""Half precision, dates, durations, complex numbers and the other byte order."""

import datetime

import numpy as np
import pandas as pd
import pytest
from ml_dtypes import bfloat16

import cumaccess as ca

from ..support.reference import assert_same, contest, expected, located, reduced, sample
from ..support.tiers import exhaustive

halves = pytest.mark.parametrize("dtype", [np.float16, bfloat16])
on_host = pytest.mark.parametrize("engine", ["cpu", "cuda"], indirect=True)
# CuPy has no dates, and no other byte order.
anywhere_but_cupy = pytest.mark.parametrize("scan", ["cpu", "cuda", "simulator"], indirect=True)
SHAPES = [((20_011,), 0), ((9_000, 11), 0)]


def right_for(name):
    return (located if "arg" in name else expected) if "cum" in name else reduced


def data_for(name, shape, axis, missing):
    """Return float64 whole numbers or powers of two, whose results are exact in any order."""
    if "cum" in name:
        return sample(name.replace("arg", ""), shape, missing=missing, axis=axis)
    return contest(name, shape, missing=missing)


@pytest.mark.parametrize(("dtype", "count"), [(np.float16, 4096), (bfloat16, 512)])
def test_half_totals_do_not_stall(engine, dtype, count):
    assert engine("cumsum", np.ones(count, dtype))[-1] == count
    assert engine("sum", np.ones(count, dtype)) == count


@halves
@pytest.mark.parametrize(
    ("name", "skipna"),
    [("cumsum", True), ("cumprod", False), *exhaustive(("cummin", True), ("argmax", False))],
)
def test_halves_across_blocks_and_tiles(engine, name, skipna, dtype):
    for shape, axis in SHAPES:
        x = data_for(name, shape, axis, 0.02 * skipna).astype(dtype)
        result, right = (
            engine(name, x, axis, skipna=skipna),
            right_for(name)(name, x.astype(float), axis, skipna=skipna),
        )
        assert result.dtype == (np.int64 if "arg" in name else dtype)
        assert_same(result.astype(float), right.astype(result.dtype).astype(float))


@pytest.mark.parametrize(
    ("dtype", "x", "right"),
    [
        (np.float16, [2048, 1, 2.0**-24], [2048, 2048, 2050]),
        (np.float16, [65504, 65504, -65504], [65504, np.inf, 65504]),
        (bfloat16, [256, 1, 2.0**-40], [256, 256, 258]),
        (bfloat16, [-258, -1, 2.0**-40], [-258, -260, -258]),
        (bfloat16, [2.0**-133, 2.0**-133, np.nan], [2.0**-133, 2.0**-132, np.nan]),
    ],
)
def test_half_totals_round_once(engine, dtype, x, right):
    # Not on the simulator: it converts with ml_dtypes, which before 0.7 rounds twice.
    assert_same(engine("cumsum", np.array(x, dtype)).astype(float), np.array(right, float))


@halves
def test_every_half_survives_a_product(engine, dtype):
    x = np.arange(2**16).astype("uint16").view(dtype)[None]
    with np.errstate(invalid="ignore"):
        assert_same(engine("cumprod", x, 0).astype("float32"), x.astype("float32"))


def as_times(x, dtype):
    """Return whole floats as dates or durations that are too large for floats, with NaT for NaN."""
    offset = 2**60 * (np.dtype(dtype).kind == "M")
    counts = np.nan_to_num(x).astype("int64") + offset
    return np.where(np.isnan(x), -(2**63), counts).view(dtype)


@on_host
@pytest.mark.parametrize(
    ("name", "dtype", "keywords"),
    [
        ("cumsum", "m8[s]", {"reverse": True}),
        ("cummin", "M8[ns]", {"exclusive": True}),
        ("sum", "m8[ns]", {"skipna": True}),
        ("argmin", "M8[Y]", {}),
        *exhaustive(
            ("cumsum", "m8[D]", {"skipna": True, "gaps": "keep"}),
            ("cummax", "M8[M]", {"skipna": True}),
            ("min", "m8[h]", {"skipna": True}),
            ("cumargmax", "M8[10us]", {"skipna": True, "ties": "last"}),
        ),
    ],
    ids=str,
)
def test_dates_and_durations(engine, name, dtype, keywords):
    for shape, axis in SHAPES:
        x = data_for(name, shape, axis, 0.02 if keywords.get("skipna") else 1 / shape[axis])
        right = right_for(name)(name, x, axis, **keywords)
        right = right if "arg" in name else as_times(right, dtype)
        assert_same(engine(name, as_times(x, dtype), axis, **keywords), right)


@anywhere_but_cupy
@pytest.mark.parametrize("name", ["cumsum", "sum"])
@pytest.mark.parametrize("x", [[2**62] * 3, [-(2**62)] * 2, [2**62] * 5], ids=str)
def test_durations_that_overflow_raise(scan, name, x):
    with pytest.raises(ValueError, match="overflow"):
        scan(name, np.array(x, "m8[ns]"))


@on_host
def test_overflow_is_found_anywhere_and_before_any_write(engine):
    x = np.zeros(30_000, "m8[ns]")
    x.view("int64")[[5, 25_000, 25_001]] = 2**62, 2**62, -(2**62)
    before = x.copy()
    with pytest.raises(ValueError, match="overflow"):
        ca.cumsum(x, out=x, engine=engine.engine)
    assert_same(x, before)
    with pytest.raises(ValueError, match="overflow"):
        engine("cumsum", x[:9], initial=np.timedelta64(2**62, "ns"))
    assert engine("sum", x) == np.timedelta64(2**62, "ns")
    x[9] = "NaT"
    assert np.isnat(engine("cumsum", x)[9:]).all()


@on_host
def test_parts_of_a_sum_of_durations_may_overflow(engine):
    x = np.tile(np.array([1, -1, -1, 1]) * 2**62, 10_000)
    assert_same(engine("cumsum", x.view("m8[ns]")), x.cumsum().view("m8[ns]"))


@pytest.mark.parametrize(
    "initial",
    [
        np.datetime64("2021"),
        datetime.date(2021, 1, 1),
        pd.Timestamp("2021"),
        [np.datetime64("2021")],
    ],
    ids=repr,
)
def test_a_date_as_initial(initial):
    x = np.array(["2020-06", "2022-06"], "M8[s]")
    assert_same(ca.cummax(x, initial=initial), np.array(["2021", "2022-06"], "M8[s]"))


def test_initial_keeps_nanoseconds_and_may_be_nat():
    x = np.array([1], "m8[ns]")
    assert ca.cumsum(x, initial=pd.Timedelta(1001, "ns")) == np.timedelta64(1002, "ns")
    assert np.isnat(ca.cumsum(x, initial=pd.NaT))


@pytest.mark.parametrize(
    ("name", "dtype", "keywords", "error", "message"),
    [
        ("cumsum", "M8[s]", {}, TypeError, "complex128 or timedelta64, not datetime64"),
        ("prod", "m8[s]", {}, TypeError, "not timedelta64"),
        ("cummax", "c8", {}, TypeError, "not complex64"),
        ("floor", "m8[s]", {}, TypeError, "not timedelta64"),
        ("cumsum", "c8", {"dtype": float}, TypeError, "dtype must be complex"),
        ("cumsum", "m8[s]", {"dtype": float}, TypeError, r"dtype must be timedelta64\[s\]"),
        ("cumsum", "i8", {"dtype": "m8[s]"}, TypeError, "dtype must be a number"),
        ("cumsum", "m8[s]", {"initial": 1}, TypeError, "initial must be a duration"),
        ("cumsum", "m8[s]", {"initial": np.timedelta64(1, "ms")}, ValueError, "must fit"),
        ("cummax", "M8[ns]", {"initial": np.datetime64("9999")}, ValueError, "must fit"),
        ("cummax", "M8[s]", {"initial": pd.Timestamp(0, tz="UTC")}, TypeError, "time zone"),
        ("cumsum", "f2", {"initial": 1e5}, ValueError, "must fit"),
    ],
)
def test_errors(name, dtype, keywords, error, message):
    with pytest.raises(error, match=message):
        getattr(ca, name)(np.zeros(2, dtype), **keywords)


@pytest.mark.parametrize(
    ("name", "dtype", "skipna"),
    [("cumsum", "c16", True), ("cumprod", "c8", True), ("sum", "c8", False), ("prod", "c16", True)],
)
def test_complex(engine, name, dtype, skipna):
    for shape, axis in SHAPES:
        turns = np.random.default_rng(1).choice([1, 1j, -1, -1j], shape)
        x = (data_for(name, shape, axis, 0) * turns).astype(dtype)
        if skipna:
            x.real[::7] = x.imag[::11] = np.nan
        with np.errstate(over="ignore"):
            right = getattr(np, "nan" * skipna + name)(x.astype(np.clongdouble), axis).astype(dtype)
        assert_same(engine(name, x, axis, skipna=skipna), np.asarray(right))


@pytest.mark.parametrize(
    ("name", "x", "keywords", "right"),
    [
        ("cumprod", [1j, 1 + 1j, 3], {"initial": 2j}, [-2, -2 - 2j, -6 - 6j]),
        (
            "cumprod",
            [2.0**1000 * 1j] * 2 + [2.0**-1000],
            {},
            [2.0**1000 * 1j, -np.inf, -(2.0**1000)],
        ),
        ("cumprod", [5e-324j, 2.0**1000], {}, [5e-324j, 2.0**-74 * 1j]),
        ("cumsum", [complex(1, np.inf), 1], {}, [complex(1, np.inf), complex(2, np.inf)]),
        ("cumsum", [1j, np.nan, 2], {"skipna": True, "gaps": "keep"}, [1j, np.nan, 2 + 1j]),
        ("cumsum", np.int8([100, 100]), {"dtype": complex}, [100 + 0j, 200]),
    ],
)
def test_complex_cases(scan, name, x, keywords, right):
    assert_same(scan(name, x, **keywords).view(float), np.array(right).view(float))


def test_a_complex_product_of_zero_stays_zero(engine):
    x = np.full(100_000, 10 + 10j)
    x[0] = 0
    assert not engine("cumprod", x).any()


@anywhere_but_cupy
@pytest.mark.parametrize(
    ("name", "dtype"),
    [("cumsum", "i2"), ("cumsum", "c16"), ("cummax", "M8[s]"), ("min", "f4"), ("floor", "f8")],
)
def test_the_other_byte_order(scan, name, dtype):
    x = (sample("cumsum", (37,)) * (3.25 + 1j if dtype == "c16" else 3.25)).astype(dtype)
    swapped = x.astype(x.dtype.newbyteorder())
    assert_same(scan(name, swapped, 0), scan(name, x, 0))


@on_host
def test_in_place_in_the_other_byte_order(engine):
    x = np.array([1, 2, 3], np.dtype("i2").newbyteorder())
    assert ca.cumsum(x, out=x, engine=engine.engine) is x
    assert x.tolist() == [1, 3, 6]
