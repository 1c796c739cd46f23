"""`by` and `reset` on arrays."""

import datetime
import math
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from ml_dtypes import bfloat16
from numpy import inf, nan

import cumaccess as ca

from ..support.cases import check_call
from ..support.reference import assert_same, sample
from ..support.tiers import exhaustive

B = 2**53 + 1


def test_one_group_never_touches_another(scan):
    for by in [0, 0, 1, 1], [1, 1, 0, 0]:
        for first in 1e17, inf, nan:
            assert scan("cumsum", [first, 1, 2, 3], by=by)[2:].tolist() == [2, 5]
        assert scan("cumsum", [inf, 1, 1, 1], by=by).tolist() == [inf, inf, 1, 2]
    assert scan("cumsum", [inf, 1, 1], by=[0, 0, 0]).tolist() == [inf] * 3


@pytest.mark.parametrize("sort", [False, True])
def test_grouped_sums_are_compensated_monotone_and_repeatable(engine, eager_threads, sort):
    rng = np.random.default_rng(0)
    x, by = (
        10 ** rng.uniform(-9, 9, 70_000) * (rng.random(70_000) < 0.5),
        rng.integers(3, size=70_000),
    )
    by = np.sort(by) if sort else by
    result = engine("cumsum", x, by=by)
    for group in range(3):
        own, totals = x[by == group], result[by == group]
        assert totals[::997].tolist() == [math.fsum(own[: n + 1]) for n in range(0, len(own), 997)]
        steps = np.diff(totals, prepend=0)
        assert steps.min() >= 0
        assert not steps[own == 0].any()
    with ca.set_options(threads=1):
        assert_same(engine("cumsum", x, by=by), result)


KEYS = np.array([2, 0, 2, 1, 0, 1, 2, 2])
HASHABLE = [
    np.array([-128, 0, 127], "int8"),
    np.array([-(2**63), B, 2**63 - 1]),
    np.array([B - 1, B, B + 1]),
    np.array([0, 2**63, 2**64 - 1], "uint64"),
    np.array([1, 2, 256], ">i4"),
    np.array([-inf, 0.5, inf], "float16"),
    np.array([1, 2, 3], bfloat16),
    np.array([1, 1 + np.finfo("g").eps, 3], "g"),
    np.array([1j, 1, 2]),
    np.array(["2020", "2021", "2022"], "M8[D]"),
    np.array(["", "a", "ab"]),
    np.array(["", "a", "ab"], "T"),
    np.array([b"a", b"b", b"c"]),
    np.array([(1, 2), (1, 3), (2, 2)], "i4,i4"),
    np.array([1, "1", Decimal("1.5")], object),
    pd.array([B - 1, B, B + 1], "Int64"),
    pd.array([B - 1, B, B + 1], "int64[pyarrow]"),
    pd.array(["a", "b", "c"], "string[pyarrow]"),
    pd.Categorical(["z", "y", "x"], list("uvwxyz")),
    pd.date_range("2020", periods=3, tz="Asia/Tokyo"),
    pd.period_range("2020", periods=3, freq="M"),
    pd.interval_range(0, 3),
    pd.MultiIndex.from_tuples([(1, "a"), (1, "b"), (2, "a")]),
]


@pytest.mark.parametrize("distinct", HASHABLE, ids=lambda keys: str(keys.dtype))
def test_keys_of_any_dtype(compiled_if_exhaustive, distinct):
    for numbers in KEYS, np.sort(KEYS), np.sort(KEYS)[::-1]:
        wanted = [(numbers[: i + 1] == each).sum() for i, each in enumerate(numbers)]
        assert ca.cumcount(numbers, by=distinct[numbers]).tolist() == wanted
        assert ca.cumcount(numbers, by=[numbers > 0, distinct[numbers]]).tolist() == wanted


@pytest.mark.parametrize("distinct", [3, 32_767, 32_768])
@pytest.mark.parametrize("dtype", ["int64", "M8[ns]", *exhaustive("uint32")])
def test_many_scattered_keys(dtype, distinct):
    rng = np.random.default_rng(0)
    numbers = rng.permutation(140_000) % distinct
    by = (rng.choice(2**32, distinct, replace=False) - 7).astype(dtype)[numbers]
    for part in np.s_[:], np.s_[::-2]:
        wanted = pd.Series(0, numbers[part]).groupby(level=0).cumcount() + 1
        assert_same(ca.cumcount(numbers[part], by=by[part]), wanted.to_numpy())


