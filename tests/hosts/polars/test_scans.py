"""Scans and rounding of Series and DataFrames, against polars' own."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import cumaccess as ca

from ...support.polars import assert_equal, in_pieces, random_frame, with_nulls
from ...support.processes import engines

nan = np.nan
NUMBERS = [pl.Boolean, pl.Int8, pl.UInt8, pl.Int16, pl.UInt16, pl.Int32, pl.UInt32, pl.Int64]
NUMBERS += [pl.UInt64, pl.Int128, pl.Float16, pl.Float32, pl.Float64]
TIMES = [pl.Date, pl.Time, pl.Datetime("ms"), pl.Datetime("ns", "Asia/Tokyo"), pl.Duration("us")]
TEXT = [pl.String, pl.Categorical, pl.Enum(["2", "0", "1"])]
DECIMAL = pl.Decimal(10, 2)


def column(dtype, seed=0, length=14):
    rng = np.random.default_rng(seed)
    numbers = with_nulls(rng, rng.integers(3, size=length), 0.3).alias("x")
    return in_pieces(
        (numbers.cast(pl.String) if dtype in (*TEXT, pl.Binary) else numbers).cast(dtype), rng
    )


def theirs(x, name, **keywords):
    """Polars' own fails on categories. Enums have the order of their codes, the others of text."""
    if x.dtype == pl.Enum and name in ("min", "max"):
        return theirs(x.to_physical(), name, **keywords).cat.to(x.dtype)
    if x.dtype == pl.Categorical:
        return theirs(x.cast(pl.String), name, **keywords).cast(x.dtype)
    return getattr(x, f"cum_{name}")(**keywords)


@pytest.mark.parametrize("dtype", [*NUMBERS, DECIMAL, *TIMES, *TEXT], ids=str)
@pytest.mark.parametrize("name", ["sum", "prod", "min", "max"])
def test_like_polars_in_values_and_dtypes(interpreted, name, dtype):
    for seed, length in enumerate([14, 14, 1, 0]):
        x = column(dtype, seed, length)
        try:
            theirs(x, name)
        except pl.exceptions.InvalidOperationError:
            with pytest.raises(TypeError, match=f"cum{name} cannot be computed of"):
                getattr(x.cum, name)()
            continue
        for reverse in False, True:
            wanted = theirs(x, name, reverse=reverse)
            assert_equal(getattr(x.cum, name)(reverse=reverse), wanted)


@pytest.mark.parametrize("dtype", [*NUMBERS, DECIMAL, *TIMES, *TEXT], ids=str)
def test_moves_counts_and_positions_take_every_dtype(interpreted, dtype):
    x = column(dtype)
    first = x.drop_nulls()[:1]
    fill = first[0] if first.equals(pl.Series([first[0]], dtype=dtype)) else first  # nanoseconds
    assert_equal(x.cum.ffill(limit=1), x.forward_fill(1))
    assert_equal(x.cum.bfill(), x.backward_fill())
    assert_equal(x.cum.shift(-2), x.shift(-2))
    assert_equal(x.cum.shift(fill_value=fill), pl.concat([first, x[:-1]]))
    assert_equal(x.cum.count(), x.cum_count().cast(pl.Int64))
    assert_equal(x.gather(x.cum.argmax()), theirs(x, "max"))
    initial = pl.lit(fill) if dtype in TEXT else fill  # which would be a name
    assert_equal(x.cum.max(initial=initial), theirs(pl.concat([first, x]), "max")[1:])
    assert x.cum.reduce.last() == x.drop_nulls()[-1]


def test_nested_values_move_too(interpreted):
    x = pl.Series([[1, 2], None, [], None])
    assert x.cum.ffill().to_list() == [[1, 2], [1, 2], [], []]
    assert x.cum.shift().to_list() == [None, [1, 2], None, []]
    with pytest.raises(TypeError, match="cummax cannot be computed of List"):
        x.cum.max()
    assert pl.Series([{"a": 1}]).cum.shift(fill_value={"a": 0}).to_list() == [{"a": 0}]
    blank = pl.Series([None, None])
    assert blank.cum.sum().to_list() == blank.cum.mean().to_list() == [None, None]


@pytest.mark.parametrize("dtype", [DECIMAL, *TIMES], ids=str)
def test_differences(interpreted, dtype):
    x = column(dtype)
    assert_equal(x.cum.diff(), x.diff())
    assert_equal(x.cum.drawdown(), x - x.cum_max())


