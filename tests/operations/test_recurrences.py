"""Starts, bounds and decays that differ from element to element, against a serial loop."""

import inspect
import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy import inf, nan

import cumaccess as ca

from ..support.cases import assert_close
from ..support.serial import serial
from ..support.tiers import sampled
from ..support.versions import OLD_XARRAY

SEEDED = "cumsum", "cumprod", "cummin", "cummax", "logcumsumexp", "drawdown"
CUTS = [0, 1, 1, 7, 8, 20, 30]  # some batches have one step, or none


def as_xarray(series):
    """An old xarray cannot index Arrow's arrays."""
    return (series.astype("int64") if OLD_XARRAY else series).to_xarray()


def random_case(seed, name="cumsum", shape=(30, 3), axis=0, dtype=float):
    """Return data, and keywords with an `initial` of their shape."""
    rng = np.random.default_rng(seed)
    x = rng.choice([-1, 1, 1] if name == "cumprod" else range(-6, 7), shape).astype(dtype)
    if x.dtype.kind == "f":
        x[rng.random(shape) < 0.2] = nan
    flags = {each: bool(rng.integers(2)) for each in ("reverse", "exclusive")}
    keywords = flags | {"skipna": seed % 4 < 3, "gaps": ["fill", "keep", "carry"][seed % 3]}
    keywords["initial"] = rng.integers(1, 9, shape)
    if seed % 5 < 3:
        keywords["by"] = [rng.integers(4, size=shape[axis])]
    if seed % 2 == 0:
        keywords["reset"] = rng.random(shape) < 0.15
    accepted = inspect.signature(getattr(ca, name)).parameters
    return x, {key: value for key, value in keywords.items() if key in accepted}


def part(keywords, rows):
    """Return the keywords that are arrays, for some steps."""
    arrays = {k: v[rows] for k, v in keywords.items() if isinstance(v, np.ndarray)}
    return arrays | ({"by": keywords["by"][0][rows]} if "by" in keywords else {})


def check_everywhere(da, name, x, keywords):
    """Check a call on an array, a masked one, dask's, and batches."""
    function, wanted = getattr(ca, name), serial(name, x, **keywords)
    assert_close(function(x, 0, **keywords), wanted)
    if name != "logcumsumexp":  # whose result for no values is not masked
        assert_close(function(np.ma.masked_invalid(x), 0, **keywords).filled(nan), wanted)
    lazy = da.from_array(x, ((1, 12, 1, 16), 2))
    assert_close(function(lazy, 0, **keywords).compute(), wanted)
    if not keywords["reverse"]:
        options = {k: v for k, v in keywords.items() if k not in part(keywords, slice(0))}
        method = {"logcumsumexp": "logsumexp"}.get(name, name.removeprefix("cum"))
        total = ca.Accumulator(method, **options)
        for rows in map(slice, CUTS, CUTS[1:]):
            assert_close(total.update(x[rows], **part(keywords, rows)), wanted[rows])
            total = pickle.loads(pickle.dumps(total))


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


STOCK = pd.DataFrame(
    {"sku": list("abab"), "sold": [1, 2, 3, 4], "lost": [0.5, 0, 0, 1], "opening": [10, 20, 0, 0]},
    index=[5, 6, 7, 8],
)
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


RULES = "bounds", "lower", "upper", "leaky", "growing", "turning", "complex"


