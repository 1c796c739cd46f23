"""`.cum.reduce` by group and by period, against `groupby` and `resample`, and then on dask."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy import nan
from xarray.groupers import TimeResampler, UniqueGrouper
from xarray.testing import assert_allclose, assert_equal, assert_identical

from cumaccess._execution import execute
from cumaccess._operations.counts import COUNT
from cumaccess._operations.ends import FIRST, LAST
from cumaccess._operations.moments import MEAN, STD
from cumaccess._planning import Call

from ...support.tiers import exhaustive
from ...support.versions import OLD_XARRAY
from ..pandas.test_reductions_by_group import METHODS, NEW, POSITIONS, SEEDS, pick, random_keywords


@pytest.fixture(autouse=True)
def _without_flox():
    with xr.set_options(use_flox=False):
        yield


def random_array(rng):
    size, calendar = pick(rng, [1, 9, 24]), pick(rng, ["standard", "standard", "360_day"])
    days = xr.date_range("2023-12-20", periods=90, calendar=calendar)
    values = rng.integers(-3, 4, (size, 2, 3)).astype(pick(rng, ["f8", "f8", "f4", "i8"]))
    if values.dtype.kind == "f":
        values[rng.random(values.shape) < 0.3] = nan
    coords = {
        "time": days[np.sort(rng.choice(90, size, replace=False))],
        "word": ("time", rng.choice(["b", "a", "c"], size)),
        "number": ("time", [2, *rng.choice([2, 1, nan], size - 1)]),
        "x": [10, 20],
    }
    array = xr.DataArray(values, coords, ["time", "x", "y"], "rain")
    return array.transpose(*rng.permutation(array.dims).tolist())


def random_grouping(rng):
    by, freq = pick(rng, ["word", "number", "time.month"]), pick(rng, ["5D", "MS", "ME", "QS-DEC"])
    sides = {each: pick(rng, [None, "left", "right"]) for each in ("closed", "label")}
    both = {"word": UniqueGrouper(), "time": TimeResampler(freq)}
    return pick(
        rng,
        [
            ({"by": by}, lambda obj: obj.groupby(by)),
            ({"reset": freq}, lambda obj: obj.resample(time=freq)),
            ({"reset": pd.Grouper(freq=freq, **sides)}, lambda o: o.resample(time=freq, **sides)),
            ({"by": ["word", "number"]}, lambda obj: obj.groupby(["word", "number"])),
            ({"by": "word", "reset": freq}, lambda obj: obj.groupby(both)),
        ][: 3 if OLD_XARRAY else None],
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_random_calls(interpreted, seed):
    rng = np.random.default_rng(seed)
    for method in METHODS:
        array, (keys, grouped) = random_array(rng), random_grouping(rng)
        keywords = random_keywords(rng, method)
        keywords |= {} if method == "count" else {"skipna": True}
        obj = pick(rng, [array, array.to_dataset()])
        result, right = (
            getattr(obj.cum.reduce, method)(**keys, **keywords),
            getattr(grouped(obj), method)(**keywords),
        )
        if len(result.dims) > 3 or method in ("first", "last"):  # where xarray has no one order
            result, right = (each.transpose(*sorted(result.dims)) for each in (result, right))
        assert_allclose(result, right, atol=1e-6)


@pytest.mark.parametrize("seed", SEEDS)
def test_chunks(interpreted, da, seed):
    rng = np.random.default_rng(seed)
    for method in [*METHODS, *POSITIONS]:
        array, keys = random_array(rng), pick(rng, [random_grouping(rng)[0]] * 4 + [{}])
        size = array.sizes["time"]
        array = array.isel(time=rng.permutation(size)) if rng.random() < 0.3 else array
        keywords = random_keywords(rng, method) | keys
        keywords |= {} if method == "count" else {"skipna": rng.random() < 0.7}
        edges = np.sort([0, *rng.integers(0, size, pick(rng, [2, 9])), size])
        lazy = array.chunk(time=tuple(np.diff(edges).tolist()), y=2)
        right, result = (getattr(e.cum.reduce, method)("time", **keywords) for e in (array, lazy))
        assert result.chunks
        assert result.dtype == result.compute().dtype
        assert_allclose(result.compute(), right, atol=1e-6)


DAYS = pd.to_datetime(["2024-01-05", "2024-01-20", "2024-03-01", "2024-03-02"])


@pytest.mark.parametrize(
    "operation", [STD, LAST, *exhaustive(COUNT, MEAN, FIRST)], ids=lambda e: e.name
)
@pytest.mark.parametrize("by", [None, *exhaustive([0, 1] * 35)], ids=["whole", "groups"])
def test_kernels(scan, operation, by):
    """The operators that only accessors reduce with. xarray cannot hold the simulator's arrays."""
    values = np.random.default_rng(0).normal(size=(70, 3))
    values[values > 0.5], values[-9:, 1], values[:, 2] = nan, nan, nan
    call = Call(operation, "reduce", skipna=True, keepdims=True, engine=scan.engine)
    result = execute(call.with_inputs(by=by), scan.put(values), 0)
    method = getattr(pd.DataFrame(values).groupby(np.array(by or [0] * 70)), operation.name)
    np.testing.assert_allclose(scan.get(result), method(**{"ddof": 0} if operation is STD else {}))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", ["sum", *NEW])
