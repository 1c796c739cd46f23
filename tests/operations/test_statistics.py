"""Running statistics, bounds and decay, where their arithmetic is hard."""

import statistics
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from ml_dtypes import bfloat16
from numpy import inf, nan

import cumaccess as ca
from cumaccess_kernels.operators.exponentials import exp_of_negative, log1p

from ..support.backends import Backend
from ..support.reference import assert_same
from ..support.tiers import exhaustive

EPS = np.finfo(float).eps


def test_a_total_is_clamped_at_every_step(scan):
    assert scan("cumsum", [6, 6, -3, -20, 4], lower=0, upper=10).tolist() == [6, 10, 7, 0, 4]


def clamped(values, lower, upper, initial=0):
    return list(accumulate(values, lambda y, x: min(max(y + x, lower), upper), initial=initial))[1:]


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "uint64"])
@given(data=st.data())
def test_clamped_integers_never_wrap(compiled_if_exhaustive, dtype, data):
    x = data.draw(arrays(dtype, 20, fill=st.nothing()))
    initial, *bounds = data.draw(arrays(dtype, 3)).tolist()
    (lower, upper), limits = sorted(bounds), np.iinfo(dtype)
    result = ca.cumsum(x, lower=lower, upper=upper, initial=initial, dtype=dtype)
    assert result.tolist() == clamped(x.tolist(), lower, upper, initial)
    result = ca.cumsum(x, lower=lower, upper=inf, dtype=dtype)
    assert result.tolist() == clamped(x.tolist(), lower, limits.max)


@given(st.lists(st.sampled_from([inf, -inf, 8e307, -8e307, 3, -2]), min_size=1))
def test_an_infinite_step_reaches_the_bound(compiled_if_exhaustive, x):
    assert ca.cumsum(np.array(x, float) * 2, lower=-4, upper=10).tolist() == pytest.approx(
        clamped([2 * each for each in x], -4, 10)
    )


def test_one_bound(compiled_if_exhaustive):
    assert_same(
        ca.cumsum([-inf, 1, inf, -5, -inf, nan, 1], lower=0),
        np.array([0, 1, inf, inf, 0, nan, nan]),
    )
    assert ca.cumsum([inf, -1, -inf, 5], upper=0).tolist() == [0, -1, -inf, -inf]
    hours = np.array([5, 5, "NaT", -20], "m8[h]")
    result = ca.cumsum(hours, skipna=True, upper=np.timedelta64(480, "m"))
    assert_same(result, np.array([5, 8, 8, -12], "m8[h]"))


def test_clamped_sums_of_non_negative_values_never_decrease(engine):
    rng = np.random.default_rng(0)
    x = rng.random(50_000) * (rng.random(50_000) < 0.5)
    steps = np.diff(engine("cumsum", x, lower=0, upper=9_000), prepend=0)
    assert steps.min() == 0
    assert not steps[x == 0].any()


def test_splitting_a_decay_invents_nothing(engine):
    quiet = np.zeros(40_000)
    assert not engine("cumsum", quiet, decay=10.0).any()
    assert not engine("cumsum", quiet, decay=1e30).any()
    for decay in 0.5, 1e-30:
        assert (engine("cumsum", [inf, *quiet], decay=decay) == inf).all()
        assert engine("cumsum", [1, *quiet], decay=decay)[-1] == 0
    result = engine("cumsum", [2.0**-1000, *quiet], decay=2.0)
    assert result[[1000, 2000, 2024, -1]].tolist() == [1, 2.0**1000, inf, inf]


@pytest.mark.parametrize("decay", exhaustive(10, 2.0**11, 2.0**23, 2.0**-11, 2.0**-23))
def test_splitting_a_float32_decay_invents_nothing(scan, decay):
    x, decays = np.zeros(5_000, "float32"), np.full(5_000, decay, "float32")
    x[0] = 1 if decay > 1 else inf
    decays[2] = 0 if decay > 1 else decay
    assert (scan("cumsum", x, decay=decays)[2:] == (0 if decay > 1 else inf)).all()


