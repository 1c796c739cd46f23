"""Reductions, against polars' aggregations."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import cumaccess as ca

from ...support.polars import ENGINES, assert_equal, random_frame
from ...support.processes import engines

numbers = pl.col("x", "n")
THEIRS = {name: getattr(numbers, name)() for name in ("sum", "min", "max", "mean", "var", "std")}
THEIRS |= {
    "prod": numbers.product(),
    "count": numbers.count().cast(pl.Int64),
    "first": numbers.drop_nulls().first(),
    "last": numbers.drop_nulls().last(),
}


@pytest.mark.parametrize("name", THEIRS)
@pytest.mark.parametrize("length", [20, 1, 0])
def test_like_polars(interpreted, name, length):
    frame, theirs = random_frame(3, length), THEIRS[name]
    eager, lazy = (getattr(cum.reduce, name) for cum in (frame.cum[numbers], numbers.cum))
    assert_equal(eager(), frame.select(theirs))
    assert getattr(frame["x"].cum.reduce, name)() == pytest.approx(frame.select(theirs)["x"][0])
    wanted = frame.group_by("k").agg(theirs).sort("k")
    assert_equal(eager(by="k"), wanted)
    for engine in ENGINES:
        assert_equal(frame.lazy().select(lazy()).collect(engine=engine), frame.select(theirs))
        query = frame.lazy().group_by("k").agg(lazy()).sort("k")
        assert_equal(query.collect(engine=engine), wanted)
    assert_equal(frame.select(lazy(by="k"))["x"].struct.unnest(), wanted.select("k", "x"))


@engines
def test_on_each_engine(engine):
    frame = random_frame(0, 5000)
    ours = frame.cum["x"].reduce.mean(by="k", engine=engine.engine)
    assert_equal(ours, frame.group_by("k").agg(pl.col("x").mean()).sort("k"))


@pytest.mark.parametrize("kind", [pl.Date, pl.Datetime("ms"), pl.Datetime("ns", "America/Lima")])
def test_periods_like_group_by_dynamic(interpreted, kind):
    days = pl.Series([0, 5, 31, 32, 120, 121]).cast(pl.Date).cast(kind)
    frame = pl.DataFrame({"k": list("ababab"), "t": days, "x": 2 ** np.arange(6)})
    months = pd.Grouper(key="t", freq="MS")
    wanted = frame.group_by_dynamic("t", every="1mo", group_by="k").agg(pl.sum("x"))
    assert_equal(frame.cum.reduce.sum(by="k", reset=months), wanted.sort("k", "t"))
    wanted = frame.group_by_dynamic("t", every="1mo").agg(pl.sum("x"))
    assert_equal(frame.cum["x"].reduce.sum(by=months), wanted)
    assert_equal(frame.select(pl.col("x").cum.reduce.sum(reset=months)).unnest("x"), wanted)


def test_keywords(interpreted):
    x, keys = pl.Series("x", [None, 2, 5, None]), ["b", "b", "a", "c"]
    assert x.cum.reduce.sum(by=keys, min_count=1).rows() == [("a", 5), ("b", 2), ("c", None)]
    assert x.cum.reduce.argmax(by=keys).rows() == [("a", 2), ("b", 1), ("c", None)]
    assert x.cum.reduce.max(by=x.is_null()).columns == ["x_key", "x"]
    assert x.cum.reduce.sum(skipna=False) is x.cum.reduce.sum(min_count=3) is None
    backwards = x.cum.groupby(order_by=np.arange(4)[::-1]).reduce
    assert (backwards.first(), backwards.argmin()) == (5, 1)
    assert x.cum.reduce.scan(ca.Operator(np.add, 0, lift=np.square)) == 29
    assert pl.Series(keys).cum.reduce.max() == "c"