def test_results_stay_in_place(compiled_if_exhaustive, da, engine, method):
    plain = xr.DataArray([[1, 2, nan, 8], [nan, nan, 3, 4]], {"time": DAYS}, ["x", "time"])
    placed = plain.copy(data=engine.put(plain.values))
    keywords = {"min_count": 1} if method == "sum" else {}
    right = getattr(plain.resample(time="MS"), method)(**keywords)
    for obj in placed, placed.copy(data=da.from_array(placed.data, (1, 3), asarray=False)):
        result = getattr(obj.cum.reduce, method)(reset="MS", engine=engine.engine, **keywords)
        data = result.compute().data
        assert type(data) is type(placed.data)
        np.testing.assert_allclose(engine.get(data), right.transpose(*plain.dims))


@pytest.mark.parametrize("dtype", ["f2", ">f8", "c8", "u1", "?", "M8[ns]", "U1", "O"])
def test_first_and_last_of_any_dtype(interpreted, da, dtype):
    array = xr.DataArray(np.array([[1, 0, 2, 3], [0, 4, 5, 0]]).astype(dtype), dims=["x", "t"])
    for obj in array, array.chunk(1):
        assert_equal(obj.cum.reduce.first("t"), array.isel(t=0))
        assert obj.cum.reduce.last() == array[-1, -1]
        result = obj.cum.reduce.last("t", by=np.array([7, 5, 7, 5]))
        assert_equal(result, array[:, [3, 2]].rename(t="group").assign_coords(group=[5, 7]))


def test_variables_without_a_kernel(interpreted, da):
    variables = {
        "text": np.array(["b", "a", "d", "c"], object),
        "dates": DAYS.to_numpy(),
        "waves": np.arange(4) * 1j,
        "whole": pd.array([1, None, 2, 3], "Int64"),
    }
    dataset = xr.Dataset({k: ("time", v) for k, v in variables.items()}, {"time": DAYS})
    for obj in dataset, dataset.assign(dataset[["text", "dates", "waves"]].chunk(3)):
        least, mean = obj.cum.reduce.min(reset="MS").compute(), obj.cum.reduce.mean(reset="MS")
        assert least.text.fillna("").values.tolist() == ["a", "", "c"]
        assert least.whole.to_series().fillna(0).tolist() == [1, 0, 2]
        for name in "dates", "waves":
            assert_equal(mean[name], dataset[name].resample(time="MS").mean())
        assert "text" not in mean
        counts = obj.cum.reduce.count(by="time.month")
        assert counts.to_dataarray().values.tolist() == [[2, 2], [2, 2], [2, 2], [1, 2]]


