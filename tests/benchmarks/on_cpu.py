"""The CPU workloads."""

import subprocess
import sys
import tempfile
from functools import partial
from os import environ

import numpy as np
import pandas as pd
import xarray as xr

import cumaccess as ca

from ..support.reference import NAMES, UFUNCS, assert_same, expected
from . import running
from .measure import Workload, installed
from .shapes import check_rounded, random_data, seven_shapes


def close(actual, wanted):
    actual = np.asarray(actual)
    np.testing.assert_allclose(actual, wanted, rtol=2e-6 if actual.dtype == "float32" else 1e-9)


def array(name, shape, axis, dtype, with_out=False, extreme=False):
    x = random_data(np, name, shape, dtype)
    if extreme:  # products take a slower path for such factors
        steps = np.moveaxis(x, axis, 0)
        steps[0::2] *= 2.0**20
        steps[1::2] *= 2.0**-20
    out = np.empty_like(x) if with_out else None
    wide = "float64" if x.dtype.kind == "f" else None
    return Workload(
        ours=partial(getattr(ca, name), x, axis, out=out),
        check=lambda result: close(result, UFUNCS[name].accumulate(x, axis, wide)),
        copy=partial(np.copyto, out, x) if with_out else x.copy,
        nbytes=x.nbytes if x.nbytes > 2**20 else 0,
        peers={"numpy": partial(UFUNCS[name].accumulate, x, axis, out=out)},
    )


def positions(shape, axis, dtype):
    x = random_data(np, "cumargmax", shape, dtype)
    rises = np.diff(np.maximum.accumulate(x, axis), axis=axis, prepend=0) > 0
    right = np.maximum.accumulate(rises * np.indices(shape, sparse=True)[axis], axis)
    spare = np.ones((x.nbytes + right.nbytes) // 2, "uint8")  # to move as many bytes as we do
    return Workload(
        partial(ca.cumargmax, x, axis), partial(assert_same, right), spare.copy, right.nbytes
    )


def reduction(name, shape, axis, dtype, skipna=False):
    x = random_data(np, name, shape, dtype, missing=0.01 * skipna)
    theirs = partial(getattr(np, "nan" * skipna + name), x, axis)
    right = x.sum(axis, "float64") if name == "sum" else theirs()
    return Workload(
        ours=partial(getattr(ca, name), x, axis, skipna=skipna),
        check=lambda result: (close if name == "sum" else assert_same)(result, right),
        copy=x.copy,
        nbytes=0,
        peers={"numpy": theirs},
    )


def rounding(name, dtype, decimals=0):
    x = random_data(np, name, (2**24,), dtype)
    return Workload(
        ours=partial(getattr(ca, name), x, decimals),
        check=lambda result: check_rounded(name, x[::13], decimals, result[::13]),
        copy=x.copy,
        nbytes=x.nbytes,
        peers={"numpy": partial(getattr(np, name), x, *[decimals] * bool(decimals))},
    )


def frame(method, shape, layout="one block"):
    values = random_data(np, "cum" + method, shape, "float64", missing=0.01)
    columns = {f"c{i}": column.copy() for i, column in enumerate(values.T)}
    data = values if layout == "row by row" else columns
    df = pd.DataFrame(data, copy=layout == "one block")
    peers = {"pandas": getattr(df, "cum" + method)}
    if polars := installed("polars"):
        table = polars.DataFrame(columns, nan_to_null=True)
        peers["polars"] = partial(table.select, getattr(polars.all(), "cum_" + method)())
    return Workload(
        ours=lambda: getattr(df.cum, method)(),
        check=lambda result: pd.testing.assert_frame_equal(result, peers["pandas"](), rtol=1e-9),
        copy=df.copy,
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
        check=lambda result: pd.testing.assert_frame_equal(result, theirs(), rtol=1e-9),
        copy=None,
        nbytes=values.nbytes if values.nbytes > 2**20 else 0,
        peers={"pandas": theirs},
    )


def cube(method, dtype):
    values = random_data(np, "cum" + method, (1024, 128, 128), dtype, missing=0.01)
    da = xr.DataArray(values, dims=["time", "y", "x"])
    return Workload(
        ours=lambda: getattr(da.cum, method)("time"),
        check=lambda result: close(result, expected("cum" + method, values, skipna=True)),
        copy=values.copy,
        nbytes=values.nbytes,
        peers={"da.cumsum": partial(da.cumsum, "time")},
    )


def new_process(cold):
    def run(imports, call):
        script = f"import {imports}; print(pandas.DataFrame({{'a': [2.0, 1, 3]}}).{call}().a.sum())"
        with tempfile.TemporaryDirectory() as empty:
            variables = environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})
            return float(subprocess.check_output([sys.executable, "-c", script], env=variables))

    return Workload(
        ours=partial(run, "pandas, cumaccess", "cum.min"),
        check=lambda result: close(result, 4),
        copy=None,
        nbytes=0,
        peers={"pandas": partial(run, "pandas", "cummin")},
    )


