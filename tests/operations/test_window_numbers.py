"""The accuracy of windows' statistics, and the dtypes of their results."""

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

import cumaccess as ca

from ..support.windows import (
    DAYS,
    EWM,
    ROLLING,
    X,
    assert_close,
    directly,
    noise,
    run,
    run_on,
)


def test_a_value_that_has_left_leaves_no_trace(engine):
    spikes = [0.5, 1e35, 1e18, 1.25, 2.5, 3.75, 1]
    assert run_on(engine, "rolling.sum", spikes, window=3)[-2:].tolist() == [7.5, 7.25]
    assert run_on(engine, "rolling.mean", [0.7, 0.1, 0.3, 0, 0, 0], window=3)[-1] == 0
    spike = [3e9, 0.25, 1.5, 0.75, 2, 1]
    assert_allclose(run_on(engine, "rolling.var", spike, window=3, ddof=1)[-1], 0.4375, 1e-15)
    found = run_on(engine, "rolling.sum", [1, inf, 2, 4, 8], window=2)
    assert_array_equal(found, [nan, inf, inf, 6, 12])


@pytest.mark.parametrize("name", ROLLING)
def test_no_statistic_remembers_a_spike(compiled_if_exhaustive, name):
    x, y = noise((2, 60), missing=0)
    other = {"other": y} if name.endswith(("cov", "corr")) else {}
    spiked = np.where(np.isin(np.arange(60), [3, 4, 9]), np.resize([1e300, -inf, inf], 60), x)
    after = [run(each, name, window=7, **other)[16:] for each in (x, spiked)]
    assert_array_equal(*after)


def test_a_constant_window(engine):
    x = np.array([712.3, 0.4, 55.1, 55.1, 55.1])
    assert run_on(engine, "rolling.mean", x, window=3)[-1] == 55.1
    assert run_on(engine, "rolling.std", x, window=3)[-1] == 0
    assert np.isnan(run_on(engine, "rolling.corr", x, window=3, other=np.arange(5.0))[-1])


@pytest.mark.parametrize(
    ("family", "keywords"),
    [
        ("rolling", {"window": 11}),
        ("expanding", {}),
        ("ewm", {"span": 9}),
        ("ewm", {"span": 9, "adjust": False}),
    ],
)
def test_bounds_that_hold_exactly(compiled_if_exhaustive, family, keywords):
    for value in 0.1, 1 / 3, -55.1, 1e9 + 0.7:
        windows = getattr(ca, family)(np.full(70, value), **keywords)
        assert set(windows.mean()[10:]) == {value}
        assert set(windows.var()[10:]) == {0}
        if family != "ewm":
            assert np.isnan([windows.skew(), windows.kurt()]).all()
    x = noise(300, missing=0)
    for slope in 0.1, -7:
        found = getattr(ca, family)(x, **keywords).corr(slope * x + 3)[10:] * np.sign(slope)
        assert 1 - 1e-12 < found.min() <= found.max() <= 1


def test_a_large_mean(engine):
    x = 1e9 + np.array([0.5, 2, 1.25])
    assert run_on(engine, "rolling.var", x, window=3, ddof=1)[-1] == 0.5625
    found = run_on(engine, "ewm.var", 1e9 + np.array([1, 3, 8]), alpha=0.5)
    assert_allclose(found, [nan, 2, 101 / 7], 1e-14)


@pytest.mark.parametrize(
    ("name", "mean"),
    [
        *((f"rolling.{each}", 1e9) for each in ("sem", "skew", "kurt", "cov", "corr")),
        *((each, 1e9) for each in ("expanding.kurt", "expanding.corr", "ewm.var", "ewm.corr")),
        *((each, 2**62) for each in ("rolling.var", "rolling.kurt")),  # beyond a float's digits
    ],
)
def test_moments_do_not_depend_on_the_mean(compiled_if_exhaustive, name, mean):
    x, y = np.random.default_rng(0).integers(-50, 50, (2, 200))
    keywords = {"rolling": {"window": 9}, "ewm": {"span": 9}}.get(name.partition(".")[0], {})
    near, far = ({"other": y + each} if name.endswith(("cov", "corr")) else {} for each in (0, 1e9))
    assert_close(run(x + mean, name, **keywords, **far), directly(name, x, **keywords, **near))


@pytest.mark.parametrize("name", EWM)
@pytest.mark.parametrize("adjust", [True, False])
def test_weights_outlast_any_gap(compiled_if_exhaustive, name, adjust):
    x = np.concatenate([[nan, 1, 3, 2], np.full(1500, nan)])
    own = {"other": np.sqrt(x)} if name.endswith(("cov", "corr")) else {}
    found = run(x, name, alpha=0.5, adjust=adjust or name == "ewm.sum", **own)
    assert np.isnan(found[0])
    assert_allclose(found[-1], 0 if name == "ewm.sum" else found[3], 1e-14, equal_nan=False)


def test_inf_is_a_value_among_weights(compiled_if_exhaustive):
    x = np.concatenate([[1, inf], np.ones(1500)])
    assert set(ca.ewm(x, alpha=0.5).mean()[1:]) == {inf}
    assert_array_equal(ca.ewm(x, alpha=1).mean(), x)