def test_metadata(interpreted):
    dataset = xr.Dataset(
        {
            "rain": (
                "time",
                [1.0, 2, 4, 8],
                {"units": "mm", "valid_max": 9, "grid_mapping": "crs"},
            ),
            "gauge": ("time", [2, 1, 2, 1], {"long_name": "gauge"}),
            "edges": (("time", "side"), np.zeros((4, 2))),
            "height": ("x", [nan, 3]),
            "crs": ((), 0, {"grid_mapping_name": "latitude_longitude"}),
        },
        {"time": ("time", DAYS, {"axis": "T", "bounds": "edges"})},
        {"title": "rain"},
    )
    result = dataset.cum.reduce.sum(by="gauge", reset="MS")
    assert set(result) == {"rain", "height", "crs"}
    assert_identical(result.height, dataset.height)
    assert result.rain.attrs == {"units": "mm", "grid_mapping": "crs"}
    assert (result.time.attrs, result.gauge.attrs) == ({"axis": "T"}, {"long_name": "gauge"})
    assert result.attrs == dataset.attrs
    assert dataset.rain.cum.reduce.count(reset="MS").attrs == {"grid_mapping": "crs"}
    assert_equal(dataset.cum.groupby("gauge")["rain"].reduce.sum(reset="MS"), result.rain)

    tree = xr.DataTree.from_dict({"/": dataset[["time", "height"]], "wet": dataset[["rain"]]})
    for each in tree, xr.DataTree.from_dict({"/": dataset[["time"]], "wet": dataset[["rain"]]}):
        assert_equal(each.cum.reduce.max(reset="MS")["wet/rain"], result.rain.max("gauge"))


def test_positions_count_from_the_start_of_the_axis(interpreted):
    array = xr.DataArray([1, 2, 8, 8], {"time": DAYS, "rank": ("time", [3, 2, 1, 0])}, "time")
    assert array.cum.reduce.argmax(reset="MS").values.tolist() == [1, -1, 2]
    labels = array.cum.reduce.idxmax(reset="MS", ties="last")
    assert pd.Index(labels.values).tolist() == [DAYS[1], pd.NaT, DAYS[3]]
    ordered = array.cum.groupby(order_by="rank").reduce
    assert_identical(ordered.argmax(), xr.DataArray(3))
    assert ordered.last() == 1


def test_no_steps(interpreted, da):
    array = xr.DataArray(np.zeros((0, 2)), {"time": DAYS[:0]}, ["time", "x"])
    for obj in array, array.chunk():
        assert obj.cum.reduce.max(reset="MS").compute().shape == (0, 2)
        assert obj.cum.reduce.mean("time").isnull().all()
    with pytest.raises(ValueError, match="axis is empty"):
        array.cum.reduce.first("time")


def test_a_year_reads_one_chunk(interpreted, da):
    times, read = pd.date_range("2001", "2010-12-31"), []

    def note(chunk, block_id):
        read.append(block_id)
        return chunk

    sizes = tuple(times.year.value_counts(sort=False))
    data = da.ones(len(times), chunks=(sizes,)).map_blocks(note, meta=np.empty(0))
    rain = xr.DataArray(data, {"time": times, "day": ("time", times.day % 3)}, "time")
    for keys in {}, {"by": "day"}:
        read.clear()
        assert rain.cum.reduce.sum(reset="MS", **keys).sel(time="2004").sum() == 366
        assert read == [(3,)]
    wettest = rain.cum.rolling(time=5).sum().cum.reduce.max("time", reset="YS")
    assert wettest.values.tolist() == [5] * 10


def test_refusals():
    array = xr.DataArray(np.zeros((4, 2)), {"time": DAYS}, ["time", "x"])
    with pytest.raises(ValueError, match="keepdims cannot be combined"):
        array.cum.reduce.sum(reset="MS", keepdims=True)
    with pytest.raises(ValueError, match="a name of its own, not 'x'"):
        array.cum.reduce.sum(by=array.time.dt.month.rename("x"))
    with pytest.raises(ValueError, match="needs a single dim"):
        array.cum.reduce.sum(by=np.arange(4))
