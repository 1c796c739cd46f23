"""Chunks and batches that each have a few of many groups, against the same call on the whole."""

import copy
import pickle
from datetime import date
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import cumaccess as ca
from cumaccess._chunked import excerpt, store
from cumaccess._chunked.states import States
from cumaccess._chunked.summary import Summary
from cumaccess._execution.keys import hashing
from cumaccess_kernels.cpu import searching

from ..support.batches import reloaded
from ..support.chunking import partitioned
from ..support.reference import assert_same
from ..support.tables import assert_alike
from ..support.tiers import exhaustive
from ..support.windows import run

pytestmark = pytest.mark.usefixtures("interpreted")

CALLS = {
    "sum": ("sum", {"reset": "W"}),
    "labels": ("idxmax", {"by": ["key", "flag"]}),
    "fills": ("ffill", {"limit": 2}),
    "rolling": ("rolling.idxmin", {"window": 3, "min_periods": 1}),
    "shift": ("shift", {"periods": 2}),
    "by time": ("rolling.sum", {"window": "9D", "reset": "flag"}),
    "ewm": ("ewm.mean", {"halflife": "3D"}),
    "ranges": ("expanding.idxmax", {"closed": "left"}),
    "prod": ("prod", {"exclusive": True, "reset": "flag"}),
}
NAMES = pytest.mark.parametrize("name", [*list(CALLS)[:4], *exhaustive(*list(CALLS)[4:])])
SEEDS = pytest.mark.parametrize("seed", [0, *exhaustive(1, 2)])
# A long batch and then short ones leave several levels.
CUTS = [slice(*pair) for pair in pairwise([0, 70, 85, 85, *range(88, 121, 4)])]


def case(name, seed=0, rows=120):
    rng, (method, keywords) = np.random.default_rng(seed), CALLS[name]
    keywords = {"by": "key"} | keywords
    numbers = np.where(rng.random(rows) < 0.3, np.nan, rng.integers(-2, 5, rows))
    columns = {"key": rng.integers(40, size=rows).astype(str), "x": numbers}
    if "flag" in str(keywords):
        columns["flag"] = rng.random(rows) < 0.2
    if method in ("ffill", "shift"):
        columns["word"] = rng.choice(["a", "b", None], rows)
    frame = pd.DataFrame(columns, pd.date_range("2024", periods=rows, freq="5h"))
    frame["key"] = frame.key.mask(rng.random(rows) < 0.05)
    return method, keywords, frame


@pytest.fixture
def collisions(monkeypatch):
    """Give most keys a hash that others have too."""
    for module in store, excerpt:
        monkeypatch.setattr(module, "hashes_of", lambda keys: hashing.hashes_of(keys) % 31)


@NAMES
@SEEDS
def test_batches_and_forgetting(collisions, name, seed):
    method, keywords, frame = case(name, seed)
    accumulator, rng = ca.Accumulator(method, **keywords), np.random.default_rng(seed)
    renamed, results = frame.copy(), []
    for number, cut in enumerate(CUTS):
        results.append(accumulator.update(frame[cut]))
        if number % 4 == 1:  # a key that is forgotten goes on as another would
            gone, later = rng.integers(50, size=4).astype(str), np.arange(len(frame)) >= cut.stop
            renamed.loc[later & frame.key.isin(gone), "key"] += "'"
            pairs = [(key, flag) for key in gone for flag in (False, True)]
            accumulator.forget(gone if keywords["by"] == "key" else pairs)
        accumulator = reloaded(accumulator) if number == 6 else accumulator
    assert_alike(pd.concat(filter(len, results)), run(renamed, method, **keywords), rtol=1e-9)


@NAMES
@SEEDS
def test_partitions(collisions, dd, name, seed):
    method, keywords, frame = case(name, seed)
    keywords |= {"center": True} if method.startswith("rolling") else {}
    keywords |= {"reverse": True} if method == "sum" else {}
    cuts = [slice(*pair) for pair in pairwise([0, *range(0, 101, 4), 100, 120])]
    found = run(partitioned(dd, frame, cuts), method, **keywords).compute()
    assert_alike(found, run(frame, method, **keywords), rtol=1e-9)


