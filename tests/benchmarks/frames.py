"""The CPU workloads on pandas' frames and xarray's cubes."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from .checks import check, close
from .measure import Workload, installed
from .shapes import copy_on_threads, random_data


def _check_frame(result, right):
    """Do the work of `assert_frame_equal`, which takes far longer than all the timing."""
    pd.testing.assert_frame_equal(result[:100], right[:100], rtol=1e-9)
    if not result.equals(right):  # sums of floats
        close(*(each.to_numpy("float64", na_value=np.nan) for each in (result, right)))


def frame(method, shape, layout="one block", with_polars=True):
    values = random_data(np, "cum" + method, shape, "float64", missing=0.01)
    columns = {f"c{i}": column.copy() for i, column in enumerate(values.T)}
    data = values if layout == "row by row" else columns
    df = pd.DataFrame(data, copy=layout == "one block")
    peers = {"pandas": getattr(df, "cum" + method)}
    if polars := with_polars and installed("polars"):
        table = polars.DataFrame(columns, nan_to_null=True)
        peers["polars"] = partial(table.select, getattr(polars.all(), "cum_" + method)())
    return Workload(
        ours=lambda: getattr(df.cum, method)(),
        check=lambda result: _check_frame(result, peers["pandas"]()),
        copy=partial(copy_on_threads, values),
        nbytes=values.nbytes if values.nbytes > 2**20 else 0,
        peers=peers,
    )


def typed_frame(method, shape, dtype, chunks=1):
    values = random_data(np, "cum" + method, shape[::-1], "float64", missing=0.01)
    if not any(name in dtype for name in ("Float", "double", "float")):
        values = np.floor(values * 1000)

    def column(values):
        parts = [pd.Series(part).astype(dtype) for part in np.array_split(values, chunks)]
        return pd.concat(parts, ignore_index=True)

    df = pd.concat(map(column, values), axis=1)
    theirs = getattr(df, "cum" + method)
    return Workload(
        ours=lambda: getattr(df.cum, method)(),
        check=lambda result: _check_frame(result, theirs()),
        copy=None,
        # Arrow's results come from its own pool, which `tracemalloc` cannot see.
        nbytes=values.nbytes if values.nbytes > 2**20 and "pyarrow" not in dtype else 0,
        peers={"pandas": theirs},
        extra_bytes=values.size,  # a mask
    )


def cube(method, dtype, shape):
    values = random_data(np, "cum" + method, shape, dtype, missing=0.01)
    da = xr.DataArray(values, dims=["time", "y", "x"])
    return Workload(
        ours=lambda: getattr(da.cum, method)("time"),
        check=lambda result: check(np, "cum" + method, values, 0, result.values, skipna=True),
        copy=partial(copy_on_threads, values),
        nbytes=values.nbytes,
        peers={"xarray": partial(da.cumsum, "time")},
    )
