"""The benchmarks' own logic: their checks can fail, and their verdicts follow from the figures."""

from functools import partial

import numpy as np
import pytest

from .benchmarks import checks, cliffs, goals, groups, records, tables, training, windows
from .benchmarks.arrays import Arrays
from .benchmarks.measure import Effort, Host, Workload, medians
from .benchmarks.shapes import LAYOUTS, seven_shapes, title_of
from .benchmarks.suites import SUITES
from .support.reference import expected, located

SCAN, PEERS, CUB = goals.GOALS["cuda"][:3]
ROW = title_of("cumsum float32", (2**27,), 0)


def timed(ours, **others):
    return {"seconds": {"ours": ours} | others}


def verdict(goal, results):
    return goals.summary([goal], [ROW], results).splitlines()[-1].split(" | ")[-1].strip(" |")


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("name", ["cumsum", "cumprod", "cummin", "cumargmax", "argmin", "floor"])
def test_a_check_finds_one_wrong_value(name, axis):
    x = 0.5 + np.random.default_rng(0).random((130, 140))
    if name.startswith("cum"):
        right = (located if "arg" in name else expected)(name, x, axis)
    else:
        right = x.argmin(axis) if name == "argmin" else np.floor(x)
    checks.check(np, name, x, axis, right)
    for place in 0, right.size // 2, -1:
        wrong = right.copy()
        wrong.flat[place] = wrong.flat[place] * 1.001 + 1
        with pytest.raises(AssertionError):
            checks.check(np, name, x, axis, wrong)


WINDOWS = {
    **{name: (windows.rolling, name, 21) for name in ("sum", "mean", "max", "std")},
    "longer than the axis": (windows.rolling, "sum", 1000),
    "by time": (windows.by_time, 20, False),
    "by keys": (windows.by_keys, 2),
    "ewm": (windows.ewm_mean, True),
    "unadjusted": (windows.ewm_mean, False),
    **{name: (windows.lagged, name) for name in ("diff", "shift")},
}


@pytest.mark.exhaustive
@pytest.mark.parametrize("case", WINDOWS.values(), ids=WINDOWS)
def test_a_check_of_windows_finds_one_wrong_value(case):
    build, *arguments = case
    work = build(Arrays("numpy", 0), *arguments, (2, 900, 3), 1)
    work.check(right := work.ours())
    for place in 0, right.size // 3, -1:
        wrong = right.copy()
        wrong.flat[place] = np.nan_to_num(wrong.flat[place]) * 1.001 + 0.01
        with pytest.raises(AssertionError):
            work.check(wrong)


@pytest.mark.exhaustive
@pytest.mark.parametrize("axis", [1, 2])
def test_a_check_of_training_passes_the_peers_and_finds_one_wrong_value(torch, jax, axis):
    work = training.gated(Arrays("numpy", 0), "float32", (2, 5, 6), axis)
    for name in ("lax.scan", "associative_scan", "loop"):
        work.check(right := work.peers[name]())
    for index in range(3):
        wrong = [each.detach().clone() for each in right]
        wrong[index][-1, -1, -1] += 0.01
        with pytest.raises(AssertionError):
            work.check(wrong)


def test_a_failing_peer_of_training_is_left_out():
    work = training.Training(int, bool, None, 0, {"broken": lambda: 1 / 0, "sound": int})
    assert list(work.measure(Host(), Effort(0, 1))["seconds"]) == ["ours", "sound"]


def test_a_check_of_groups_finds_one_wrong_value():
    x, keys, right = np.float32([1, 2, 4, 8]), np.array([5, 3, 5, 3]), np.float32([1, 2, 5, 10])
    groups.check_sums(np, x, keys, right)
    for wrong in right + np.eye(4, dtype="float32") / 1000:
        with pytest.raises(AssertionError):
            groups.check_sums(np, x, keys, wrong)


def test_the_best_peer_is_the_fastest_once_all_are_timed():
    measure = goals.speed_over_best("pandas", "polars")
    assert (measure.of(timed(2, pandas=8, polars=6)), measure.of(timed(2, pandas=8))) == (3, None)