def test_floats_are_folded_from_left_to_right(da):
    rng = np.random.default_rng(0)
    x, keys = rng.random(160) * 10.0 ** rng.integers(16, size=160), rng.integers(9, size=160)
    total = ca.Accumulator("sum", decay=0.9)
    wanted = [total.update(*pair) for pair in zip(*np.reshape([x, keys], (2, 40, 4)), strict=True)]
    found = ca.cumsum(da.from_array(x, 4), by=da.from_array(keys, 4), decay=0.9)
    assert_same(found.compute(), np.concatenate(wanted))


DAY = pd.Timestamp("2024-01-02")
FORMS = [
    [[1, -1], np.int8([1, -1]), [1.0, -1.0], pd.array([1, -1]), [Decimal(1), complex(-1)]],
    [np.uint64([2**63, 1]), [2**63, 1], np.float32([2**63, 1])],
    [[0.5, np.inf], np.float32([0.5, np.inf]), pd.array([0.5, np.inf], "double[pyarrow]")],
    [["é", ""], np.array(["é", ""]), pd.array(["é", ""], "string"), pd.Categorical(["é", ""])],
    [
        pd.DatetimeIndex([DAY]).as_unit("s"),
        pd.DatetimeIndex([DAY]).as_unit("ns"),
        pd.array([DAY], "timestamp[ms][pyarrow]"),
        pd.Index([DAY.to_pydatetime()], object),
    ],
    [
        pd.DatetimeIndex([DAY], tz="UTC"),
        pd.DatetimeIndex([DAY], tz="UTC").tz_convert("Asia/Tokyo"),
        pd.array([DAY.tz_localize("UTC")], "timestamp[s, tz=Europe/Paris][pyarrow]"),
    ],
    [np.array([60], "m8[s]"), pd.array([pd.Timedelta("1min")], "duration[us][pyarrow]")],
    [[date(2024, 1, 2)], pd.array([date(2024, 1, 2)], "date32[pyarrow]")],
    [[(1, "a", float("nan"))], [(1.0, "a", float("nan"))]],
    [pd.interval_range(0, 2), pd.interval_range(0.0, 2.0)],
    [pd.period_range("2024", periods=2), pd.period_range("2024", periods=2).astype(object)],
    [[frozenset("a"), frozenset("b")]] * 2,
]


@pytest.mark.parametrize("forms", FORMS)
def test_equal_keys_are_found_in_any_dtype(forms):
    forms = [pd.Index(e, object) if isinstance(e[0], Decimal) else e for e in forms]
    for first, later in pairwise([*forms, forms[0]]):
        counts, length = with_others(first), len(later)
        assert (
            counts.update(np.zeros(length), by=[later, np.zeros(length)]).tolist() == [2] * length
        )


def with_others(keys):
    """Return counts of some keys, among so many other groups that a batch must look them up."""
    counts = ca.Accumulator("count")
    for other in range(4):
        counts.update(np.zeros(len(keys)), by=[keys, np.full(len(keys), other)])
    return copy.copy(counts)


def test_keys_among_others_of_mixed_types():
    counts = with_others(keys := ["a", 2, DAY, b"b", "\ud800"])
    for key in keys[:4]:
        assert counts.update([0.0], by=[[key], [0]]).tolist() == [2]


