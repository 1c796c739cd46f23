"""Each way in which a GPU follows groups: by tables, by a sort, and by a route."""

import gc

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cumaccess as ca

from ..support.cases import check_call
from ..support.reference import assert_same, sample
from ..support.tiers import exhaustive
from ..support.windows import check_window_call

on_devices = pytest.mark.parametrize("scan", ["cupy", "simulator"], indirect=True)


def skewed(rng, count, length):
    """Half of the rows have one key, and a quarter another."""
    return np.minimum(rng.geometric(0.5, length) * rng.choice([1, 1, 1, 7], length), count) - 1


@pytest.fixture
def kernels(scan, monkeypatch):
    """The names of the kernels that have been asked for."""
    from cumaccess_kernels.cuda import building
    from cumaccess_kernels.cuda.tables import plan

    found, build, run = [], building.build, plan.run

    def watch(define, variant, device):
        found.append(type(variant).__name__)
        return build(define, variant, device)

    monkeypatch.setattr(building, "build", watch)
    monkeypatch.setattr(plan, "run", lambda *arguments: (found.append("tables"), run(*arguments)))
    return found


@on_devices
@pytest.mark.parametrize(
    ("name", "shape", "keywords"),
    [
        ("cumargmax", (300,), {"reverse": True, "exclusive": True}),
        *exhaustive(
            ("cumvar", (300, 2), {"skipna": True}),
            ("cumprod", (300,), {"exclusive": True, "reset": np.arange(300) % 97 == 0}),
            ("cumsum", (300,), {"decay": 0.5, "initial": 2}),
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_few_groups_need_no_sort(scan, kernels, name, shape, keywords):
    by = skewed(np.random.default_rng(0), 9, shape[0]) - 3
    check_call(scan, name, sample("cumsum", shape), 0, {"by": [by], **keywords})
    assert "tables" in kernels
    assert not {"SortVariant", "RankVariant"} & set(kernels)


@pytest.mark.parametrize("scan", ["cupy", *exhaustive("simulator")], indirect=True)
def test_sums_by_tables_never_step_back(scan):
    rng = np.random.default_rng(0)
    x, by = 10 ** rng.uniform(-9, 9, 700) * (rng.random(700) < 0.5), skewed(rng, 3, 700)
    totals = pd.Series(scan("cumsum", x, by=by, decay=1.0))  # which is not compensated
    steps = totals.groupby(by).diff().fillna(totals)
    assert steps.min() >= 0
    assert not steps[x == 0].any()


@on_devices
@pytest.mark.parametrize(
    ("length", "scales"), [(300, [-999]), *exhaustive((150, [2**40, 0.5, 3**30]), (130, [1, 1]))]
)
def test_keys_of_any_range(scan, length, scales):
    rng = np.random.default_rng(0)
    by = [rng.integers(-2, 9 if len(scales) == 1 else 2, length) * scale for scale in scales]
    check_call(scan, "cumargmin", sample("cumsum", length), 0, {"by": by, "reverse": True})


@on_devices
def test_short_keys_are_looked_at_once_and_sorted_in_one_launch(scan, kernels):
    by = np.random.default_rng(0).integers(-2, 2, 9)
    check_call(scan, "cumsum", sample("cumsum", (9, 5)), 0, {"by": [by]})
    assert [each for each in kernels if "Scan" not in each] == ["SurveyVariant", "RankVariant"]


@pytest.fixture
def routed(scan, monkeypatch):
    """Give even short orders a route."""
    from cumaccess_kernels.cuda.groups import plan

    def tuning_for(capability, usual=plan.tuning_for):
        tuning = usual(capability)
        return tuning._replace(sort=tuning.sort._replace(ranked=0, routed=1, segment_bits=5))

    monkeypatch.setattr(plan, "tuning_for", tuning_for)


@on_devices
@pytest.mark.parametrize(
    ("name", "shape"), [("cumargmax", (150,)), *exhaustive(("cumsum", (150, 5)))], ids=str
)
def test_a_route_moves_the_operands_too(scan, routed, kernels, name, shape):
    rng = np.random.default_rng(0)
    by = np.where(rng.random(150) < 0.1, np.nan, rng.integers(1, 4, 150) * 4.0)
    keywords = {"by": [by, np.arange(150) % 2 * 5001 - 1], "reset": rng.random(shape) < 0.05}
    keywords["by"][1][0] = 0
    check_call(scan, name, sample("cumsum", shape), 0, keywords | {"reverse": len(shape) > 1})
    assert "MoveVariant" in kernels


@pytest.mark.parametrize("scan", ["cupy", *exhaustive("simulator")], indirect=True)
def test_positions_of_64_bits(scan, routed, monkeypatch):
    monkeypatch.setattr("cumaccess_kernels.cuda.groups.plan._MOST_NARROW", 0)
    by = np.random.default_rng(0).integers(9, size=150) * 999
    check_call(scan, "cumargmax", sample("cumsum", 150), 0, {"by": [by]})


@on_devices
@pytest.mark.parametrize("name", ["rolling.sum", *exhaustive("rolling.argmax")])
def test_windows_follow_a_route(scan, routed, kernels, name):
    by = skewed(np.random.default_rng(0), 5, 140)
    keywords = {"window": 4, "min_periods": 1, "by": [by], "center": name != "rolling.sum"}
    check_window_call(scan, name, sample("cumsum", 140), 0, keywords)
    assert "MoveVariant" in kernels


@pytest.mark.parametrize("scan", ["cuda", "simulator"], indirect=True)
def test_a_groupby_sorts_once(scan, kernels):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"k": rng.integers(4, size=100), "x": sample("cumsum", 100)})
    groups, theirs = frame.cum.groupby("k")["x"], frame.groupby("k").x
    pd.testing.assert_series_equal(groups.diff(2, engine="cuda"), theirs.diff(2))
    assert {"SortVariant", "RankVariant"} & set(kernels)
    kernels.clear()
    pd.testing.assert_series_equal(groups.shift(3, engine="cuda"), theirs.shift(3))
    pd.testing.assert_series_equal(groups.sum(engine="cuda"), theirs.cumsum())
    assert not {"SortVariant", "RankVariant", "SurveyVariant"} & set(kernels)


def test_a_groupby_has_its_own_keys_on_a_gpu(cupy):
    keys = cupy.array([0, 1, 0, 1])
    array = xr.DataArray(cupy.array([1.0, 2, 4, 8]), {"k": ("t", keys)}, "t")
    groups = array.cum.groupby("k")
    array.k.data[:] = 0
    assert groups.sum().data.tolist() == [1, 2, 5, 10]
    assert array.cum.groupby("k", order_by=[3, 2, 1, 0]).sum().data.tolist() == [15, 14, 12, 8]


def test_a_groupby_outlasts_the_stream_that_it_was_made_on(cupy):
    array = xr.DataArray(cupy.array([1.0, 2, 4, 8]))
    with cupy.cuda.Stream():
        groups = array.cum.groupby(cupy.array([0, 1, 0, 1]))
        assert groups.sum().data.tolist() == [1, 2, 5, 10]
    gc.collect()
    assert groups.rolling(dim_0=2, min_periods=1).sum().data.tolist() == [1, 2, 5, 10]


@pytest.mark.parametrize("count", [2, 1000, 4000, 10**6])
@pytest.mark.parametrize("is_skewed", [False, True])
def test_long_rows_are_right_monotone_and_repeatable(cupy, count, is_skewed):
    rng, length = np.random.default_rng(0), 2**23 + 12_345
    by = (rng.random(length) ** (20 if is_skewed else 1) * count).astype("int32")
    x = (10 ** rng.uniform(-9, 9, length) * (rng.random(length) < 0.5)).astype("float32")
    there = cupy.asarray(x), cupy.asarray(by)
    for keywords in {}, {"decay": 1.0, "dtype": float}:
        totals = ca.cumsum(there[0], by=there[1], **keywords).get()
        np.testing.assert_allclose(totals, ca.cumsum(x, by=by, **keywords), rtol=1e-6)
        steps = ca.diff(totals, by=by, fill_value=0)
        assert steps.min() >= 0
        assert not steps[x == 0].any()
        assert_same(ca.cumsum(there[0], by=there[1], **keywords).get(), totals)
    assert_same(ca.cumargmax(there[0], by=there[1]).get(), ca.cumargmax(x, by=by))
    assert_same(ca.rolling(there[0], 5, by=there[1]).max().get(), ca.rolling(x, 5, by=by).max())
