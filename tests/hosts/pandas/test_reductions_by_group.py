"""`.cum.reduce` by group and by period, against `groupby` and `resample`, and then on dask."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from pandas.testing import assert_frame_equal, assert_index_equal, assert_series_equal

from ...support.columns import COLUMNS, EXTENSIONS, NUMPY
from ...support.tiers import exhaustive, sampled
from ...support.versions import OLD_PANDAS

NEW = ["count", "mean", "var", "std", "first", "last"]
METHODS = ["sum", "prod", "min", "max", *NEW]
POSITIONS = ["argmin", "argmax", "idxmin", "idxmax"]
FREQUENCIES = ["D", "2D", "7h", "W", "MS", "ME", "2MS", "QS-FEB", "SMS"]
SEEDS = [0, *exhaustive(*range(1, 12))]


def assert_equal(result, right, **keywords):
    check = assert_series_equal if right.ndim == 1 else assert_frame_equal
    check(result, right, **keywords)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_frame(rng, is_sorted):
    size = pick(rng, [1, 7, 30, 30])
    hours = rng.integers(0, pick(rng, [60, 3000]), size)
    times = pd.Timestamp("2024-03-01") + pd.to_timedelta(
        np.sort(hours) if is_sorted else hours, "h"
    )
    times = times.as_unit(pick(rng, ["s", "us", "ns"])).rename("time")
    if zone := pick(rng, [None, "Europe/Paris"]):
        times = times.tz_localize("UTC").tz_convert(zone)
    whole = rng.integers(-3, 4, size)
    floats = np.where(rng.random(size) < 0.3, nan, rng.integers(-3, 4, size))
    words = np.array(["b", "a", "c", None], object)[rng.integers(0, pick(rng, [3, 4]), size)]
    columns = {
        "x": floats,
        "word": pick(rng, [words, pd.Categorical(words, ["c", "a", "b"])]),
        "whole": whole,
        "number": pick(rng, [whole // 2, np.roll(floats, 1), whole > 0]),
        "nullable": pd.array(floats[::-1], "Int64"),
        "y": rng.normal(size=size),
    }
    return pd.DataFrame(columns, times)


def random_keywords(rng, method):
    if method in ("sum", "prod"):
        return {"min_count": int(rng.integers(3))}
    return {"ddof": int(rng.integers(3))} if method in ("var", "std") else {}


def random_grouping(rng):
    """Return our keywords, and a function that groups a frame likewise."""
    by, freq = pick(rng, ["word", "number", ["word", "number"]]), pick(rng, FREQUENCIES)
    sides = {each: pick(rng, [None, None, "left", "right"]) for each in ("closed", "label")}
    if freq == "SMS" or freq[-1] in "DS":  # where pandas would lead with an empty period
        sides["closed"] = None

    def grouper():
        return pd.Grouper(freq=freq, **sides)

    return pick(
        rng,
        [
            ({"by": by}, lambda frame: frame.groupby(by, observed=True)),
            ({"reset": freq}, lambda frame: frame.resample(freq)),
            ({"reset": grouper()}, lambda frame: frame.resample(freq, **sides)),
            ({"by": grouper()}, lambda frame: frame.groupby(grouper())),
            (
                {"by": ["word", grouper()]},
                lambda frame: frame.groupby(["word", grouper()], observed=True),
            ),
        ],
    )


VALUES = ["x", "whole", "nullable", "y"]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_calls(interpreted, seed):
    rng = np.random.default_rng(seed)
    for method in METHODS:
        keys, grouped = random_grouping(rng)
        is_sorted = isinstance(keys.get("by"), list) or rng.random() < 0.5
        frame, keywords = random_frame(rng, is_sorted), random_keywords(rng, method)
        chosen = pick(rng, [VALUES, "x", "whole"])
        right = getattr(grouped(frame)[chosen], method)
        result = getattr(frame.cum[chosen].reduce, method)(**keys, **keywords)
        assert_equal(result, right(**keywords), check_index_type=not OLD_PANDAS)


@pytest.mark.parametrize("seed", SEEDS)
def test_groups_and_periods(interpreted, seed):
    rng = np.random.default_rng(seed)
    for method in METHODS:
        frame, keywords = random_frame(rng, rng.random() < 0.5), random_keywords(rng, method)
        by, freq = pick(rng, ["word", "number", ["word", "number"]]), pick(rng, ["D", "W", "MS"])
        result = getattr(frame.cum[VALUES].reduce, method)(by=by, reset=freq, **keywords)
        groups = frame.sort_index(kind="stable").groupby(by, observed=True)
        each = {k: getattr(own[VALUES].resample(freq), method)(**keywords) for k, own in groups}
        if not each:
            assert result.empty
            continue
        right = pd.concat(each)
        assert result.index.tolist() == right.index.tolist()
        assert result.index.names == [*np.atleast_1d(by), "time"]
        assert_frame_equal(result, right.set_axis(result.index))


@pytest.mark.parametrize("seed", SEEDS)
def test_positions_and_gaps(interpreted, seed):
    rng = np.random.default_rng(seed)
    for method in [*POSITIONS, "sum", "max", "mean", "var", "first", "last"]:
        frame, skipna = random_frame(rng, is_sorted=False), bool(rng.integers(2))
        dropna, order_by = bool(rng.integers(2)), pick(rng, [None, "y"])
        grouped = frame.cum.groupby("number", order_by=order_by, dropna=dropna)
        result = getattr(grouped["nullable"].reduce, method)(skipna=skipna)
        frame["place"] = range(len(frame))
        frame = frame.sort_values(order_by) if order_by else frame
        groups = frame.groupby("number", dropna=dropna)
        assert_index_equal(result.index, groups.size().index)
        for found, (_, own) in zip(result, groups, strict=True):
            values = own.nullable.dropna() if skipna else own.nullable
            if method in POSITIONS:
                ranks = own.nullable.astype(float) * (1 if "max" in method else -1)
                at = ranks.fillna(-np.inf if skipna else np.inf).argmax()
                right = own.place.iloc[at] if "arg" in method else own.index[at]
                right = right if len(values) else -1 if "arg" in method else pd.NaT
            elif method in ("first", "last"):
                right = values.iloc[-(method == "last")] if len(values) else pd.NA
            else:
                right = getattr(own.nullable, method)(skipna=skipna)
            assert pd.isna(found) if pd.isna(right) else found == right or np.isclose(found, right)


@pytest.mark.skipif(OLD_PANDAS, reason="which refuses more, and has other dtypes")
@pytest.mark.parametrize(
    "name", sampled(sorted(COLUMNS.keys() - {"sparse", "Arrow float16", "float16"}), 3)
)
@pytest.mark.filterwarnings("ignore:Casting complex")
def test_every_dtype(interpreted, name):
    days = pd.to_datetime([0, 2, 2, 4, 4, 4, 5, 5, 5], unit="D")
    frame = pd.DataFrame(dict.fromkeys("abc", COLUMNS[name]), days)
    for method in METHODS:
        try:
            right = getattr(frame.resample("D"), method)()
        except TypeError:
            if method not in ("first", "last", "prod"):  # which take complex numbers here
                with pytest.raises(TypeError):
                    getattr(frame.cum.reduce, method)(reset="D")
            continue
        is_widened = method in ("sum", "prod") and name.lower().endswith(("8", "w float32"))
        result = getattr(frame.cum.reduce, method)(reset="D")
        if name == "objects":
            result, right = result.astype(float), right.astype(float)
        assert_frame_equal(result, right, check_dtype=not is_widened)


@pytest.mark.skipif(OLD_PANDAS, reason="which refuses more, and has other dtypes")
@pytest.mark.parametrize("name", sorted(COLUMNS.keys() - {"Arrow float16", "float16"}))
def test_labels_keep_the_dtype_of_their_keys(interpreted, name):
    frame = pd.DataFrame({"key": COLUMNS[name], "x": range(9)})
    right = frame.groupby("key", observed=True).x.sum()
    assert_series_equal(frame.cum["x"].reduce.sum(by="key"), right)


@pytest.mark.parametrize(
    "name", sampled([*NUMPY, *EXTENSIONS, "objects", "strings", "unordered"], 3)
)
def test_without_keys(interpreted, name):
    series = pd.Series(COLUMNS[name])
    frame = pd.DataFrame({"a": series, "b": series[::-1].array})
    assert series.cum.reduce.first() == series.dropna().iloc[0]
    assert series.cum.reduce.last(skipna=False) == series.iloc[-1]
    assert pd.isna(series.iloc[:0].cum.reduce.last())
    rows = [[each for each in row if pd.notna(each)] for row in frame.itertuples(index=False)]
    assert frame.cum.reduce.last(axis=None) == rows[-1][-1]
    assert frame.cum.reduce.first(axis=1).tolist() == [row[0] for row in rows]
    assert frame.cum.reduce.first().tolist() == [frame[each].dropna().iloc[0] for each in "ab"]
    for axis in 0, 1:
        assert_series_equal(frame.cum.reduce.count(axis), frame.count(axis))
        for method, keywords in ("mean", {}), ("std", {"ddof": 0}), ("sum", {"min_count": 2}):
            if series.dtype.kind in "biufc" and name != "float16":
                right = getattr(frame, method)(axis=axis, **keywords)
                result = getattr(frame.cum.reduce, method)(axis, **keywords)
                is_alike = not (OLD_PANDAS or "Arrow" in name or (axis and method == "sum"))
                assert_series_equal(result, right, check_dtype=is_alike)


@pytest.mark.parametrize("seed", SEEDS)
def test_partitions(interpreted, dd, seed):
    rng = np.random.default_rng(seed)
    for method in [*METHODS, *POSITIONS]:
        frame, keywords = random_frame(rng, rng.random() < 0.5), random_keywords(rng, method)
        frame = frame.iloc[np.roll(range(len(frame)), -frame.index.argmin())]  # the anchor leads
        keys = pick(rng, [random_grouping(rng)[0]] * 3 + [{}, {"by": "word", "reset": "2D"}])
        keywords |= {} if method == "count" else {"skipna": rng.random() < 0.7}
        edges = np.sort([0, *rng.integers(0, len(frame), pick(rng, [2, 9])), len(frame)])
        lazy = dd.from_map(
            frame.iloc.__getitem__, list(map(slice, edges, edges[1:])), meta=frame[:0]
        )
        chosen = pick(rng, [["x", "nullable"], "x", "whole"])
        right, result = (
            getattr(e.cum[chosen].reduce, method)(**keys, **keywords) for e in (frame, lazy)
        )
        if isinstance(right, pd.Series | pd.DataFrame):
            assert_equal(result.compute(), right)
        else:
            assert_series_equal(pd.Series([result.compute()]), pd.Series([right]))


@pytest.mark.parametrize("method", ["var", *exhaustive("sum", "count", "first", "argmax")])
@pytest.mark.parametrize("engine", ["cpu", "cuda"], indirect=True)
def test_engines(compiled_if_exhaustive, dd, engine, method):
    frame = random_frame(np.random.default_rng(0), is_sorted=False)[["word", "x", "nullable"]]
    for keys in {"by": "word"}, {"reset": "D"}, {"by": "word", "reset": "W"}, {}:
        for obj in frame, dd.from_pandas(frame, 3, sort=False):
            reduce = getattr(obj.cum[["x", "nullable"]].reduce, method)
            result = reduce(engine=engine.engine, **keys)
            right = getattr(frame.cum[["x", "nullable"]].reduce, method)(engine="cpu", **keys)
            assert_equal(result if obj is frame else result.compute(), right)


@pytest.mark.parametrize(
    ("times", "freq"),
    [
        (pd.period_range("2020-02", periods=9, freq="M"), "Q"),
        (pd.period_range("2020-02-01", periods=9, freq="D"), "2D"),
        (pd.timedelta_range("5h", periods=9, freq="h"), "2h"),
        (pd.date_range("2020", periods=9, freq="333ns"), "1us"),
        (pd.date_range("2020", periods=9, freq="333ns"), "500ns"),
        (pd.date_range("2020-10-24", periods=9, freq="9h", tz="Europe/Paris"), "5h"),
    ],
)
def test_labels_of_periods(interpreted, times, freq):
    series = pd.Series([1, 2, 4, 8], times[[0, 1, 7, 8]].rename("when"))
    assert_series_equal(series.cum.reduce.sum(reset=freq), series.resample(freq).sum())


def test_the_first_business_hour(interpreted):
    times = pd.to_datetime(["2024-01-29 09:30", "2024-01-29 10:30"])
    result = pd.Series([1, 2], times).cum.reduce.sum(reset="bh")
    assert result.to_dict() == {times[0].floor("h"): 1, times[1].floor("h"): 2}


def test_strings_are_joined_by_time(interpreted):
    times = pd.to_datetime(["2024-01-03", "2024-01-01", "2024-01-02"])
    assert pd.Series(list("cab"), times, object).cum.reduce.sum(reset="MS").tolist() == ["abc"]


def test_a_midnight_that_is_skipped(interpreted):
    times = pd.date_range("2022-09-10 12:00", periods=3, freq="24h", tz="America/Santiago")
    result = pd.Series([1, 4], times[::2]).cum.reduce.sum(reset="D")
    assert result.tolist() == [1, 0, 4]
    assert result.index.strftime("%d %H").tolist() == ["10 00", "11 01", "12 00"]


def test_missing_times(interpreted):
    frame = pd.DataFrame({"t": pd.to_datetime([2, None, 0], unit="D"), "x": [1, 2, 4]})
    days = pd.Grouper(key="t", freq="D")
    assert frame.cum.reduce.sum(reset=days).x.tolist() == [4, 0, 1]
    kept = frame.cum.groupby(days, dropna=False).reduce.sum()
    assert kept.x.tolist() == [4, 0, 1, 2]
    assert kept.index[-1] is pd.NaT


@pytest.mark.parametrize("method", [*METHODS, "idxmax"])
def test_no_groups(interpreted, dd, method):
    frame = pd.DataFrame({"k": nan, "x": [1.0, 2.0]}, pd.date_range("2020", periods=2))
    for obj, keys in (frame, {"by": "k"}), (frame[:0], {"reset": "D"}):
        result = getattr(obj.cum["x"].reduce, method)(**keys)
        grouped = obj.groupby("k") if "by" in keys else obj.resample("D")
        assert_index_equal(result.index, grouped.size().index)
        assert_equal(getattr(dd.from_pandas(obj).cum["x"].reduce, method)(**keys).compute(), result)
    assert getattr(frame.cum.reduce, method)(by="k", reset="D").index.names == ["k", None]
    assert getattr(frame.cum.reduce, method)(by=["k", "x"]).shape == (0, 0)


def test_an_order_without_keys(interpreted):
    frame = pd.DataFrame({"t": [2, 0, 1], "x": [7, 5, 7]}, [*"abc"])
    ordered = frame.cum.groupby(order_by="t")
    assert ordered.reduce.first().to_dict() == {"t": 0, "x": 5}
    assert ordered.reduce.argmax().to_dict() == {"t": 0, "x": 2}
    assert (ordered["x"].reduce.idxmax(), ordered["x"].reduce.argmin()) == ("c", 1)


def test_groups_of_columns(interpreted):
    frame = pd.DataFrame(np.arange(6).reshape(2, 3), columns=[*"abc"])
    result = frame.cum.reduce.sum(axis=1, by=[2, 1, 2])
    assert_frame_equal(result, frame.T.groupby([2, 1, 2]).sum().T)


def test_min_count_keeps_integers_exact(interpreted, dd):
    series = pd.Series([2**60, 1, 5])
    for obj in series, dd.from_pandas(series, 2):
        found = [obj.cum.reduce.sum(min_count=n, by=k) for n in (1, 4) for k in (None, series > 0)]
        whole, grouped, none, no_groups = found if obj is series else dd.compute(*found)
        assert whole == grouped[True] == 2**60 + 6
        assert np.isnan(none)
        assert no_groups.isna().all()


def test_lazy_results_go_on(interpreted, dd):
    frame = pd.DataFrame({"k": [*"bab"], "x": [1, 2, 4], "y": [0.5, nan, 1]})
    lazy = dd.from_pandas(frame, 3)
    result = lazy.cum.groupby(lazy.k).reduce.mean()
    assert lazy.cum["x"].reduce.sum(by=lazy.k + "z").compute().index.name == "k"
    assert result.divisions == (None, None)
    assert result[result.x > 2].y.compute().to_dict() == {"b": 0.75}
    assert lazy.x.cum.reduce.last(by=np.array([1, 1, 0])).compute().tolist() == [4, 2]
    assert lazy[["y", "x"]].cum.reduce.mean(axis=None).compute() == pytest.approx(1.7)


def test_refusals(interpreted, dd):
    frame = pd.DataFrame({"x": [1, 2], "d": pd.Timestamp(0)}, pd.to_datetime(["2020", "2030"]))
    with pytest.raises(ValueError, match=r"would list 315,619,201 .* only 2 have data"):
        frame.cum.reduce.max(reset="s")
    with pytest.raises(ValueError, match="would list"):
        frame.cum.reduce.max(by="d", reset="ns")
    assert len(frame.cum.reduce.max(by=["d", pd.Grouper(freq="ns")])) == 2
    with pytest.raises(ValueError, match="axis must be 0 or 1"):
        frame.cum.reduce.max(axis=None, by="x")
    with pytest.raises(ValueError, match="min_count must be"):
        frame.cum.reduce.sum(min_count=-1)
    with pytest.raises(TypeError, match="column 'd'"):
        frame.cum.reduce.sum(by="x")
    with pytest.raises(TypeError, match="mean across partitions needs real numbers"):
        dd.from_pandas(frame).cum.reduce.mean(by="x")
    with pytest.raises(pd.errors.OutOfBoundsTimedelta):
        pd.Series(np.full(2, 2**62, "m8[ns]")).cum.reduce.sum(by=[0, 0])
