"""`.cum.reduce.scan`, against a loop over an operator that does not commute."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cumaccess as ca

from ..support.chunking import partitioned
from ..support.tables import assert_alike
from ..support.versions import OLD_XARRAY


def compose(left, right):
    return left[0] * right[0], left[1] * right[0] + right[1]


# The 7 tells the identity's result from an accidental 0.
AFFINE = ca.Operator(compose, (1, 0), lift=lambda x, a: (a, x), finish=lambda s: s[1] + 7)
ROWS = 24
EDGES = [0, 0, 1, 3, 5, 8, 8, 11, 13, 16, 19, 22, ROWS]  # enough chunks to merge in a tree
KEYS = [{}, {"by": "k"}, {"reset": "MS"}, {"by": "k", "reset": "MS"}]


def loop(values, factors, skipna=True):
    state = 0
    for x, a in zip(values, np.broadcast_to(factors, len(values)), strict=True):
        if not (pd.isna(x) or pd.isna(a)):
            state = state * a + x
        elif not skipna:
            return np.nan
    return state + 7


def table(seed=0):
    """Return rows in January and March, and a factor for each."""
    rng = np.random.default_rng(seed)
    times = pd.date_range("2024-01-20", periods=12).append(pd.date_range("2024-03-01", periods=12))
    columns = {name: rng.integers(-9, 9, ROWS) for name in "xyz"}
    frame = pd.DataFrame(columns | {"k": rng.integers(0, 3, ROWS)}, times.rename("time"))
    frame = frame.astype({"x": float, "y": float})
    frame.iloc[5, 0] = np.nan
    return frame, pd.Series(rng.choice([-2, -1, 2, 3], ROWS), frame.index)


def expected(series, factors, keys, by=None, reset=None, skipna=True):
    rows = pd.Series(range(ROWS), series.index)
    factors = factors.reindex(series.index) if isinstance(factors, pd.Series) else factors

    def reduced(own):
        own = (own.sort_index() if reset else own).to_numpy(int)
        return loop(series.iloc[own], np.broadcast_to(factors, ROWS)[own], skipna)

    if not (by or reset):
        return reduced(rows)
    grouped = rows.groupby(keys) if by else rows
    return (grouped.resample(reset) if reset else grouped).apply(reduced)


def assert_values(found, wanted):
    found = found.to_numpy(float, na_value=np.nan) if isinstance(found, pd.Series) else found
    np.testing.assert_array_equal(np.nan if found is pd.NA else found, wanted)


def in_partitions(dd, obj):
    return partitioned(dd, obj, [slice(*each) for each in pairwise(EDGES)])


@pytest.mark.parametrize("by", [None, np.arange(20_000) % 3], ids=["whole", "groups"])
def test_engines(engine, by):
    rng = np.random.default_rng(0)
    x, a = rng.integers(-9, 9, (20_000, 2)), rng.choice([-1, 1], 20_000)
    array = xr.DataArray(engine.put(x), dims=["t", "lane"])
    factors, keywords = xr.DataArray(engine.put(a), dims="t"), {"dim": "t", "engine": engine.engine}
    found = array.cum.reduce.scan(AFFINE, factors, by=by, **keywords)
    groups = [slice(None)] if by is None else [by == key for key in range(3)]
    wanted = [[loop(lane[rows], a[rows]) for lane in x.T] for rows in groups]
    assert_values(engine.get(found.data), np.squeeze(wanted))
    nothing = array[:0].cum.reduce.scan(AFFINE, factors[:0], **keywords)
    assert engine.get(nothing.data).tolist() == [7, 7]


@pytest.mark.usefixtures("interpreted")
class TestPandas:
    @pytest.mark.parametrize("keys", KEYS, ids=str)
    @pytest.mark.parametrize("skipna", [True, False])
    def test_columns_of_every_form(self, keys, skipna):
        frame, a = table()
        frame = frame.assign(n=frame.x.astype("Int64"), r=frame.x.astype("int64[pyarrow]"))
        frame = frame.sample(frac=1, random_state=0)
        found = frame.cum.reduce.scan(AFFINE, a, skipna=skipna, **keys)
        assert found.axes[0].equals(frame.cum.reduce.mean(**keys).axes[0])
        for name in "xyznr":
            assert_values(found[name], expected(frame[name], a, frame.k, skipna=skipna, **keys))
        if keys:
            assert found.dtypes[list("xznr")].tolist() == frame.dtypes[list("xznr")].tolist()

    def test_an_operand_for_each_column(self):
        (frame, _), (other, _) = table(), table(1)
        found = frame.cum.reduce.scan(AFFINE, other.iloc[::-1, ::-1])
        assert found.to_dict() == {name: loop(frame[name], other[name]) for name in frame}

    def test_across_the_columns(self):
        (frame, _), by = table(), np.array([0, 1, 0, 0])
        a = pd.Series([2, -1, 3, -2], frame.columns)
        found = frame.cum.reduce.scan(AFFINE, a[::-1], axis=1)
        assert found.tolist() == [loop(row, a) for row in frame.to_numpy()]
        found = frame.cum.reduce.scan(AFFINE, a, axis=1, by=by)
        assert found[0].tolist() == [loop(row[by == 0], a[by == 0]) for row in frame.to_numpy()]

    def test_order_by(self):
        frame, a = table()
        order, ranked = frame.y.argsort(kind="stable"), frame.cum.groupby(order_by="y")
        wanted = loop(frame.x.iloc[order], a.iloc[order])
        assert ranked["x"].reduce.scan(AFFINE, a) == ranked.reduce.scan(AFFINE, a).x == wanted
        found = frame.cum.groupby("k", order_by="y")["x"].reduce.scan(AFFINE, a)
        assert_values(found, expected(frame.x.iloc[order], a, frame.k, by="k"))

    def test_several_results_and_numeric_only(self):
        frame = pd.DataFrame({"a": [2, 3, 4], "text": list("abc")})
        slope, shift = frame.cum.reduce.scan(ca.Operator(compose, (1, 0)), 1, numeric_only=True)
        assert (slope.to_dict(), shift.to_dict()) == ({"a": 24}, {"a": 17})

    @pytest.mark.parametrize("dtype", ["float64", "Int64", "double[pyarrow]"])
    def test_no_values(self, dtype):
        gaps = pd.Series([None, None], dtype=dtype)
        assert gaps.cum.reduce.scan(AFFINE, 2) == 7
        assert pd.isna(gaps.cum.reduce.scan(AFFINE, 2, skipna=False))
        assert gaps[:0].cum.reduce.scan(AFFINE, 2, skipna=False) == 7
        assert gaps[:0].to_frame().cum.reduce.scan(AFFINE, 2).tolist() == [7]
        assert gaps.to_frame().iloc[:, :0].cum.reduce.scan(AFFINE, 2, axis=1).tolist() == [7, 7]

    def test_bad_input(self):
        frame, a = table()
        with pytest.raises(ValueError, match="axis must be 0 or 1"):
            frame.cum.reduce.scan(AFFINE, a, axis=None)
        with pytest.raises(ValueError, match="operand_1 must have all the data's labels"):
            frame.cum.reduce.scan(AFFINE, a[1:])
        for keys in KEYS:
            with pytest.raises(TypeError, match="column 'text': scan needs real numbers"):
                frame.assign(text="a").cum.reduce.scan(AFFINE, a, **keys)


@pytest.mark.usefixtures("interpreted")
class TestXarray:
    @pytest.mark.parametrize("keys", KEYS, ids=str)
    @pytest.mark.parametrize("is_lazy", [False, True])
    def test_variables(self, request, keys, is_lazy):
        frame, a = table()
        frame = frame.sample(frac=1, random_state=0)
        data = xr.Dataset({"v": (("lane", "time"), frame[["x", "y"]].T), "c": 5})
        data = data.assign_coords(time=frame.index, k=("time", frame.k))
        factors = xr.DataArray(a)
        if is_lazy:
            request.getfixturevalue("dask")
            data = data.chunk(time=tuple(np.diff(EDGES).tolist()), lane=1)
            factors = factors.chunk(time=7)
        found = data.cum.reduce.scan(AFFINE, factors, dim="time", **keys)
        means = data.compute().cum.reduce.mean("time", **keys)
        assert bool(found.chunks) == is_lazy
        xr.testing.assert_identical(found.isnull(), means.isnull())  # as empty periods are
        assert found.c == 5
        for lane, name in enumerate("xy"):
            values = found.v.isel(lane=lane).values.ravel()
            wanted = np.ravel(expected(frame[name], a, frame.k, **keys))
            has_rows = np.ravel(expected(frame.z * 0 + 1, 1, frame.k, **keys)) > 7
            assert_values(values[~np.isnan(values)], wanted[has_rows])

    @pytest.mark.skipif(OLD_XARRAY, reason="its trees cannot hold nullable variables")
    def test_trees_and_keepdims(self):
        frame, a = table()
        data = xr.Dataset({"x": frame.x, "n": frame.z.astype("Int64"), "c": 5})
        tree = xr.DataTree.from_dict({"a": data, "b": xr.Dataset({"c": 1})})
        found = tree.cum.reduce.scan(AFFINE, a, keepdims=True)
        assert found["a"].x.values.tolist() == [loop(frame.x, a)]
        assert found["a"].n.values.tolist() == [loop(frame.z, a)]
        assert (found["a"].c, found["b"].c) == (5, 1)
        found = data.cum.groupby(order_by=-data.n.astype(int)).reduce.scan(AFFINE, a)
        order = (-frame.z).argsort(kind="stable")
        assert found.x == loop(frame.x.iloc[order], a.iloc[order])

    def test_bad_input(self):
        array = xr.DataArray(np.ones((2, 2)), dims=["a", "b"])
        with pytest.raises(ValueError, match="scan needs a single dim"):
            array.cum.reduce.scan(AFFINE, 2)
        with pytest.raises(TypeError, match="not complex128"):
            (array * 1j).cum.reduce.scan(AFFINE, 2, dim="a")


@pytest.mark.usefixtures("interpreted")
class TestDaskFrames:
    @pytest.mark.parametrize("keys", KEYS, ids=str)
    def test_partitions(self, dd, keys):
        frame, a = table()
        frame = frame[["k", "x"]].assign(n=frame.z.astype("Int64"))
        found = in_partitions(dd, frame).cum.reduce.scan(AFFINE, in_partitions(dd, a), **keys)
        assert_alike(found.compute(), frame.cum.reduce.scan(AFFINE, a, **keys))

    @pytest.mark.parametrize("skipna", [True, False])
    def test_an_operand_that_is_missing_in_one_partition(self, dd, skipna):
        frame, a = table()
        frame = frame.assign(a=a.mask(a.index.day == 25)).astype("Int64")
        lazy = in_partitions(dd, frame)
        found = lazy.cum["z"].reduce.scan(AFFINE, lazy.a, skipna=skipna).compute()
        assert found == loop(frame.z, frame.a) if skipna else found is pd.NA

    def test_operands_by_position_across_and_no_rows(self, dd):
        frame, a = table()
        lazy = in_partitions(dd, frame)
        assert lazy.x.cum.reduce.scan(AFFINE, a.to_numpy()).compute() == loop(frame.x, a)
        found = lazy.cum.reduce.scan(AFFINE, lazy * 2, axis=1)
        assert_alike(found.compute(), frame.cum.reduce.scan(AFFINE, frame * 2, axis=1))
        none = lazy[lazy.k < 0]
        assert none.cum.reduce.scan(AFFINE, none.k).compute().tolist() == [7] * 4

    def test_times_that_go_back(self, dd):
        frame, a = table()
        within = frame.x.iloc[np.r_[0, 2, 1, 3:ROWS]]
        found = in_partitions(dd, within).cum.reduce.scan(AFFINE, a, reset="MS")
        assert_values(found.compute(), expected(frame.x, a, None, reset="MS"))
        with pytest.raises(ValueError, match="sort the frame by time"):
            in_partitions(dd, frame.x[::-1]).cum.reduce.scan(AFFINE, a, reset="MS").compute()
