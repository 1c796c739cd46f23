"""pandas' workloads for groups, resets and running statistics, beside the best idioms of peers."""

from functools import partial

import numpy as np
import pandas as pd

from .arrays import CODE_BYTES
from .checks import close
from .measure import Workload, installed
from .shapes import both_lengths

ROWS = 2**24
pl = installed("polars")


def _keys(kind, rng, rows):
    numbers = rng.integers(1000, size=rows)
    names = pd.array([f"key {i:03}" for i in range(1000)], "str")
    return {
        "1,000 integers": lambda: numbers,
        "10 integers": lambda: numbers % 10,
        "a million integers": lambda: rng.integers(10**6, size=rows),
        "one for each row": lambda: rng.permutation(rows),
        "1,000 sorted integers": lambda: np.sort(numbers),
        "1,000 scattered integers": lambda: rng.integers(2**62, size=1000)[numbers],
        "1,000 categories": lambda: pd.Categorical.from_codes(numbers, names),
        "1,000 strings": lambda: names.take(numbers),
        "1,000 sorted strings": lambda: names.take(np.sort(numbers)),
    }[kind]()


def _against(ours, pandas, frame, expression):
    """Return a workload that is checked against pandas."""
    peers = {"pandas": pandas}
    if pl and expression:
        peers["polars"] = partial(pl.from_pandas(frame).select, expression())
    return Workload(
        ours,
        lambda result: close(np.asarray(result), np.asarray(pandas())),
        None,
        8 * len(frame),
        peers,
    )


def grouped(method, kind, keys=1, rows=ROWS):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {f"k{i}": _keys(kind, rng, rows) for i in range(keys)} | {"x": rng.random(rows)}
    )
    by = list(frame)[:-1]
    work = _against(
        lambda: getattr(frame.cum, method)(by=by).x,
        lambda: getattr(frame.groupby(by, sort=False, observed=True).x, "cum" + method)(),
        frame,
        lambda: getattr(pl.col("x"), "cum_" + method)().over(by),
    )
    work.extra_bytes = CODE_BYTES * keys * rows
    return work


def idiom(kind):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(ROWS), "flag": rng.random(ROWS) < 0.01})
    frame["shock"], frame["dry"] = frame.x - 0.51, ~frame.flag
    x, flag, shock, dry = (frame[name] for name in frame)
    dated = x.set_axis(pd.date_range("2000", periods=ROWS, freq="min"))

    def floored():
        total = shock.cumsum()
        return total - total.cummin().clip(upper=0)

    def streaks():
        total = dry.cumsum()
        return total - total.where(flag, 0).cummax()

    def count():
        return pl.col("x").cum_count()

    def floor(total):
        return total - total.cum_min().clip(upper_bound=0)

    ours, pandas, polars = {
        "reset=": (
            partial(x.cum.sum, reset=flag),
            lambda: x.groupby(flag.cumsum(), sort=False).cumsum(),
            lambda: pl.col("x").cum_sum().over(pl.col("flag").cum_sum()),
        ),
        'reset="MS"': (
            partial(dated.cum.sum, reset="MS"),
            lambda: dated.groupby(pd.Grouper(freq="MS")).cumsum(),
            None,
        ),
        "lower=": (
            partial(shock.cum.sum, lower=0),
            floored,
            lambda: floor(pl.col("shock").cum_sum()),
        ),
        "decay=": (
            partial(x.cum.sum, decay=0.9),
            lambda: x.ewm(alpha=0.1).sum(),
            lambda: pl.col("x").ewm_mean(alpha=0.1, adjust=False) * 10,  # alike but for the start
        ),
        "mean": (
            x.cum.mean,
            lambda: x.cumsum() / x.notna().cumsum(),
            lambda: pl.col("x").cum_sum() / count(),
        ),
        "var": (x.cum.var, x.expanding().var, lambda: pl.col("x").rolling_var(ROWS, min_samples=2)),
        "logsumexp": (x.cum.logsumexp, lambda: np.logaddexp.accumulate(x), None),
        "streak": (
            dry.cum.streak,
            streaks,
            lambda: (total := pl.col("dry").cum_sum()) - (total * pl.col("flag")).cum_max(),
        ),
        "drawdown": (
            x.cum.drawdown,
            lambda: x - x.cummax(),
            lambda: pl.col("x") - pl.col("x").cum_max(),
        ),
    }[kind]
    work = _against(ours, pandas, frame, polars)
    work.check = lambda result: close(np.asarray(result), np.asarray(pandas()), 1e-8, 1e-7)
    work.peers["plain"] = x.cum.sum
    return work


def filled(dtype, rows=ROWS, **keywords):
    rng = np.random.default_rng(0)
    values = rng.random(rows) if dtype == "float64" else _keys("1,000 strings", rng, rows)
    frame = pd.DataFrame({"x": values}).mask(rng.random((rows, 1)) < 0.1)
    ours, pandas = (partial(each.ffill, **keywords) for each in (frame.x.cum, frame.x))
    work = _against(ours, pandas, frame, lambda: pl.col("x").forward_fill(**keywords))
    work.check = lambda result: pd.testing.assert_index_equal(pd.Index(result), pd.Index(pandas()))
    return work


def workloads():
    for rows in *both_lengths(22), *both_lengths(24):
        yield f"Series ffill ({rows},)", partial(filled, "float64", rows)
    for rows in both_lengths(24):
        yield (
            f"by= sum, 1,000 integers ({rows},)",
            partial(grouped, "sum", "1,000 integers", 1, rows),
        )
    yield "Series ffill limit=", partial(filled, "float64", limit=1)
    yield "Series of strings: ffill", partial(filled, "str")
    yield "by= max, 1,000 integers", partial(grouped, "max", "1,000 integers")
    for kind in (
        *("10 integers", "a million integers", "one for each row"),
        *("1,000 sorted integers", "1,000 scattered integers", "1,000 categories"),
        *("1,000 strings", "1,000 sorted strings"),
    ):
        yield f"by= sum, {kind}", partial(grouped, "sum", kind)
    yield "by= sum, two keys of 10 integers", partial(grouped, "sum", "10 integers", 2)
    for kind in (
        "reset=",
        'reset="MS"',
        "lower=",
        "decay=",
        "mean",
        "var",
        "logsumexp",
        "streak",
        "drawdown",
    ):
        yield f"Series {kind}", partial(idiom, kind)
