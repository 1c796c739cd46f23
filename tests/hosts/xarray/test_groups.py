"""Groups, resets and running statistics on xarray objects."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from xarray.testing import assert_allclose, assert_equal, assert_identical

import cumaccess  # noqa: F401


@pytest.fixture
def rain(compiled_if_exhaustive):
    time = pd.date_range("2019-08-01", periods=80, freq="11D")
    coords = {"time": time, "x": [10, 20, 30], "phase": ("time", np.tile(list("ab"), 40))}
    values = np.random.default_rng(0).integers(9, size=(3, 80)) * 1.0
    return xr.DataArray(values, coords, ["x", "time"], "rain", {"units": "mm"})


def in_parts(array, *keys):
    parts = array.to_pandas().T.groupby([np.asarray(key) for key in keys])
    return array.copy(data=parts.cumsum().to_numpy().T)


def test_keys(rain):
    month = rain["time.month"]
    for by in "time.month", month, month[::-1], month.values, list(month.values), month.to_series():
        assert_identical(rain.cum.sum("time", by=by), in_parts(rain, month))
    wanted = in_parts(rain, rain.phase, rain["time.year"])
    for year in "time.year", pd.Grouper(freq="YS"), pd.Grouper(key="time", freq="YE"):
        assert_identical(rain.cum.sum("time", by=["phase", year]), wanted)
    assert_identical(rain.cum.sum("time", by="phase", reset="YS"), wanted)


@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day"])
def test_water_years(rain, calendar):
    pytest.importorskip("cftime")
    time = xr.date_range("0850-08-01", periods=80, freq="11D", calendar=calendar, use_cftime=True)
    for array in rain, rain.assign_coords(time=time):
        wanted = in_parts(array, array["time.year"] + (array["time.month"] >= 10))
        assert_identical(array.cum.sum("time", reset="YS-OCT"), wanted)
        assert_identical(array.cum.sum("time", by=pd.Grouper(freq="YS-OCT")), wanted)
        backwards = array[:, ::-1].cum.sum("time", reset="YS-OCT", reverse=True)
        assert_identical(backwards[:, ::-1], wanted)


def test_days_in_a_time_zone(compiled_if_exhaustive):
    time = pd.date_range("2021-11-06 20:00", periods=30, freq="h", tz="America/New_York")
    ones = xr.DataArray(np.ones(30), {"time": time})
    for cuts in {"reset": "D"}, {"by": pd.Grouper(freq="D")}, {"by": "time.day"}:
        assert ones.cum.count("time", **cuts).values.tolist() == [*range(1, 5), *range(1, 26), 1]


def test_a_stacked_dim(rain):
    stacked = rain.stack(n=["x", "time"])
    wanted = rain.cum.sum("time", reset="YS").stack(n=["x", "time"])
    assert_identical(stacked.cum.sum("n", by=stacked.x.to_series()[::-1], reset="YS"), wanted)


def test_a_bound_may_be_a_reduction(rain):
    assert rain.cum.sum("time", upper=rain.max()).max() == rain.max()


def test_masks_and_decays_align(rain):
    wet = rain > 4
    wanted = np.array(
        [
            pd.Series(r).groupby(w.cumsum()).cumsum()
            for r, w in zip(rain.values, wet.values, strict=True)
        ]
    )
    wanted = rain.copy(data=wanted)
    for reset in wet, wet.T[::-1, ::-1], wet.values:
        assert_identical(rain.cum.sum("time", reset=reset), wanted)
    assert_identical(rain.cum.sum("time", decay=1 - wet.T), wanted)
    assert_equal(rain.assign_coords(wet=wet).cum.sum("time", reset="wet").drop_vars("wet"), wanted)
    by_place = rain.cum.sum("time", decay=xr.DataArray([1, 0, 0], {"x": [30, 20, 10]}))
    assert_equal(by_place, rain.where(rain.x < 30, rain.cumsum("time").values))


def test_datasets_and_trees(rain):
    dataset = rain.to_dataset().assign(new=rain["time.day"] < 12, height=rain.x).reset_coords()
    wanted = rain.cum.mean("time", by="phase", reset=dataset.new).drop_vars("phase")
    result = dataset.cum.mean("time", by="phase", reset="new")
    assert_identical(result, wanted.to_dataset().assign(height=rain.x))
    tree = xr.DataTree.from_dict({"here": dataset, "other": xr.Dataset({"a": ("y", [1])})})
    scanned = tree.cum.mean("time", by="phase", reset="new")
    assert_identical(scanned["here"].to_dataset(), result)
    assert_identical(scanned["other"].to_dataset(), tree["other"].to_dataset())
    assert dataset.cum.count("time").phase.values.tolist() == list(range(1, 81))
    rains = rain.to_dataset()
    assert_equal(rains.cum.sum("time", reset=rains > 4).rain, rain.cum.sum("time", reset=rain > 4))


def test_statistics(rain):
    rain = rain.where(rain != 3)
    for method in "mean", "var", "std":
        parts = [
            getattr(rain[:, : n + 1].to_pandas(), method)(
                axis=1, **({} if method == "mean" else {"ddof": 0})
            )
            for n in range(80)
        ]
        assert_allclose(getattr(rain.cum, method)("time"), rain.copy(data=np.transpose(parts)))
    assert_identical(rain.cum.drawdown("time"), rain.copy(data=rain - rain.cum.max("time")))
    total = np.log(np.exp(rain).cum.sum(gaps="carry"))
    assert_allclose(rain.cum.logsumexp(), total)


def test_cupy_data_and_keys_stay_on_the_gpu(cupy):
    values = xr.DataArray(cupy.ones(4), {"time": pd.date_range("2020-12-30", periods=4)})
    result = values.cum.sum("time", by=values.copy(data=cupy.array([0, 1, 0, 0])), reset="YS")
    assert result.data.get().tolist() == [1, 1, 1, 2]


@pytest.mark.parametrize(
    ("dim", "keywords", "message"),
    [
        ("time", {"by": "time.mnoth"}, "by must name a coordinate or a variable.*'time.mnoth'"),
        ("time", {"by": "x"}, "by must have the one dim 'time'"),
        ("time", {"by": [0, 1, 0]}, "there is no 0"),
        ("time", {"by": xr.DataArray([0, 1], dims="time")}, "by must have 80 values along 'time'"),
        ("time", {"reset": "nope"}, "a coordinate or a variable, or a frequency, not 'nope'"),
        ("time", {"reset": xr.DataArray([True], dims="y")}, "reset must have dims among"),
        ("x", {"reset": "YS"}, "needs labels that are times"),
        (None, {"by": "phase"}, "by needs a single dim"),
        (None, {"lower": 0}, "lower needs a single dim"),
    ],
    ids=str,
)
def test_errors(rain, dim, keywords, message):
    with pytest.raises(ValueError, match=message):
        rain.cum.sum(dim, **keywords)


@pytest.mark.parametrize("method", ["count", "mean", "var", "std", "streak", "drawdown"])
def test_statistics_ask_for_one_dim(rain, method):
    with pytest.raises(ValueError, match=f"{method} needs a single dim"):
        getattr(rain.cum, method)()