def random_rule(rule, seed, shape=(30, 3), dtype=float):
    """Return data, and keywords that change each step of their sum along axis 0."""
    x, keywords = random_case(seed, shape=shape, dtype=dtype)
    rng = np.random.default_rng([seed, 1])
    keywords["initial"] = [keywords["initial"], None, 2][seed // 2 % 3]
    lower, upper = rng.integers(-9, 3, shape[:1]), rng.integers(2, 12, shape)
    if rule in ("lower", "upper"):
        return x, keywords | {rule: lower if rule == "lower" else upper}
    if rule in ("turning", "complex"):
        decay = rng.choice([0, 0.5, -1] + [1j, 0.6 - 0.8j] * 9 * (rule == "turning"), shape)
        return x * (1 + 2j) if rule == "complex" or seed % 2 else x, keywords | {"decay": decay}
    keywords |= {"lower": [lower, 1][seed % 2], "upper": np.where(upper > 9, inf, upper)}
    if rule == "leaky":
        keywords["decay"] = [rng.choice([0, 0.5, 0.9, 1], shape), 0.75][seed // 4 % 2]
    return x, keywords | ({"decay": 2, "upper": upper} if rule == "growing" else {})


@pytest.mark.parametrize(("rule", "seed"), sampled(product(RULES, range(8)), 3))
def test_each_step_has_its_own_rule(interpreted, da, rule, seed):
    check_everywhere(da, "cumsum", *random_rule(rule, seed))
    x, keywords = random_rule(rule, seed, dtype=int)
    keywords |= {"gaps": "fill"}
    assert_close(ca.cumsum(x, 0, **keywords), serial("cumsum", x, **keywords))


KERNELS = [
    ("bounds", "f4"),
    ("leaky", "f8"),
    ("bounds", "i2"),
    ("turning", "f8"),
]


@pytest.mark.parametrize(("rule", "dtype"), sampled(KERNELS, 4))
def test_rules_in_kernels(scan, rule, dtype):
    x, keywords = random_rule(rule, 2, (700,), dtype)
    keywords = {k: v for k, v in keywords.items() if k not in ("by", "reset")} | {"gaps": "fill"}
    assert_close(scan("cumsum", x, 0, **keywords), serial("cumsum", x, **keywords))


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("rule", "seed", "shape"),
    [("bounds", 1, (9_000, 5)), ("growing", 9, (40_001,)), ("turning", 9, (40_001,))],
)
def test_rules_of_long_lanes(engine, eager_threads, rule, seed, shape):
    x, keywords = random_rule(rule, seed, shape)
    assert_close(engine("cumsum", x, 0, **keywords), serial("cumsum", x, **keywords))


def test_growth_that_bounds_hold_does_not_overflow(interpreted):
    x = np.full(5_000, -5.0)
    for initial, end in (4, 0), (6, 10):
        assert (ca.cumsum(x, decay=2, lower=0, upper=10, initial=initial)[3:] == end).all()


def test_steps_of_any_size(interpreted):
    x, upper = [1e305, -1e305, 0, inf, -inf, 1], [inf, 9, 9, inf, 9, 9]
    for more in {}, {"decay": 1}:
        assert ca.cumsum(x, lower=-3, upper=upper, **more).tolist() == [1e305, 0, 0, inf, -3, -2]
        found = ca.cumsum([1e308, 1e308, -1e308, -1e308] * 2, lower=0, upper=[5] * 8, **more)
        assert found.tolist() == [5, 5, 0, 0] * 2


def test_a_missing_decay_spoils_all_but_a_skipped_step(interpreted):
    for more in {"upper": 9}, {"dtype": complex}:
        found = ca.cumsum([2, nan, 1, 1, 1], decay=[1, nan, 0.5, nan, 0], skipna=True, **more)
        np.testing.assert_array_equal(found, [2, 2, 2, nan, nan])


def test_bounds_of_integers_and_durations_are_exact(interpreted):
    big = 2**62 + 1
    assert ca.cumsum([big] * 3, upper=[big - 1, inf, big]).tolist() == [big - 1, 2**63 - 1, big]
    spans = pd.Series(pd.to_timedelta([5, None, 5], "s"))
    found = spans.cum.sum(upper=pd.Series(pd.to_timedelta([9, 2, 4], "s"), [2, 1, 0]), gaps="fill")
    assert found.dt.seconds.tolist() == [4, 2, 7]
    small = pd.Series([-100, -100], dtype="int8[pyarrow]")
    with pytest.raises(ValueError, match="overflow"):
        small.cum.sum(upper=[1, 2])
    with pytest.raises(ValueError, match="lower must fit"):
        small.cum.sum(lower=[0, -inf])


@pytest.mark.parametrize("dtype", ["int64", "float64", "Int64", "int64[pyarrow]"])
def test_bounds_go_by_labels(interpreted, dd, dtype):
    room, frame = pd.Series([9, 2, 1, 0], [8, 7, 6, 5], dtype), STOCK[["sku", "sold", "lost"]]
    wanted = [[0, 0], [1, 0], [2, 0], [5, 1]]
    assert STOCK.sold.astype(dtype).cum.sum(upper=room, by=STOCK.sku).tolist() == [0, 1, 2, 5]
    in_order = room.sort_index()
    for upper in room, pd.DataFrame({"lost": room, "sold": room}), in_order.tolist():
        assert frame.cum.sum(upper=upper, by="sku").values.tolist() == wanted
    lazy = dd.from_pandas(frame.assign(room=room), 3)
    for upper in room, lazy.room, in_order.array:
        found = lazy[[*frame]].cum.sum(lower=0, upper=upper, by="sku", decay=1)
        assert found.compute().values.tolist() == wanted
    data = xr.Dataset.from_dataframe(frame).chunk(index=3)
    for upper in room, {"sold": as_xarray(room), "lost": inf}:
        assert data.cum.sum("index", upper=upper, by="sku").sold.values.tolist() == [0, 1, 2, 5]
    total = ca.Accumulator("sum", upper=room, by="sku")
    assert [total.update(frame[k : k + 1]).values[0].tolist() for k in range(4)] == wanted


@pytest.mark.parametrize(("dtype", "decay"), sampled(product(["f8", "f2"], [None, 1]), 4))
def test_a_missing_bound_spoils_all_but_a_skipped_step(scan, dtype, decay):
    x, room = (
        np.array([[4, nan, 4, 1, 1], [nan] * 5], dtype),
        np.array([[9, nan, 7, nan, 9], [nan] * 5]),
    )
    found = scan("cumsum", x, 1, lower=0, upper=room, decay=decay, skipna=True)
    np.testing.assert_array_equal(found, [[4, 4, 7, nan, nan], [0] * 5])


def test_a_single_step_with_a_decay_that_has_no_axis(compiled_if_exhaustive):
    assert ca.cumsum(np.ones((1, 2)), 0, lower=0, decay=np.array(0.5)).tolist() == [[1, 1]]


def test_bounds_on_a_device(scan):
    x, rising = np.full((2, 3), 4, "f4"), np.float32([1, 6, 9])
    lower, upper = scan.view(rising), scan.view(np.stack([rising + 1] * 2))
    assert scan("cumsum", x, 1, lower=0, upper=upper).tolist() == [[2, 6, 10]] * 2
    assert scan("cumsum", x, 1, lower=lower, upper=upper).tolist() == [[2, 6, 10]] * 2
    with pytest.raises(ValueError, match=r"9\.0 is above 8\.0"):
        scan("cumsum", x, 1, lower=lower, upper=8)
    with pytest.raises(ValueError, match="0 or more"):
        scan("cumsum", x, 1, upper=8, decay=scan.view(5 - rising))


def test_a_bound_or_a_decay_for_each_named_column(interpreted, dd):
    frame, room = pd.DataFrame({"a": [4, 4], "b": [6, 6]}), pd.Series({"b": 10, "a": 5})
    for data in frame, dd.from_pandas(frame, 2):
        assert np.asarray(data.cum.sum(upper=room)).tolist() == [[4, 6], [5, 10]]
        assert np.asarray(data.cum.sum(decay=room / 10)).tolist() == [[4, 6], [6, 12]]


@pytest.mark.parametrize("axis", [0, 1])
def test_a_decay_without_an_axis_suits_a_frame_of_one_row(interpreted, axis):
    found = pd.DataFrame({"a": [4], "b": [6]}).cum.sum(axis, decay=np.array(0.5), initial=2)
    assert found.to_numpy().tolist() == [[5, 8.5 if axis else 7]]


def test_gaps_in_labelled_bounds(interpreted, dask):
    rain = xr.DataArray([[4, nan], [4, nan]], dims=["time", "x"])
    for data in rain, rain.chunk(1):
        found = data.cum.sum("time", upper=data[0] + 1, gaps="keep")
        np.testing.assert_array_equal(found, [[4, nan], [5, nan]])
    found = pd.Series([4.0, 4.0]).cum.sum(upper=pd.Series([3, None], dtype="Int64"))
    np.testing.assert_array_equal(found, [3, nan])


def test_bounds_may_be_lazy_or_for_each_lane(interpreted, da):
    x, room = np.full((4, 2), 3), np.array([7, 8])
    for upper in room, da.from_array(room, 1):
        assert ca.cumsum(da.from_array(x, 1), 0, lower=4, upper=upper)[-1].compute().tolist() == [
            7,
            8,
        ]
    total = ca.Accumulator("sum", upper=[7, 8])
    assert [total.update(e)[-1].tolist() for e in (x[:1], x[:2])] == [[3, 3], [7, 8]]


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"lower": [0, 3], "upper": 2}, ValueError, "3 is above 2"),
        ({"upper": [1, nan]}, ValueError, "not missing"),
        ({"upper": np.ma.array([1, 2], mask=[0, 1])}, ValueError, "not missing"),
        ({"upper": [1, 2.5]}, ValueError, "upper must fit"),
        ({"upper": [1, -inf]}, ValueError, "upper must fit"),
        ({"upper": 1, "decay": [1, -1]}, ValueError, "0 or more"),
        ({"decay": 1j, "dtype": float}, TypeError, "decay must be real"),
    ],
)
def test_bad_rules(keywords, error, words):
    with pytest.raises(error, match=words):
        ca.cumsum([1, 2], **keywords)


