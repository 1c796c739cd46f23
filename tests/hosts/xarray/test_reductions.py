"""Positions, `.cum.reduce` and rounding on DataArrays and Datasets."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy import nan
from xarray.testing import assert_identical

import cumaccess  # noqa: F401

from ...support.reference import assert_same, located
from ...support.versions import OLD_XARRAY
from .test_scans import bare, cube


def assert_as_xarray(obj, method, *args, **keywords):
    result, right = (
        getattr(each, method)(*args, keep_attrs=True, **keywords) for each in (obj.cum.reduce, obj)
    )
    if method in ("prod", "argmax"):  # which are not in the data's units
        for each in right.values() if isinstance(right, dict) else [right]:
            each.attrs = {}
    if isinstance(right, dict):
        assert list(result) == list(right)
        result, right = xr.Dataset(result), xr.Dataset(right)
    assert_identical(result, right)
    assert getattr(result, "dtypes", None) == getattr(right, "dtypes", None)
    assert getattr(result, "dtype", None) == getattr(right, "dtype", None)


@pytest.mark.parametrize("dim", ["time", ["x", "y"], None, ...], ids=str)
@pytest.mark.parametrize("method", ["sum", "prod", "min", "max"])
@pytest.mark.parametrize("keepdims", [False, True])
def test_values(method, dim, keepdims):
    assert_as_xarray(cube(), method, dim, keepdims=keepdims)


@pytest.mark.parametrize("dim", ["time", "x", ["x", "y"], ["time"], ...], ids=str)
def test_positions(dim):
    assert_as_xarray(cube().fillna(9).clip(max=3), "argmax", dim)


@pytest.mark.parametrize("dim", ["time", "x"])
def test_labels(dim):
    for array in (
        cube().fillna(0),
        cube().where(cube().y > 0),
        cube()[0].isel({"x" if dim == "time" else "time": 0}),
    ):
        right = array.idxmin(dim)
        if OLD_XARRAY and dim == "x":  # which keeps the other labels there too
            right = right.drop_vars("height", errors="ignore")
        right.attrs = array[dim].attrs  # older versions of xarray keep those of the data
        assert_identical(array.cum.reduce.idxmin(dim), right)


def test_a_lane_of_missing_values_stops_no_other():
    array = xr.DataArray([[[1, 2]], [[nan, nan]]], dims=["a", "b", "c"])
    assert array.cum.reduce.argmax("c").values.tolist() == [[1], [-1]]
    by_dim = array.cum.reduce.argmax(["b", "c"])
    assert {dim: at.values.tolist() for dim, at in by_dim.items()} == {"b": [0, -1], "c": [1, -1]}


def dataset():
    others = {
        "area": ("x", [1.5, nan, 3], {"units": "ha"}),
        "note": ("time", np.array(list("abcdef"), object)),
    }
    return xr.Dataset({"rain": cube() / 4, **others}, attrs={"by": "gauge"})


@pytest.mark.parametrize("method", ["sum", "max"])
@pytest.mark.parametrize("dim", ["time", ["x", "y"], None], ids=str)
def test_datasets(method, dim):
    data = dataset()
    assert_as_xarray(data if dim != ["x", "y"] else data.drop_vars("note"), method, dim)
    bare = getattr(data.cum.reduce, method)(dim, keep_attrs=False)
    assert bare.attrs == bare.rain.attrs == bare.area.attrs == {}
    assert_identical(data, dataset())


def test_labels_of_datasets():
    numbers = dataset()[["rain", "area"]]
    xr.testing.assert_equal(numbers.cum.reduce.idxmax("x"), numbers.idxmax("x"))
    result = dataset().cum.idxmax("time")
    assert_identical(result, dataset().assign(rain=cube().cum.idxmax("time")))


@pytest.mark.parametrize("engine", ["cpu", "cuda"], indirect=True)
def test_running_positions(engine):
    keywords = {"reverse": True, "exclusive": True, "ties": "last"}
    result = cube().cum.argmin("time", engine=engine.engine, **keywords)
    right = located("cumargmin", cube().data, 1, skipna=True, **keywords)
    assert_identical(result, bare(cube(), right))


@pytest.mark.parametrize(
    ("labels", "missing"),
    [
        (np.array([10, 20, 30]), np.array([nan, 20, 20])),
        (np.array(list("abc")), np.array([nan, "b", "b"], object)),
        (np.array([1, 2, 3], "M8[s]"), np.array(["NaT", 2, 2], "M8[s]")),
    ],
    ids=["integers", "strings", "dates"],
)
def test_running_labels(labels, missing):
    array = xr.DataArray([1.0, 5, 4], {"t": labels}, name="rain")
    assert_identical(array.cum.idxmax(), array.copy(data=labels[[0, 1, 1]]))
    assert array.cum.idxmax().dtype == array["t"].dtype
    gappy = array.where(array > 1).cum.idxmax("t")
    assert_identical(gappy, array.copy(data=missing))
    assert gappy.dtype == xr.DataArray(missing).dtype


@pytest.mark.skipif(OLD_XARRAY, reason="it has no time zones")
def test_labels_keep_their_time_zone():
    dates = pd.date_range("2020", periods=2, tz="Asia/Tokyo")
    array = xr.DataArray([[1.0, 3], [nan, nan]], {"t": dates}, ["x", "t"])
    assert array[0].cum.reduce.idxmax("t").item() == dates[1]
    assert array[0].cum.reduce.idxmax("t", keepdims=True).item() == dates[1]
    assert array.cum.reduce.idxmax("t", keepdims=True).shape == (2, 1)
    assert array[0].cum.idxmax("t").to_series().tolist() == list(dates)
    assert array.cum.reduce.idxmax("t").to_series().tolist() == [dates[1], pd.NaT]
    assert array.cum.idxmax("t").values.tolist() == [list(dates), [pd.NaT] * 2]


def test_labels_along_several_dims():
    array = xr.DataArray([[1, 2.0], [7, 3]], {"y": [10, 20], "x": ["a", "b"]})
    for dim in (None, ..., ["x", "y"]):
        found = array.cum.reduce.idxmax(dim)
        assert {name: label.item() for name, label in found.items()} == {"y": 20, "x": "a"}


def test_scalars_and_categories_in_a_dataset():
    grades = pd.Categorical(["low", "high"], ["low", "high"], ordered=True)
    data = xr.Dataset({"a": ("x", [1.0, 2]), "scalar": nan, "grade": ("x", grades)})
    assert_identical(data.cum.reduce.sum(), xr.Dataset({"a": 3.0, "scalar": 0.0}))
    assert_identical(
        data.cum.reduce.max("x"), xr.Dataset({"a": 2.0, "scalar": nan, "grade": "high"})
    )


def test_labels_of_a_multiindex_and_of_a_bare_dim():
    index = pd.MultiIndex.from_product([["x", "y"], [1, 2]], names=["key", "number"])
    array = xr.DataArray([nan, 5, 4, 7], xr.Coordinates.from_pandas_multiindex(index, "t"))
    assert array.cum.idxmax("t").values.tolist()[1:] == [("x", 2), ("x", 2), ("y", 2)]
    assert array.cum.reduce.idxmin("t").item() == ("y", 1)
    assert_same(xr.DataArray([1.0, 5, 4]).cum.idxmax().values, np.array([0, 1, 1]))


@pytest.mark.parametrize("dim", [None, ["time", "x"]], ids=str)
def test_positions_need_one_dim(dim):
    for method in (cube().cum.argmax, cube().cum.idxmin, dataset().cum.reduce.idxmax):
        with pytest.raises(ValueError, match="needs a single dim"):
            method(dim)


def test_rounding():
    data = dataset()
    right = data.assign(
        rain=data.rain.copy(data=np.floor(data.rain.data)), area=data.area.copy(data=[1, nan, 3])
    )
    assert_identical(data.cum.floor(), right)
    assert_identical(data.rain.cum.floor(), right.rain)
    assert_identical(data.note.cum.floor(), data.note)
    assert_identical(xr.DataArray(2.5).cum.floor(), xr.DataArray(2.0))
    assert data.cum.floor(keep_attrs=False).area.attrs == {}
    assert_identical(data, dataset())
    with pytest.raises(TypeError, match="variable 'wave'"):
        xr.Dataset({"wave": ("time", [1j])}).cum.floor()