def test_decays_that_undo_each_other(compiled_if_exhaustive):
    decay = [1, 2.0**-700, 2.0**-700, 2.0**700, 2.0**700]
    assert ca.cumsum([2.0**900, 0, 0, 0, 0], decay=decay)[-1] == 2.0**900


def test_logcumsumexp_is_not_shifted_by_the_last_maximum(scan):
    assert scan("logcumsumexp", [0.0, 1000]).tolist() == [0, 1000]
    x = [-inf, -inf, 1e-300, -1e308, 1e308, inf, inf, nan, 0]
    assert_same(
        scan("logcumsumexp", x), np.array([-inf, -inf, 1e-300, 1e-300, 1e308, inf, inf, nan, nan])
    )


def test_logcumsumexp_is_accurate(engine):
    x = np.random.default_rng(0).normal(size=(4, 20_000)) * [[1e-3], [1], [30], [1e4]]
    wanted = np.logaddexp.accumulate(x.astype(np.longdouble), 1).astype(float)
    np.testing.assert_allclose(engine("logcumsumexp", x, 1), wanted, 16 * EPS, 16 * EPS)


def test_exponentials():
    x = 10 ** np.random.default_rng(0).uniform(-20, 19, 100_000)
    np.testing.assert_allclose(log1p(x), np.log1p(x), 3 * EPS)
    np.testing.assert_allclose(exp_of_negative(-x[x < 700]), np.exp(-x[x < 700]), 2 * EPS)
    np.testing.assert_allclose(log1p(x, single=True), np.log1p(x), 1e-11)
    np.testing.assert_allclose(exp_of_negative(-x[x < 700], True), np.exp(-x[x < 700]), 1e-11)


def test_float32_log_probabilities_add_up_to_almost_nothing(engine):
    x = np.full(10**5, -np.log(10**5), "float32")
    assert engine("logcumsumexp", x)[-1] == pytest.approx(np.log(10**5) + float(x[0]), abs=1e-11)


def test_weights_that_underflow_give_no_variance_with_few_digits(compiled_if_exhaustive):
    last = [ca.ewm([1, 2, 4, *[nan] * gap, 3], alpha=0.5).var()[-1] for gap in (1000, 1072)]
    np.testing.assert_allclose(last, [5 / 7, nan])


@pytest.mark.parametrize("first", [0, 1e6], ids=["steady", "an outlier first"])
def test_variance_beside_a_large_mean(engine, first):
    x = 1e15 + np.random.default_rng(0).normal(size=30_000).round()
    x[0] += first
    ends = [2, 100, 9_000, 30_000]
    result = engine("cumvar", x, ddof=1)[np.subtract(ends, 1)]
    np.testing.assert_allclose(result, [statistics.variance(x[:n].tolist()) for n in ends], 1e-13)
    assert not engine("cumvar", np.full(30_000, 1e300)).any()


def test_means_of_float32_do_not_drift(engine):
    assert (engine("cummean", np.full(10**6, 0.1, "float32")) == np.float32(0.1)).all()


def test_inf_is_a_value(compiled_if_exhaustive):
    x = [1, inf, 1]
    assert_same(ca.cummean(x, skipna=True), np.array([1, inf, inf]))
    assert_same(ca.cumstd(x, skipna=True), np.array([0, nan, nan]))
    assert ca.cumcount(x).tolist() == ca.streak(x).tolist() == [1, 2, 3]


def test_drawdowns_of_integers_and_dates_are_exact(engine):
    assert_same(engine("drawdown", np.array([2**63 + 1, 2**63 - 2], "uint64")), np.array([0, -3]))
    assert_same(engine("drawdown", np.array([127, -128], "int8")), np.array([0, -255]))
    days = np.array(["2020-01-05", "NaT", "2020-01-02"], "M8[D]")
    result = ca.drawdown(
        days, skipna=True, initial=np.datetime64("2020-01-06"), engine=engine.engine
    )
    assert_same(result, np.array([-1, "NaT", -4], "m8[D]"))


