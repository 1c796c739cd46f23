"""The benchmarks' own logic: their checks can fail, and their verdicts follow from the figures."""

from functools import partial

import numpy as np
import pytest

from .benchmarks import checks, cliffs, goals, groups, records, training, windows
from .benchmarks.arrays import Arrays
from .benchmarks.measure import Effort, Host, Workload, medians
from .benchmarks.scorecard import Goal, needs, scorecard
from .benchmarks.shapes import LAYOUTS, is_round, title_of
from .benchmarks.suites import SUITES
from .support.reference import expected, located

ROW = title_of("cumsum float32", (2**27,), 0)
ODD = title_of("cumsum float32", (9001, 13337), 0)
SHAPELESS = "ten operations", "holding", "state of", "cumsum float64 of 100", "s.cum.sum"


def timed(ours, **others):
    return {"seconds": {"ours": ours} | others}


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
    measure = goals.speed_over("the best", "pandas", "polars")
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


@pytest.mark.parametrize("name", SUITES)
def test_titles_are_distinct(name):
    titles = [title for title, _ in SUITES[name].workloads(())]
    assert len(set(titles)) == len(titles) > 0


@pytest.mark.parametrize("suite", goals.GOALS)
def test_every_goal_has_round_and_ordinary_workloads(suite):
    titles = needs(goals.GOALS[suite], dict(SUITES[suite].workloads(())))
    for goal in goals.GOALS[suite]:
        wanted = {False} if goal.titles.startswith(SHAPELESS) else {False, True}
        assert set(map(is_round, filter(goal.covers, titles))) == wanted, goal


@pytest.mark.parametrize(
    ("measure", "figures", "wanted"),
    [
        (goals.COPIES, timed(1.3, copy=1), "1.30"),
        (goals.COPIES, timed(1.301, copy=1), "**1.301**"),
        (goals.COPIES, {"failed": "AssertionError"}, "**1 failed**"),
        (goals.COPIES, {"needs": "16 cores"}, "not measured"),
        (goals.PANDAS, timed(1, pandas=2), "2.00"),
        (goals.PANDAS, timed(1, pandas=1.2), "**1.20**"),
        (goals.PANDAS, timed(1, copy=1), "not measured"),
    ],
)
def test_verdicts(measure, figures, wanted):
    card = scorecard([Goal("Sums", "cumsum", measure, 1.3)], [ROW, ODD], {ROW: figures})
    assert card.splitlines()[-1].split(" | ")[2:4] == [wanted, "not measured"]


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


def test_saved_runs_give_median_ratios(tmp_path):
    with (path := tmp_path / "runs.json").open("w") as file:
        records.save(file, "cpu", ROW, {"needs": "16 cores"})
        for ours, copy in (2, 1), (12, 4), (18, 2):
            records.save(file, "cpu", ROW, timed(ours, copy=copy))
    assert records.over(records.load([path])["cpu"][ROW], "copy") == 3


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
