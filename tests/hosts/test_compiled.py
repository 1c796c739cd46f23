"""Groups and chunks of each host on compiled kernels, where the default run mostly interprets."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pandas.testing import assert_frame_equal, assert_series_equal

import cumaccess  # noqa: F401

from ..support.processes import engines

pytestmark = engines


@pytest.fixture
def sales():
    """Whole numbers, whose sums are exact in any order. One dtype keeps the kernels few."""
    rng = np.random.default_rng(0)
    values = np.where(rng.random((200, 2)) < 0.1, np.nan, rng.integers(-9, 99, (200, 2)))
    days = pd.date_range("2024", periods=200, name="time")
    return pd.DataFrame(values, days, ["north", "south"]).assign(shop=rng.integers(3, size=200))


@pytest.mark.parametrize("method", ["sum", "max"])
def test_pandas_groups(engine, sales, method):
    found = getattr(sales.cum, method)(by="shop", engine=engine.engine)
    assert_frame_equal(found, getattr(sales.groupby("shop"), "cum" + method)())


def test_dask_frames(engine, dd, sales):
    lazy = dd.from_pandas(sales, 3)
    found = lazy.cum.sum(by="shop", engine=engine.engine).compute()
    assert_frame_equal(found, sales.groupby("shop").cumsum())
    assert_series_equal(lazy.north.cum.sum(engine=engine.engine).compute(), sales.north.cumsum())
    assert lazy.north.cum.reduce.sum(engine=engine.engine).compute() == sales.north.sum()


def test_dask_backed_xarray(engine, dask, sales):
    filled = sales[["north", "south"]].fillna(0)
    array = xr.DataArray(sales[filled.columns], dims=["time", "region"])
    lazy = array.chunk(time=70).assign_coords(shop=("time", sales.shop.to_numpy()))
    for by, wanted in [
        (None, filled.cumsum()),
        ("shop", filled.groupby(sales.shop).cumsum()),
    ]:
        found = lazy.cum.sum("time", by=by, engine=engine.engine)
        assert found.chunks == lazy.chunks
        xr.testing.assert_identical(found.compute(), lazy.copy(data=wanted.to_numpy()))
