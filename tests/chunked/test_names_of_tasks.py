"""Lazy calls that are computed together, with arguments that dask's own tokens take for equal."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import cumaccess as ca

from ..support.columns import arrow

VALUES = np.array([1.0, 2.0, 4.0, 8.0])
LARGE = 2**60


def halves(values):
    return values[:4], values[4:]


# In each pair, the first three rows are two groups and then one.
KEYS = {
    "slices of strings": halves(pd.array(list("abazcccz"), "string[pyarrow]")),
    "slices of pandas' Arrow": halves(arrow([0, 1, 0, 9, 2, 2, 2, 9])),
    "slices of pyarrow's": halves(pa.array([0, 1, 0, 9, 2, 2, 2, 9])),
    "slices of polars'": halves(pl.Series(list("abazcccz"))),
    "large integers": [pd.array([LARGE, LARGE + step, LARGE, None], "Int64") for step in (1, 0)],
    "one text": [np.array(each.split(), object) for each in ("a a-a a b", "a a a a-b")],
}


@pytest.mark.parametrize("name", KEYS)
def test_keys(interpreted, dask, da, dd, name):
    array, series = da.from_array(VALUES, 2), dd.from_pandas(pd.Series(VALUES), 2)
    for scan in (lambda by: ca.cumsum(array, by=by)), (lambda by: series.cum.sum(by=by)):
        found = dask.compute(*map(scan, KEYS[name]))
        assert [list(each)[:3] for each in found] == [[1, 2, 5], [1, 3, 7]]
    totals = dask.compute(*(series.cum.reduce.sum(by=by) for by in KEYS[name]))
    assert [each.iloc[0] for each in totals] == [5, 7]


def test_a_transposed_decay(interpreted, dask, da):
    x, decay = da.ones((2, 2), chunks=1), np.array([[0, 0.25], [0.5, 0]])
    found = dask.compute(*(ca.cumsum(x, 0, decay=each) for each in (decay, decay.T)))
    assert [each[1, 0] for each in found] == [1.5, 1.25]


def test_slices_as_decay(interpreted, dask, dd):
    series = dd.from_pandas(pd.Series(VALUES), 2)
    decays = halves(arrow([0.0] * 4 + [1.0] * 4))
    found = dask.compute(*(series.cum.sum(decay=each) for each in decays))
    assert [each.tolist() for each in found] == [[1, 2, 4, 8], [1, 3, 7, 15]]


def test_labels_that_are_looked_up(interpreted, dask):
    x = xr.DataArray([2, 1], dims="t").chunk(1)
    labels = [np.array(each, object) for each in (["a-b", "c"], ["a", "b-c"])]
    found = dask.compute(*(x.assign_coords(t=each).cum.idxmax("t") for each in labels))
    assert [each.values.tolist() for each in found] == [["a-b"] * 2, ["a"] * 2]


def test_equal_calls_share_their_tasks(interpreted, dask, da, dd):
    array, series = da.from_array(VALUES, 2), dd.from_pandas(pd.Series(VALUES), 2)
    for scan in (lambda **k: ca.cumsum(array, **k)), series.cum.sum:
        one, other = (scan(by=VALUES > 2, decay=VALUES / 8) for _ in range(2))
        assert one.__dask_keys__() == other.__dask_keys__()
