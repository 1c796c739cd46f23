"""Trees, other calendars, pandas' own arrays, and data from and to netCDF files."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from xarray.testing import assert_equal, assert_identical

import cumaccess  # noqa: F401

from ...support.reference import sample
from ...support.versions import OLD_XARRAY

pytestmark = pytest.mark.usefixtures("compiled_if_exhaustive")


@pytest.fixture
def tree():
    return xr.DataTree.from_dict(
        {
            "/": xr.Dataset(
                {"sun": ("time", [1.0, 3, 2])}, {"time": [10, 20, 30]}, {"title": "all"}
            ),
            "/land": xr.Dataset(
                {"rain": (["x", "time"], [[1.5, np.nan, 2], [4, 5, 6]], {"units": "mm"})}
            ),
            "/land/soil": xr.Dataset({"depth": ("x", [7, 8]), "kind": ("x", ["a", "b"])}),
            "/empty": xr.Dataset(attrs={"note": "none yet"}),
        },
        name="world",
    )


@pytest.mark.parametrize("dim", ["time", "x", None])
def test_each_node_of_a_tree_is_a_dataset(tree, dim):
    calls = [lambda cum, dim: cum.sum(dim, reverse=True), lambda cum, dim: cum.reduce.max(dim)]
    calls += [lambda cum, dim: cum.idxmax(dim), lambda cum, dim: cum.reduce.idxmax(dim)] * bool(dim)
    for call in calls:
        result = call(tree.cum, dim)
        assert (type(result), result.name, result.groups) == (xr.DataTree, "world", tree.groups)
        for path in tree.groups:
            node = tree[path].to_dataset()
            right = call(node.cum, dim) if dim is None or dim in node.dims else node
            assert_identical(result[path].to_dataset(), right)


def test_the_values_of_a_tree(tree):
    assert tree.cum.sum("time")["land/rain"].values.tolist() == [[1.5, 1.5, 3.5], [4, 9, 15]]
    assert tree["land"].cum.idxmax("time")["rain"].values.tolist() == [[10, 10, 30], [10, 20, 30]]
    assert tree.cum.floor()["land/rain"][0, 0] == 1
    assert not any(node.attrs for node in tree.cum.sum(keep_attrs=False).subtree)
    assert tree.attrs == {"title": "all"}


def test_a_tree_continues_a_tree(tree):
    whole = tree.cum.sum("time")
    later = tree.isel(time=[1, 2]).cum.sum("time", initial=whole.isel(time=0))
    assert_identical(later, whole.isel(time=[1, 2]))


def test_errors_in_a_tree(tree):
    with pytest.raises(ValueError, match="dim must be among"):
        tree.cum.sum("height")
    with pytest.raises(ValueError, match="node '/land/soil': variable 'depth': initial must fit"):
        tree.cum.sum("x", initial=0.5)


def values_of(array):
    return list(getattr(array.data, "array", array.data))  # older versions wrap it


def test_pandas_arrays_keep_their_dtype():
    dataset = pd.DataFrame({"sold": pd.array([2**53 + 1, None, 2], "Int64")}).to_xarray()
    assert values_of(dataset.cum.sum()["sold"]) == [2**53 + 1] * 2 + [2**53 + 3]
    assert values_of(dataset["sold"].cum.floor(-1)) == [2**53 - 2, pd.NA, 0]
    assert dataset.cum.reduce.sum()["sold"].item() == 2**53 + 3
    assert dataset["sold"].cum.idxmin().values.tolist() == [0, 0, 2]
    assert dataset["sold"].cum.reduce.idxmin() == 2


def test_what_has_an_order_but_no_kernel_goes_to_xarray():
    assert xr.DataArray(np.array(["b", "a"], object)).cum.reduce.min(skipna=False) == "a"
    assert xr.DataArray([1.26 + 2.34j]).cum.round(1) == 1.3 + 2.3j


@pytest.fixture(params=["standard", "360_day"])
def archive(request, tmp_path):
    """A file that is open and not yet read, with rain that is packed into int16."""
    pytest.importorskip("netCDF4")
    time = xr.date_range("2001-02-25", periods=40, calendar=request.param)
    rain = abs(sample("cumsum", (40, 3), missing=0.1)) * 30
    rain[0] = 0
    wait = np.arange(40).astype("m8[h]").astype("m8[ns]")
    source = xr.Dataset(
        {
            "rain": (["time", "x"], rain, {"units": "mm"}),
            "wait": ("time", wait),
            "z": ("x", [1, 2, 3]),
        },
        {"time": time, "x": list("abc")},
    )
    packing = {"dtype": "int16", "scale_factor": 2.0**-6, "_FillValue": -9999, "chunksizes": (8, 3)}
    source.to_netcdf(tmp_path / "in.nc", encoding={"rain": packing}, unlimited_dims=["time"])
    with xr.open_dataset(tmp_path / "in.nc", decode_timedelta=True) as opened:
        yield opened


CALLS = {
    "sum": lambda cum: cum.sum("time"),
    "several dims": lambda cum: cum.max(["time", "x"], keep_attrs=False),
    "positions": lambda cum: cum.argmax("time"),
    "labels": lambda cum: cum.idxmax("time"),
    "total": lambda cum: cum.reduce.sum("time"),
    "label": lambda cum: cum.reduce.idxmax("time"),
    "rounding": lambda cum: cum.ceil(-3),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("part", ["rain", ["rain", "wait", "z"]], ids=str)
def test_a_result_is_saved_and_read_back(archive, tmp_path, call, part):
    result = call(archive[part].cum)
    assert_identical(result, call(archive[part].compute().cum))
    result = result.to_dataset(name="result") if part == "rain" else result
    result.to_netcdf(tmp_path / "out.nc")
    assert_equal(xr.load_dataset(tmp_path / "out.nc", decode_timedelta=True), result)


def test_totals_of_a_file_outgrow_its_packing(archive):
    result = archive["rain"].cum.sum("time")
    assert result.max() > 2**15 * 2.0**-6
    assert_identical(result, archive["rain"].fillna(0).copy(data=np.nancumsum(archive["rain"], 0)))


def test_a_tree_is_saved_and_read_back(tree, tmp_path):
    pytest.importorskip("netCDF4")
    tree.to_netcdf(tmp_path / "in.nc")
    with xr.open_datatree(tmp_path / "in.nc") as opened:
        opened.cum.sum("time").to_netcdf(tmp_path / "out.nc")
    with xr.open_datatree(tmp_path / "out.nc") as opened:
        assert_equal(opened, tree.cum.sum("time"))


@pytest.mark.skipif(OLD_XARRAY, reason="it has no time zones")
def test_time_zones_and_categories_in_a_dataset():
    dates = pd.DatetimeIndex(["2001", "2000", "2002"], tz="CET")
    grades = pd.Categorical(list("bac"), ordered=True)
    dataset = xr.Dataset({"seen": ("t", dates), "grade": ("t", grades)}, {"t": [10, 20, 30]})
    for name, values in ("seen", dates), ("grade", grades):
        for result in (dataset.cum.max()[name], dataset[name].cum.max()):
            assert (result.dtype, values_of(result)) == (values.dtype, list(values[[0, 0, 2]]))
        assert dataset.cum.idxmax("t")[name].values.tolist() == [10, 10, 30]
        assert dataset.cum.reduce.max()[name].item() == values[2]
        assert values_of(dataset.cum.sum()[name]) == list(values)


@pytest.mark.parametrize("dtype", ["Int64", "Float64"])
def test_a_nullable_scalar(dtype):
    dataset = pd.DataFrame({"sold": pd.array([17, None], dtype)}).to_xarray()
    known, missing = dataset["sold"][0], dataset["sold"][1]
    assert (known.cum.reduce.sum().values, missing.cum.reduce.sum().values) == (17, 0)
    assert known.cum.floor(-1).values == dataset.isel(index=0).cum.floor(-1)["sold"].values == 10
    assert np.isnan(missing.cum.floor(-1).values)