@engines
def test_on_each_engine(engine):
    frame = random_frame(0, 5000)
    ours = frame.cum[["x", "n"]]
    assert_equal(ours.max(engine=engine.engine), frame.select(pl.col("x", "n").cum_max()))
    wanted = frame.select(pl.col("x", "n").cum_sum().over("k"))
    assert_equal(ours.sum(by="k", engine=engine.engine), wanted)


def test_nan_is_a_value(compiled_if_exhaustive):
    x = pl.Series([nan, 1, None, 3, nan, 2], strict=False)
    for name in "sum", "prod", "min", "max":
        assert_equal(getattr(x.cum, name)(), getattr(x, f"cum_{name}")())
        assert_equal(getattr(x[1:].cum, name)(), getattr(x[1:], f"cum_{name}")())
    for fill in nan, pl.first().first():
        assert_equal(x.cum.shift(2, fill_value=fill), x.shift(2, fill_value=nan))
        assert_equal(x.cum.diff(-1, fill_value=fill), x - x.shift(-1, fill_value=nan))
    assert x.cum.count().to_list() == [1, 2, 2, 3, 4, 5]
    assert x.cum.argmax().to_list() == [None, 1, None, 3, 3, 3]
    assert_equal(x.cum.ffill(), x.forward_fill())
    assert_equal(x.cum.drawdown(), x - x.cum_max())
    assert_equal(x[1:].cum.mean(), pl.Series([1, None, 2, nan, nan], strict=False))
    assert_equal(x[1:].cum.var(), pl.Series([None, None, 2, nan, nan], strict=False))


@pytest.mark.parametrize(
    ("dtype", "large"),
    [(pl.Int32, 2**31 - 1), (pl.UInt32, 2**32 - 1), (pl.Int64, 2**63 - 1), (pl.UInt64, 2**64 - 1)],
)
def test_no_total_wraps(interpreted, dtype, large):
    frame = pl.DataFrame({"fine": [1, 1, 1], "x": pl.Series([large, None, 1], dtype=dtype)})
    with pytest.raises(ValueError, match="column 'x': overflow in cumsum"):
        frame.cum.sum()
    assert frame["x"].cum.sum(by=[0, 0, 1]).to_list() == [large, None, 1]
    assert frame["x"].cum.sum(dtype=pl.Float64).to_list() == [float(large), None, large + 1.0]
    with pytest.raises(ValueError, match="overflow in cumprod"):
        pl.Series([large] * 3, dtype=dtype).cum.prod()
    if large > 2**32:
        with pytest.raises(ValueError, match="overflow in sum"):
            frame["x"].cum.reduce.sum()


def test_decimals_are_exact_or_refused(interpreted):
    x = pl.Series([Decimal("9007199254740993.01"), None, Decimal("-0.02")])
    assert x.cum.sum(initial=1)[2] == Decimal("9007199254740993.99")
    assert x.cum.sum(upper=Decimal("0.5")).to_list() == [Decimal("0.5"), None, Decimal("0.48")]
    assert x.cum.rolling(3, 1).sum()[2] == x.cum.reduce.sum() == Decimal("9007199254740992.99")
    for refused in x.cum.mean, x.cum.prod, x.cum.ewm(1).mean, lambda: x.cum.sum(decay=0.5):
        with pytest.raises(TypeError, match="cast it to Float64"):
            refused()
    with pytest.raises(ValueError, match="initial must fit"):
        x.cum.sum(initial=0.001)
    wide = pl.Series([Decimal(10**30), None])
    assert wide.cum.ffill().to_list() == [10**30] * 2
    with pytest.raises(ValueError, match="exactly in 64 bits"):
        wide.cum.sum()
    with pytest.raises(ValueError, match="overflow"):
        pl.Series([Decimal(2**62)] * 2).cum.sum()


@pytest.mark.parametrize("dtype", [*NUMBERS, DECIMAL, *TIMES, *TEXT, pl.Binary, pl.Null], ids=str)
def test_keys_of_every_dtype(interpreted, dtype):
    keys = pl.Series([None] * 14) if dtype == pl.Null else column(dtype)
    frame = pl.DataFrame({"k": keys, "x": 2 ** np.arange(14)})
    wanted = frame.select(pl.col("x").cum_sum().over("k"))
    assert_equal(frame.cum.sum(by="k"), wanted)
    assert_equal(frame.cum.groupby("k").sum(), wanted)
    assert_equal(frame.cum.reduce.sum(by="k"), frame.group_by("k").sum().sort("k"))
    hidden = wanted["x"].set(keys.is_null(), None)
    assert_equal(frame.cum.groupby("k", dropna=True)["x"].sum(), hidden)
    batches, total = (frame[:5], frame[5:6], frame[6:]), ca.Accumulator("sum", by="k")
    assert_equal(pl.concat(map(total.update, batches)), wanted)
    assert ca.cumsum(frame["x"].to_numpy(), by=keys).tolist() == pytest.approx(
        hidden.to_numpy().tolist(), nan_ok=True
    )


