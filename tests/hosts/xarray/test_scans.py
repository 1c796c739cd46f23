"""`.cum` on DataArrays and Datasets."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from xarray.testing import assert_identical

import cumaccess  # noqa: F401

from ...support.processes import python
from ...support.reference import assert_same, expected, sample
from ...support.tiers import exhaustive

pytestmark = pytest.mark.usefixtures("compiled_if_exhaustive")


def cube(name="cumsum", dtype="float64"):
    coords = {
        "time": pd.date_range("2020", periods=6),
        "x": ("x", [10, 20, 30], {"units": "km"}),
        "height": (("y", "x"), np.ones((4, 3))),
        "model": "a",
    }
    data = sample(name, (4, 6, 3), dtype, missing=0.2, axis=1)
    return xr.DataArray(data, coords, ["y", "time", "x"], "rain", {"units": "mm"})


def bare(array, data):
    """Return a result that is not in the units of an array."""
    return xr.DataArray(data, array.coords, array.dims, array.name)


@pytest.mark.parametrize("dim", ["time", "x", ["x", "time"], ("y",), None, ...], ids=str)
@pytest.mark.parametrize("skipna", [True, False, None])
@pytest.mark.parametrize("dtype", ["float64", "int8"])
@pytest.mark.parametrize("method", ["sum", "prod"])
def test_values_are_xarray_s(method, dtype, skipna, dim):
    array = cube("cum" + method, dtype)
    right = getattr(array.variable, "cum" + method)(dim, skipna=skipna)
    result = getattr(array.cum, method)(dim, skipna=skipna)
    assert_identical(
        result, array.copy(data=right.data) if method == "sum" else bare(array, right.data)
    )
    assert result.dtype == right.dtype


@pytest.mark.parametrize("method", ["sum", "prod", "min", "max"])
@pytest.mark.parametrize(
    "keywords", [{}, {"gaps": "keep", "reverse": True, "exclusive": True, "initial": 2}]
)
@pytest.mark.parametrize("engine", ["cpu", "cuda"], indirect=True)
def test_keywords_reach_the_kernels(engine, method, keywords):
    array = cube("cum" + method)
    result = getattr(array.cum, method)("time", engine=engine.engine, **keywords)
    assert_same(result.data, expected("cum" + method, array.data, 1, skipna=True, **keywords))
    assert_identical(array, cube("cum" + method))


def test_attrs_can_be_dropped_and_packing_always_is():
    array = cube()
    array.encoding = {"dtype": "int16", "scale_factor": 0.1}
    assert array.cum.sum("time").encoding == {}
    dropped = array.cum.sum("time", keep_attrs=False)
    assert (dropped.attrs, dropped.x.attrs) == ({}, {"units": "km"})
    with xr.set_options(keep_attrs=False):
        assert array.cum.sum("time").attrs == {}
    assert array.attrs == {"units": "mm"}
    assert array.encoding["dtype"] == "int16"


def test_dataset():
    rain = cube()
    others = {
        "area": ("x", [1, 2, 3], {"units": "ha"}),
        "note": ("time", list("abcdef")),
        "seen": rain.time.variable.to_base_variable(),
    }
    dataset = xr.Dataset({"rain": rain, **others, "days": ("time", [1] * 6)}, attrs={"by": "gauge"})
    before = dataset.copy(deep=True)
    result = dataset.cum.sum("time")
    assert_identical(
        result, dataset.assign(rain=rain.cum.sum("time"), days=("time", np.arange(1, 7)))
    )
    assert list(result) == list(dataset)
    assert dataset.cum.sum()["area"].values.tolist() == [1, 3, 6]
    bare = dataset.cum.sum("time", keep_attrs=False)
    assert bare.attrs == bare.rain.attrs == bare.area.attrs == {}
    assert_identical(dataset, before)


def test_coordinates_and_scalars_can_be_scanned():
    totals = cube().x.cum.sum()
    totals += 1
    assert_identical(totals, cube().x.copy(data=[11, 31, 61]))
    assert_identical(xr.DataArray(2.0).cum.sum(), xr.DataArray(2.0))


def test_initial_aligns_by_label():
    array = cube().fillna(0)
    initial = xr.DataArray([300, 0, 100, 200], {"x": [30, 99, 10, 20]})
    assert_same(
        array.cum.sum("time", initial=initial).data,
        array.data.cumsum(1) + np.array([100, 200, 300]),
    )


def test_the_last_step_continues_a_scan():
    dataset = xr.Dataset({"rain": cube(), "days": ("time", [1] * 6)})
    whole, later = dataset.cum.sum("time"), {"time": slice(3, None)}
    initial = whole.isel(time=2).transpose("x", "y")
    assert_identical(dataset[later].cum.sum("time", initial=initial), whole[later])


@pytest.mark.parametrize(
    ("dim", "keywords", "message"),
    [
        ("depth", {}, "dim must be among .*'time'.*, not 'depth'"),
        (0, {}, "dim must be among"),
        (["x", "x"], {}, "once"),
        (None, {"initial": 1}, "initial needs a single dim"),
        ("time", {"keep_attrs": "no"}, "keep_attrs"),
        ("time", {"initial": xr.DataArray([1], {"x": [10]})}, "initial .* lacks 20"),
        ("time", {"initial": xr.DataArray([1, 2], dims="y")}, "initial must have 4 values"),
        ("x", {"initial": xr.DataArray([1, 2, 3], dims="z")}, "initial must have dims among"),
    ],
)
def test_errors(dim, keywords, message):
    for obj in (cube(), cube().to_dataset()):
        with pytest.raises(ValueError, match=message):
            obj.cum.sum(dim, **keywords)


def test_a_variable_that_has_a_scan_but_no_kernel_is_refused_by_name():
    with pytest.raises(TypeError, match="variable 'wave'"):
        xr.Dataset({"wave": ("time", np.ones(2, np.longdouble))}).cum.sum("time")


def test_a_wrapper_is_refused_rather_than_stripped():
    class WithUnits:
        shape, ndim, dtype = (2,), 1, np.dtype(float)
        __array_function__ = __array_ufunc__ = print

    with pytest.raises(TypeError, match="WithUnits"):
        xr.DataArray(WithUnits(), dims="time").cum.sum("time")


@pytest.mark.parametrize(
    "start",
    [
        "import cumaccess, sys; assert 'xarray' not in sys.modules; import xarray",
        # The second is what a worker does when it unpickles a task.
        *exhaustive("import xarray, cumaccess", "import cumaccess._hosts.xarray.variables, xarray"),
    ],
    ids=["cumaccess", "xarray", "a task"],
)
def test_any_may_be_imported_first(start):
    script = f"{start}; print(xarray.DataArray([1, 2]).cum.sum().values)"
    assert python(script, PYTHONWARNINGS="error::UserWarning") == "[1 3]\n"
