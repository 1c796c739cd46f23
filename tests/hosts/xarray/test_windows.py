"""Windows and shifts of xarray objects: in memory, backed by dask, and in batches."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy import nan

import cumaccess as ca
from cumaccess._hosts.xarray.variables import as_series

from ...support.batches import in_batches, second
from ...support.tables import assert_alike, cube
from ...support.tiers import exhaustive
from ...support.windows import assert_close, directly, run

RAIN = cube().rain


@pytest.fixture(autouse=True)
def _plain_numpy():
    with xr.set_options(use_bottleneck=False, use_numbagg=False):
        yield


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", ["mean", *exhaustive("sum", "max", "std")])
def test_equal_to_xarray_s_rolling(method):
    data = cube()[["rain", "visits"]]
    for window, fewest, center in (5, None, False), (4, 2, True), (40, 1, False):
        ours, theirs = (
            getattr(each.rolling(time=window, min_periods=fewest, center=center), method)()
            for each in (data.cum, data)
        )
        xr.testing.assert_allclose(ours, theirs.transpose(*data.dims))
        assert ours.attrs == data.attrs


def test_chunks_and_batches_equal_to_xarray_s_rolling(engine, dask):
    wanted, own = RAIN.rolling(time=9, min_periods=2).mean(), {"engine": engine.engine}
    assert_close(RAIN.chunk(time=4).cum.rolling(time=9, min_periods=2, **own).mean(), wanted)
    keywords = {"window": 9, "min_periods": 2, "dim": "time", **own}
    assert_close(second(RAIN[:, :7], RAIN[:, 7:], "rolling.mean", **keywords), wanted[:, 7:])


def test_equal_to_xarray_s_shift_and_diff():
    for periods in 1, -3:
        xr.testing.assert_identical(RAIN.cum.shift("time", periods), RAIN.shift(time=periods))
    xr.testing.assert_identical(
        RAIN.cum.diff("time")[:, 1:], RAIN.diff("time").assign_attrs(RAIN.attrs)
    )


def test_ways_to_name_the_dim():
    wanted = directly("rolling.sum", RAIN.values, 1, window=3, min_periods=1, center=True)
    for opened in (
        RAIN.cum.rolling({"time": 3}, 1, True),
        RAIN.cum.rolling(dim={"time": 3}, min_periods=1, center=True),
        RAIN.rename(time="window").cum.rolling(window=3, min_periods=1, center=True),
        RAIN.rename(time="by").cum.rolling({"by": 3}, 1, True),
    ):
        assert_close(opened.sum(), wanted)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda cum: cum.rolling(), ValueError, "needs one dim"),
        (lambda cum: cum.rolling(3), ValueError, "needs one dim"),
        (lambda cum: cum.rolling("time", 3), ValueError, "needs one dim"),
        (lambda cum: cum.rolling(time=2, site=2), ValueError, "needs one dim"),
        (lambda cum: cum.rolling({"time": 2}, time=3), ValueError, "needs one dim"),
        (lambda cum: cum.rolling(day=2).sum(), ValueError, "dim must be among"),
        (lambda cum: cum.rolling(time="1MS"), ValueError, "fixed span"),
        (lambda cum: cum.rolling(site="2D").sum(), ValueError, "labels that are times"),
        (lambda cum: cum.rolling(time="2D", on="no").sum(), ValueError, "there is no 'no'"),
        (lambda cum: cum.rolling(site="2D", on="time").sum(), ValueError, "the one dim 'site'"),
        (lambda cum: cum.rolling(time="2D", on="shift").sum(), TypeError, "dates or durations"),
        (lambda cum: cum.expanding().sum(), ValueError, "single dim"),
        (lambda cum: cum.ewm(alpha=0.5).mean(), ValueError, "single dim"),
        (lambda cum: cum.shift(), ValueError, "single dim"),
    ],
)
def test_errors(call, error, words):
    with pytest.raises(error, match=words):
        call(RAIN.cum)


CALLS = [
    ("rolling.sum", {"window": "30D", "by": "shift"}),
    ("rolling.mean", {"window": 6, "min_periods": 2, "reset": "QS", "by": "shift"}),
    ("rolling.idxmax", {"window": 9, "min_periods": 1}),
    ("rolling.count", {"window": 3, "by": "time.month", "min_periods": 0}),
    ("rolling.cov", {"window": 5, "min_periods": 2, "other": cube().visits[::-1]}),
    ("expanding.idxmin", {"closed": "left"}),
    ("ewm.mean", {"halflife": "20D", "reset": "YS"}),
    ("shift", {"periods": 4, "by": "shift", "reset": "2QS"}),
    ("diff", {"fill_value": 0}),
]


def wanted_of(name, keywords):
    """Evaluate a call on the rain directly."""
    own, time = dict(keywords), RAIN.get_index("time")
    keys = [RAIN[own.pop("by")].values] if "by" in own else []
    if frequency := own.pop("reset", None):
        keys += [time.to_series().groupby(pd.Grouper(freq=frequency)).ngroup().to_numpy()]
    if "other" in own:
        own["other"] = own["other"].sortby("time").values
    found = directly(name.replace("idx", "arg"), RAIN.values, 1, by=keys, on=time.values, **own)
    return np.append(time, np.datetime64("NaT", "s"))[found.astype(int)] if "idx" in name else found


@pytest.mark.parametrize(("name", "keywords"), CALLS, ids=[name for name, _ in CALLS])
def test_whole_in_chunks_and_in_batches(interpreted, dask, name, keywords):
    whole = cube()
    wanted = run(whole, name, "time", **keywords)
    compare = np.testing.assert_array_equal if "idx" in name else assert_close
    compare(wanted.rain.values, wanted_of(name, keywords))
    xr.testing.assert_identical(wanted.height, whole.height)

    for chunks in {"time": 4, "site": 2}, -1:
        lazy = run(whole.chunk(chunks), name, "time", **keywords)
        assert lazy.rain.chunks == whole.chunk(chunks).rain.chunks
        assert_alike(lazy.compute(), wanted)
    has_lazy_keys = whole.assign_coords(shift=whole["shift"].chunk(7))
    assert_alike(run(has_lazy_keys, name, "time", **keywords).compute(), wanted)

    batches = [whole.isel(time=slice(*pair)) for pair in [(0, 9), (9, 9), (9, 10), (10, 40)]]
    batches[-1] = batches[-1].isel(site=[2, 0, 1]).transpose("time", "site")
    results = in_batches(ca.Accumulator(name, dim="time", **keywords), batches)
    assert_alike(xr.concat(results, "time", data_vars="minimal"), wanted)


@pytest.mark.parametrize("calendar", ["360_day", "noleap"])
def test_calendars(compiled_if_exhaustive, dask, calendar):
    pytest.importorskip("cftime")
    every = xr.date_range("2000-02-26", "2000-03-03", calendar=calendar, use_cftime=True)
    data = xr.DataArray([1.0, 2, 4, 8], {"time": every[[0, 2, -3, -2]]})  # to March 1 and 2
    wanted = [1, 3, 4, 12] if calendar == "360_day" else [1, 3, 6, 14]
    assert data.cum.rolling(time="3D").sum().values.tolist() == wanted
    assert second(data[:2], data[2:], "rolling.sum", window="3D").values.tolist() == wanted[2:]
    stations = data.drop_indexes("time").rename(time="when").swap_dims(when="row").chunk(1)
    assert stations.cum.rolling(row="3D", on="when").sum().values.tolist() == wanted
    lowest = data.chunk(1).cum.rolling(time=2).idxmin().values
    assert pd.isna(lowest[0])
    assert lowest[1:].tolist() == data.time.values[:3].tolist()


def test_times_that_are_a_variable_pass_through(compiled_if_exhaustive, dask):
    when = np.array([0, 1, 1, 4], "M8[D]").astype("M8[ns]")
    data = xr.Dataset({"when": ("row", when, {"a": 1}), "x": ("row", [1.0, 2, 4, 8])})
    for given in data, data.chunk(1):
        for times in "when", given.when:
            found = given.cum.rolling(row="2D", on=times).sum()
            xr.testing.assert_identical(found, data.assign(x=("row", [1.0, 3, 7, 8])))
            assert list(found) == ["when", "x"]
            found = given.cum.rolling(row="2D", on=times).min(keep_attrs=False)
            assert (found.when.values.tolist(), found.when.attrs) == (when.tolist(), {})
    assert data.when.attrs == {"a": 1}


def test_a_lazy_result_computes_nothing(dask):
    lazy = RAIN.chunk(time=7).assign_coords(when=("time", RAIN.time.values)).chunk()
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        lazy.cum.rolling(time="20D", on="when", by="shift", reset="YS").idxmax()
        lazy.cum.ewm("time", halflife="3D", times="when").cov(lazy)


def test_attrs(compiled_if_exhaustive):
    attrs = {"units": "mm", "long_name": "rain", "valid_range": [0, 9], "_FillValue": 0}
    windows, kept = RAIN.assign_attrs(attrs).cum.rolling(time=3), {"long_name": "rain"}
    for method in "sum", "mean", "std", "sem", "min", "first":
        assert getattr(windows, method)().attrs == kept | {"units": "mm"}
    for result in windows.var(), windows.skew(), windows.corr(RAIN), windows.prod():
        assert result.attrs == kept
    for result in windows.count(), windows.argmax(), windows.idxmax():
        assert result.attrs == {}
    assert windows.sum(keep_attrs=False).attrs == {}
    assert RAIN.assign_attrs(attrs).cum.ewm("time", span=3).var().attrs == kept


def test_variables_of_other_sorts(compiled_if_exhaustive):
    nullable = pd.array([2**53 + 1, None, 2**53 + 3], "Int64")
    data = xr.Dataset({"n": ("t", nullable), "word": ("t", ["a", "b", "c"])})
    found = data.cum.rolling(t=2, min_periods=1).max()
    assert as_series(found.n.variable).tolist() == [2**53 + 1, 2**53 + 1, 2**53 + 3]
    xr.testing.assert_identical(found.word, data.word)
    assert data.cum.rolling(t=2, min_periods=0).count().word.values.tolist() == [1, 2, 2]
    later = second(data, data, "shift", dim="t")
    assert as_series(later.n.variable).tolist() == [2**53 + 3, 2**53 + 1, pd.NA]
    assert later.word.values.tolist() == ["c", "a", "b"]


@pytest.mark.parametrize("periods", [1, 3, -2])
def test_shifts_of_strings(compiled_if_exhaustive, dask, periods):
    words = xr.DataArray(np.array(list("abcdefghijkl")).reshape(6, 2), dims=["t", "lane"])
    words = words.assign_coords(key=("t", [0, 1, 0, 0, 0, 0]))
    keywords = {"periods": periods, "dim": "t", "by": "key", "fill_value": "none"}
    groups = pd.DataFrame(words.values, dtype=object).groupby(words.key.values)
    wanted = groups.shift(periods, fill_value="none").to_numpy().tolist()
    assert words.chunk(t=2, lane=1).cum.shift(**keywords).values.tolist() == wanted
    if periods > 0:
        found = in_batches(ca.Accumulator("shift", **keywords), [words[:2], words[2:3], words[3:]])
        assert np.concatenate(found).tolist() == wanted


def test_trees(compiled_if_exhaustive):
    def tree(steps):
        time = pd.to_datetime([0, 1, 3, 4], unit="D")[steps]
        nodes = {"/": xr.Dataset(coords={"time": time}), "still": xr.Dataset({"c": ("z", [1, 2])})}
        nodes["a/b"] = xr.Dataset({"v": ("time", np.array([1.0, 2, 4, 8])[steps])})
        return xr.DataTree.from_dict(nodes)

    found = tree(slice(4)).cum.rolling(time="3D").sum()
    assert found["a/b"].v.values.tolist() == [1, 3, 6, 12]
    assert found["still"].c.values.tolist() == [1, 2]
    assert_close(tree(slice(4)).cum.diff("time")["a/b"].v, [nan, 1, 2, 4])
    later = second(tree(slice(2)), tree(slice(2, 4)), "rolling.sum", window="3D", dim="time")
    assert later["a/b"].v.values.tolist() == [6, 12]


def test_another_variable_needs_labels_if_the_lanes_move(compiled_if_exhaustive):
    first, later = {"batch": RAIN[:, :5], "other": RAIN}, RAIN[::-1, 5:]
    keywords = {"window": 4, "min_periods": 1, "dim": "time"}
    found = second(first, {"batch": later, "other": later}, "rolling.cov", **keywords)
    assert_close(found, directly("rolling.var", RAIN.values, 1, window=4, min_periods=1)[:, 5:])
    with pytest.raises(ValueError, match="must have labels"):
        second(first, {"batch": later, "other": later.values}, "rolling.cov", **keywords)


def test_device_data(cupy):
    found = RAIN.copy(data=cupy.asarray(RAIN.values)).cum.rolling(time="30D", by="shift").sum()
    assert_close(found.data.get(), wanted_of(*CALLS[0]))


@pytest.mark.parametrize("method", ["shift", "diff"])
def test_periods_in_a_mapping_are_not_lost(method):
    with pytest.raises(TypeError, match="not the mapping"):
        getattr(xr.DataArray([1.0, 2, 4], dims="time").cum, method)({"time": -1})


def test_windows_can_be_pickled():
    windows = xr.DataArray([1.0, 2, 4], dims="time").cum.rolling(time=2)
    assert_close(pickle.loads(pickle.dumps(windows)).sum(), [nan, 3, 6])
