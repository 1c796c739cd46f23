"""An `initial` that differs from element to element, against a serial loop."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cumaccess as ca

from ..support.cases import assert_close
from ..support.per_element import STOCK, as_xarray, check_everywhere, random_case
from ..support.serial import serial
from ..support.tiers import sampled

SEEDED = "cumsum", "cumprod", "cummin", "cummax", "logcumsumexp", "drawdown"


@pytest.mark.parametrize(("name", "seed"), sampled(product(SEEDED, range(8)), 3))
def test_each_run_starts_from_its_first_element(interpreted, da, name, seed):
    check_everywhere(da, name, *random_case(seed, name))


@pytest.mark.parametrize(
    ("name", "dtype", "seed"),
    sampled([("cumsum", "f8", 0), ("cummax", "f2", 1), ("cumprod", "i8", 4)], 3),
)
def test_starts_in_kernels(scan, name, dtype, seed):
    x, keywords = random_case(seed, name, (700,), dtype=dtype)
    assert_close(scan(name, x, 0, **keywords), serial(name, x, **keywords))


@pytest.mark.exhaustive
@pytest.mark.parametrize(("shape", "axis"), [((40_001,), 0), ((2, 20_000), 1), ((9_000, 5), 0)])
def test_starts_of_long_lanes(engine, eager_threads, shape, axis):
    x, keywords = random_case(1, shape=shape, axis=axis)
    keywords["by"] = [np.random.default_rng(0).integers(3_000, size=shape[axis])]
    assert_close(engine("cumsum", x, axis, **keywords), serial("cumsum", x, axis, **keywords))


def test_starts_of_other_dtypes(interpreted):
    by, big = [0, 1, 0], 2**62 + 1
    assert ca.cumsum([1, 1, 1], initial=[big, 5, 0], by=by).tolist() == [big + 1, 6, big + 2]
    assert ca.cumsum([1j, 1, 1], initial=[1, 2j, 0], by=by).tolist() == [1 + 1j, 1 + 2j, 2 + 1j]
    days = np.array([3, 1, 2], "M8[D]")
    peaks = np.array([4, 3, 5], "M8[D]")
    assert ca.drawdown(days, initial=peaks, by=by).astype(int).tolist() == [-1, -2, -2]
    spans = np.array([1, 2, 2**62], "m8[s]")
    with pytest.raises(ValueError, match="overflow"):
        ca.cumsum(spans, initial=spans, reset=[False, False, True])
    found = ca.cumsum(np.ma.array([1, 2, 3]), initial=np.ma.array([5, 6, 7], mask=by), by=by)
    assert found.tolist() == [6, None, 9]


SOLD, BOTH = [11, 22, 14, 26], [[11, 10.5], [22, 20], [14, 10.5], [26, 21]]


@pytest.mark.parametrize("dtype", ["int64", "float64", "Int64", "int64[pyarrow]"])
def test_starts_go_by_the_rows_labels(interpreted, dtype):
    opening, frame = STOCK.opening.astype(dtype)[::-1], STOCK[["sku", "sold", "lost"]]
    assert STOCK.sold.cum.sum(initial=opening, by=STOCK.sku).tolist() == SOLD
    assert STOCK.sold.astype(dtype).cum.sum(initial=opening, by=STOCK.sku).tolist() == SOLD
    assert frame.cum.sum(initial=opening, by="sku").values.tolist() == BOTH
    table = pd.DataFrame({"lost": opening, "sold": STOCK.opening})
    assert frame.cum.sum(initial=table, by="sku").values.tolist() == BOTH
    across = STOCK[["sold", "lost"]].T.cum.sum(axis=1, initial=opening, by=list("abab"))
    assert across.T.values.tolist() == BOTH
    data = xr.Dataset.from_dataframe(frame)
    for initial in opening, as_xarray(opening):
        assert data.cum.sum("index", initial=initial, by="sku").sold.values.tolist() == SOLD


def test_starts_with_gaps_and_zones(interpreted):
    opening = pd.Series([10, None, None, 1], STOCK.index, "Int64")
    found = STOCK.sold.astype("Int64").cum.sum(initial=opening, by=STOCK.sku, skipna=False)
    assert found.tolist() == [11, pd.NA, 14, pd.NA]
    with pytest.raises(ValueError, match="cannot be missing"):
        STOCK.sold.cum.sum(initial=opening, by=STOCK.sku)
    times = pd.Series(pd.date_range("2020", periods=3, tz="Asia/Tokyo"))
    found = times.cum.max(initial=times[::-1].set_axis(times.index), reset=[False, True, False])
    assert found.tolist() == times[[2, 1, 2]].tolist()


def test_a_series_that_fits_both_ways_is_refused(interpreted):
    frame = pd.DataFrame(np.ones((3, 2)))
    assert frame.cum.sum(initial=pd.Series([10, 20])).iloc[0].tolist() == [11, 21]
    assert frame[:2].cum.sum(initial=pd.Series([10, 20])).iloc[0].tolist() == [11, 21]
    assert frame.cum.sum(initial=pd.Series([7, 7, 7])).iloc[0].tolist() == [8, 8]
    with pytest.raises(ValueError, match="two ways"):
        frame.cum.sum(initial=pd.Series([10, 20, 30]))


def test_starts_of_lazy_frames(interpreted, dd):
    lazy = dd.from_pandas(STOCK, 1).repartition(divisions=[5, 6, 8, 8])
    for initial in lazy.opening, STOCK.opening, STOCK.opening.values, [10, 20, 0, 0]:
        assert lazy.sold.cum.sum(initial=initial, by=lazy.sku).compute().tolist() == SOLD
    for initial in lazy.opening, STOCK.opening, STOCK[["opening"]].values:
        found = lazy[["sku", "sold", "lost"]].cum.sum(initial=initial, by="sku")
        assert found.compute().values.tolist() == BOTH


@pytest.mark.parametrize("convert", [lambda each: each, lambda each: each.to_xarray()])
def test_each_batch_has_its_own_starts(interpreted, convert):
    total, found = ca.Accumulator("sum", by="sku"), []
    shared = ca.Accumulator("sum", by="sku", initial=convert(STOCK.opening))
    for batch in STOCK[:1], STOCK[1:3], STOCK[3:]:
        data = convert(batch[["sku", "sold"]])
        found += total.update(data, initial=convert(batch.opening)).sold.values.tolist()
        assert shared.update(data).sold.values[-1] == found[-1]
    assert found == SOLD
    with pytest.raises(ValueError, match="every batch must have initial"):
        total.update(data)
    assert total.update(data, initial=0).sold.values.tolist() == [30]


@pytest.mark.parametrize("method", ["sum", "max"])
@pytest.mark.parametrize("later", [pd.Series([0.5, 1]), pd.Series([None, 1], dtype="Int64")])
def test_starts_outlast_a_change_of_dtype(interpreted, method, later):
    total = ca.Accumulator(method, gaps="carry")
    total.update(pd.Series([1, 2]), by=[0, 1], initial=[10, 20])
    wanted = [11 + later.fillna(0)[0], 23] if method == "sum" else [10, 20]
    assert total.update(later, by=[0, 1], initial=[0, 0]).tolist() == wanted


def test_starts_that_batches_cannot_have(interpreted):
    with pytest.raises(ValueError, match="give it to update"):
        ca.Accumulator("sum", initial=[1, 2]).update([1, 2])
    (total := ca.Accumulator("sum")).update([1, 2], initial=5)
    with pytest.raises(ValueError, match="only if the first batch's had"):
        total.update([1, 2], initial=[1, 2])


@pytest.mark.parametrize("name", ["cumsum", "cumprod", "cummax", "logcumsumexp"])
@pytest.mark.parametrize("keywords", [{"reverse": True}, {"by": [0, 1, 0, 1], "exclusive": True}])
def test_gradients_of_starts(interpreted, torch, name, keywords):
    given = [torch.tensor(e, requires_grad=True) for e in np.random.default_rng(0).random((2, 4))]
    function = getattr(ca, name)
    assert torch.autograd.gradcheck(lambda x, y: function(x, initial=y, **keywords), given)
