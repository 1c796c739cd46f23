"""`groupby`, the choice of columns, and a `pd.Grouper` in `reset`."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pandas.testing import assert_frame_equal, assert_series_equal

import cumaccess as ca
from cumaccess._execution.keys import groups

from ..support.tiers import exhaustive


def table(seed=0, length=60):
    rng = np.random.default_rng(seed)
    hours = pd.to_timedelta(rng.permutation(length) * 7, "h")
    columns = {
        "shop": pd.array(rng.choice(["N", "S", "E", None], length), "string"),
        "till": rng.choice([1, 2, np.nan], length),
        "ts": pd.Timestamp("2024-02-25") + hours,
        "rank": rng.integers(5, size=length),
        "x": np.where(rng.random(length) < 0.1, np.nan, rng.integers(-9, 9, length)),
    }
    return pd.DataFrame(columns, rng.permutation(length) + 100)


def ungrouped(result):
    return result.droplevel(list(range(result.index.nlevels - 1)))


# Each of our calls, with pandas' own.
CALLS = {
    "sum": (lambda g: g.sum(), lambda g: g.cumsum()),
    "max": (lambda g: g.max(), lambda g: g.cummax()),
    "ffill": (lambda g: g.ffill(limit=1), lambda g: g.ffill(limit=1)),
    "bfill": (lambda g: g.bfill(), lambda g: g.bfill()),
    "diff": (lambda g: g.diff(), lambda g: g.diff()),
    "shift": (lambda g: g.shift(-2), lambda g: g.shift(-2)),
    "rolling": (lambda g: g.rolling(3, 1).mean(), lambda g: ungrouped(g.rolling(3, 1).mean())),
    "ewm": (lambda g: g.ewm(span=4).std(), lambda g: ungrouped(g.ewm(span=4).std())),
}


@pytest.mark.parametrize("seed", range(8))
def test_random_calls_equal_those_of_pandas(interpreted, seed):
    rng, frame = np.random.default_rng(seed), table(seed)
    by, dropna = [["shop"], ["till"], ["shop", "till"]][seed % 3], bool(seed % 2)
    order_by = [[], ["ts"], ["rank"], ["rank", "ts"]][rng.integers(4)]
    ours = frame.cum.groupby(by, order_by=order_by or None, dropna=dropna)["x"]
    in_order = frame.sort_values(order_by, kind="stable")
    theirs = in_order.groupby(by, dropna=dropna).x
    for own, reference in CALLS.values():
        assert_series_equal(own(ours), reference(theirs).reindex(frame.index))


@pytest.mark.parametrize(
    ("shape", "keywords"),
    [
        ((20_001,), {}),
        ((300, 9), {"reverse": True}),
        *exhaustive(((20_001,), {"reverse": True, "exclusive": True}), ((9_001, 3), {})),
    ],
    ids=str,
)
def test_an_order_on_each_engine(engine, eager_threads, shape, keywords):
    rng = np.random.default_rng(0)
    keys = {name: ("t", rng.integers(n, size=shape[0])) for name, n in {"k": 3, "o": 99}.items()}
    x = rng.integers(9, size=shape).astype(float)
    order = keys["o"][1].argsort(kind="stable")
    wanted = np.empty_like(x)
    wanted[order] = ca.cumsum(x[order], 0, by=keys["k"][1][order], **keywords)
    array = xr.DataArray(engine.put(x), keys, ["t", "c"][: len(shape)])
    result = array.cum.groupby("k", order_by="o").sum(engine=engine.engine, **keywords)
    np.testing.assert_array_equal(engine.get(result.data), wanted)


def test_an_order_leaves_positions_and_inputs_with_their_rows(compiled_if_exhaustive):
    series = pd.Series([5.0, 9, 7, 1], list("aabb"))
    ordered = series.cum.groupby(order_by=["y", None, "x", "z"])
    assert ordered.sum().tolist() == [12, 22, 7, 13]
    assert ordered.argmax().tolist() == [2, 1, 2, 2]
    assert ordered.idxmin().tolist() == ["a", "b", "b", "b"]
    assert ordered.sum(reset=[False, False, False, True]).tolist() == [12, 10, 7, 1]
    assert ordered.sum(decay=series * 0 + [0.5, 0, 1, 1]).tolist() == [8.5, 9, 7, 9.5]
    words = pd.Series(["p", None, "q"]).cum.groupby(order_by=[3, 2, 1]).ffill()
    assert words.tolist() == ["p", "q", "q"]


def test_times_and_periods_need_be_in_order_only_after_order_by(interpreted):
    frame, months = table(), pd.Grouper(key="ts", freq="MS")
    ours, in_order = frame.cum.groupby("shop", order_by="ts")["x"], frame.sort_values("ts").cum["x"]
    wanted = in_order.rolling("3D", on="ts", by="shop").sum()
    assert_series_equal(ours.rolling("3D", on="ts").sum(), wanted.reindex(frame.index))
    wanted = in_order.sum(by="shop", reset=months)
    assert_series_equal(ours.sum(reset=months), wanted.reindex(frame.index))
    with pytest.raises(ValueError, match="must be in order"):
        frame.sort_values("ts").cum.groupby(order_by="rank")["x"].rolling("3D", on="ts").sum()


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_keys_are_factorized_once_and_then_cannot_change(compiled_if_exhaustive, monkeypatch):
    keys, frame = np.array([0, 1, 0, 1]), pd.DataFrame({"k": [0, 0, 0, 1], "x": [1.0, 2, 4, 8]})
    kept = frame.cum.groupby([keys, "k"])
    monkeypatch.setattr(groups, "factorize", lambda _: pytest.fail("factorized again"))
    keys[:], frame.loc[:, "k"] = 0, 0
    frame["total"] = kept["x"].sum()
    assert kept.diff().fillna(0).to_dict("list") == {"x": [0, 0, 3, 0], "total": [0, 0, 4, 0]}
    assert pickle.loads(pickle.dumps(kept["x"].rolling(2, 1))).max().tolist() == [1, 2, 4, 8]
    frame.sort_values("x", ascending=False, ignore_index=True, inplace=True)
    with pytest.raises(ValueError, match="rows have changed"):
        kept.sum()


def test_a_lazy_frame_keeps_its_keys_too(interpreted, dd):
    lazy = dd.from_pandas(pd.DataFrame({"k": list("abab"), "x": [1, 2, 4, 8]}), 2)
    kept = lazy.cum.groupby("k")
    lazy["k"], lazy["y"] = "z", lazy.x * 2
    assert kept[lazy.columns[2:]].sum().compute().y.tolist() == [2, 4, 10, 20]
    assert kept.reduce.sum().compute().x.to_dict() == {"a": 5, "b": 10}


def test_chosen_columns_may_name_the_others(interpreted, dd):
    frame = table().sort_values("ts").assign(starts=lambda f: f["rank"] == 0).reset_index(drop=True)
    wanted = frame[["shop", "starts", "rank", "x"]].cum.sum(by="shop", reset="starts")
    timed = frame[["ts", "x"]].cum.rolling("2D", on="ts").max()
    for obj, done in (frame, lambda e: e), (dd.from_pandas(frame, 3), lambda e: e.compute()):
        cum = obj.cum
        assert_series_equal(done(cum["x"].sum(by="shop", reset="starts")), wanted.x)
        assert_frame_equal(done(cum[["rank", "x"]].groupby(obj.shop).sum(reset="starts")), wanted)
        assert_series_equal(done(cum["x"].rolling("2D", on="ts").max()), timed.x)
        assert_frame_equal(done(cum[["ts", "x"]].rolling("2D", on="ts").max()), timed)
        assert_series_equal(done(cum["x"].max()), frame.x.cummax())
        own = done(cum.groupby("rank")[["rank"]].sum())
        assert_frame_equal(own, frame.groupby("rank")[["rank"]].cumsum())
        own = done(cum.groupby(["shop", "till"], dropna=False)["x"].sum())
        assert_series_equal(own, frame.groupby(["shop", "till"], dropna=False).x.cumsum())


def test_xarray_finds_the_dim_of_its_keys(interpreted, da):
    times = pd.date_range("2024-01-30", periods=4)
    data = {
        "a": (("x", "time"), np.arange(8.0).reshape(2, 4)),
        "k": ("time", np.float16([0, np.nan, 0, np.nan])),
    }
    dataset = xr.Dataset(data | {"mask": ("x", [1, 0])}, {"time": times})
    wanted = [[0, 1, 2, 4], [4, 5, 10, 12]]
    for each in dataset, dataset.chunk(time=3):
        kept = each.cum.groupby("k", dropna=False)
        assert kept["a"].sum().values.tolist() == wanted
        assert list(kept.sum()) == ["a", "mask"]
        assert kept["a"].rolling(time=2, min_periods=1).sum().values.tolist() == wanted
    months = dataset.a.cum.groupby("time.month").sum()
    xr.testing.assert_identical(months, dataset.a.cum.sum("time", by=pd.Grouper(freq="MS")))
    xr.testing.assert_identical(dataset.a.cum.groupby(pd.Grouper(freq="MS")).sum(), months)
    tree = xr.DataTree.from_dict({"one": dataset, "none": dataset.isel(time=0, drop=True)})
    assert tree.cum.groupby("k", dropna=False).sum()["one"].a.values.tolist() == wanted


@pytest.mark.parametrize("settings", [{"freq": "MS"}, {"freq": "24h", "offset": "18h"}], ids=str)
def test_a_grouper_in_reset(interpreted, dd, settings):
    frame = table().sort_values("ts")[["ts", "rank", "x"]].reset_index(drop=True)
    grouper = pd.Grouper(key="ts", **settings)
    wanted = frame.groupby(["rank", grouper]).cumsum()
    assert_frame_equal(frame.cum.sum(by="rank", reset=grouper), wanted)
    lazy = dd.from_pandas(frame, 4).cum
    assert_frame_equal(lazy.sum(by="rank", reset=grouper).compute(), wanted)
    assert_series_equal(lazy["x"].sum(by="rank", reset=grouper).compute(), wanted.x)
    totals = ca.Accumulator("sum", by="rank", reset=grouper)
    first = totals.update(frame[:25])
    assert_frame_equal(
        pd.concat([first, pickle.loads(pickle.dumps(totals)).update(frame[25:])]), wanted
    )
    with pytest.raises(ValueError, match="same frequency"):
        totals.update(frame[25:], reset=pd.Grouper(key="ts", freq="24h"))
    dataset = frame.to_xarray().cum.sum("index", by="rank", reset=grouper, gaps="keep")
    assert_frame_equal(dataset.to_dataframe().rename_axis(None), wanted, check_index_type=False)
    windows = frame.cum.rolling("999D", on="ts", by="rank", reset=grouper).sum()
    assert list(windows) == ["ts", "x"]
    assert_series_equal(windows.x.where(frame.x.notna()), wanted.x)


def test_totals_and_extremes_of_arrow_bools(compiled_if_exhaustive):
    flags, keys = pd.Series([True, None, False, True, True], dtype="bool[pyarrow]"), [0, 0, 0, 0, 1]
    for name in "sum", "prod", "min", "max":
        wanted = getattr(flags.astype("boolean").groupby(keys), "cum" + name)()
        dtype = "bool[pyarrow]" if name in ("min", "max") else "int64[pyarrow]"
        assert_series_equal(getattr(flags.cum, name)(by=keys), wanted.astype(dtype))


def test_only_the_labels_of_extremes_are_spelled_out(compiled_if_exhaustive):
    index = pd.MultiIndex.from_product([["a", "b"], [1, 2, 3]], names=["k", "n"])
    series = pd.Series([np.nan, 2, 1, 5, 4, 6], index)
    labels = series.cum.idxmax(by="k")
    assert "_values" not in series.index._cache
    assert labels.dropna().tolist() == [("a", 2), ("a", 2), ("b", 1), ("b", 1), ("b", 3)]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda f: f.x.cum.sum(by="shop"), ValueError, r'write df\.cum\["x"\]'),
        (lambda f: f.x.cum.rolling("2D", on="ts").sum(), ValueError, r'write df\.cum\["x"\]'),
        (lambda f: f.cum.groupby("shop")["x"].sum(by="till"), TypeError, "by must be left out"),
        (lambda f: f.cum.groupby("shop").groupby("till"), TypeError, "all its keys at once"),
        (lambda f: f.cum.groupby("shop").sum(axis=1), ValueError, "axis must be 0"),
        (lambda f: f.cum.groupby("shops"), ValueError, "by must name a column"),
        (lambda f: f.cum.groupby(order_by="time"), ValueError, "order_by must name a column"),
        (
            lambda f: f.cum.groupby(order_by=np.arange(3)),
            ValueError,
            "order_by must have a key for",
        ),
        (lambda f: f.cum.groupby(order_by=[1j, 2j] * 29 + ["a", {}]), TypeError, "can be sorted"),
        (lambda f: f.cum.groupby("shop", dropna="no"), ValueError, "dropna"),
        (lambda f: f.cum["y"], KeyError, "y"),
        (lambda f: f.cum[f.x > 0], TypeError, "by a name or a list of names"),
        (lambda f: f.cum[[True] * 60], TypeError, "by a name or a list of names"),
        (lambda f: f.x.cum["x"], TypeError, "a Series has no columns"),
        (lambda f: f.cum["x"].sum(reset=pd.Grouper(key="ts")), ValueError, "must have a frequency"),
        (lambda f: f.to_xarray().chunk().cum.groupby(order_by="ts"), ValueError, "lazy data"),
        (lambda f: f.to_xarray().cum.groupby(xr.groupers.UniqueGrouper()), TypeError, "no Unique"),
        (
            lambda f: xr.Dataset({"k": ("t", [1]), "a": 1}).cum.groupby("k")["a"].sum(),
            ValueError,
            "lack",
        ),
        (lambda f: ca.Accumulator("mean").update(f.x, decay=0.5), TypeError, "mean takes no decay"),
        (lambda f: ca.cumsum(np.eye(2), 1, by=[[0, 0], [0, 1]]), ValueError, "meant in two ways"),
        (lambda f: xr.DataArray(np.eye(2)).cum.groupby([0, 1]), ValueError, "know its dim"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(table().astype({"shop": object}))
