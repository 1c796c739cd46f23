"""An Accumulator's batches as Series and DataFrames."""

import pickle
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import cumaccess as ca

from ...support.batches import in_batches
from ...support.chunking import random_slices
from ...support.polars import assert_equal, random_frame
from ...support.windows import run

CALLS = [
    *((name, {}) for name in ("sum", "prod", "max", "argmin", "count", "std", "drawdown", "ffill")),
    ("sum", {"decay": "w", "initial": "y"}),
    ("sum", {"lower": -3, "upper": "cap", "reset": pl.col("flag")}),
    ("mean", {"exclusive": True, "reset": pd.Grouper(key="t", freq="min")}),
    ("diff", {"periods": 2}),
    ("rolling.var", {"window": 4, "min_periods": 1}),
    ("rolling.count", {"window": 3}),
    ("rolling.corr", {"window": "30s", "on": "t", "other": "y"}),
    ("expanding.max", {"closed": "left", "on": "t"}),
    ("ewm.std", {"halflife": "9s", "times": "t"}),
    ("ewm.cov", {"span": 3, "other": "y"}),
]


@pytest.mark.parametrize(("name", "keywords"), CALLS)
def test_batches_are_as_the_whole(interpreted, name, keywords):
    frame = random_frame(0).with_columns(
        pl.col("x").replace(random_frame(0)["x"].drop_nulls()[30], np.nan),
        w=pl.col("t").dt.second() / 60,
        cap=pl.col("t").dt.second(),
        flag=pl.col("n") > 6,
    )
    text = repr(keywords) + str(keywords.get("reset"))
    frame = frame.select(
        "k",
        "x",
        "n",
        *(e for e in ("t", "y", "w", "cap") if repr(e) in text),
        *["flag"] * ("flag" in text),
    )
    batches = [frame[cut] for cut in random_slices(np.random.default_rng(1), len(frame))]
    results = in_batches(ca.Accumulator(name, by="k", **keywords), batches)
    assert_equal(pl.concat(results), run(frame, name, by="k", **keywords))


def test_inputs_of_each_batch(interpreted):
    total, day = ca.Accumulator("sum"), pl.DataFrame({"x": [1, 2], "k": [1, 3]})
    assert total.update(day[["x"]], by=day["k"] % 2, upper=pl.Series([9, 2])).rows() == [(1,), (2,)]
    assert total.update(day[["x"]], by=pl.col("x") % 2, upper=9).rows() == [(3,), (2,)]
    total.forget(pl.Series([1]))
    assert total.update(day[["x"]], by=[1, 0], upper=9).rows() == [(1,), (4,)]
    with pytest.raises(ValueError, match="columns must stay the same"):
        total.update(day, by=[1, 0], upper=9)
    with pytest.raises(TypeError, match="needs labels, which a DataFrame lacks; use argmax"):
        ca.Accumulator("idxmax").update(day)
    with pytest.raises(TypeError, match="takes no expression"):
        ca.Accumulator("sum").update(pl.col("x"))


def test_users_functions(interpreted):
    frame = random_frame(2).select("x", "n", "k")

    def step(state, x, n):
        return np.where(np.isnan(x + n), state, state // 2 + x + n)

    product = ca.Operator(np.add, 0, lift=np.multiply)
    for function, keywords, whole in [
        (step, {"initial": 1}, frame.cum.recurrence(step, "n", initial=1, by="k")),
        (product, {}, frame.cum.scan(product, "n", by="k")),
    ]:
        total = ca.Accumulator(function, by="k", **keywords)
        assert_equal(pl.concat(total.update((e, "n")) for e in frame.iter_slices(9)), whole)


def noon(day, kind):
    return pl.Series([datetime(2024, 1, day, 12, tzinfo=UTC)]).cast(kind)


UTC_MS, TOKYO_NS = pl.Datetime("ms", "UTC"), pl.Datetime("ns", "Asia/Tokyo")


@pytest.mark.parametrize(
    ("name", "batches", "last"),
    [
        ("sum", [[1], [None], [0.5], [2]], 3.5),
        ("sum", [[None], [2**62 + 1], pl.Series([1], dtype=pl.Int8)], 2**62 + 2),
        ("sum", [pl.Series([1], dtype=pl.Int32), [], [2]], 3),
        ("sum", [[Decimal("1.25")], [Decimal("1.5")], [2]], Decimal("4.75")),
        ("max", [noon(2, UTC_MS), [None], noon(1, TOKYO_NS)], noon(2, UTC_MS)[0]),
        (
            "max",
            [noon(1, UTC_MS), (noon(2, TOKYO_NS).cast(int) + 1).cast(TOKYO_NS)],
            noon(2, UTC_MS)[0],
        ),
        ("ffill", [[None], ["a"], [None], pl.Series([None], dtype=pl.String)], "a"),
        ("ffill", [[None], noon(1, UTC_MS), [None]], noon(1, UTC_MS)[0]),
        ("ffill", [[[1, None]], [None]], [1, None]),
        ("shift", [pl.Series(["a"], dtype=pl.Categorical), ["b"]], "a"),
        ("shift", [[Decimal(10**30)], [None]], 10**30),
    ],
)
def test_dtypes_that_change(interpreted, name, batches, last):
    assert in_batches(ca.Accumulator(name), map(pl.Series, batches))[-1].to_list() == [last]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([Decimal("1.2")], [Decimal("1.25")]),
        (noon(1, UTC_MS), noon(1, pl.Datetime("ms"))),
        (noon(1, pl.Date), [5]),
        (pl.Series(["a"], dtype=pl.Enum(["a"])), pl.Series(["b"], dtype=pl.Enum(["b", "a"]))),
    ],
)
def test_dtypes_that_cannot_go_on(interpreted, first, second):
    total = ca.Accumulator("max")
    total.update(first := pl.Series(first))
    with pytest.raises(TypeError, match="must stay"):
        total.update(pl.Series(second))
    assert_equal(total.update(first), first)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([1, None], ["1"]),
        (["1"], [None, 1]),
        ([1.5, np.nan], ["1.5"]),
        ([date.min, None], [datetime.min]),
    ],
)
def test_a_null_key_hides_no_change_of_sort(interpreted, first, second):
    total = ca.Accumulator("sum", by="k")
    total.update(pl.DataFrame({"k": first, "x": 1}))
    with pytest.raises(ValueError, match="must keep its sort of keys"):
        total.update(pl.DataFrame({"k": second, "x": 1}))


def test_keys_match_by_their_fields_names(interpreted):
    total = ca.Accumulator("sum", by="k")
    total.update(pl.DataFrame({"k": [{"a": 1, "b": 2}], "x": 1}))
    swapped = pl.DataFrame({"k": [{"b": 2, "a": 1}, {"b": 1, "a": 2}], "x": 10})
    assert total.update(swapped)["x"].to_list() == [11, 10]


def test_forget(interpreted):
    total, day = (
        ca.Accumulator("sum", by=["k", "j"]),
        pl.DataFrame({"k": ["a", None], "j": 1, "x": 1}),
    )
    total.update(day)
    total.forget(day.select("j", "k").head(1))
    assert total.update(day)["x"].to_list() == [1, 2]


def test_nothing_of_polars_is_stored(interpreted):
    total = ca.Accumulator("sum", by=[pl.col("k"), "t"], dtype=pl.Float32)
    total.update(random_frame(0))
    assert b"polars." not in pickle.dumps(total)
    with pytest.raises(TypeError, match="cannot store"):
        pickle.dumps(ca.Accumulator("sum", by=pl.col("k") + 1))
