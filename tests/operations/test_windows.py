"""Rolling, expanding and exponential windows of arrays, against each window evaluated directly."""

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

import cumaccess as ca
from cumaccess._arrays import HostArray

from ..support.backends import Backend
from ..support.cases import LARGE, SMALL
from ..support.tiers import exhaustive
from ..support.windows import (
    DAYS,
    EWM,
    EXPANDING,
    LAGGED,
    NAMES,
    ROLLING,
    X,
    assert_close,
    check_window_call,
    directly,
    noise,
    random_times,
    random_window_call,
    run,
    run_on,
)


def mostly_exhaustive(names, usual):
    return [*usual, *exhaustive(*(each for each in names if each not in usual))]


@pytest.mark.parametrize("name", NAMES)
def test_operators(interpreted, name):
    for seed in range(24):
        check_window_call(interpreted, *random_window_call(name, seed, SMALL))


@pytest.mark.parametrize("name", NAMES)
def test_a_mask_acts_as_nan_does(interpreted, name):
    for seed in range(30, 45):
        _, x, axis, keywords = random_window_call(name, seed, SMALL)
        mask = np.isnan(x) | (np.random.default_rng(seed).random(x.shape) < 0.1 * (seed % 2))
        x = x if seed % 3 else np.nan_to_num(x).astype(np.int16)  # whose mask is a scan of its own
        data = np.ma.MaskedArray(np.where(mask, 3, x), mask if mask.any() else np.ma.nomask)
        found = run(data, name, axis, **keywords)
        wanted = directly(name, np.where(mask, nan, x), axis, **keywords)
        if name.endswith(("count", "argmin", "argmax")):
            assert not np.ma.isMaskedArray(found)
            assert_close(found, wanted)
        else:
            assert_array_equal(np.ma.getmaskarray(found), np.isnan(wanted))
            assert_close(found.compressed(), wanted[~np.isnan(wanted)])


_USUAL = "rolling.sum", "rolling.var", "rolling.argmax", "rolling.first", "rolling.corr", "diff"


@pytest.mark.parametrize("name", mostly_exhaustive([*ROLLING, *LAGGED], _USUAL))
def test_engines(engine, eager_threads, name, costly_seed):
    check_window_call(engine, *random_window_call(name, costly_seed, LARGE), most=150)


@pytest.mark.parametrize(
    "name", mostly_exhaustive([*EXPANDING, *EWM], ["expanding.skew", "ewm.std"])
)
def test_engines_on_scans(engine, eager_threads, name, costlier_seed):
    check_window_call(engine, *random_window_call(name, costlier_seed, LARGE), most=50)


def every_sum(x, axis, behind, ahead):
    """Return the sums of all windows of small integers, for which subtracting is exact."""
    totals, steps = np.insert(x.cumsum(axis, float), 0, 0, axis), np.arange(x.shape[axis])
    start, stop = (each.clip(0, len(steps)) for each in (steps - behind, steps + ahead + 1))
    return totals.take(stop, axis) - totals.take(start, axis)


def whole_numbers(shape):
    return np.random.default_rng(0).integers(-9, 10, shape).astype(np.float32)


