"""Inputs on which a plausible default gives a wrong number, with their right values."""

from fractions import Fraction
from itertools import accumulate

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

import cumaccess as ca


def test_an_exclusive_result_hides_its_own_row():
    labels = pd.Series([1, 0, 1, nan])
    assert_allclose(labels.cum.mean(exclusive=True), [nan, 1, 0.5, 2 / 3])
    assert_allclose(labels.cum.mean(exclusive=True, gaps="keep"), [nan, 1, 0.5, nan])
    assert_allclose(labels.cum.mean(), [1, 0.5, 2 / 3, nan])
    assert_allclose(ca.Accumulator("mean", exclusive=True, gaps=None).update(labels)[3], 2 / 3)


@pytest.mark.parametrize("method", ["sum", "prod", "max", "argmin", "idxmax", "var", "logsumexp"])
@pytest.mark.parametrize("dtype", ["float64", "Int64", "double[pyarrow]"])
def test_no_exclusive_result_depends_on_its_own_row(compiled_if_exhaustive, method, dtype):
    known, unknown = (pd.Series([3, 1, 2, last], dtype=dtype) for last in (5, None))
    pd.testing.assert_series_equal(
        *(getattr(each.cum, method)(exclusive=True) for each in (known, unknown))
    )


def test_a_skipped_step_still_decays(engine):
    def scan(values, decay):
        decay = decay if np.isscalar(decay) else engine.put(np.array(decay))
        return engine.get(
            ca.cumsum(engine.put(np.array(values)), skipna=True, decay=decay, engine=engine.engine)
        )

    assert scan([10, nan, nan, 0], 0.5).tolist() == [10, 5, 2.5, 1.25]
    assert_allclose(scan([100, nan, 0], [1, 0.001, 1]), [100, 0.1, 0.1])
    rng = np.random.default_rng(0)
    values = np.where(rng.random(100_000) < 0.3, nan, rng.random(100_000))
    wanted = list(accumulate(np.nan_to_num(values), lambda y, x: 0.9 * y + x))
    assert_allclose(scan(values, 0.9), wanted, rtol=1e-12)


def test_decay_skips_as_ewm_does(compiled_if_exhaustive):
    values = pd.Series([10, nan, nan, 0, 4, nan, 1])
    wanted = values.ewm(alpha=0.5).sum()
    for dtype in "float64", "Int64", "double[pyarrow]":
        assert_allclose(values.astype(dtype).cum.sum(decay=0.5, gaps="carry").astype(float), wanted)
    assert_allclose(ca.cumsum(np.ma.masked_invalid(values.values), skipna=True, decay=0.5), wanted)


def test_a_decay_that_fits_both_ways_is_refused(da):
    decay, ones = [0, 0.5, 1], np.ones((1, 3, 3))
    for scan in (
        lambda: ca.cumsum(ones, 1, decay=decay),
        lambda: ca.cumsum(da.from_array(ones, 1), 1, decay=decay),
        lambda: xr.DataArray(ones).cum.sum("dim_1", decay=decay),
    ):
        with pytest.raises(
            ValueError, match=r"\(1, 3, 1\) for one decay for each step.*\(1, 1, 3\)"
        ):
            scan()
    with pytest.raises(ValueError, match=r"\(3, 1\).*\(1, 3\)"):
        pd.DataFrame(ones[0]).cum.sum(decay=decay)
    assert ca.cumsum(np.ones((1, 4, 3)), 1, decay=decay)[0, -1].tolist() == [1, 1.875, 4]
    assert pd.DataFrame(ones[0]).cum.sum(decay=pd.Series(decay))[0].tolist() == [1, 1.5, 2.5]


@pytest.mark.parametrize(
    ("values", "wanted"),
    [([-4, -6, -12], [0, -0.5, -2]), ([0, 0, -2], [0, 0, -inf]), ([4, 2, inf], [0, -0.5, 0])],
)
def test_a_relative_fall_is_never_positive(engine, values, wanted):
    found = ca.drawdown(engine.put(np.array(values, float)), relative=True, engine=engine.engine)
    assert engine.get(found).tolist() == wanted


def test_a_fall_never_wraps(engine):
    with pytest.raises(ValueError, match="overflow in drawdown"):
        ca.drawdown(engine.put(np.array([2**62 + 1, -(2**62)])), engine=engine.engine)
    found = ca.drawdown(engine.put(np.array([2**62, -(2**62)])), engine=engine.engine)
    assert engine.get(found).tolist() == [0, -(2**63)]