@pytest.mark.parametrize("dtype", ["string[pyarrow]", "float64", "Float64"])
def test_keys_that_threads_hash_in_parts(eager_threads, monkeypatch, dtype):
    monkeypatch.setattr(sys.modules["cumaccess._execution.keys.coding"], "_PART", 64)
    numbers = pd.Series(np.random.default_rng(0).integers(200, size=1000))
    by = numbers.where((numbers > 9) & (numbers.index // 64 != 2)).astype(dtype)
    wanted = pd.Series(1.0, by.index).groupby(by).cumsum().to_numpy()
    assert_same(ca.cumsum(np.ones(1000), by=by.array), wanted)
    assert_same(pd.Series(1.0, by.index).cum.sum(by=by.array).to_numpy(), wanted)


def test_the_lowest_and_highest_keys_may_lie_anywhere(eager_threads):
    keys = np.arange(2**20) % 2
    keys[[2**18 + 1, 2**19 + 1]], keys[[2**18 - 1, -1]] = -5, 9
    wanted = pd.Series(1.0, range(2**20)).groupby(keys).cumsum().to_numpy()
    assert_same(ca.cumsum(np.ones(2**20), by=keys), wanted)


def test_keys_in_lists(compiled_if_exhaustive):
    day = datetime.date(2020, 1, 1)
    for by in [1, "1", 1], [(1, 2), (1, 3), (1, 2)], [2**64, 2**64 + 1, 2**64], [day, 0, day]:
        assert ca.cumsum([1, 2, 4], by=by).tolist() == [1, 2, 5]
    assert ca.cumsum([1, 2, 4], by=[0.0, 1, -0.0]).tolist() == [1, 2, 5]
    assert ca.cumsum([1, 2, 4], by=[[0, 0, 0], range(3)]).tolist() == [1, 2, 4]


@pytest.mark.parametrize(
    "by",
    [
        [1, None, 1],
        [1, pd.NA, 1],
        np.array([1, nan, 1]),
        np.array([1, "NaT", 1], "m8[s]"),
        np.ma.array([1, 1, 1], mask=[0, 1, 0]),
        pd.array([1, None, 1], "Int64"),
        pd.array(["a", None, "a"], "string[pyarrow]"),
        pd.Categorical(["a", None, "a"]),
        pa.array([1, None, 1]),
        [[0, 0, 0], [1, nan, 1]],
    ],
    ids=str,
)
def test_a_missing_key_gives_a_missing_result(compiled_if_exhaustive, by):
    assert_same(ca.cumsum([B, 5, 1], by=by), np.array([B, nan, B + 1], float))  # cast at the end
    assert_same(ca.cummax(np.float32([4, 5, 6]), by=by), np.float32([4, nan, 6]))
    assert_same(ca.cumargmax([4, 5, 6], by=by), np.array([0, -1, 2]))
    assert_same(ca.streak([1, 1, 1], by=by), np.array([1, nan, 2]))
    assert ca.cumsum(np.ma.array([B, 5, 2]), by=by).tolist() == [B, None, B + 2]
    assert_same(ca.cummin(np.array([4, 5, 6], "M8[s]"), by=by), np.array([4, "NaT", 4], "M8[s]"))


@pytest.mark.parametrize("dtype", ["int8", *exhaustive("bool", "uint64", "float16", "float64")])
@pytest.mark.parametrize("scan", ["cupy", "simulator"], indirect=True)
def test_keys_on_a_device_stay_there(scan, monkeypatch, dtype):
    monkeypatch.setattr(
        "cumaccess._execution.transfers.transfer", lambda *_: pytest.fail("data was moved")
    )
    by = np.array([3, 0, -1, 100, -0.0])[np.random.default_rng(0).integers(5, size=600)]
    by = (by if "float" in dtype else by.astype(int)).astype(dtype)[::-2]
    check_call(scan, "cumsum", sample("cumsum", 300), 0, {"by": [by]})


@pytest.mark.parametrize("scan", ["cupy", "simulator"], indirect=True)
def test_keys_on_the_host_and_on_a_device(scan):
    there = scan.view(np.array([0, 0, 1, 0, 0]))
    by = [there, ["a", "b", "a", None, "a"]]
    assert_same(scan("cumsum", [1, 2, 4, 8, 16], by=by), np.array([1, 2, 4, nan, 17]))
    assert ca.cumsum([1.0, 2, 4, 8, 16], by=there).tolist() == [1, 3, 4, 11, 27]


def test_keys_and_masks_of_other_libraries(guest):
    by, reset = np.array([1, 0, 1, 1, nan]), np.array([0, 0, 0, 1, 0], bool)
    check_call(guest, "cumsum", np.arange(5.0), 0, {"by": [by], "reset": reset})


PACKED = np.array([[1, 1, 2, 2, 0, 0], [7, 3, 3, 5, 5, 9], [4, 4, 4, 4, 4, 4]])


def lane_by_lane(function, x, *keys):
    return np.stack([function(row, [each[i] for each in keys]) for i, row in enumerate(x)])


def test_packed_sequences(engine):
    x = sample("cumsum", (3, 6))
    wanted = lane_by_lane(lambda row, by: pd.Series(row).groupby(by).cumsum(), x, PACKED)
    for ids in PACKED, PACKED / 2:
        assert_same(engine("cumsum", x, 1, by=engine.view(ids)), wanted)
    channels = engine("cumsum", np.stack([x, -x], -1), 1, by=engine.view(PACKED[..., None]))
    assert_same(channels, np.stack([wanted, -wanted], -1))


def test_packed_sequences_with_other_keywords(compiled_if_exhaustive, da):
    x, halves = sample("cumsum", (3, 6)), np.arange(6) // 3
    both = PACKED, np.tile(halves, (3, 1))
    wanted = lane_by_lane(lambda row, by: ca.cumsum(row, by=by, reverse=True), x, *both)
    for keywords in (
        {"by": [PACKED.astype(str), halves]},
        {"by": PACKED, "reset": np.arange(6) == 3},
    ):
        assert_same(ca.cumsum(x, 1, reverse=True, **keywords), wanted)
        assert_same(ca.cumsum(da.from_array(x, 2), 1, reverse=True, **keywords).compute(), wanted)
    wanted = lane_by_lane(lambda row, by: ca.rolling(row, 2, by=by).sum(), x, PACKED)
    assert_same(ca.rolling(x.T, 2, 0, by=PACKED.T).sum(), wanted.T)
    assert ca.cumsum(x[:0], 1, by=PACKED[:0]).shape == (0, 6)
    with pytest.raises(TypeError, match="must be in memory"):
        ca.cumsum(x, 1, by=da.from_array(PACKED))
    with pytest.raises(ValueError, match="a key for each of the 3 steps"):
        ca.Accumulator("sum").update(x, by=PACKED)


def test_packed_sequences_have_gradients(torch, device):
    x = torch.ones((3, 6), dtype=torch.float64, device=device, requires_grad=True)
    ca.cumsum(x, 1, by=torch.tensor(PACKED, device=device)).sum().backward()
    assert x.grad.tolist() == [[2, 1, 2, 1, 2, 1], [1, 2, 1, 2, 1, 1], [6, 5, 4, 3, 2, 1]]


def test_out_may_hold_the_keys(engine):
    table = np.array([[0, 1], [1, 2], [0, 4], [1, 8], [0, 16]] * 30, float)
    wanted = ca.cumsum(table, 0, by=table[:, 0].copy())
    for dtype in float, int:
        x = engine.put(np.asfortranarray(table, dtype))
        assert ca.cumsum(x, 0, by=x[:, 0], out=x, engine=engine.engine) is x
        assert_same(engine.get(x), wanted.astype(dtype))


def test_durations_overflow_by_their_own_group(compiled_if_exhaustive):
    x, starts = np.full(3, 2**62, "m8[ns]"), np.array([True, False, True])
    for cuts in {"by": [0, 0, 0]}, {"by": [0, 1, 0]}, {"reset": starts}:
        with pytest.raises(ValueError, match="overflow"):
            ca.cumsum(x, **cuts)
    assert_same(ca.cumsum(x, by=[2, 1, 0]), x)
    assert_same(ca.cumsum(x, reset=True), x)
    assert np.isnat(ca.cumsum(x, by=[None, 0, None])).tolist() == [True, False, True]
    assert ca.cumsum(np.ma.array(x), by=[None, 0, None]).mask.tolist() == [True, False, True]


def test_resets(scan):
    x, starts = [1.0, 2, 4, 8], [False, False, True, False]
    assert scan("cumsum", x, reset=starts).tolist() == [1, 3, 4, 12]
    assert scan("cumsum", x, reset=starts, reverse=True).tolist() == [3, 2, 12, 8]


def test_a_flat_mask_lies_along_the_axis(compiled_if_exhaustive):
    x, starts = np.ones((2, 2), int), np.ma.array([False, True])
    assert ca.cumsum(x, 0, reset=starts).tolist() == [[1, 1], [1, 1]]
    assert ca.cumsum(x, 0, reset=starts[None]).tolist() == [[1, 1], [2, 1]]
    starts[1] = np.ma.masked
    assert ca.cumsum(x, 0, reset=starts).tolist() == [[1, 1], [2, 2]]


def test_complex_numbers(compiled_if_exhaustive):
    x = np.array([1j, 2, 1j, 1j])
    assert ca.cumprod(x, by=[0, 1, 0, 0], initial=2).tolist() == [2j, 4, -2, -2j]
    assert ca.cumsum(x, reset=x == 2, reverse=True).tolist() == [1j, 2 + 2j, 2j, 1j]


def test_no_elements(engine):
    assert engine("cumsum", np.ones((0, 3)), 0, by=[], reset=[]).shape == (0, 3)
    assert engine("cumsum", np.ones((2, 0)), 0, by=[1, 0], reset=[True, False]).shape == (2, 0)
    assert engine("cumsum", 5.0, by=["a"]).tolist() == [5]


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"by": [0, 1]}, ValueError, r"by must have a key for each of the 3 steps.*\(2,\)"),
        ({"by": [[0, 1, 2], [0]]}, ValueError, "by must have a key for each"),
        ({"by": np.zeros((3, 2))}, ValueError, r"or the data's shape \(3, 4\).*not shape \(3, 2\)"),
        ({"by": np.zeros((1, 4))}, ValueError, "by must have a key for each"),
        ({"by": np.eye(3, 4, -1, int)}, ValueError, r"comes back at step 2 of lane \(0,\)"),
        ({"by": np.full((3, 4), nan)}, ValueError, "no missing key"),
        ({"by": "ticker"}, TypeError, "by must be an array"),
        ({"by": [{}, {}, {}]}, TypeError, "by must have hashable keys"),
        ({"reset": [True, False]}, ValueError, r"reset must have a value for each.*\(3, 4\)"),
        ({"reset": np.ones((2, 3, 4), bool)}, ValueError, "reset must have a value for each"),
        ({"reset": [0, 1, 0]}, TypeError, "reset must be an array of bools, not of int64"),
        ({"reset": "YS"}, TypeError, "accessors take names"),
        ({"decay": [0.5, 0.5]}, ValueError, "decay must have a value for each"),
        ({"decay": 1j, "upper": 1}, TypeError, "decay must be real"),
        ({"decay": "0.5"}, TypeError, "decay must be a number"),
        ({"decay": -0.5, "upper": 1}, ValueError, "decay must be 0 or more"),
        ({"decay": 0.5, "dtype": int}, TypeError, "dtype must be float16.*with decay"),
        ({"lower": 2, "upper": 1}, ValueError, "lower must not be above upper"),
        ({"lower": nan}, ValueError, "lower must"),
        ({"upper": [1, 2]}, ValueError, "upper must have a value for each"),
        ({"upper": "1"}, TypeError, "upper must be a real number"),
        ({"upper": 2.5}, ValueError, "upper must fit the result's dtype, int64"),
        ({"upper": 1, "dtype": bool}, TypeError, "dtype must be.*with bounds"),
        ({"by": [0, None, 0]}, TypeError, "out must have the result's dtype, float64"),
    ],
    ids=str,
)
def test_errors_come_before_any_write(keywords, error, message):
    x = np.ones((3, 4), int)
    with pytest.raises(error, match=message):
        ca.cumsum(x, 0, out=x, **keywords)
    assert (x == 1).all()


def test_groups_beside_a_check_for_overflow(scan):
    falls = scan("drawdown", np.int64([3, 9, 1, 5]), by=[0, 1, 0, 1])
    assert falls.tolist() == [0, 0, -2, -4]