@pytest.mark.parametrize("compare", [checks.same, checks.close])
def test_missing_values_equal_only_each_other(compare):
    compare(np.array([1, np.nan]), np.array([1, np.nan]))
    for pair in ([np.nan], [1.0]), ([1.0], [np.nan]), ([1.0], [1.0, 1.0]):
        with pytest.raises(AssertionError):
            compare(*map(np.array, pair))


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_layout_is_a_view_of_the_shape(layout):
    x = layout(flat := np.arange(48), (4, 6))
    assert (x.shape, len(np.unique(x)), np.shares_memory(x, flat)) == ((4, 6), 24, True)


@pytest.mark.parametrize("name", [name for name in SUITES if name != "dask"])
def test_titles_are_distinct(name):
    titles = [title for title, _ in SUITES[name].workloads(())]
    assert len(set(titles)) == len(titles) > 0


@pytest.mark.parametrize("suite", goals.GOALS)
def test_every_goal_has_workloads(suite):
    titles = dict(SUITES[suite].workloads(()))
    assert [goal for goal in goals.GOALS[suite] if not any(map(goal.covers, titles))] == []


def test_the_scans_goals_cover_every_shape_and_dtype_skipping_or_not():
    titles = dict(SUITES["cuda"].workloads(()))
    counts = [sum(map(goal.covers, titles)) for goal in (SCAN, PEERS, CUB)]
    assert counts == [3 * 2 * 2 * 7, 3 * 2 * 2 * 7, 3 * 2 * 2]


@pytest.mark.parametrize(
    ("goal", "figures", "wanted"),
    [
        (SCAN, timed(1.3, copy=1), "met in 1 of 1"),
        (SCAN, timed(1.301, copy=1), "MISSED in 1 of 1"),
        (SCAN, {"failed": "AssertionError"}, "FAILED in 1 of 1"),
        (PEERS, timed(1, torch=2, jax=2, cub=0.5), "met in 1 of 1"),
        (PEERS, timed(1, cupy=1, torch=2, jax=2), "MISSED in 1 of 1"),
        (PEERS, timed(1, cupy=2, torch=2), "not measured in 1 of 1"),
        (CUB, timed(1, copy=1), "not measured in 1 of 1"),
    ],
)
def test_verdicts(goal, figures, wanted):
    assert verdict(goal, {ROW: figures}) == wanted


def test_a_failure_does_not_end_the_run():
    def build(result):
        return Workload(lambda: np.array(result), partial(checks.same, np.array(1)), None, 0)

    def measure(_, work):
        return work.measure(Host(), Effort(0, 1))

    builds = {"wrong": partial(build, 2), "right": partial(build, 1)}
    results = dict(records.run(builds, measure, Host().release))
    assert "FAILED" in records.line("wrong", results["wrong"])
    assert list(results["right"]["seconds"]) == ["ours"]


def test_only_a_slow_peer_is_timed_once():
    class Clock(Host):
        def seconds(self, call):
            return call()

    def taking(*seconds):
        return iter(seconds).__next__

    others = {"copy": taking(0, 9, 7, 8), "slow": taking(0, 9), "quick": taking(9, 1, 3, 2)}
    times = medians(Clock(), Effort(budget=1, slow=5), taking(9, 6, 7), others)
    assert times == {"ours": 7, "copy": 8, "slow": 9, "quick": 2}


def test_saved_runs_give_a_table_of_median_ratios(tmp_path):
    with (path := tmp_path / "runs.json").open("w") as file:
        for ours, copy in (2, 1), (12, 4), (18, 2):
            for column, shape in enumerate(seven_shapes(24)):
                records.save(
                    file, "cpu", title_of("min", *shape), timed(ours * 2**column, copy=copy)
                )
    row = tables.tables(records.load([path])["cpu"], 24).splitlines()[-1]
    assert row == "| min | 3.00 | 6.00 | 12.0 | 24.0 | 48.0 | 96.0 | 192 |"


def test_cliffs():
    costs = {10: 9, 1000: 3, 10_000: 1, 10**5: 2.5, 10**6: 1}
    results = {
        title_of("sizes: min float32", (size,), 0): timed(cost, copy=1, numpy=2)
        for size, cost in costs.items()
    }
    listed = [text.splitlines()[1:] for text in cliffs.cliffs(results, "numpy")]
    assert listed == [
        [f"- min float32, sizes: (100000,) axis 0: {each}"] for each in ("2.50", "1.25")
    ]
