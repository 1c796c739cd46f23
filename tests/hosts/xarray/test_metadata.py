"""CF metadata and attrs, as netCDF4 and xarray read them from a saved result."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy import nan
from xarray.testing import assert_identical

import cumaccess as ca

from ...support.versions import OLD_XARRAY

netCDF4 = pytest.importorskip("netCDF4")

METADATA = ["time_bnds", "x_bnds", "crs", "area"]
WHEREABOUTS = {"grid_mapping": "crs", "cell_measures": "area: area"}


def field(grid_mapping="crs", bounds="bounds"):
    time = {"units": "days since 2000-01-01", bounds: "time_bnds", "long_name": "day"}
    rain = {"units": "mm", **WHEREABOUTS, "grid_mapping": grid_mapping}
    return xr.Dataset(
        {
            "time_bnds": (["time", "nv"], [[0.0, 1], [1, 2], [2, 3]]),
            "rain": (["time", "x"], [[1.5, 6], [3, 5], [2, 7]], rain),
            "x_bnds": (["x", "nv"], [[0.25, 0.75], [0.75, 1.25]]),
            "crs": ((), 17, {"grid_mapping_name": "latitude_longitude"}),
            "area": ("x", [2.5, 3.5], {"units": "m2", "valid_min": 0.0}),
        },
        {"time": ("time", [0.5, 1.5, 2.5], time), "x": ("x", [0.5, 1], {"bounds": "x_bnds"})},
    )


@pytest.fixture
def saved(tmp_path):
    """Save a result, and return each variable's attrs and values as netCDF4 reads them."""

    def save(result):
        result.to_netcdf(tmp_path / "out.nc")
        with netCDF4.Dataset(tmp_path / "out.nc") as file:
            found = file.variables.items()
            attrs = {name: vars(each) for name, each in found}
            return attrs, {name: np.ma.asarray(each[...]).tolist() for name, each in found}

    return save


@pytest.fixture(params=[True, "all"], ids=["links in attrs", "links in encoding"])
def opened(request, tmp_path):
    def reopen(dataset):
        if OLD_XARRAY and request.param == "all" and ":" in dataset.rain.grid_mapping:
            pytest.skip("it cannot decode an extended grid mapping")
        dataset.to_netcdf(tmp_path / "in.nc")
        return xr.load_dataset(tmp_path / "in.nc", decode_coords=request.param)

    return reopen


SAME_SHAPE = {
    "sum": (lambda ds: ds.cum.sum("time"), [[1.5, 6], [4.5, 11], [6.5, 18]]),
    "all dims": (lambda ds: ds.cum.max(), [[1.5, 6], [3, 6], [3, 7]]),
    "count": (lambda ds: ds.cum.count("x"), [[1, 2]] * 3),
    "labels": (lambda ds: ds.cum.idxmax("x"), [[0.5, 1]] * 3),
    "rounding": (lambda ds: ds.cum.ceil(-1), [[10, 10]] * 3),
    "batch": (lambda ds: ca.Accumulator("max", dim="time").update(ds), [[1.5, 6], [3, 6], [3, 7]]),
}


@pytest.mark.parametrize(("call", "right"), SAME_SHAPE.values(), ids=SAME_SHAPE)
@pytest.mark.parametrize(("mapping", "bounds"), [("crs", "bounds"), ("crs: x", "climatology")])
def test_metadata_pass_through_and_stay_linked(opened, saved, call, right, mapping, bounds):
    source = opened(field(mapping, bounds))
    result = call(source)
    assert (list(result), set(result.coords)) == (list(source), set(source.coords))
    (attrs, values), (old_attrs, old_values) = saved(result), saved(source)
    assert values == old_values | {"rain": right}
    np.testing.assert_equal(attrs | {"rain": None}, old_attrs | {"rain": None})
    assert attrs["rain"].items() >= (WHEREABOUTS | {"grid_mapping": mapping}).items()


def test_metadata_stay_lazy_and_keep_their_attrs(dask):
    source = field().chunk(time=2)
    result = source.cum.sum("time", keep_attrs=False)
    assert result.time_bnds.data is source.time_bnds.data
    assert_identical(result[METADATA], source[METADATA])
    assert (result.rain.attrs, result.rain[-1].values.tolist()) == ({}, [6.5, 18])


def test_later_batches_keep_their_bounds():
    accumulator = ca.Accumulator("sum", dim="time")
    accumulator.update(field().isel(time=[0]))
    later = accumulator.update(field().isel(time=[1, 2]))
    assert later.time_bnds.values.tolist() == [[1, 2], [2, 3]]
    assert later.rain.values.tolist() == [[4.5, 11], [6.5, 18]]


