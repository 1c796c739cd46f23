"""Windows of frames in dask's partitions and in batches, against the same call on the whole."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy import nan

import cumaccess as ca

from ..support.batches import in_batches, second
from ..support.chunking import partitioned, random_slices
from ..support.tables import assert_alike, for_keywords, window_keywords, window_table
from ..support.tiers import exhaustive
from ..support.windows import EWM, EXPANDING, run

SOME = ["rolling.sum", "rolling.idxmax", "rolling.cov", "expanding.idxmin", "ewm.std", "shift"]
MORE = ["rolling.count", "rolling.first", "rolling.argmin", "expanding.last", "ewm.corr", "diff"]
NAMES = pytest.mark.parametrize("name", [*SOME, *exhaustive(*MORE)])


def random_call(name, seed, looks_ahead):
    keywords = window_keywords(name, seed, looks_ahead)
    frame = for_keywords(window_table(name, seed), keywords)
    return frame, keywords, random_slices(np.random.default_rng(seed), len(frame), 8)


def other_for(name, obj):
    return {"other": obj.other} if name.endswith(("cov", "corr")) else {}


@NAMES
def test_any_partitions(interpreted, dd, name):
    for seed in range(2):
        frame, keywords, cuts = random_call(name, seed, looks_ahead=True)
        lazy = partitioned(dd, frame, cuts)
        found, wanted = (run(e, name, **keywords, **other_for(name, e)) for e in (lazy, frame))
        assert found.columns.tolist() == wanted.columns.tolist()
        assert_alike(found.compute(), wanted, rtol=1e-9)


@NAMES
def test_any_batches(interpreted, name):
    for seed in range(2, 4):
        frame, keywords, cuts = random_call(name, seed, looks_ahead=False)
        # Each batch has its columns in other blocks.
        parts = [frame.iloc[cut].copy(deep=number % 2) for number, cut in enumerate(cuts)]
        batches = [{"batch": each, **other_for(name, each)} for each in parts]
        found = pd.concat(filter(len, in_batches(ca.Accumulator(name, **keywords), batches)))
        assert_alike(found, run(frame, name, **keywords, **other_for(name, frame)), rtol=1e-9)


@pytest.fixture
def sales():
    rng = np.random.default_rng(0)
    columns = {"sold": rng.integers(9, size=40) / 2, "shop": rng.integers(3, size=40)}
    hours = pd.to_timedelta(rng.integers(1, 60, 40).cumsum(), "h")
    return pd.DataFrame({"ts": pd.Timestamp("2024") + hours, **columns})


def test_partitions_against_pandas(engine, dd, sales):
    lazy, groups, on = dd.from_pandas(sales, 13), sales.groupby("shop"), {"engine": engine.engine}
    wanted = groups.sold.rolling(7, 1, center=True).sum().droplevel(0).sort_index()
    assert_alike(lazy.sold.cum.rolling(7, 1, True, by=lazy.shop, **on).sum().compute(), wanted)
    assert_alike(lazy.cum.shift(-2, by="shop", **on).compute(), groups.shift(-2))
    wanted = sales[["ts", "sold"]].rolling("9D", on="ts").sum()
    narrow = lazy[["ts", "sold"]]
    for times in "ts", narrow.ts:
        assert_alike(narrow.cum.rolling("9D", on=times, **on).sum().compute(), wanted)
    for times in lazy.ts, sales.ts, sales.ts.to_numpy():
        assert_alike(lazy.sold.cum.rolling("9D", on=times, **on).sum().compute(), wanted.sold)


def test_a_window_lines_up_with_its_frame(dd, sales):
    lazy = dd.from_pandas(sales, 4).reset_index(drop=True)
    lazy = lazy.assign(mean=lazy.sold.cum.rolling(15, 1).sum())
    assert lazy[lazy.shop == 1]["mean"].compute().tolist() == (
        sales.sold.rolling(15, 1).sum()[sales.shop == 1].tolist()
    )


def test_centred_windows_with_periods(dd, sales):
    series = sales.set_index("ts").sold
    wanted = series.groupby(series.index.to_period("W")).rolling(5, 1, center=True).sum()
    found = dd.from_pandas(series, 7).cum.rolling(5, 1, True, reset="W").sum()
    assert_alike(found.compute(), wanted.droplevel(0))


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("rolling.sum", {"window": "2D"}),
        ("rolling.sum", {"window": "2D", "center": True}),
        ("expanding.sum", {"closed": "left"}),
        ("ewm.mean", {"halflife": "2D"}),
    ],
)
def test_times_across_partitions(compiled_if_exhaustive, dd, sales, name, keywords):
    series = sales.set_index("ts").sold
    lazy = partitioned(dd, series, [slice(9), slice(20, 40), slice(9, 20)])
    with pytest.raises(ValueError, match="must be in order"):
        run(lazy, name, **keywords).compute()

    # The ticks of one unit must not pass for another's.
    parts = [series[:20], series[20:].set_axis(series.index[20:].as_unit("s"))]
    lazy = run(dd.from_map(lambda n: parts[n], [0, 1], meta=series[:0]), name, **keywords)
    if "window" in keywords:
        assert lazy.compute().tolist() == run(series, name, **keywords).tolist()
    else:
        with pytest.raises(ValueError, match="must keep the dtype"):
            lazy.compute()


WHOLE = pd.Series([3, 1, 1, 2, 5, 4], pd.to_datetime([0, 1, 1, 2, 2, 3], unit="D"))
KEYWORDS = {
    "rolling": [{"window": 3, "min_periods": 2}],
    "expanding": [{}, {"closed": "left", "min_periods": 2}],
    "ewm": [{"alpha": 0.5}, {"halflife": "1D", "min_periods": 2}],
    "diff": [{}],
}
CHANGING = [f"expanding.{each}" for each in ("sum", "prod", "max", "first", "idxmax")]
CHANGING += ["ewm.mean", "rolling.count", "rolling.min", "diff"]


@pytest.mark.parametrize(
    "name", [*CHANGING, *exhaustive(*sorted({*EXPANDING, *EWM} - {*CHANGING}))]
)
def test_integers_may_turn_into_floats_or_gain_gaps(interpreted, name):
    changes = [("int64", "float64", 0.5), ("int8", "Int64", nan), ("Int64", "Float64", 0.5)]
    changes += [("int64[pyarrow]", "float64", 0.5), ("float32", "int64", 7)]
    for keywords in KEYWORDS[name.partition(".")[0]]:
        for first, later, value in changes:
            whole = WHOLE.astype(float).mask(WHOLE == 2, value)
            whole.iloc[0] = nan if first[0] == "I" else 3
            parts = whole[:3].astype(first), whole[3:5].astype(later), whole[5:].astype(first)
            other = {"other": WHOLE[::-1].to_numpy()} if name.endswith(("cov", "corr")) else {}
            batches = [
                {"batch": part, **{k: v[cut] for k, v in other.items()}}
                for part, cut in zip(parts, np.s_[:3, 3:5, 5:], strict=True)
            ]
            found = pd.concat(in_batches(ca.Accumulator(name, **keywords), batches))
            wanted = run(whole, name, **keywords, **other)
            assert_alike(found.astype(wanted.dtype), wanted, rtol=1e-6)


@pytest.mark.parametrize("name", EXPANDING[:-2])
@pytest.mark.parametrize("keywords", [{}, {"min_periods": 0, "closed": "left"}, {"min_periods": 3}])
def test_integer_arrays_may_turn_into_floats(interpreted, name, keywords):
    x, by = np.array([3, 2, 5, 4, 0.5, nan, 2, 6]), np.array([0, 0, 1, 0, 1, 0, 0, 1])
    times = np.array([0, 1, 1, 1, 1, 2, 3, 4])
    batches = [
        {"batch": x[cut].astype(dtype), "by": by[cut], "times": times[cut]}
        for cut, dtype in [(slice(4), int), (slice(4, 6), float), (slice(6, 8), int)]
    ]
    found = np.concatenate(in_batches(ca.Accumulator(name, **keywords), batches))
    np.testing.assert_allclose(found, run(x, name, by=by, on=times, **keywords), atol=1e-12)


@pytest.mark.parametrize("name", ["rolling.max", "expanding.prod", "diff"])
def test_partitions_whose_integers_turn_into_floats(compiled_if_exhaustive, dd, name):
    keywords = {"window": 3, "min_periods": 1, "center": True} if "rolling" in name else {}
    whole = pd.Series([3, 2, 0.5, nan, 4, 1])
    parts = [whole[:2].astype(int), whole[2:4], whole[4:].astype(int)]
    lazy = dd.from_map(lambda n: parts[n], range(3), meta=parts[0][:0], enforce_metadata=False)
    assert_alike(run(lazy, name, **keywords).compute(), run(whole, name, **keywords))


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("rolling.min", {"window": 3, "min_periods": 1}),
        ("expanding.min", {"closed": "left"}),
        ("expanding.first", {}),
        ("expanding.argmin", {"closed": "left"}),
        ("shift", {"periods": 2}),
        ("diff", {}),
    ],
)
def test_dates_may_need_a_finer_unit(interpreted, name, keywords):
    dates = pd.Series(pd.to_datetime([7000, nan, 5000, 5500, 9000, 4000], unit="ms"), WHOLE.index)
    dates = dates.dt.as_unit("ms")
    found = second(dates[:3].dt.as_unit("s"), dates[3:], name, **keywords)
    assert_alike(found, run(dates, name, **keywords)[3:])


def test_columns_zones_and_units_may_differ(compiled_if_exhaustive, sales):
    sales = sales.assign(ts=sales.ts.dt.tz_localize("UTC"), twice=sales.sold * 2)
    later = sales[20:].assign(ts=sales.ts.dt.tz_convert("-11:00").dt.as_unit("s"))
    for name, keywords in (
        ("rolling.sum", {"window": "9D", "on": "ts"}),
        ("ewm.mean", {"halflife": "9D", "times": "ts"}),
    ):
        found = second(sales[:20], later.iloc[:, ::-1], name, by="shop", **keywords)
        wanted = run(sales, name, by="shop", **keywords)[20:].assign(ts=later.ts)
        assert_alike(found, wanted)
        with pytest.raises(ValueError, match="must stay times with a zone"):
            second(sales[:20], later.assign(ts=later.ts.dt.tz_localize(None)), name, **keywords)


def test_another_variable_needs_labels_if_the_columns_move(compiled_if_exhaustive):
    frame = pd.DataFrame({"a": [1.0, 2, 4], "b": [9.0, 3, 1]})
    first, later = {"batch": frame[:2], "other": frame[:2]}, frame[2:].iloc[:, ::-1]
    found = second(first, {"batch": later, "other": later}, "rolling.cov", window=3)
    assert_alike(found, frame.rolling(3).var()[2:])
    with pytest.raises(ValueError, match="must have labels"):
        second(first, {"batch": later, "other": later.to_numpy()}, "rolling.cov", window=3)


def test_a_blank_column_gains_strings(compiled_if_exhaustive):
    text = "n,word\n1,\n2,\n3,a\n4,\n5,\n6,\n7,b\n8,c\n9,d\n"
    whole = pd.read_csv(io.StringIO(text))
    batches = list(pd.read_csv(io.StringIO(text), chunksize=2))
    found = in_batches(ca.Accumulator("shift", periods=2), batches)
    assert_alike(pd.concat(found[1:]), whole.shift(2)[2:])
    found = in_batches(ca.Accumulator("rolling.count", window=3), batches)
    assert_alike(pd.concat(found), whole.notna().rolling(3).sum())


def test_shifted_integers_stay_exact_if_they_gain_a_gap(compiled_if_exhaustive):
    first, later = pd.Series([2**60 + 1]), pd.Series([None, 5], dtype="Int64")
    assert second(first, later, "shift", fill_value=0).tolist() == [2**60 + 1, pd.NA]


def test_filled_bools_stay_bools(compiled_if_exhaustive, dd):
    flags = pd.Series([True, False, True, True])
    wanted = flags.shift(fill_value=False)
    assert_alike(dd.from_pandas(flags, 2).cum.shift(fill_value=False).compute(), wanted)
    assert_alike(second(flags[:2], flags[2:], "shift", fill_value=False), wanted[2:])


def test_a_failed_batch_changes_nothing(compiled_if_exhaustive):
    frame = pd.DataFrame({"a": [1, 2], "b": pd.array([0, 2**62], "Int64"), "k": ["x", "y"]})
    with pytest.raises(ValueError, match=r"column 'b'.*overflow"):
        second(frame, frame.assign(a=0.5, k=["new", "y"]), "rolling.sum", window=2, by="k")
