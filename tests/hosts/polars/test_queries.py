"""Expressions: under the optimizer and both of polars' engines, in groups, and with selectors."""

import io
import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

import cumaccess as ca

from ...support.polars import ENGINES, assert_equal, random_frame
from ...support.processes import cold, engines, python

x, cs = pl.col("x"), pl.selectors
LARGEST = ca.Operator(np.maximum, 0, lift=abs)
CALLS = {
    "sum": lambda cum, **keys: cum.sum(**keys),
    "inputs": lambda cum, **keys: cum.sum(decay=pl.col("t").dt.second() / 99, initial="y", **keys),
    "drawdown": lambda cum, **keys: cum.drawdown(reset=pl.col("n") > 7, **keys),
    "periods": lambda cum, **keys: cum.mean(reset=pd.Grouper(key="t", freq="min"), **keys),
    "bfill": lambda cum, **keys: cum.bfill(**keys),
    "shift": lambda cum, **keys: cum.shift(2, fill_value=pl.lit(0), **keys),
    "rolling": lambda cum, **keys: cum.rolling("20s", on="t", **keys).corr("y"),
    "count": lambda cum, **keys: cum.rolling(3, **keys).count(),
    "ewm": lambda cum, **keys: cum.ewm(halflife="5s", times="t", **keys).std(),
    "scan": lambda cum, **keys: cum.scan(LARGEST, **keys),
    "step": lambda cum, **keys: cum.recurrence(
        lambda s, x, n: np.where(np.isnan(x + n), s, s // 2 + x - n), "n", initial=0, **keys
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_expressions_are_as_the_eager_calls(interpreted, name):
    frame, call = random_frame(0).with_columns(m=pl.col("n").reverse().cast(pl.Int8)), CALLS[name]
    columns = pl.col("x", "m")
    wanted = call(frame.cum[columns], by="k")
    for expression in call(columns.cum, by="k"), call(columns.cum).over("k"):
        query = frame.lazy().select(expression)
        assert query.collect_schema() == wanted.schema
        for engine in ENGINES:
            assert_equal(query.collect(engine=engine), wanted)
        assert_equal(frame.clear().select(expression), wanted.clear())
    lists = frame.group_by("k").agg(call(columns.cum)).sort("k")
    assert_equal(lists, wanted.group_by(frame["k"]).agg(pl.all()).sort("k"))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """A file of many row groups, which the streaming engine takes in many morsels."""
    frame = random_frame(1, 250_000).with_row_index()
    path = tmp_path_factory.mktemp("polars") / "table.parquet"
    frame.write_parquet(path, row_group_size=20_000)
    return frame, path


STEPS = {
    "filter": lambda rows: rows.filter(pl.col("index") > 100_000, pl.col("k") == "a"),
    "own filter": lambda rows: rows.filter(pl.col("new") < -1),
    "head": lambda rows: rows.head(7),
    "slice": lambda rows: rows.slice(130_000, 9),
    "tail": lambda rows: rows.tail(7),
    "gather": lambda rows: rows.select(
        pl.col("new").gather_every(50_000), pl.col("new").last().alias("z")
    ),
    "total": lambda rows: rows.select(pl.col("new").sum()),
    "join": lambda rows: rows.join(rows.select("index").tail(3), "index", how="semi").sort("index"),
}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("step", STEPS)
def test_nothing_moves_ahead_of_a_scan(table, engine, step):
    frame, path = table
    for first in (lambda rows: rows), (lambda rows: rows.sort("index", descending=True)):
        for ours, theirs in [
            (x.cum.drawdown(by="k"), (x - x.cum_max()).over("k")),
            (x.cum.drawdown(reverse=True).over("k"), (x - x.cum_max(reverse=True)).over("k")),
        ]:
            query = STEPS[step](first(pl.scan_parquet(path)).with_columns(new=ours))
            wanted = STEPS[step](first(frame).with_columns(new=theirs))
            assert_equal(query.collect(engine=engine), wanted)


def test_the_schema_needs_no_rows():
    def source(*_):
        raise AssertionError("the query has run")

    schema = {"k": pl.String, "a": pl.Int8, "b": pl.Float32, "t": pl.Date}
    rows = pl.io.plugins.register_io_source(source, schema=schema)
    total = cs.numeric().cum.sum(by=cs.string() | cs.date())
    query = rows.select(total, cs.numeric().cum.mean().name.suffix("_mean"), pl.col("t").cum.diff())
    assert query.collect_schema() == pl.Schema(
        {"a": pl.Int64, "b": pl.Float32, "a_mean": pl.Float64, "b_mean": pl.Float32}
        | {"t": pl.Duration("us")}
    )
    other = rows.cast({"a": pl.UInt32}).select(total)  # the same expression, on another dtype
    assert other.collect_schema()["a"] == pl.UInt32


@pytest.mark.parametrize("engine", ENGINES)
def test_expressions_that_look_alike_stay_apart(interpreted, engine):
    rows = pl.LazyFrame({"x": [1, 2, 4], "k": [0, 1, 0]})
    found = rows.select(
        a=x.cum.sum(),
        b=x.cum.max(),
        c=x.cum.sum(reverse=True),
        d=x.cum.sum().cum.sum(),
        e=x.cum.sum(by=np.array([5, 5, 6])),
        f=x.cum.sum(by=[7, 6, 6]),
        g=pl.lit(1).cum.sum(by="k"),
        h=x.cum.groupby("k", order_by=-x).sum(),
        i=x.cum.reduce.max().over("k"),
        j=x.cum.reduce.sum(),
        k=x.cum.round(-1),
    )
    assert found.collect(engine=engine).rows() == [
        (1, 1, 7, 1, 1, 1, 1, 5, 4, 7, 0),
        (3, 2, 6, 4, 3, 2, 1, 2, 2, 7, 0),
        (7, 4, 4, 11, 4, 6, 2, 4, 4, 7, 0),
    ]


@pytest.mark.parametrize("engine", ENGINES)
def test_only_scalars_are_broadcast(interpreted, engine):
    rows = pl.LazyFrame({"x": [1, 2, 4, 7], "k": [0, 1, 0, 0]})
    for query in [
        lambda scan: rows.with_columns(one=scan(pl.lit(1), None)),
        lambda scan: rows.group_by("k").agg(scan(x.sum(), None)).sort("k"),
        lambda scan: rows.select(scan(x, pl.lit(3))),
    ]:
        ours = query(lambda each, by: each.cum.sum(by=by))
        theirs = query(lambda each, by: each.cum_sum() if by is None else each.cum_sum().over(by))
        assert_equal(ours.collect(engine=engine), theirs.collect())
    with pytest.raises(ValueError, match="a key for each of the 1 steps"):
        rows.select(x.filter(x == 4).cum.sum(by="k")).collect(engine=engine)


@pytest.mark.parametrize("engine", ENGINES)
def test_errors_keep_their_message(interpreted, engine):
    rows = pl.LazyFrame({"x": [2**62] * 3, "s": "a", "t": [2, 1, 3]})
    with pytest.raises(TypeError, match="cumsum cannot be computed of String"):
        rows.select(pl.all().cum.sum()).collect_schema()
    for expression in x.cum.max(reset="t"), x.cum.rolling("1D", on="t").max():
        with pytest.raises(TypeError, match="not Int64"):
            rows.select(expression).collect_schema()
    with pytest.raises(ValueError, match="gaps must be one of"):
        x.cum.sum(gaps="none")
    for expression, message in [
        (x.cum.sum(), "overflow in cumsum"),
        (x.cum.sum().over("s"), "overflow in cumsum"),
        (x.cum.rolling("1D", on=pl.col("t").cast(pl.Date)).max(), "on must .* one way|back"),
    ]:
        with pytest.raises(ValueError, match=message):
            rows.select(expression).collect(engine=engine)


def test_several_results(interpreted):
    ends = ca.Operator(
        lambda a, b: (np.minimum(a[0], b[0]), np.maximum(a[1], b[1])),
        (np.inf, -np.inf),
        lift=lambda x, y: (x, x + y),
    )
    frame = pl.DataFrame({"x": [2, 0, 1, 5], "y": [1, None, 1, 1]})
    low, high = x.cum.scan(ends, "y")
    found = frame.select(low=low, high=high)
    assert found.rows() == [(2, 3), (None, None), (1, 3), (1, 6)]
    assert [each.to_list() for each in frame.cum["x"].scan(ends, "y")] == [
        each.to_list() for each in found
    ]


def test_a_recurrence_has_one_dtype_with_nulls_or_without():
    def add(state, x):
        return np.where(np.isnan(x), state, state + x)

    total = partial(pl.Expr.cum(x).recurrence, initial=0)
    frame = pl.DataFrame({"x": [1, None, 2]})
    assert_equal(frame.select(total(add)), pl.DataFrame({"x": [1, 1, 3]}))
    assert_equal(frame.select(total(np.add)), pl.DataFrame({"x": [1, None, None]}))
    assert pl.select(x=2**60 + 1).select(total(add)).item() == 2**60 + 1
    with pytest.raises(ValueError, match="fill the nulls"):
        pl.DataFrame({"x": [2**60 + 1, None]}).select(total(add))


@pytest.mark.parametrize("expression", [x.cum.rolling(3, by="k").mean(), x.cum.reduce.first()])
def test_a_query_can_be_sent_away(interpreted, expression):
    pytest.importorskip("cloudpickle")
    query = random_frame(0).lazy().select(expression)
    assert_equal(pl.LazyFrame.deserialize(io.BytesIO(query.serialize())).collect(), query.collect())
    assert_equal(pickle.loads(pickle.dumps(query)).collect(), query.collect())


@engines
def test_in_a_new_process(engine, tmp_path):
    """Kernels compile on polars' threads, whose stacks are small. pyarrow is not needed."""
    script = """
        import os, sys
        sys.modules["pyarrow"] = None
        import cumaccess as ca
        ca.cumsum([])
        assert "polars" not in sys.modules
        import polars as pl
        rows = pl.LazyFrame({"k": ["a", "b", "a"], "px": [3.0, 1.0, 2.0]})
        falls = pl.col("px").cum.drawdown(by="k", engine=os.environ["ENGINE"])
        print(rows.select(falls).collect(engine="streaming")["px"].to_list())
    """
    assert python(script, **cold(engine, tmp_path)) == "[0.0, 0.0, -1.0]\n"


def test_polars_may_be_imported_first():
    assert python("import polars, cumaccess; print(polars.Series([]).cum.count().len())") == "0\n"