def test_falls_of_other_integers(compiled_if_exhaustive):
    with pytest.raises(ValueError, match="overflow in drawdown"):
        ca.drawdown(np.uint64([2**63 + 1, 0]))
    assert ca.drawdown(np.uint64([2**64 - 1, 2**64 - 3])).tolist() == [0, -2]
    hidden = np.ma.array([2**62 + 1, -(2**62), 2**62], mask=[0, 1, 0])
    assert ca.drawdown(hidden, skipna=True).tolist()[-1] == -1


def test_a_bound_on_one_side_hides_no_overflow_on_the_other():
    values = pd.Series([2 * 10**9] * 2, dtype="int32[pyarrow]")
    with pytest.raises(pa.ArrowInvalid, match="overflow"):
        values.cum.sum(lower=0)
    assert values.cum.sum(lower=0, upper=2**31 - 1).tolist() == [2 * 10**9, 2**31 - 1]
    assert (-values).cum.sum(lower=0).tolist() == [0, 0]


def test_an_overflow_of_durations_has_pandas_words():
    durations = pd.Series(pd.to_timedelta([2**62] * 2))
    for keywords in {}, {"lower": pd.Timedelta(0)}:
        with pytest.raises(pd.errors.OutOfBoundsTimedelta, match="overflow in timedelta operation"):
            durations.cum.sum(**keywords)


@pytest.mark.parametrize("constant", [0.1, 1.5e308, np.finfo(float).max, -1 / 3, 5e-324, 1e-300])
def test_the_mean_of_a_constant_is_that_constant(engine, constant):
    for shape in (10,), (200_001,), (3001, 5):
        values = np.full(shape, constant)
        assert_array_equal(
            engine.get(ca.cummean(engine.put(values), 0, engine=engine.engine)), values
        )


def test_the_mean_is_right_to_the_last_bit(engine):
    values = np.random.default_rng(0).uniform(1, 100, 5000)
    wanted = [float(total / n) for n, total in enumerate(accumulate(map(Fraction, values)), 1)]
    assert_allclose(
        engine.get(ca.cummean(engine.put(values), engine=engine.engine)), wanted, rtol=3e-16
    )


def test_the_mean_of_a_constant_in_parts(da):
    values, mean = np.full(100, 0.1), ca.Accumulator("mean")
    assert_array_equal(
        np.concatenate([mean.update(each) for each in np.split(values, [7, 50])]), values
    )
    assert_array_equal(ca.cummean(da.from_array(values, 7)).compute(), values)


@pytest.mark.parametrize("dtype", ["period[M]", "date32[pyarrow]", "fewer categories"])
def test_a_key_that_is_a_cast_of_a_column(dtype):
    times = pd.Series(
        pd.to_datetime(
            ["2024-01-05 01:00", "2024-01-05 02:00", "2024-02-01 01:00", "2024-02-01 02:00"]
        )
    )
    frame = pd.DataFrame({"t": times, "x": [1, 2, 4, 8]})
    if dtype == "fewer categories":
        frame["t"] = pd.Categorical(list("aabc"))
        key, wanted = (
            frame.t.astype(pd.CategoricalDtype(["a", "b", "c"])).cat.remove_categories("c"),
            [1, 3, 4, nan],
        )
    else:
        key, wanted = frame.t.astype(dtype), [1, 3, 4, 12]
    assert_array_equal(frame.cum.sum(by=key, numeric_only=True).x, wanted)


def test_lazy_scans_take_their_arguments_as_they_are_at_the_call(dd, da):
    ones = np.ones(4)
    for scan in (
        dd.from_pandas(pd.Series(ones), 2).cum.sum,
        lambda **keywords: ca.cumsum(da.from_array(ones, 2), **keywords),
    ):
        mask, keys, labelled = (
            np.array([False, False, True, False]),
            np.array([0, 0, 1, 1]),
            pd.Series([0, 0, 1, 1]),
        )
        lazy = [scan(reset=mask), scan(by=keys), scan(by=labelled)]
        mask[:], keys[:], labelled[:] = False, 0, 0
        assert [each.compute().tolist() for each in lazy] == [[1, 2, 1, 2]] * 3