@pytest.mark.parametrize(
    ("dim", "left", "links"),
    [
        (
            "time",
            {"x", "x_bnds", "area"},
            {"grid_mapping": "crs: x", "cell_measures": "area: area"},
        ),
        ("x", {"time", "time_bnds"}, {}),
        (None, set(), {}),
    ],
)
def test_a_reduction_drops_metadata_along_its_dims_with_their_links(
    opened, saved, dim, left, links
):
    source = opened(field("crs: x"))
    before = saved(source)
    attrs, values = saved(source.cum.reduce.sum(dim))
    assert values.pop("rain") == field().rain.sum(dim).values.tolist()
    assert values == {name: before[1][name] for name in {"crs", *left}}
    assert {key: attrs["rain"][key] for key in WHEREABOUTS if key in attrs["rain"]} == links
    np.testing.assert_equal(saved(source), before)


def test_a_reduced_array_keeps_the_links_that_still_lead_somewhere(saved):
    rain = xr.decode_cf(field(), decode_coords="all").rain
    for result in rain.cum.reduce.sum("x"), rain.cum.reduce.argmax(["x"])["x"]:
        assert result.encoding == {"grid_mapping": "crs"}
    assert rain.cum.reduce.sum("time").encoding == rain.cum.sum("time").encoding == WHEREABOUTS


def test_a_grid_mapping_along_a_reduced_dim_stays(opened, saved):
    source = opened(field().assign(crs=lambda ds: ds.crs.expand_dims(time=ds.time.size).variable))
    attrs = saved(source.cum.reduce.sum("time"))[0]
    assert (attrs["rain"]["grid_mapping"], attrs["crs"]) == ("crs", field().crs.attrs)


def test_coordinates_in_an_extended_grid_mapping(opened, saved):
    source = field("crs: x lon wgs : lat").assign(wgs=0)
    source = opened(source.assign_coords(lon=("x", [1.0, 2]), lat=("time", [3.0, 4, 5])))
    assert set(saved(source.cum.sum("time"))[0]["rain"]["coordinates"].split()) == {"lat", "lon"}
    attrs = saved(source.cum.reduce.sum("time"))[0]["rain"]
    assert (attrs["grid_mapping"], attrs["coordinates"]) == ("crs: x lon", "lon")


def test_coordinates_are_data_once_they_are_reset(opened):
    source = field().assign_coords(lon=("x", [1.0, 2]))
    assert opened(source).reset_coords("lon").cum.sum("x").lon.values.tolist() == [1, 3]
    undecoded = source.reset_coords("lon")
    undecoded.rain.attrs["coordinates"] = "lon"
    assert undecoded.cum.sum("x").lon.values.tolist() == [1, 2]


def test_the_terms_of_a_vertical_coordinate():
    terms = {"formula_terms": "sigma: z ps: p ptop: top"}
    variables = {"ps": ("t", [1.0, 2]), "p": ("t", [9.0, 8]), "top": 1.5}
    source = xr.Dataset(variables, {"z": ("z", [0.5], terms)})
    assert_identical(source.cum.sum("t"), source.assign(ps=("t", [1.0, 3])))
    assert_identical(source.cum.reduce.sum("t"), xr.Dataset({"ps": 3.0, "top": 1.5}, {"z": [0.5]}))
    assert source.z.attrs == terms


def test_geometries_and_identifiers():
    source = xr.Dataset(
        {
            "flow": ("river", [1.0, 2], {"geometry": "lines"}),
            "lines": ((), 0, {"node_coordinates": "x", "node_count": "count"}),
            "count": ("river", [2, 2]),
            "x": ("node", [1.0, 2, 3, 4]),
            "id": ("river", [7, 8], {"cf_role": "timeseries_id"}),
        }
    )
    assert_identical(source.cum.sum(), source.assign(flow=source.flow.copy(data=[1.0, 3])))
    assert_identical(source.cum.reduce.sum("river"), xr.Dataset({"flow": 3.0, "x": source.x}))


@pytest.mark.parametrize("reference", ["area", "/area", "../area"])
def test_links_between_the_nodes_of_a_tree(reference):
    rain = xr.Dataset({"rain": ("x", [1.0, 2], {"cell_measures": f"area: {reference}"})})
    area = xr.Dataset({"area": ("x", [4.0, 5])})
    tree = xr.DataTree.from_dict({"/": area, "land": rain, "sea": area})
    for result in tree.cum.sum("x"), ca.Accumulator("sum", dim="x").update(tree):
        found = [result[path].values.tolist() for path in ("area", "land/rain", "sea/area")]
        assert found == [[4, 5], [1, 3], [4, 9]]
    totals = tree.cum.reduce.sum("x")
    assert (list(totals.data_vars), totals["land/rain"].attrs, totals["sea/area"]) == ([], {}, 9)


def test_attrs_that_only_look_like_links():
    source = xr.Dataset({"a": ("t", [1.0, 2], {"geometry": 5, "coordinates": "a", "mesh": "/ .."})})
    assert_identical(source.cum.sum().a, source.a.copy(data=[1.0, 3]))


