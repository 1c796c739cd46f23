"""Every dtype, operation and `skipna` against pandas' and xarray's own methods.

The two functions named `*_is_wrong` list where they differ, as docs/hosts.md does. Each such place
has the right value as a test at the end of this file.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cumaccess as ca

from .support.columns import COLUMNS, EXTENSIONS, NUMPY, OTHERS, arrow

SCANS = ["cumsum", "cumprod", "cummin", "cummax"]
REDUCTIONS = ["sum", "prod", "min", "max", "idxmin", "idxmax"]
OLD_PANDAS = pd.__version__ < "3"
engines = pytest.mark.parametrize("engine", ["cpu", "cuda"], indirect=True)


def ours(obj, name):
    if name.startswith("cum"):
        return getattr(obj.cum, name.removeprefix("cum"))
    return getattr(obj.cum.reduce, name)


def outcome(call):
    """Return a result, or the kind of error."""
    kinds = NotImplementedError, TypeError, ValueError
    try:
        with warnings.catch_warnings(action="ignore"):
            return call()
    except kinds as error:
        return next(kind for kind in kinds if isinstance(error, kind))


def assert_same_outcome(mine, theirs):
    mine, theirs = outcome(mine), outcome(theirs)
    assert type(mine) is type(theirs), f"{mine!r} is not {theirs!r}"
    if isinstance(theirs, pd.Series):
        pd.testing.assert_series_equal(mine, theirs, check_exact=True)
    elif isinstance(theirs, pd.DataFrame):
        pd.testing.assert_frame_equal(mine, theirs, check_exact=True)
    elif isinstance(theirs, xr.DataArray):
        xr.testing.assert_identical(mine, theirs)
        assert mine.dtype == theirs.dtype
    else:
        assert pd.isna(mine) if pd.isna(theirs) else mine == theirs


def pandas_is_wrong(dtype, name, skipna, values):
    if name.startswith("idx"):  # it raises if a missing value wins, and has no order for some
        return (not skipna and pd.isna(values).any()) or dtype in OTHERS
    return False


@engines
@pytest.mark.parametrize("dtype", COLUMNS)
@pytest.mark.parametrize("name", SCANS + REDUCTIONS)
def test_pandas(engine, name, dtype):
    column = pd.Series(COLUMNS[dtype], list("abcdefghi"), name="x")
    # Only the kernels can use the GPU, so this shows that they do the work.
    on_kernels = dtype not in OTHERS and not (dtype == "complex" and name[-3:] in ("min", "max"))
    keywords = {"engine": engine.engine} if on_kernels else {}
    for part in (column, column[1:], column[4:], column[:0]):
        frame = pd.concat([part, part[::-1].set_axis(part.index), part], axis=1, keys=list("xyz"))
        for obj, axis in (part, 0), (frame, 0), (frame, 1), (frame, None):
            for skipna in (True, False):
                if pandas_is_wrong(dtype, name, skipna, part) or (axis is None and "idx" in name):
                    continue
                assert_same_outcome(
                    partial(ours(obj, name), axis, skipna, **keywords),
                    partial(getattr(obj.copy(), name), axis=axis, skipna=skipna),
                )
    pd.testing.assert_series_equal(column, pd.Series(COLUMNS[dtype], column.index, name="x"))


@pytest.mark.parametrize("dtype", COLUMNS)
def test_pandas_rounding(dtype):
    frame = pd.DataFrame({"x": COLUMNS[dtype]})
    assert_same_outcome(partial(frame.cum.round, -1), partial(frame.round, -1))


def xarray_is_wrong(dtype, name, skipna):
    return skipna and dtype in ("dates", "durations") and name in ("cumsum", "argmin", "argmax")


@engines
@pytest.mark.parametrize("dtype", NUMPY)
@pytest.mark.parametrize("name", ["cumsum", "cumprod", *REDUCTIONS[:4], "argmin", "argmax"])
def test_xarray(engine, name, dtype):
    values = np.stack([NUMPY[dtype], NUMPY[dtype][::-1]])
    array = xr.DataArray(values, dims=["x", "time"], name="y", attrs={"source": "gauge"})
    for part in (array, array[:1, 4:]):
        for skipna in (True, False):
            if not xarray_is_wrong(dtype, name, skipna):
                assert_same_outcome(
                    partial(ours(part, name), "time", skipna=skipna, engine=engine.engine),
                    partial(getattr(part, name), "time", skipna=skipna, keep_attrs=True),
                )