def check_dtypes(backend, dtype):
    x = np.array([1, 0, 1, 1]).astype(dtype)
    real = np.dtype(float) if x.dtype.kind in "biu" else x.dtype.newbyteorder("=")
    for name, keywords, values, wanted in [
        ("cumcount", {}, [1, 2, 3, 4], int),
        ("streak", {}, [1, 0, 1, 2], int),
        ("cummean", {}, [1, 1 / 2, 2 / 3, 3 / 4], real),
        ("cumvar", {}, [0, 1 / 4, 2 / 9, 3 / 16], real),
        ("drawdown", {"relative": True}, [0, -1, 0, 0], real),
        ("drawdown", {}, [0, -1, 0, 0], int if x.dtype.kind in "biu" else real),
        ("cumsum", {"decay": 0.5}, [1, 0.5, 1.25, 1.625], real),
        ("cumsum", {"upper": 2}, [1, 1, 2, 2], ca.cumsum(x[:0]).dtype),
        ("logcumsumexp", {}, np.log(np.exp([1, 0, 1, 1]).cumsum()), real),
    ]:
        result, wanted = backend(name, x, **keywords), np.array(values).astype(wanted)
        assert result.dtype == wanted.dtype
        np.testing.assert_allclose(result.astype(float), wanted.astype(float), 1e-15)


@pytest.mark.parametrize("dtype", [*"?bBiQefd", ">f4", bfloat16], ids=str)
def test_result_dtypes(compiled_if_exhaustive, dtype):
    check_dtypes(Backend(), dtype)


@pytest.mark.parametrize("dtype", exhaustive("bool", "float16"))
def test_narrow_dtypes_compile(engine, dtype):
    check_dtypes(engine, dtype)


def test_errors():
    for ddof in -1, 0.5, True:
        with pytest.raises(ValueError, match="ddof must be an integer of 0 or more"):
            ca.cumvar([1, 2], ddof=ddof)
    with pytest.raises(ValueError, match="relative must be True or False"):
        ca.drawdown([1, 2], relative="yes")
    for function in ca.cummean, ca.cumstd, ca.logcumsumexp, ca.streak, ca.drawdown:
        with pytest.raises(TypeError, match=f"the data for {function.__name__} must be"):
            function([1j])
    with pytest.raises(TypeError, match="the data for cumsum with decay must be"):
        ca.cumsum(np.ones(1, "m8[s]"), decay=0.5)


def test_initial_keeps_decaying_in_each_run(engine):
    result = engine("cumsum", np.zeros(400), decay=0.5, initial=1, reset=np.arange(400) == 200)
    assert_same(result, np.tile(0.5 ** np.arange(1, 201), 2))


def test_variance_of_integers_that_floats_lack(compiled_if_exhaustive):
    for first, dtype in (2**53 + 1, "i8"), (-(2**63), "i8"), (2**64 - 3, "u8"), (2**60 - 1, "i8"):
        x = np.array([first, first + 1, first + 2], dtype)
        assert ca.cumvar(x, ddof=1)[1:].tolist() == [0.5, 1]


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[s]"])
def test_a_drawdown_of_times_never_wraps(compiled_if_exhaustive, dtype):
    for low in -(2**62), -(2**62) - 1:
        x = np.array([2**62, low]).view(dtype)
        with pytest.raises(ValueError, match="overflow in drawdown"):
            ca.drawdown(x)
        assert ca.drawdown(x, by=[0, 1]).view(int).tolist() == [0, 0]
        assert ca.drawdown(np.ma.array(x, mask=[0, 1]), skipna=True).mask.tolist() == [False, True]
