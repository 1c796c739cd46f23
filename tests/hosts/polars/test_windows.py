"""Windows, against polars' own and against a direct evaluation."""

import numpy as np
import polars as pl
import pytest

from ...support.polars import assert_equal, random_frame
from ...support.processes import engines
from ...support.windows import NAMES, assert_close, directly, random_window_call, run

nan, inf = np.nan, np.inf
x = pl.col("x")
SCANS = (
    "sum",
    "prod",
    "max",
    "argmin",
    "count",
    "streak",
    "mean",
    "var",
    "logsumexp",
    "drawdown",
    "ffill",
)


def with_nan(frame):
    return frame.with_columns(x.replace(frame["x"].drop_nulls()[20], nan))


@pytest.mark.parametrize("name", ["sum", "mean", "min", "max", "var", "std"])
@pytest.mark.parametrize("seed", range(3))
def test_rolling_like_polars(compiled_if_exhaustive, name, seed):
    frame = with_nan(random_frame(seed))
    for size, least, center in (3, None, False), (4, 2, True), (7, 1, False):
        ours = getattr(frame.cum["x"].rolling(size, least, center, by="k"), name)()
        theirs = getattr(x, f"rolling_{name}")(size, min_samples=least, center=center)
        assert_equal(ours, frame.select(theirs.over("k"))["x"])
    for closed in "left", "right":  # polars' right end takes in later rows of the same time
        rows = frame if closed == "left" else frame.unique("t", keep="first", maintain_order=True)
        ours = getattr(rows.cum["x"].rolling("9s", on="t", closed=closed, by="k"), name)()
        theirs = getattr(x, f"rolling_{name}_by")("t", "9s", closed=closed, min_samples=1)
        assert_equal(ours, rows.select(theirs.over("k"))["x"])


def test_pairs_and_shapes_like_polars(interpreted):
    frame = random_frame(0).drop_nulls()
    windows = frame.cum["x"].rolling(6)
    for ours, theirs in [
        (windows.cov("y"), pl.rolling_cov("x", "y", window_size=6)),
        (windows.corr(pl.col("y")), pl.rolling_corr("x", "y", window_size=6)),
        (windows.skew(), x.rolling_skew(6, bias=False)),
        (windows.kurt(), x.rolling_kurtosis(6, bias=False)),
    ]:
        assert_equal(ours, frame.select(theirs)["x"])


@pytest.mark.parametrize("name", ["mean", "var", "std"])
@pytest.mark.parametrize("adjust", [True, False])
@pytest.mark.parametrize("ignores", [True, False])
def test_ewm_like_polars_where_there_is_a_value(interpreted, name, adjust, ignores):
    frame = with_nan(random_frame(1))
    ours = getattr(frame.cum["x"].ewm(span=5, adjust=adjust, ignore_na=ignores, by="k"), name)()
    theirs = getattr(x, f"ewm_{name}")(span=5, adjust=adjust, ignore_nulls=ignores)
    assert_equal(ours.set(frame["x"].is_null(), None), frame.select(theirs.over("k"))["x"])


def test_ewm_by_time_like_polars(interpreted):
    frame = random_frame(2).drop_nulls()
    ours = frame.cum["x"].ewm(halflife="5s", times="t", adjust=False).mean()
    assert_equal(ours, frame.select(x.ewm_mean_by("t", half_life="5s"))["x"])


@pytest.mark.parametrize("name", NAMES)
def test_random_calls(interpreted, name):
    for seed in range(4):
        _, values, _, keywords = random_window_call(name, seed, [((40,), 0)], cuts="reset")
        given = {
            key: pl.Series(each, nan_to_null=True) if np.ndim(each) else each
            for key, each in keywords.items()
            if key not in ("on", "times")
        }
        given |= {key: keywords[key] for key in ("on", "times") if key in keywords}
        result = run(pl.Series(values, nan_to_null=True), name, **given)
        wanted = directly(name, values, **keywords)
        assert_close((result.fill_null(-1) if "arg" in name else result).to_numpy(), wanted)
        # These are 0 / 0 for a constant, or where tied times leave all weight on one value.
        if not (name.endswith(("corr", "skew", "kurt")) or "times" in keywords):
            assert not result.cast(pl.Float64).is_nan().any()


@engines
def test_only_too_few_values_give_null(engine):
    values = pl.Series([1, inf, -inf, None, None, nan, 2, 2], strict=False)
    windows = values.cum.rolling(2, 1, engine=engine.engine)

    def check(result, *wanted):
        assert_equal(result, pl.Series(wanted, dtype=result.dtype))

    check(windows.sum(), 1, inf, nan, -inf, None, nan, nan, 4)
    check(windows.max(), 1, inf, inf, -inf, None, nan, nan, 2)
    check(windows.argmax(), 0, 1, 1, 2, None, 5, 5, 6)
    check(windows.count(), 1, 2, 2, 1, 0, 1, 2, 2)
    check(windows.var(), None, nan, nan, None, None, None, nan, 0)
    other = pl.Series([1, 2, 3, 4, 5, None, 7, 8])
    check(windows.corr(other), None, nan, nan, None, None, None, None, nan)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", [*NAMES, *SCANS])
def test_the_engines_agree_in_a_query(gpu, name):
    frame, family = random_frame(0, 30_000), name.partition(".")[0]
    frame = frame.with_columns(x.replace(frame["x"].drop_nulls()[-900], nan) / 9 + 1)
    both = x if name.endswith("prod") else pl.col("x", "n")
    by_count, by_time = {"window": 50, "min_periods": 40}, {"window": "90s", "on": "t", "by": "k"}
    forms = {"rolling": [by_count, by_time], "ewm": [{"span": 9}]}.get(family, [{"by": "k"}])
    for keywords in forms:
        keywords |= {"other": "y"} if name.endswith(("cov", "corr")) else {}
        here, there = (
            frame.lazy().select(run(both, name, engine=e, **keywords)).collect(engine="streaming")
            for e in ("cpu", "cuda")
        )
        assert_equal(there, here)


def test_dtypes(interpreted):
    frame = pl.DataFrame({"n": [2**62 + 1, 1, None], "t": [1, 2, 4]})
    frame = frame.with_columns(pl.col("t").cast(pl.Date), s=pl.Series(["b", "a", None]))
    assert frame["n"].cum.rolling(2).sum().to_list() == [None, 2**62 + 2, None]
    assert_equal(frame["n"].cum.rolling(2).count(), pl.Series("n", [None, 2, 1]))
    lows = frame.cum.rolling("2D", on="t").min()
    assert_equal(lows, frame.with_columns(n=pl.Series([2**62 + 1, 1, None])))
    with pytest.raises(ValueError, match="a span of time needs the argument on"):
        frame.cum.rolling("2D").min()
    with pytest.raises(TypeError, match="on must be dates or durations"):
        frame.cum["n"].rolling("2D", on="s").min()
    with pytest.raises(ValueError, match="times go back"):  # or else a window would see the future
        frame.reverse().cum.rolling("2D", on="t").min()
    with pytest.raises(ValueError, match="missing"):
        frame.cum["n"].rolling("2D", on=pl.col("t").shift()).min()