LAYOUTS = {
    "a million steps": lambda: (whole_numbers(1_000_003), 0),
    "rows": lambda: (whole_numbers((5, 20_011)), 1),
    "short rows": lambda: (whole_numbers((3001, 37)), 1),
    "columns": lambda: (whole_numbers((3001, 67)), 0),
    "few columns": lambda: (whole_numbers((40_009, 3)), 0),
    "middle axis": lambda: (whole_numbers((3, 1201, 33)), 1),
    "Fortran": lambda: (whole_numbers((35, 1201, 3)).T, 1),
    "reversed and strided": lambda: (whole_numbers(100_001)[::-3], 0),
    "unmergeable": lambda: (whole_numbers((4, 4, 1030, 19))[:, :3, ::2, 1:], 2),
    "broadcast": lambda: (np.broadcast_to(whole_numbers((5003, 1)), (5003, 9)), 0),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_result_for_windows_of_any_length(engine, eager_threads, layout):
    x, axis = LAYOUTS[layout]()
    length = x.shape[axis]
    for size in 0, 1, 2, 7, 32, 33, 257, 4097, length // 2, length, length + 1, 10**12:
        center = size % 3 == 1
        ahead = (size - 1) // 2 * center
        found = run_on(engine, "rolling.sum", x, axis, window=size, min_periods=0, center=center)
        assert np.array_equal(found, every_sum(x, axis, size - 1 - ahead, ahead)), size


@pytest.mark.parametrize("order", ["sorted", "interleaved"])
@pytest.mark.parametrize("center", [False, *exhaustive(True)])
def test_every_result_in_groups(engine, eager_threads, order, center):
    x = whole_numbers(200_003)
    keys = np.random.default_rng(1).geometric(0.2, len(x))  # from many steps to a single one
    keys = np.sort(keys) if order == "sorted" else keys
    for size in 1, 20, 3001:
        ahead, wanted = (size - 1) // 2 * center, np.empty_like(x)
        for key in np.unique(keys):
            wanted[keys == key] = every_sum(x[keys == key], 0, size - 1 - ahead, ahead)
        own = {"window": size, "min_periods": 0, "center": center, "by": engine.view(keys)}
        assert np.array_equal(run_on(engine, "rolling.sum", x, **own), wanted), size


@pytest.mark.parametrize(("length", "lanes"), [(300_007, 1), *exhaustive((20_011, 19))])
@pytest.mark.parametrize("closed", ["right", *exhaustive("left")])
def test_every_result_by_time(engine, eager_threads, length, lanes, closed):
    x, times = whole_numbers((length, lanes)), random_times(np.random.default_rng(2), length)
    totals, steps = np.insert(x.cumsum(0, float), 0, 0, 0), np.arange(len(x))
    for seconds in 1, 30, 9000, 10**7:  # from one step, through thousands, to all
        span = np.timedelta64(seconds, "s")
        stop = steps + 1 if closed == "right" else times.searchsorted(times)
        wanted = totals[stop] - totals[times.searchsorted(times - span, closed)]
        own = {"window": span, "on": times, "closed": closed, "min_periods": 0}
        assert np.array_equal(run_on(engine, "rolling.sum", x, 0, **own), wanted), seconds


@pytest.mark.parametrize("name", ["rolling.sum", "rolling.count", "rolling.argmin"])
def test_evenly_spaced_times(interpreted, name):
    for seed in range(60):
        _, x, axis, keywords = random_window_call(name, seed, SMALL)
        rng = np.random.default_rng(seed)
        seconds = np.arange(x.shape[axis]) * rng.choice([1, 2, 3, -2])
        keywords |= {"window": f"{rng.integers(1, 13)}s", "on": seconds.astype("M8[s]")}
        check_window_call(interpreted, name, x, axis, keywords)


def test_only_evenly_spaced_times_need_no_search(monkeypatch):
    searches, launch = [], HostArray.run
    monkeypatch.setattr(
        HostArray, "run", lambda *given: searches.append(given[1].search) or launch(*given)
    )
    seconds = 2 * np.arange(2**15 + 2)
    for uneven in [], [1], [2**15]:  # with the same ends, so that only a look at all can tell
        times = (seconds + np.isin(np.arange(len(seconds)), uneven)).astype("M8[s]")
        found = ca.rolling(np.ones(len(times)), "4s", on=times).sum()
        starts = times.searchsorted(times - np.timedelta64(4, "s"), "right")
        assert_array_equal(found, np.arange(len(times)) + 1 - starts)
        assert bool(searches.pop()) == bool(uneven)


@pytest.mark.parametrize(
    ("name", "shape", "keywords"),
    [
        ("rolling.sum", (600_000,), {"window": 100, "min_periods": 0}),
        ("rolling.sum", (9000, 70), {"window": 100, "min_periods": 0}),
        ("rolling.sum", (600_000,), {"window": "1h"}),
        *exhaustive(("ewm.mean", (600_000,), {"span": 100})),
    ],
)
def test_threads_do_not_change_a_bit(eager_threads, name, shape, keywords):
    x, found = noise(shape, "f8"), []
    if keywords.get("window") == "1h":
        keywords = keywords | {"on": random_times(np.random.default_rng(0), len(x))}
    for threads in 1, 2, 3, 7:
        with ca.set_options(threads=threads):
            found.append(run(x, name, 0, **keywords).tobytes())
    assert len(set(found)) == 1


def test_positions_count_from_the_start_of_the_axis(engine):
    found = run_on(engine, "rolling.argmax", [2.0, 9, 4, 3, 7], window=3, min_periods=1)
    assert found.tolist() == [0, 1, 1, 1, 4]


def test_equal_times(engine):
    x, own = [1.0, 2, 4, 8, 16], {"window": "2D", "on": DAYS[[0, 1, 1, 2, 2]]}
    assert_array_equal(run_on(engine, "rolling.sum", x, **own), [1, 3, 7, 14, 30])
    assert_array_equal(run_on(engine, "rolling.sum", x, closed="left", **own), [nan, 1, 1, 7, 7])


def test_groups_and_windows_beyond_the_data(engine):
    x, keys = [1.0, 10, 2, 20, 4, 40], list("ababab")
    found = run_on(engine, "rolling.sum", x, window=2, min_periods=1, by=np.array(keys))
    assert found.tolist() == [1, 10, 3, 30, 6, 60]
    for window in 5, 10**12, 10**30:
        assert run_on(engine, "rolling.sum", X[:3], window=window, min_periods=1).tolist() == [
            1,
            3,
            7,
        ]
        assert np.isnan(run_on(engine, "rolling.sum", X, window=window)).all()


def test_decay_by_time(engine):
    found = run_on(engine, "ewm.mean", [5.0, 0], halflife="1.5s", times=np.array([0, 3], "M8[s]"))
    assert_allclose(found, [5, 1], 1e-15)


def test_times_that_descend(compiled_if_exhaustive):
    times = random_times(np.random.default_rng(0), 50)[::-1]
    for closed in "right", "neither":
        for center in False, True:
            own = {"window": "5s", "on": times, "closed": closed, "center": center}
            check_window_call(Backend(), "rolling.sum", noise(50), 0, own)


def test_times_need_order_only_within_their_groups(engine):
    own = {"window": "2D", "on": DAYS[[2, 0, 3, 1]], "by": engine.view(np.array([0, 1, 0, 1]))}
    assert run_on(engine, "rolling.sum", X, **own).tolist() == [1, 2, 5, 10]
    for on, words in (
        (DAYS[[2, 1, 3, 0]], "within each group"),
        (DAYS + np.array([0, 0, "NaT", 0], "m8[D]"), "no missing times"),
    ):
        with pytest.raises(ValueError, match=words):
            run_on(engine, "rolling.sum", X, **own | {"on": on})


def test_the_cpu_takes_groups_of_data_on_a_gpu(cupy):
    x, keys = cupy.asarray(X), cupy.arange(4) % 2
    assert ca.rolling(x, 3, min_periods=1, by=keys, engine="cpu").sum().tolist() == [1, 2, 5, 10]


def test_times_as_far_apart_as_they_can_be(engine):
    times = np.array([1 - 2**63, -1, 0, 2**63 - 1]).view("M8[ns]")
    for days, wanted in (100_000, [1, 2, 6, 8]), (150_000, [1, 3, 7, 14]), (10**6, [1, 3, 7, 15]):
        assert run_on(engine, "rolling.sum", X, window=f"{days}D", on=times).tolist() == wanted


def test_no_steps_and_no_lanes(engine):
    for shape in (0, 3), (3, 0):
        for name, keywords in ("rolling.sum", {"window": 2}), ("ewm.var", {"com": 1}), ("diff", {}):
            assert run_on(engine, name, np.empty(shape), 0, **keywords).shape == shape
    assert run_on(engine, "rolling.sum", [], window="1D", on=[]).shape == (0,)