@pytest.mark.parametrize(
    "keys",
    [
        [nan, None, 0.0, -nan, -0.0, None],
        [2**63 - 1, None, 0, 2**63 - 1, 0, None],
        [[1], None, [], [1], [], None],
        [{"a": 1}, None, {"a": None}, {"a": 1}, {"a": None}, None],
    ],
)
def test_null_is_a_key_of_its_own(interpreted, keys):
    x, keys = pl.Series([1, 2, 4, 8, 16, 32]), pl.Series(keys)
    assert x.cum.sum(by=keys).to_list() == [1, 2, 4, 9, 20, 34]
    total = ca.Accumulator("sum")
    assert [total.update(x[i : i + 1], keys[i : i + 1])[0] for i in range(6)] == [
        1,
        2,
        4,
        9,
        20,
        34,
    ]


def test_bits_do_not_depend_on_the_codes_of_categories():
    frame = random_frame(0, 70_000)
    wanted = frame.cum["x"].rolling(50, 1, by="k").mean()
    assert_equal(wanted, frame.select(pl.col("x").rolling_mean(50, min_samples=1).over("k"))["x"])
    for order in False, True:
        kind = pl.Categorical(pl.Categories.random())
        _known = frame["k"].sort(descending=order).cast(kind)  # which hands out the codes
        found = frame.cast({"k": kind}).cum["x"].rolling(50, 1, by="k").mean()
        assert_equal(found, wanted, check_exact=True)


def test_names_and_expressions(interpreted):
    frame = pl.DataFrame(
        {
            "k": [1, 2, 1, 1],
            "x": [1, 2, 4, 8],
            "new": [False, None, False, True],
            "cap": [9, 9, 3, 9],
        }
    )
    assert frame.cum.sum(by="k", reset="new", upper="cap").to_dict(as_series=False) == {
        "x": [1, 2, 3, 8]
    }
    assert frame.cum.sum(by=pl.col("k", "new"), initial=pl.col("cap")).columns == ["x"]
    assert frame.cum.max(by=pl.col("k") % 2).columns == frame.columns
    x = frame.cum["x"]
    assert x.sum(by=[pl.col("k") > 1, "cap"]).to_list() == [1, 2, 4, 9]
    assert x.sum(reset=pl.col("x") == 4, initial=pl.col("cap") * 10).to_list() == [91, 93, 34, 42]
    assert x.sum(upper=pl.col("cap").min()).to_list() == [1, 3, 3, 3]
    assert x.sum(decay=pl.col("k") / 2).to_list() == [1, 3, 5.5, 10.75]
    assert x.shift(fill_value=pl.col("cap").first()).to_list() == [9, 1, 2, 4]
    assert x.shift(fill_value=pl.lit(None)).to_list() == [None, 1, 2, 4]
    assert frame["x"].cum.sum(by=pl.col("x") > 2).to_list() == [1, 3, 4, 12]
    both = frame.cum[pl.col("x", "cap")].sum(initial={"x": 100, "cap": 0})
    assert both.row(-1) == (115, 30)
    own = {"x": "cap", "k": pl.col("x") * 10}
    assert frame.cum[["x", "k"]].sum(initial=own).row(-1) == (24, 15)
    assert frame.select(pl.col("x", "k").cum.sum(initial=own)).row(-1) == (24, 15)
    assert x.sum(by=pl.lit(0)).to_list() == [1, 3, 7, 15]
    assert frame.cum.groupby("k", order_by=-pl.col("x"))["x"].sum().to_list() == [13, 2, 12, 8]


def test_a_null_decay_makes_nulls(interpreted):
    x = pl.Series([1.0, 2, 4])
    assert x.cum.sum(decay=pl.Series([1.0, 0.5, None])).to_list() == [1, 2.5, None]


def test_orders(interpreted):
    frame = random_frame(1)
    for order in "n", "k", ["k", "y"]:
        ours = frame.cum.groupby(pl.col("t").dt.minute(), order_by=order)["x"].sum()
        rows = frame.with_row_index().sort(order, nulls_last=True, maintain_order=True)
        sums = rows.with_columns(pl.col("x").cum_sum().over(pl.col("t").dt.minute()))
        assert_equal(ours, sums.sort("index")["x"])


