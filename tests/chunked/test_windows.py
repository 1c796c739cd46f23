"""Windows of arrays in dask's chunks and in batches, against each window evaluated directly."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan

import cumaccess as ca

from ..support.batches import in_batches, second
from ..support.cases import SMALL
from ..support.chunking import along, chunked, of_unknown_sizes, random_edges, random_slices
from ..support.producers import Exporter
from ..support.reference import assert_same
from ..support.tiers import exhaustive
from ..support.windows import NAMES, assert_close, directly, random_window_call, run

SOME = ["rolling.argmax", "shift"]
MORE = ["rolling.mean", "rolling.cov", "ewm.mean", "diff"]
LONG = [((700,), 0), ((300, 5), 0), ((3, 400), 1)]


def days(*numbers):
    return np.datetime64("2024-01-01") + np.array(numbers, "m8[D]")


def in_chunks(da, seed, name, x, axis, keywords, put=lambda chunk: chunk, engine=None):
    """Run a call in random chunks. Each array among the keywords is lazy or not, and cut anew."""
    rng = np.random.default_rng(seed)
    edges = [random_edges(rng, n, 20 if at == axis else 2) for at, n in enumerate(x.shape)]
    data = da.from_array(x, tuple(tuple(np.diff(each).tolist()) for each in edges), asarray=False)
    data = data.map_blocks(put, meta=put(data._meta))
    data = of_unknown_sizes(da, data, axis) if seed % 5 == 3 else data

    def perhaps_lazy(values):
        is_lazy = isinstance(values, np.ndarray) and rng.random() < 0.3
        return chunked(da, rng, values, 2) if is_lazy else values

    own = {
        k: [*map(perhaps_lazy, v)] if k == "by" else perhaps_lazy(v) for k, v in keywords.items()
    }
    result = run(data, name, axis, engine=engine, **own)
    assert str(result.chunks) == str(data.chunks)
    computed = result.compute()
    assert computed.dtype == result.dtype
    return computed


def in_random_batches(seed, name, x, axis, keywords, put=lambda batch: batch, engine=None):
    """Return the result of each batch."""
    shared = dict(keywords)
    by, times = shared.pop("by", None), shared.pop("on", shared.pop("times", None))
    arrays = {key: shared.pop(key) for key in ("reset", "other") if key in shared}

    def batch(cut):
        own = {key: along(each, x.shape, axis, cut) for key, each in arrays.items()}
        shape = (-1, *[1] * (x.ndim - 1 - axis))  # which cannot pass for a value for each channel
        own = {key: each.reshape(shape) if each.ndim == 1 else each for key, each in own.items()}
        own |= {
            "by": by and [key[cut] for key in by],
            "times": None if times is None else times[cut],
        }
        return {"batch": put(x[(*[slice(None)] * axis, cut)]), **own}

    cuts = random_slices(np.random.default_rng(seed), x.shape[axis], 9)
    return in_batches(ca.Accumulator(name, axis=axis, engine=engine, **shared), map(batch, cuts))


def masked(x):
    return np.ma.MaskedArray(np.nan_to_num(x), np.isnan(x) | (x == 3))


def assert_masked_alike(found, wanted):
    assert_same(np.ma.getmaskarray(found), np.ma.getmaskarray(wanted))
    assert_close(np.ma.filled(found, 0), np.ma.filled(wanted, 0))


SEEDS = pytest.mark.parametrize("seeds", [range(1), *exhaustive(range(1, 4))], ids=str)


@SEEDS
@pytest.mark.parametrize("name", NAMES)
def test_any_chunks(interpreted, da, name, seeds):
    for seed in seeds:
        _, x, axis, keywords = call = random_window_call(name, seed, SMALL)
        found = in_chunks(da, seed + len(name), *call)
        assert_close(found, directly(name, x, axis, **keywords))


@SEEDS
@pytest.mark.parametrize("name", NAMES)
def test_any_batches(interpreted, name, seeds):
    for seed in seeds:
        _, x, axis, keywords = call = random_window_call(name, seed, SMALL, looks_ahead=False)
        found = np.concatenate(in_random_batches(seed + len(name), *call), axis)
        assert_close(found, directly(name, x, axis, **keywords))


@pytest.mark.parametrize("name", [*SOME, *MORE, "rolling.count", "rolling.sum", "expanding.prod"])
def test_masks(interpreted, da, name):
    for seed in range(2):
        _, x, axis, keywords = random_window_call(name, seed + 50, SMALL, looks_ahead=seed % 2 > 0)
        call, wanted = (name, masked(x), axis, keywords), run(masked(x), name, axis, **keywords)
        if seed % 2:
            assert_masked_alike(in_chunks(da, seed + len(name), *call), wanted)
        else:
            assert_masked_alike(np.ma.concatenate(in_random_batches(seed, *call), axis), wanted)


@pytest.mark.parametrize("name", [*SOME, *exhaustive(*MORE)])
def test_chunks_on_each_engine(engine, da, name, costlier_seed):
    _, x, axis, keywords = call = random_window_call(name, costlier_seed, LONG)
    found = in_chunks(da, costlier_seed + 1, *call, engine.put, engine.engine)
    assert type(found) is type(engine.put(x))
    assert_close(engine.get(found), directly(name, x, axis, **keywords))


@pytest.mark.parametrize("name", [*SOME, *exhaustive(*MORE)])
def test_batches_on_each_engine(engine, name, costlier_seed):
    _, x, axis, keywords = call = random_window_call(name, costlier_seed, LONG, looks_ahead=False)
    found = in_random_batches(costlier_seed, *call, engine.put, engine.engine)
    assert {type(each) for each in found} == {type(engine.put(x))}
    found = np.concatenate(list(map(engine.get, found)), axis)
    assert_close(found, directly(name, x, axis, **keywords))


def test_batches_known_only_by_dlpack():
    total = ca.Accumulator("rolling.sum", window=3)
    found = [total.update(Exporter(np.array(part, float))) for part in ([1, 2], [4, 8])]
    assert_close(np.concatenate(found), [nan, nan, 7, 14])


def test_scalars_as_batches():
    found = in_batches(ca.Accumulator("rolling.sum", window=2), [1.0, 2.0, 4.0])
    assert_close(np.concatenate(found), [nan, 3, 6])


def test_counts_go_on_in_any_dtype(compiled_if_exhaustive):
    batches = [[1, nan], [3], np.array(["NaT"], "M8[s]"), np.ma.array([1], mask=True), [True]]
    found = in_batches(ca.Accumulator("rolling.count", window=3, min_periods=1), batches)
    assert np.concatenate(found).tolist() == [1, 1, 2, 1, 1, 1]


def test_batches_of_other_libraries(guest):
    x, total = np.arange(24, dtype="float32").reshape(8, 3), ca.Accumulator("rolling.sum", window=3)
    found = [guest.get(total.update(guest.put(part))) for part in np.split(x, [3, 4])]
    assert_close(np.concatenate(found), directly("rolling.sum", x, window=3))


@pytest.mark.parametrize(
    ("name", "parts", "keywords", "wanted"),
    [
        ("sum", [[1, 10, 2], [20, 4, 40]], {"window": 2, "by": [*"ababab"]}, [1, 10, 3, 30, 6, 60]),
        ("sum", [[1], [2], [4]], {"window": 5}, [1, 3, 7]),
        ("sum", [[1], [2], [4]], {"window": 10**30}, [1, 3, 7]),
        ("sum", [[1, inf], [2], [4, 8]], {"window": 2}, [1, inf, inf, 6, 12]),
        ("sum", [[1e35, 1e18], [1.25, 2.5], [4]], {"window": 2}, [1e35, 1e35, 1e18, 3.75, 6.5]),
        ("argmax", [[2, 9], [4], [3, 7]], {"window": 3}, [0, 1, 1, 1, 4]),
        (
            "sum",
            [[1, 2], [4, 8], [16]],
            {"window": "2D", "on": days(0, 1, 1, 2, 2)},
            [1, 3, 7, 14, 30],
        ),
        (
            "sum",
            [[1, 2], [4, 8], [16]],
            {"window": "2D", "on": days(0, 1, 1, 2, 2), "closed": "left"},
            [nan, 1, 1, 7, 7],
        ),
    ],
)
def test_known_values(da, name, parts, keywords, wanted):
    name, parts = f"rolling.{name}", [np.array(each, float) for each in parts]
    keywords = keywords | {"min_periods": 1}
    lazy = da.concatenate(list(map(da.from_array, parts)))
    assert_close(run(lazy, name, **keywords).compute(), wanted)
    frame = pd.DataFrame({"x": np.concatenate(parts)})
    for key in {"by", "on"} & set(keywords):
        frame[key], keywords[key] = keywords[key], key
    stops = np.cumsum(list(map(len, parts)))
    batches = [frame[stop - len(part) : stop] for stop, part in zip(stops, parts, strict=True)]
    assert_close(pd.concat(in_batches(ca.Accumulator(name, **keywords), batches)).x, wanted)


def chunks_read(da, length, size, name, number, **keywords):
    """Return which chunks of the data are computed for one chunk of a result."""
    x, read = np.arange(length, dtype=float), []

    def note(chunk):
        read.append(int(chunk[0]) // size)
        return chunk

    lazy = run(da.from_array(x, size).map_blocks(note, meta=x[:0]), name, **keywords)
    steps = range(number * size, (number + 1) * size)
    assert_close(lazy.blocks[number].compute(), directly(name, x, at=steps, **keywords))
    return sorted(read)


@pytest.mark.parametrize(
    ("name", "keywords", "first", "last"),
    [
        ("rolling.sum", {"window": 1}, 150, 150),
        ("rolling.sum", {"window": 3}, 149, 150),
        ("rolling.sum", {"window": 4}, 148, 150),
        ("rolling.sum", {"window": 200}, 50, 150),
        ("rolling.sum", {"window": 161, "center": True}, 110, 190),
        ("rolling.sum", {"window": 3, "by": [np.arange(400) % 5]}, 145, 150),
        ("rolling.sum", {"window": 99, "by": [np.arange(400) // 7]}, 147, 150),
        ("rolling.sum", {"window": "9D", "on": days(*range(400))}, 146, 150),
        ("rolling.sum", {"window": "9D", "on": days(*range(400))[::-1], "center": True}, 148, 152),
        ("rolling.sum", {"window": "1D", "on": days(*np.arange(400) // 8)}, 148, 150),
        ("shift", {"periods": -5}, 150, 153),
    ],
)
def test_a_result_needs_only_the_chunks_that_it_reaches(da, name, keywords, first, last):
    assert chunks_read(da, 400, 2, name, 150, **keywords) == [*range(first, last + 1)]


def test_times_in_order_only_within_groups(compiled_if_exhaustive, da):
    x, by, on = np.arange(12.0), [np.arange(12) % 2], days(*[0, 50, 1, 51, 2, 52] + [3, 53] * 3)
    found = ca.rolling(da.from_array(x, 1), "3D", by=by, on=on).sum()
    assert_close(found.compute(), directly("rolling.sum", x, window="3D", by=by, on=on))


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("is_lazy", [False, True])
def test_descending_times_in_chunks(da, center, is_lazy):
    x, on = np.arange(8.0), days(9, 9, 8, 6, 6, 5, 1, 0)
    lazy = ca.rolling(da.from_array(x, 2), "3D", center=center, on=da.array(on) if is_lazy else on)
    assert_close(
        lazy.sum().compute(), directly("rolling.sum", x, window="3D", center=center, on=on)
    )


@pytest.mark.parametrize("dtype", ["int32", ">M8[s]"])
def test_lazy_times_of_other_dtypes(compiled_if_exhaustive, da, dtype):
    on = da.from_array(np.array([0, 255, 256, 256]).astype(dtype))
    found = ca.expanding(da.ones(4, chunks=3), on=on, closed="left").sum()
    assert_close(found.compute(), [nan, 1, 2, 2])


BY_TIME = [
    ("rolling.sum", {"window": "1D"}),
    ("expanding.sum", {"closed": "left"}),
    ("ewm.mean", {"halflife": "1D"}),
]


@pytest.mark.parametrize(("name", "keywords"), BY_TIME)
def test_times_that_go_back(compiled_if_exhaustive, da, name, keywords):
    ones, argument = np.ones(2), "times" if "ewm" in name else "on"
    for times in days(0, 5, 4, 9), days(4, 5, 0, 1), days(0, 5, 4, 4), days(5, 4, 4, 5):
        for given in times, da.from_array(times, 3):
            with pytest.raises(ValueError, match="must be in order"):
                run(da.ones(4, chunks=2), name, **keywords, **{argument: given}).compute()
    first = {"batch": ones, "times": days(5, 7), "by": ["a", "b"]}
    for times in days(6, 6), days(4, 8):
        with pytest.raises(ValueError, match="in order within each group"):
            second(first, first | {"times": times}, name, **keywords)
    second(first, first | {"times": days(5, 0), "by": ["a", "c"]}, name, **keywords)
    with pytest.raises(ValueError, match="must be in order"):  # which may yet be a late row
        ca.Accumulator(name, **keywords).update(ones, times=days(1, 0))
    with pytest.raises(ValueError, match="no missing times"):
        second(first, first | {"times": days(8, "NaT")}, name, **keywords)


@pytest.mark.parametrize(("name", "keywords"), BY_TIME)
def test_times_in_other_units(compiled_if_exhaustive, da, name, keywords):
    x, times = np.arange(6.0), days(0, 1, 1, 2, 2, 3).astype("M8[h]") - np.arange(6)[::-1] // 4
    parts = times[:2], times[2:4].astype("M8[ns]"), da.from_array(times[4:].astype("M8[s]"))
    batches = [{"batch": a, "times": b} for a, b in zip(np.split(x, 3), parts, strict=True)]
    found = np.concatenate(in_batches(ca.Accumulator(name, **keywords), batches))
    assert_close(found, directly(name, x, times=times, **keywords))


def test_only_a_batch_s_own_windows_can_overflow(compiled_if_exhaustive, da):
    """Those of the earlier rows are cut short when they are run again."""
    big = 2**62
    x, wanted = np.ma.array([-big, big, big, -big]), [-big, 0, big, big]
    assert second(x[:3], x[3:], "rolling.sum", window=3, min_periods=1).tolist() == wanted[3:]
    lazy = da.from_array(x, 3, asarray=False)
    assert ca.rolling(lazy, 3, min_periods=1).sum().compute().tolist() == wanted
    with pytest.raises(ValueError, match="overflow"):
        second(x[:3], x[2:3], "rolling.sum", window=3, min_periods=1)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("rolling.mean", {"window": 5}),
        ("rolling.mean", {"window": "5D"}),
        ("expanding.mean", {"closed": "left"}),
        ("shift", {"periods": 5}),
    ],
)
def test_the_state_stays_small(compiled_if_exhaustive, name, keywords):
    accumulator, sizes, rows = ca.Accumulator(name, **keywords), [], np.arange(900)
    for start in range(0, 3600, 900):
        times = {} if name == "shift" else {"times": days(*(start + rows) // 3)}
        accumulator.update(np.ones((900, 50)), by=rows % 3, **times)
        sizes.append(len(pickle.dumps(accumulator)))
    assert max(sizes) < sizes[0] + 100 < 3 * 6 * 50 * 8 + 3000


def test_a_small_result_does_not_hold_its_window():
    accumulator = ca.Accumulator("rolling.sum", window=1000)
    accumulator.update(np.ones(1000))
    result = accumulator.update(np.ones(1))
    assert (result.tolist(), result.base) == ([1000], None)


def test_a_batch_may_be_refilled(compiled_if_exhaustive):
    batch, other, by, reset = np.array([[1.0, 2], [1, 4], [0, 0], [0, 0]])
    accumulator, reset = ca.Accumulator("rolling.cov", window=3), reset.astype(bool)
    accumulator.update(batch, by, reset, other=other)[:] = nan
    batch[:], other[:], by[:], reset[:] = 9, 9, 9, True
    assert accumulator.update([3.0], [0], other=[7.0]).tolist() == [2]


def test_resets_may_come_and_go():
    batches = [[1.0, 2], ([4.0, 8], None, [False, True]), [16.0], [32.0], ([64.0], None, [True])]
    found = in_batches(ca.Accumulator("rolling.sum", window=3, min_periods=1), batches)
    assert np.concatenate(found).tolist() == [1, 3, 7, 8, 24, 56, 64]


TIMED = {"batch": [1.0], "times": days(0)}


@pytest.mark.parametrize(
    ("name", "keywords", "batches", "error", "words"),
    [
        ("rolling.sum", {"window": 3, "center": True}, [], ValueError, "cannot look ahead"),
        ("rolling.sum", {"window": "1D", "center": True}, [], ValueError, "cannot look ahead"),
        ("shift", {"periods": -1}, [], ValueError, "cannot look ahead"),
        ("rolling.sum", {}, [], ValueError, "window must be"),
        ("rolling.median", {"window": 2}, [], ValueError, "method must be one of"),
        ("ewm.mean", {}, [], ValueError, "exactly one"),
        ("rolling.cov", {"window": 2}, [[1.0]], TypeError, "other must be given"),
        ("rolling.cov", {"window": 2, "other": [1, 2]}, [[1, 2]], ValueError, "every batch"),
        ("rolling.sum", {"window": "1D"}, [[1.0]], ValueError, "needs the argument on"),
        ("rolling.sum", {"window": "1D", "on": days(0, 1)}, [[1, 2]], ValueError, "every batch"),
        ("rolling.idxmax", {"window": 2}, [[1.0]], TypeError, "use argmax"),
        ("sum", {}, [TIMED], TypeError, "takes no times"),
        ("expanding.sum", {"closed": "left"}, [TIMED, [1.0]], ValueError, "must have times"),
        ("expanding.sum", {"closed": "left"}, [[1.0], TIMED], ValueError, "must have times"),
        ("shift", {}, [[[1.0, 2]], [[1.0]]], ValueError, r"must keep the shape \(2,\)"),
        ("shift", {}, [[1.0], [1j]], TypeError, "must stay float64"),
        ("shift", {}, [([1.0], [0]), [1.0]], ValueError, "as many keys"),
    ],
)
def test_errors(compiled_if_exhaustive, name, keywords, batches, error, words):
    with pytest.raises(error, match=words):
        in_batches(ca.Accumulator(name, **keywords), batches)