@pytest.mark.parametrize("dtype", ["f2", bfloat16, "f4", ">f8"])
def test_floats_keep_their_dtype(compiled_if_exhaustive, dtype):
    x = np.array([2048, 1, 1, -2048, 3], dtype)  # whose sums need more digits than some have
    for name, keywords in ("rolling.sum", {"window": 4}), ("ewm.mean", {"com": 1}):
        found = run(x, name, **keywords)
        assert found.dtype == x.dtype.newbyteorder("=")
        wanted = directly(name, x.astype(float), **keywords).astype(found.dtype)
        assert_allclose(found.astype(float), wanted.astype(float), 1e-15)


@pytest.mark.parametrize(
    ("keywords", "may_be_missing"),
    [
        ({"window": 2}, True),
        ({"window": 1}, False),
        ({"window": 2, "min_periods": 1}, False),
        ({"window": 2, "min_periods": 1, "closed": "left"}, True),
        ({"window": 2, "min_periods": 1, "by": [0, 0, None, 0]}, True),
        ({"window": "2D", "on": DAYS}, False),
        ({"window": "2D", "on": DAYS, "closed": "neither"}, True),
        ({}, False),
        ({"min_periods": 2}, True),
        ({"closed": "left"}, True),
    ],
)
def test_integers_become_floats_to_be_missing(interpreted, keywords, may_be_missing):
    family = "rolling" if "window" in keywords else "expanding"
    for statistic, dtype in (
        ("sum", "i8"),
        ("prod", "i8"),
        ("count", "i8"),
        ("max", "i1"),
        ("last", "i1"),
    ):
        found = run(X.astype("i1"), f"{family}.{statistic}", **keywords)
        assert found.dtype == ("f8" if may_be_missing else dtype)
    assert run(X.astype("i1"), f"{family}.argmin", **keywords).dtype == "i8"


def test_sums_of_integers_are_cast_once_and_do_not_wrap(compiled_if_exhaustive):
    assert ca.rolling(np.array([2**62 + 1, 2, -(2**62)]), 3).sum()[-1] == 3
    x = np.full(3, 2**62)
    assert ca.rolling(x, 3).sum()[-1] == 3 * 2.0**62
    for windows in (
        ca.rolling(x, 2, min_periods=1, by=[0, 0, None]),
        ca.expanding(x, by=[0, 0, None]),
    ):
        assert_array_equal(windows.sum(), [2.0**62, 2.0**63, nan])


def test_the_mask_of_integers_in_windows_of_two(compiled_if_exhaustive):
    x = np.ma.array([1, 2, 4, 8, 16], mask=[0, 0, 1, 0, 0])
    assert ca.rolling(x, 2).sum().tolist() == [None, 3, None, None, 24]
    assert ca.rolling(x, 2, min_periods=1).max().tolist() == [1, 2, 2, 8, 16]


def test_masked_integers_stay_exact(compiled_if_exhaustive):
    x = np.ma.array([2**53 + 1, 2**53 + 3])
    assert ca.rolling(x, 2).max().tolist() == [None, 2**53 + 3]
    assert ca.rolling(np.ma.array([100, 100], "i1"), 2).prod().tolist() == [None, 10_000]
    x = np.ma.array([2**62, 2**62, 1 - 2**62])
    assert ca.rolling(x, 3).sum().tolist() == [None, None, 2**62 + 1]
    for call in ca.rolling(x, 2).sum, ca.expanding(x).sum, ca.rolling(x, 2).prod:
        with pytest.raises(ValueError, match=r"overflow in .*does not fit int64"):
            call()


@pytest.mark.parametrize("unit", ["M8[D]", "m8[ns]"])
@pytest.mark.parametrize("statistic", ["min", "max", "first", "last"])
def test_dates(compiled_if_exhaustive, unit, statistic):
    x = np.array([5, 2, nan, nan, 9, 7, 8])
    found = run(x.astype(unit), f"rolling.{statistic}", window=2, min_periods=1)
    assert found.dtype == unit
    wanted = directly(f"rolling.{statistic}", x, window=2, min_periods=1)
    assert_array_equal(found, wanted.astype(unit))


@pytest.mark.parametrize(("method", "value"), [("sum", 2**62), ("prod", 2**32)])
def test_totals_that_stay_integers_do_not_wrap(method, value):
    windows = ca.rolling(np.array([value, value, 1]), 2, min_periods=1)
    with pytest.raises(ValueError, match="overflow"):
        getattr(windows, method)()


@pytest.mark.parametrize("scale", [1e-160, 1e-108, 1e-90, 1e-60, 1e60, 1e90, 1e108, 1e160])
def test_shapes_at_extreme_scales_are_right_or_missing(scale):
    x, y = np.array([[1.0, 2, 4, 9], [3, 1, 4, 1]])
    for method, others in ("skew", ()), ("kurt", ()), ("corr", (y / scale,)):
        found = getattr(ca.rolling(x * scale, 4), method)(*others)[-1]
        wanted = directly(f"rolling.{method}", x, window=4, other=y if others else None)[-1]
        assert np.isclose(found, wanted) or (np.isnan(found) and not 1e-70 < scale < 1e70)