@pytest.mark.parametrize(
    ("method", "keywords", "first", "later"),
    [
        ("sum", {}, np.arange(9), [0.5]),
        ("max", {}, np.arange(9), pd.array([None], "Int64")),
        ("max", {}, np.arange(9).astype("M8[s]"), np.array([1], "M8[ms]")),
        ("shift", {}, np.arange(9).astype("m8[s]"), np.array([1], "m8[ms]")),
        ("ffill", {}, np.full(9, np.nan), ["a"]),
        ("rolling.sum", {"window": 2}, np.arange(9), [0.5]),
    ],
)
def test_a_new_dtype_reaches_the_groups_of_earlier_batches(method, keywords, first, later):
    first, later = pd.Series(first), pd.Series(later)
    batches = [(first, range(9)), (first[:1], [9]), (later, [0]), (later.repeat(10), range(10))]
    kept, stored = (ca.Accumulator(method, **keywords) for _ in range(2))
    for values, keys in batches:
        stored = reloaded(stored)
        assert_alike(found := kept.update(values, by=keys), stored.update(values, by=keys))
    whole, keys = pd.concat([each for each, _ in batches]), [k for _, e in batches for k in e]
    wanted = run(whole, method, by=np.array(keys), **keywords)
    assert found.dropna().tolist() == wanted[-10:].dropna().tolist()


def test_a_table_descends_by_groups_that_a_batch_lacks():
    def batch(keys, *months):
        return pd.Series(1, pd.to_datetime([f"2024-{each}-01" for each in months])), keys

    falling, rising = (ca.Accumulator("sum", reset="MS") for _ in range(2))
    falling.update(*batch([1, 1, 1, 2, 3, 4], 9, 8, 7, 6, 6, 6))
    rising.update(*batch([1, 1, 1, 2, 3, 4], 1, 2, 3, 6, 6, 6))
    for each in falling, rising:
        each.update(*batch([3], 6))
    assert falling.update(*batch([2], 5)).tolist() == [1]
    with pytest.raises(ValueError, match="earlier period"):
        rising.update(*batch([2], 5))


@pytest.fixture
def touched(monkeypatch):
    """Count the groups whose states are copied."""
    counts = []

    def counted(method):
        def count(*arguments):
            counts.append(len((states := method(*arguments)).run[0]))
            return states

        return count

    for name in "take", "beside", "then":
        monkeypatch.setattr(States, name, counted(getattr(States, name)))
    return counts


def test_an_update_leaves_the_other_groups_alone(touched):
    total, keys = ca.Accumulator("sum"), np.arange(2000)
    total.update(np.ones(2000), by=keys)
    for start in range(1990, 2010, 4):
        assert total.update([1.0], by=[start]).tolist() == [1 + (start < 2000)]
    assert max(touched) < 10


def test_a_chunk_leaves_the_other_groups_alone(touched, da):
    keys = np.arange(640) % 600
    found = ca.cumsum(da.ones(640, chunks=10), by=keys).compute()
    assert_same(found, 1.0 + (np.arange(640) >= 600))
    assert sum(touched) < 10 * len(keys)  # where all groups for each chunk would be 32 times


def test_chunks_with_enough_keys_for_a_kernel(monkeypatch):
    monkeypatch.undo()
    rng, total = np.random.default_rng(0), ca.Accumulator("sum")
    keys = rng.integers(-(2**63), 2**63, 60_000)[rng.integers(60_000, size=90_000)]
    parts = np.split(keys, [50_000, 55_000, 56_000, 70_000])
    found = np.concatenate([total.update(np.ones(len(each)), by=each) for each in parts])
    assert_same(found, pd.Series(1.0, keys).groupby(keys).cumsum().to_numpy())


def test_copies_and_interrupts(monkeypatch):
    total = ca.Accumulator("sum")
    total.update(np.ones(9), by=range(9))
    total.update([1.0], by=[3])
    for other in copy.copy(total), copy.deepcopy(total):
        assert other.update([1.0], by=[3]).tolist() == [3]
        other.forget(4)

    def interrupt(*_):
        raise KeyboardInterrupt

    before = pickle.dumps(total)
    with monkeypatch.context() as patch:
        patch.setattr(Summary, "take", interrupt)
        with pytest.raises(KeyboardInterrupt):
            total.update([1.0], by=[4])
    assert pickle.dumps(total) == before
    assert total.update([1.0, 1.0], by=[3, 4]).tolist() == [3, 2]


