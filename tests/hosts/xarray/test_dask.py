"""dask-backed xarray objects stay lazy, and compute to what the loaded ones give."""

import numpy as np
import pytest
import xarray as xr

from ...support.tables import METHODS, assert_alike, cube

pytestmark = pytest.mark.usefixtures("compiled_if_exhaustive")


@pytest.fixture
def check(dask):
    def refuse(*_, **__):
        raise AssertionError("computed too early")

    def check(call, data=None):
        data = cube() if data is None else data
        with dask.config.set(scheduler=refuse):
            lazy = call(data.chunk({"time": (7, 20, 1, 12), "site": 2}))
        assert dask.is_dask_collection(lazy)
        assert_alike(lazy.compute(), call(data))
        return lazy

    return check


@pytest.mark.parametrize("method", METHODS)
def test_scans(check, method):
    lazy = check(lambda ds: getattr(ds.rain.cum, method)("time", reset="YS-OCT"))
    assert lazy.chunks == ((2, 1), (7, 20, 1, 12))
    check(lambda ds: getattr(ds.cum, method)("time", by="shift", reverse=True))


@pytest.mark.parametrize(
    "call",
    [
        lambda ds: ds.cum.sum(),
        lambda ds: ds.cum.max("time", by="time.month"),
        lambda ds: ds.cum.sum("time", by="visits", reset="QS"),
        lambda ds: ds.rain.cum.sum("time", reset=ds.rain > 2, decay=ds.visits / 4),
        lambda ds: ds.rain.cum.sum("time", initial=ds.height[::-1], upper=ds.height.sum()),
        lambda ds: ds.rain.cum.idxmin("site"),
        lambda ds: ds.rain.astype(object).cum.count("time"),
        lambda ds: ds.cum.round(-1),
        lambda ds: ds.cum.reduce.sum(),
        lambda ds: ds.cum.reduce.min("time", keepdims=True),
        lambda ds: ds.rain.cum.reduce.idxmax("time"),
        lambda ds: ds.rain.cum.reduce.argmax(["time", "site"], ties="last")["site"],
    ],
)
def test_other_calls(check, call):
    check(call)


def test_integer_labels_are_floats_if_one_could_be_missing(dask):
    lazy = cube().assign_coords(time=np.arange(40)).chunk(time=9)
    assert lazy.visits.cum.idxmax("time").dtype == int
    assert lazy.rain.fillna(0).cum.idxmax("time").compute().dtype == float


def test_trees_and_variables_in_memory(dask):
    mixed = cube().assign(rain=lambda ds: ds.rain.chunk(time=9))
    result = xr.DataTree.from_dict({"a": mixed}).cum.sum(
        "time", reset=mixed.rain[0].drop_vars("site") > 2
    )
    assert result["a"].rain.chunks
    assert not result["a"].visits.chunks
    assert_alike(
        result["a"].to_dataset().compute(), cube().cum.sum("time", reset=cube().rain[0] > 2)
    )
