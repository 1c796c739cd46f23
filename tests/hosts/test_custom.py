"""Users' operators and steps on labelled data, on a cluster and in stored accumulators."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cumaccess as ca

from ..support.chunking import partitioned, random_slices
from ..support.functions import (
    WEIGHTED_MEAN,
    assert_equal,
    bucket,
    loop_of_scan,
    loop_of_steps,
    restock,
)
from ..support.tiers import exhaustive

nan = np.nan


@pytest.fixture
def sales():
    rng = np.random.default_rng(0)
    columns = {name: rng.integers(1, 60, 90) * 1.0 for name in ("sold", "low", "opening")}
    days = pd.date_range("2024-01-20", periods=90, freq="12h", tz="Europe/Berlin")
    return pd.DataFrame({"sku": rng.choice(["a", "b", "c", None], 90), **columns}, days)


def stocks(sales, reverse=False, monthly=False):
    months = pd.Series(sales.index.month).groupby(sales.sku.to_numpy()).diff().fillna(0) != 0
    keywords = {"by": sales.sku, "reset": months.to_numpy() & monthly, "reverse": reverse}
    values = sales.sold.to_numpy(), sales.low.to_numpy(), 100.0
    return loop_of_steps(restock, values, initial=sales.opening.to_numpy(), **keywords)


@pytest.mark.exhaustive
def test_operands_align_by_label(engine, sales):
    low, opening = (sales[name].sample(frac=1, random_state=1) for name in ("low", "opening"))
    keywords = {"initial": opening, "engine": engine.engine}
    found = sales.sold.cum.recurrence(restock, low, 100.0, by=sales.sku, **keywords)
    assert found.name == "sold"
    assert found.index.equals(sales.index)
    assert_equal(found, stocks(sales))
    kept = sales.cum.groupby("sku")[["sold"]].recurrence(restock, low, 100.0, **keywords)
    assert_equal(kept.sold, stocks(sales))
    with pytest.raises(ValueError, match="operand_1 must have all the data's labels"):
        sales.sold.cum.recurrence(restock, low[1:], 100.0, initial=0)


@pytest.mark.parametrize("reverse", [False, *exhaustive(True)])
@pytest.mark.parametrize("reset", ["MS", *exhaustive(None)])
def test_partitions(engine, dd, sales, reverse, reset):
    wanted, slices = (
        stocks(sales, reverse, bool(reset)),
        random_slices(np.random.default_rng(4), 90),
    )
    for frame in sales, dd.from_pandas(sales, 7), partitioned(dd, sales, slices):
        keywords = {"by": "sku", "reset": reset, "reverse": reverse, "engine": engine.engine}
        found = frame.cum["sold"].recurrence(
            restock, frame.low, 100.0, initial=frame.opening, **keywords
        )
        assert_equal(found if frame is sales else found.compute(), wanted)


def test_batches_of_a_table(sales):
    stock, found = ca.Accumulator(restock, reset="MS"), []
    for cut in random_slices(np.random.default_rng(5), 90, 9):
        stock, rows = pickle.loads(pickle.dumps(stock)), sales.iloc[cut]
        found.append(stock.update((rows.sold, rows.low, 100.0), rows.sku, initial=rows.opening))
    assert_equal(pd.concat(found), stocks(sales, monthly=True))


def test_each_column_has_its_own_results_and_dtypes(compiled_if_exhaustive):
    frame = pd.DataFrame(
        {"single": np.float32([4, 4, 1]), "whole": [9, 0, 0], "gappy": pd.array([1, None, 1])}
    )
    water, spills = frame.cum.recurrence(
        bucket, 5.0, initial=({"single": 0, "whole": 0, "gappy": 4}, 0)
    )
    assert water.dtypes.astype(str).tolist() == ["float32", "float64", "Float64"]
    assert water.astype(float).fillna(-1).T.to_numpy().tolist() == [
        [4, 5, 4.75],
        [5, 3.75, 2.8125],
        [4, -1, -1],
    ]
    assert spills.to_numpy().T.tolist() == [[0, 1, 1], [1, 1, 1], [0, 0, 0]]
    means = frame.cum.scan(WEIGHTED_MEAN, pd.Series([3, 1, None], dtype="Int64"))
    assert means.astype(float).fillna(-1).T.to_numpy().tolist() == [
        [4, 4, -1],
        [9, 6.75, -1],
        [1, -1, -1],
    ]
    across = frame[["single", "whole"]].cum.scan(ca.Operator(np.add, 0), axis=1)
    assert across.whole.tolist() == [13, 4, 1]
    with pytest.raises(TypeError, match="column 'name': scan needs real numbers"):
        frame.assign(name="x").cum.scan(WEIGHTED_MEAN, 1)


@pytest.mark.exhaustive
def test_each_result_goes_to_its_own_column(eager_threads):
    values = np.random.default_rng(8).integers(10**6, size=(200_000, 12))
    both = ca.Operator(
        lambda a, b: (a[0] + b[0], np.maximum(a[1], b[1])), (0, -np.inf), lift=lambda x: (x, x)
    )
    totals, peaks = pd.DataFrame(values).astype("Int64").cum.scan(both)
    assert_equal((totals, peaks), [values.cumsum(0), np.maximum.accumulate(values)])


def test_arrow_columns(compiled_if_exhaustive):
    pytest.importorskip("pyarrow")
    series = pd.Series([1, None, 4], dtype="int32[pyarrow]")
    pd.testing.assert_series_equal(
        series.cum.scan(ca.Operator(np.add, 0, finish=lambda total: total > 2)),
        pd.Series([False, None, True], dtype="bool[pyarrow]"),
    )


def test_a_cube_with_a_capacity_for_each_cell(engine, dask):
    rng = np.random.default_rng(6)
    coords = {"time": pd.date_range("2024", periods=30), "y": [3, 2, 1], "x": range(9)}
    rain = xr.DataArray(rng.random((30, 3, 9)) * 4, coords, name="rain", attrs={"units": "mm"})
    capacity = rain[0].drop_vars("time") + 3
    start = capacity / 2
    wanted = loop_of_steps(bucket, (rain.values, capacity.values), initial=(start.values, 0))
    capacity, start = capacity.sortby("y").T, start.sortby("y")
    keywords = {"dim": "time", "initial": (start, 0), "engine": engine.engine}
    for data in rain, rain.chunk(time=7, x=8), rain.to_dataset():
        found = data.cum.recurrence(bucket, capacity, **keywords)
        found = tuple(each.rain if isinstance(each, xr.Dataset) else each for each in found)
        assert_equal(found, wanted)
        assert all(each.dims == rain.dims and not each.attrs for each in found)
    means = rain.cum.scan(WEIGHTED_MEAN, rain.time.dt.day, dim="time", engine=engine.engine)
    days = np.arange(1, 31).reshape(-1, 1, 1)
    np.testing.assert_allclose(means, *loop_of_scan(WEIGHTED_MEAN, (rain.values, days)), 1e-13)


def test_lanes_do_not_wait_for_each_other(da):
    result = ca.recurrence(np.add, da.ones((4, 6), chunks=2), 0, initial=0)
    graph = dict(result.dask.cull([(result.name, 1, 2)]))
    assert sorted(key[1:] for key in graph if "steps" in key[0]) == [(0, 2), (1, 2)]
    assert result.compute()[:, 0].tolist() == [1, 2, 3, 4]


def test_a_changed_function_has_other_keys_in_dask(da):
    x = da.ones(4, chunks=2)
    names = {ca.recurrence(lambda s, x, k=k: s * k + x, x, initial=0).name for k in (1, 2, 1.0, 1)}
    assert len(names) == 3


@pytest.mark.exhaustive
def test_later_batches_may_widen_the_state():
    total = ca.Accumulator(ca.Operator(np.add, 0))
    mean = ca.Accumulator(lambda s, x, w: s + x * w, initial=0)
    assert [total.update(batch, [7] * 2).tolist() for batch in ([1, 2], [0.5, 1], [1, 1])] == [
        [1, 3],
        [3.5, 4.5],
        [5.5, 6.5],
    ]
    assert [mean.update(([1, 2], w)).tolist() for w in (1, 0.25, 1)] == [
        [1, 3],
        [3.25, 3.75],
        [4.75, 6.75],
    ]


@pytest.mark.parametrize(
    "dtypes", [["int32", "int64"], *exhaustive(["int32", "Int64"], ["Int32", "Int64"])]
)
def test_a_wider_batch_is_not_narrowed(dtypes):
    for function, keywords in (np.add, {"initial": 0}), (ca.Operator(np.add, 0), {}):
        for kind in pd.Series, *[np.array] * dtypes[1].islower():
            total = ca.Accumulator(function, **keywords)
            *_, last = (total.update(kind([2_000_000_000], dtype=each)) for each in dtypes)
            assert last.tolist() == [4_000_000_000]


def test_nullable_values_stay_exact_until_one_is_missing(dd):
    series = pd.Series([2**60, 1, None], dtype="Int64")
    assert series[:2].cum.recurrence(np.add, initial=0).tolist() == [2**60, 2**60 + 1]
    lazy = dd.from_pandas(series, 3).cum.recurrence(np.fmin, initial=5)
    assert lazy.dtype == lazy.compute().dtype == "Float64"
    assert lazy.compute().tolist() == [5, 1, 1]


def model(state, x):
    return state[0] + x, state[1] + 1


@pytest.mark.parametrize(
    "edited",
    [
        lambda state, x: (state[0] + x, state[1] + 1, state[2]),
        lambda state, x: state[0] + x,
        lambda state, x: (state[0] + x, state[1] + 0.5),
    ],
)
def test_a_function_whose_state_no_longer_fits(monkeypatch, edited):
    accumulator = ca.Accumulator(model, initial=(0, 0))
    accumulator.update([1.0, 2.0])
    stored = pickle.dumps(accumulator)
    assert_equal(pickle.loads(stored).update([4.0]), [[7], [3]])
    monkeypatch.setitem(globals(), "model", edited)
    with pytest.raises(ValueError, match="no longer fits"):
        pickle.loads(stored).update([4.0])


def test_an_accumulator_pickles_by_the_usual_rules():
    with pytest.raises((pickle.PicklingError, AttributeError), match="lambda"):
        pickle.dumps(ca.Accumulator(lambda s, x: s + x, initial=0))
    with pytest.raises(ValueError, match="reverse"):
        ca.Accumulator(model, initial=(0, 0), reverse=True)
    with pytest.raises(TypeError, match="needs initial"):
        ca.Accumulator(model).update([1])
