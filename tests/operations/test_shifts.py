"""`shift` and `diff` of arrays. test_windows.py compares random calls with the direct results."""

import numpy as np
import pandas as pd
import pytest
from ml_dtypes import bfloat16
from numpy import inf, nan
from numpy.testing import assert_array_equal

import cumaccess as ca

from ..support.tiers import exhaustive

# One step is a scan, and more are a window.
near_and_far = pytest.mark.parametrize("periods", [-1, 3])


def shifted(x, periods, fill):
    steps = np.arange(len(x)) - periods
    return np.where((steps >= 0) & (steps < len(x)), x.take(steps, mode="clip"), fill)


@pytest.mark.parametrize("name", ["diff", *exhaustive("shift")])
def test_every_result(engine, eager_threads, name):
    x = np.random.default_rng(0).normal(size=300_007)
    x[::11], x[5::97] = nan, inf
    for periods in 0, 1, 2, 33, -4097, len(x) - 1, len(x), -(10**12):
        found = engine.get(getattr(ca, name)(engine.view(x), periods, engine=engine.engine))
        with np.errstate(invalid="ignore"):
            wanted = shifted(x, periods, nan) if name == "shift" else x - shifted(x, periods, nan)
        assert np.array_equal(found, wanted, equal_nan=True), periods


@pytest.mark.parametrize("periods", [1, -3])
@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u8", "f2", bfloat16, ">f4", "c16", "M8[s]", "m8[ns]"]
)
def test_a_filled_shift_keeps_the_dtype(compiled_if_exhaustive, dtype, periods):
    x = np.array([1, 0, 3, 4, 5]).astype(dtype)
    found = ca.shift(x, periods, fill_value=x[2])
    assert found.dtype == x.dtype.newbyteorder("=")
    assert_array_equal(found, shifted(x, periods, x[2]))


@pytest.mark.parametrize("fill", [None, nan, pd.NA, pd.NaT, np.ma.masked], ids=repr)
def test_integers_become_floats_without_a_fill(compiled_if_exhaustive, fill):
    assert_array_equal(ca.shift([1, 2], fill_value=fill), [nan, 1])
    assert ca.shift([1, 2], 0, fill_value=fill).dtype == np.int64


@near_and_far
def test_differences_of_integers_are_cast_once(compiled_if_exhaustive, periods):
    small = np.array([9, 1, 4, 0, 7])
    for x in small + 2**62, small.astype("u8") + 2**63, small.astype("u1"):
        assert_array_equal(ca.diff(x, periods), small - shifted(small, periods, nan))


def test_differences_that_are_floats_do_not_wrap(compiled_if_exhaustive):
    x = np.array([-(2**62), 2**62, 0])
    assert ca.diff(x)[1] == ca.diff(x, fill_value=0, by=[0, 0, None])[1] == 2.0**63


def test_a_difference_undoes_a_sum(compiled_if_exhaustive):
    x = np.random.default_rng(0).integers(-(2**62), 2**62, (50, 3))  # whose sums wrap
    own = {"by": np.arange(50) % 3, "reset": np.arange(50) % 7 == 0}
    assert_array_equal(ca.diff(ca.cumsum(x, 0, **own), 1, 0, fill_value=0, **own), x)


def test_differences_of_other_dtypes(compiled_if_exhaustive):
    assert_array_equal(ca.diff([True, False, True]), [nan, -1, 1])
    assert_array_equal(ca.diff([1 + 2j, 4j, 5], 2, fill_value=1j), [1 + 1j, 3j, 4 - 2j])
    dates = np.array(["2020-01-01", "2020-01-04", "NaT", "2020-01-09"], "M8[D]")
    assert ca.diff(dates).dtype == "m8[D]"
    assert_array_equal(ca.diff(dates, 2), np.array(["NaT", "NaT", "NaT", 5], "m8[D]"))
    assert_array_equal(ca.diff(dates, fill_value=dates[0]), np.array([0, 3, "NaT", "NaT"], "m8[D]"))


@pytest.mark.parametrize("periods", [1, -2])
def test_exact_differences_that_overflow_raise(compiled_if_exhaustive, periods):
    far = np.array([-(2**62), 2**62 + 1, 2**62 + 1])
    for x in far.view("M8[ns]"), np.ma.array(far), np.ma.array([0, 2**64 - 1, 2**64 - 1], "u8"):
        with pytest.raises(ValueError, match="overflow in diff"):
            ca.diff(x, periods)
    assert ca.diff(np.ma.array(far, mask=[1, 0, 0]), periods).count() == (periods == 1)


@pytest.mark.parametrize("periods", [1, 3, *exhaustive(-1)])
def test_out_may_be_the_data(engine, eager_threads, periods):
    x = np.random.default_rng(0).normal(size=100_003)
    data = engine.put(x)
    assert ca.diff(data, periods, out=data, engine=engine.engine) is data
    assert_array_equal(engine.get(data), x - shifted(x, periods, nan))


@near_and_far
def test_out_may_be_masked_data(compiled_if_exhaustive, periods):
    x = np.ma.array([1, 2, 4, 8, 16], mask=[0, 1, 0, 0, 0])
    wanted = shifted(np.array(x.tolist()), periods, None).tolist()
    assert ca.shift(x, periods, out=x).tolist() == wanted


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"periods": 1.0}, ValueError, "periods must be an integer"),
        ({"periods": [1, 2]}, ValueError, "periods must be an integer"),
        ({"fill_value": 0.5}, ValueError, "fill_value must fit the result's dtype, int64"),
        ({"fill_value": np.arange(2)}, ValueError, "fill_value must be a scalar"),
        ({"fill_value": "a"}, TypeError, "fill_value must be a real number"),
        ({"out": np.arange(2)}, TypeError, "out must have the result's dtype, float64"),
    ],
)
def test_bad_arguments(keywords, error, words):
    for function in ca.shift, ca.diff:
        with pytest.raises(error, match=words):
            function(np.arange(2), **keywords)
