"""The CPU workloads on polars' frames: an expression of ours against polars' own, in `select`."""

from functools import partial

import numpy as np

from .arrays import CODE_BYTES
from .checks import close
from .measure import Absent, Workload, installed
from .shapes import both_lengths

pl = installed("polars")

LENGTHS = both_lengths(24)
ROW_GROUP = 512**2  # as polars writes Parquet, and reads it again


def _expressions():
    x = pl.col("x")
    return {
        "cum.max()": (x.cum.max(), x.cum_max()),
        "cum.sum(by=)": (x.cum.sum(by="k"), x.cum_sum().over("k")),
        "cum.sum().over()": (x.cum.sum().over("k"), x.cum_sum().over("k")),
        "cum.drawdown(by=)": (x.cum.drawdown(by="k"), (x - x.cum_max()).over("k")),
        "cum.rolling(20).mean()": (x.cum.rolling(20).mean(), x.rolling_mean(20)),
        "cum.rolling(20, by=).mean()": (
            x.cum.rolling(20, by="k").mean(),
            x.rolling_mean(20).over("k"),
        ),
        "cum.ffill()": (x.cum.ffill(), x.forward_fill()),
        "cum.diff()": (x.cum.diff(), x.diff()),
    }


def query(name, length, form="Float64", keys=1000):
    if not pl:
        raise Absent("polars")
    rng = np.random.default_rng(0)
    x = pl.Series(np.where(rng.random(length) < 0.01, np.nan, rng.random(length)), nan_to_null=True)
    frame = pl.DataFrame({"x": (x * 1000).cast(pl.Int64) if form == "Int64" else x})
    frame = frame.with_columns(k=rng.integers(keys, size=length))
    if form == "strings as keys":
        frame = frame.with_columns(pl.format("key {}", "k").alias("k"))
    frame = frame.rechunk()
    if form == "in chunks":
        frame = pl.concat(frame.iter_slices(ROW_GROUP), rechunk=False)
    ours, theirs = (partial(frame.select, each) for each in _expressions()[name])

    def check(result):
        right = theirs()
        assert result.schema == right.schema
        assert result["x"].is_null().equals(right["x"].is_null())
        close(result["x"].to_numpy(), right["x"].to_numpy())

    masks = length * (1 if name == "cum.max()" else 1 + CODE_BYTES)
    return Workload(
        ours, check, None, 0 if "over" in name else 8 * length, {"polars": theirs}, masks
    )


def workloads():
    for length in LENGTHS:
        for name in "cum.max()", "cum.sum(by=)":
            for form in "Float64", "Int64", "in chunks":
                yield f"polars {name}, {form} ({length},)", partial(query, name, length, form)
    on_all = partial(query, length=LENGTHS[1])
    yield "polars by strings: cum.sum(by=)", partial(on_all, "cum.sum(by=)", form="strings as keys")
    for name in (
        "drawdown(by=)",
        "rolling(20).mean()",
        "rolling(20, by=).mean()",
        "ffill()",
        "diff()",
    ):
        yield f"polars other: cum.{name}", partial(on_all, f"cum.{name}")
    yield "polars other: cum.sum().over(), 1,000 keys", partial(on_all, "cum.sum().over()")
    for name in "cum.sum().over()", "cum.sum(by=)":
        yield f"polars other: {name}, 10,000 keys in 10^6", partial(query, name, 10**6, keys=10**4)