def test_complex_decay_on_hosts(interpreted, dd):
    x, wanted = pd.Series([1, 1, 1], dtype="f4"), [1, 1 + 1j, 1j]
    for decay in 1j, np.complex64(1j), [1j] * 3, x * 1j, (x * 1j).to_frame():
        found = x.to_frame().cum.sum(decay=decay)[0]
        assert (found.dtype, found.tolist()) == (np.complex64, wanted)
    assert x.to_xarray().chunk(2).cum.sum(decay=1j).values.tolist() == wanted
    lazy = dd.from_pandas(x, 2)
    assert lazy.cum.sum(decay=lazy * 1j).compute().tolist() == wanted
    for dtype in "Int64", "int64[pyarrow]":
        with pytest.raises(TypeError, match="not complex128"):
            x.astype(dtype).cum.sum(decay=1j)
    (total := ca.Accumulator("sum")).update(x, decay=0.5)
    with pytest.raises(TypeError, match="complex in every batch"):
        total.update(x, decay=1j)


@pytest.mark.parametrize(
    ("keywords", "right"),
    [
        ({"upper": [2, 1.5, 9]}, [1, 0, 1]),
        ({"upper": 1.6, "decay": 0.5}, [1.5, 1, 0]),
        ({"decay": 1j}, [0, 1, 1]),
    ],
)
def test_each_rule_has_a_gradient(torch, keywords, right):
    x = torch.ones(3, requires_grad=True)
    ca.cumsum(x, **keywords).real.sum().backward()
    assert x.grad.tolist() == right