def test_forgotten_groups_free_their_memory():
    total = ca.Accumulator("sum")
    total.update(np.ones(400), by=np.arange(400))
    (track,) = total._progress.tracks.values()
    for start in range(0, 380, 20):
        total.forget(range(start, start + 20))
    assert total._progress.tracks["."].store.__sizeof__() < track.store.__sizeof__() / 5


@pytest.mark.parametrize(
    "keys",
    [
        *(2, [2, 9, None], {2}, np.int8(2), np.array([2.0, np.nan]), pd.Series([2], [1])),
        *([(2,)], pd.MultiIndex.from_arrays([[2]]), [2**63 + 1, 2]),
    ],
)
def test_forms_of_one_key(keys):
    total = ca.Accumulator("sum")
    total.forget(keys)
    total.update([1, 2], by=[1, 2])
    total.forget([])
    total.forget(keys)
    assert total.update([4, 8], by=[1, 2]).tolist() == [5, 8]


SALES = pd.DataFrame(
    {"shop": ["N", "N", "S"], "n": 1}, pd.to_datetime(["2024-1-9", *["2024-2-9"] * 2])
)
GONE = pd.MultiIndex.from_tuples([("N", pd.Timestamp("2024-02-20"))])


@pytest.mark.parametrize("keys", [GONE, GONE[0], list(GONE), GONE.to_frame()])
def test_forms_of_several_keys_and_periods(keys):
    total = ca.Accumulator("sum", by=["shop", pd.Grouper(freq="MS")])
    total.update(SALES)
    total.forget(keys)
    assert total.update(SALES).n.tolist() == [2, 1, 2]


def test_the_columns_of_keys_go_by_name():
    frame = pd.DataFrame({"user": [1, 2], "shop": [2, 1], "x": 1.0})
    for keys in (gone := frame[["shop", "user"]][:1]), pd.MultiIndex.from_frame(gone):
        total = ca.Accumulator("count", by=["user", "shop"])
        total.update(frame)
        total.forget(keys)
        assert total.update(frame).x.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("by", "keys", "words"),
    [
        (None, "N", "no groups to forget"),
        ("shop", [1], "sort of those in by, strings"),
        ("shop", ["N", 1], "strings such as 'N', not 1"),
        ("n", pd.Series([True, False]), "not a mask"),
        (["shop", "n"], pd.DataFrame({"n": [1], "store": ["N"]}), "the columns of by"),
        ("shop", ("N", "S"), "a tuple is one key"),
        (["shop", "n"], ["N"], "each key must be a tuple"),
        (["shop", "n"], GONE.to_frame().assign(more=1), "as many columns"),
        (pd.Grouper(freq="MS"), GONE[0][1], "must be in the Accumulator's by"),
    ],
)
def test_keys_that_cannot_be_forgotten(by, keys, words):
    total = ca.Accumulator("count")
    total.update(SALES.assign(x=1.0), by=by)
    with pytest.raises(ValueError, match=words):
        total.forget(keys)


@pytest.mark.parametrize("length", [0, 100, 4096, 9001])
def test_hashes_are_sorted_stably(length):
    rng = np.random.default_rng(0)
    pool = np.array([-(2**63), -1, 0, 1, 2**63 - 1, *rng.integers(-(2**63), 2**63, 3000)])
    given = rng.choice(pool, length)
    hashes, order = searching.sorted_with_order(given)
    assert order.tolist() == sorted(range(length), key=given.__getitem__)
    assert hashes.tolist() == sorted(given)


def test_a_nan_of_arrow_is_a_key_in_any_width():
    pa, total = pytest.importorskip("pyarrow"), ca.Accumulator("sum")
    for count, kind in enumerate(["float64", "float32", "float64"], 1):
        keys = pd.arrays.ArrowExtensionArray(pa.array([np.nan, 1.0], kind))
        assert total.update(np.ones(2), by=keys).tolist() == [count] * 2
