"""Bounds and decays that differ from element to element, against a serial loop."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy import inf, nan

import cumaccess as ca

from ..support.cases import assert_close
from ..support.per_element import STOCK, as_xarray, check_everywhere, random_case
from ..support.serial import serial
from ..support.tiers import sampled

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