DECODING = [
    {"valid_range": [0.0, 65.0]},
    {"valid_min": 65.0, "valid_max": 75.0},
    {"_FillValue": 60.0},
    {"missing_value": 80.0},
    {"scale_factor": 0.5, "add_offset": 3.0},
    {"dtype": "bool", "_Unsigned": "true", "actual_range": [60.0, 80.0]},
]


@pytest.mark.parametrize("attrs", DECODING, ids=lambda attrs: next(iter(attrs)))
def test_no_reader_masks_or_rescales_a_result(saved, tmp_path, attrs):
    source = xr.Dataset({"a": ("t", [60.0, 70, 80], attrs), "b": ("x", ["text"], {"valid_min": 1})})
    for result, right in [
        (source.cum.sum("t"), [60, 130, 210]),
        (source.cum.max("t"), [60, 70, 80]),
        (source.cum.ceil(-2), [100] * 3),
        (source.cum.reduce.sum("t"), 210),
    ]:
        assert saved(result)[1]["a"] == right
        assert xr.load_dataset(tmp_path / "out.nc").a.values.tolist() == right
        assert (result.a.attrs, result.b.attrs) == ({}, {"valid_min": 1})
    assert source.a.attrs == attrs


MAPPED = {"grid_mapping": "crs"}
NAMED = MAPPED | {"long_name": "rain"}
MEASURED = NAMED | {"units": "mm", "standard_name": "thickness_of_rainfall_amount"}
FLAGGED = MEASURED | {"flag_values": [1, 2], "flag_meanings": "low high"}
DEPTH = {"units": "m", "positive": "down"}
ATTRS = {
    **dict.fromkeys(["min", "max"], FLAGGED),
    **dict.fromkeys(["sum", "mean", "std", "drawdown"], MEASURED),
    **dict.fromkeys(["prod", "var", "logsumexp"], NAMED),
    **dict.fromkeys(["count", "streak", "argmin", "argmax"], MAPPED),
    **dict.fromkeys(["idxmin", "idxmax"], DEPTH | MAPPED),
}


def profile():
    depth = DEPTH | {"bounds": "z_bnds", "actual_range": [5, 25], "formula_terms": "a: b"}
    attrs = FLAGGED | {"_FillValue": 0, "ancillary_variables": "error"}
    return xr.DataArray([2.0, 1, 2], {"z": ("z", [5, 15, 25], depth)}, "z", "rain", attrs)


@pytest.mark.parametrize("method", ATTRS)
def test_a_result_has_the_attrs_that_are_true_of_it(compiled_if_exhaustive, method):
    array, accumulator = profile(), ca.Accumulator(method, dim="z")
    results = [accumulator.update(array[:2]), accumulator.update(array[2:])]
    for cum in array.cum, array.cum.reduce:
        results += [getattr(cum, method)("z")] if hasattr(cum, method) else []
    for cum in array.to_dataset().cum, array.to_dataset().cum.reduce:
        results += [getattr(cum, method)("z").rain] if hasattr(cum, method) else []
    assert [each.attrs for each in results] == [ATTRS[method]] * len(results)


def test_attrs_that_depend_on_keywords(compiled_if_exhaustive):
    cum = profile().cum
    assert cum.sum(decay=0.5).attrs == cum.sum(lower=0).attrs == MEASURED
    assert cum.drawdown(relative=True).attrs == NAMED
    assert cum.round().attrs == FLAGGED | {"ancillary_variables": "error"}
    assert cum.round(-1).attrs == MEASURED | {"ancillary_variables": "error"}


def test_position_zero_is_read_back(saved):
    assert saved(profile().cum.argmax())[1]["rain"] == [0, 0, 0]


def test_a_difference_of_dates_is_no_date(saved):
    attrs = {"units": "days since 2000-01-01", "calendar": "standard", "standard_name": "time"}
    days = xr.DataArray([3.0, 1, 2], dims="t", name="seen", attrs=attrs)
    assert (days.cum.max().attrs, days.cum.drawdown().attrs) == (attrs, {})
    dates = days.copy(data=pd.to_datetime([3, 1, 2], unit="D").as_unit("ns"))
    found, values = saved(dates.cum.drawdown())
    assert (found["seen"]["units"], values["seen"]) == ("days", [0, -2, -1])


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_labels_that_are_not_decoded_are_saved_with_their_calendar(saved, calendar):
    attrs = {"units": "days since 2000-01-01", "calendar": calendar}
    rain = xr.DataArray([nan, 2, 1], {"t": ("t", [0, 59, 60], attrs)}, name="peak")
    found, values = saved(rain.cum.idxmax())
    assert values["peak"] == [None, 59, 59]
    assert found["peak"].items() >= attrs.items()