def workloads():
    for method in ("min", "sum"):
        for layout in ("one block", "a block a column", "row by row"):
            title = f"df.cum.{method}() 2^20 x 16, {layout}"
            yield title, partial(frame, method, (2**20, 16), layout)
    for method in ("min", "sum"):
        for dtype in ("Float64", "Int64", "double[pyarrow]", "int64[pyarrow]", "timedelta64[s]"):
            title = f"df.cum.{method}() 2^20 x 16, {dtype}"
            yield title, partial(typed_frame, method, (2**20, 16), dtype)
        title = f"df.cum.{method}() 2^20 x 16, double[pyarrow] in 8 chunks"
        yield title, partial(typed_frame, method, (2**20, 16), "double[pyarrow]", 8)
    for dtype in ("float64", "Float64", "double[pyarrow]"):
        for shape in (100, 5000), (100, 4):
            title = f"df.cum.sum() {shape[0]} x {shape[1]}, {dtype}, a block a column"
            yield title, partial(typed_frame, "sum", shape, dtype)
    for method in ("sum", "max"):
        for dtype in ("float64", "float32"):
            yield f"da.cum.{method}('time') {dtype} (1024, 128, 128)", partial(cube, method, dtype)
    yield "cumsum float64 2^15, in cache", partial(array, "cumsum", (2**15,), 0, "float64")
    yield "df.cum.min() 100 x 4", partial(frame, "min", (100, 4))
    yield "new process, warm cache", partial(new_process, cold=False)
    yield "new process, first call ever", partial(new_process, cold=True)
    yield "cumsum float64 2^24, out=", partial(array, "cumsum", (2**24,), 0, "float64", True)
    for name in NAMES:
        for dtype in ("float32", "float64", "int64"):
            for shape, axis in seven_shapes(24):
                yield (
                    f"{name} {dtype} {shape} axis {axis}",
                    partial(array, name, shape, axis, dtype),
                )
    for shape, axis in seven_shapes(24):
        build = partial(array, "cumprod", shape, axis, "float32", extreme=True)
        yield f"cumprod float32, extreme factors {shape} axis {axis}", build
    floats = ("float32", "float64")
    for dtype in floats:
        for shape, axis in seven_shapes(24):
            yield f"cumargmax {dtype} {shape} axis {axis}", partial(positions, shape, axis, dtype)
    yield from running.workloads()
    reductions = [
        (name, each, False) for name in ("min", "argmin") for each in (*floats, "int64", "uint8")
    ]
    reductions += [(name, dtype, name != "sum") for name in ("argmin", "sum") for dtype in floats]
    for name, dtype, skipna in reductions:
        for shape, axis in seven_shapes(24):
            title = f"{name}{' skipna' * skipna} {dtype} {shape} axis {axis}"
            yield title, partial(reduction, name, shape, axis, dtype, skipna)
    for dtype in ("float16", *floats):
        yield f"floor {dtype} 2^24", partial(rounding, "floor", dtype)
        yield f"round(x, 2) {dtype} 2^24", partial(rounding, "round", dtype, 2)