def test_periods_go_by_the_local_date(interpreted):
    hours = [datetime(2024, 1, 31, hour, tzinfo=UTC) for hour in (13, 14, 15, 16)]
    frame = pl.DataFrame({"t": pl.Series(hours).dt.convert_time_zone("Asia/Tokyo"), "x": 1})
    months = pd.Grouper(key="t", freq="MS")
    assert frame.cum.sum(reset=months)["x"].to_list() == [1, 2, 1, 2]
    assert frame.cum.sum(by=months)["x"].to_list() == [1, 2, 1, 2]


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"by": "kk"}, ValueError, "by must name a column, but there is no 'kk'"),
        ({"decay": "d"}, ValueError, "decay must name a column"),
        ({"reset": "MS"}, ValueError, r"reset='MS' must name a column.*pd.Grouper\(key="),
        ({"by": pl.Series([1, 2])}, ValueError, "a key for each of the 3 steps"),
        ({"decay": "s"}, TypeError, "decay must be integers or floats here, not String"),
        (
            {"reset": pl.col("x") + 1},
            TypeError,
            "reset must be Boolean, not Int64; for keys or periods, use by",
        ),
        ({"by": pl.col("x").head(1)}, ValueError, "a key for each of the 3 steps"),
        ({"by": pd.Grouper(freq="D")}, ValueError, "polars has no index"),
        ({"initial": [1, 2, 3]}, TypeError, "initial must be a dict"),
        ({"initial": {"s": 1}}, ValueError, "lacks 'x'"),
        ({"axis": 0}, TypeError, "unexpected keyword argument 'axis'"),
        ({}, TypeError, "column 's': cumsum cannot be computed of String"),
    ],
)
def test_errors(interpreted, keywords, error, message):
    frame = pl.DataFrame({"x": [1, 2, 3], "s": ["a", "b", "c"]})
    assert frame.cum.sum(numeric_only=True).columns == ["x"]
    with pytest.raises(error, match=message):
        frame.cum.sum(**keywords)


@pytest.mark.parametrize(
    ("x", "initial"),
    [
        ([datetime(2024, 1, 1, tzinfo=UTC)], datetime(2024, 1, 1)),
        ([date(2024, 1, 1)], datetime(2024, 1, 1, 12)),
        ([time(1)], 5),
        ([timedelta(1)], 5),
    ],
)
def test_an_initial_of_another_sort(x, initial):
    with pytest.raises(ValueError, match="initial must fit the result's dtype"):
        pl.Series(x).cum.max(initial=initial)


@engines
def test_rounding(engine):
    frame = pl.DataFrame(
        {
            "x": [0.125, None, nan],
            "n": [125, None, -135],
            "d": [Decimal("0.125"), None, Decimal("-0.135")],
            "s": ["a", None, "b"],
        }
    )
    frame = frame.cast({"d": pl.Decimal(3, 3)})
    wanted = frame.with_columns(pl.col("x", "d").round(2))
    assert_equal(frame.cum.round(2, engine=engine.engine), wanted)
    assert frame.drop("d").cum.floor(-1, engine=engine.engine).row(2)[1:] == (-140, "b")
    with pytest.raises(ValueError, match="overflow in ceil"):
        pl.Series([127], dtype=pl.Int8).cum.ceil(-1)
    with pytest.raises(ValueError, match="overflow: a result does not fit Decimal"):
        pl.Series([Decimal("99.9")], dtype=pl.Decimal(3, 1)).cum.ceil(-3)


def test_long_bools_and_many_chunks(interpreted, eager_threads):
    rng = np.random.default_rng(0)
    flags = with_nulls(rng, rng.random(20_003) < 0.5)
    pieces = pl.concat([flags[at : at + 1001] for at in range(0, len(flags), 1001)], rechunk=False)
    assert_equal(pieces.cum.shift(3), flags.shift(3))


def test_the_data_are_read_in_place_and_stay_as_they_are():
    from cumaccess._arrays.polars import numbers_in

    values = np.arange(100.0)
    x = pl.Series(values).set(pl.Series(values == 70), None)[67:]
    data, mask = numbers_in(x)
    assert np.shares_memory(data, values)
    assert (data[0], np.flatnonzero(mask).tolist()) == (67, [3])
    days = x.reverse().cast(pl.Int32).cast(pl.Date)
    for each in (
        x.reverse(),
        pl.concat([x, x], rechunk=False),
        days.clear().append(days).append(days.clear()),
    ):
        before = each.to_list()
        assert_equal(each.cum.max(), each.cum_max())
        assert each.to_list() == before
