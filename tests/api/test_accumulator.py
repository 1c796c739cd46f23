"""Batches, cut at random and pickled in between, against the whole."""

import pickle
from datetime import timedelta, timezone
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cumaccess as ca

from ..support import stored
from ..support.batches import in_batches, reloaded
from ..support.cases import SCANS, SMALL, assert_close, random_call
from ..support.chunking import along, random_slices
from ..support.polars import assert_equal
from ..support.reference import assert_same
from ..support.serial import serial
from ..support.tables import METHODS, assert_alike, cube, random_keywords, table
from ..support.tiers import sampled
from ..support.windows import run

nan = np.nan
STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("kind", [each for each in SCANS if each != "bfill"])
def test_arrays(interpreted, kind):
    for seed in range(15):
        name, x, axis, keywords = random_call(kind, seed, SMALL)
        keywords.pop("reverse", None)
        keywords |= {"decay": 0.9} if kind == "decayed" else {}
        own = {key: value for key, value in keywords.items() if key not in ("by", "reset")}
        batches = [
            (
                x[(slice(None),) * axis + (cut,)],
                [key[cut] for key in keywords["by"]] if "by" in keywords else None,
                along(keywords["reset"], x.shape, axis, cut) if "reset" in keywords else None,
            )
            for cut in random_slices(np.random.default_rng(seed), x.shape[axis])
        ]
        results = in_batches(ca.Accumulator(name.replace("cum", ""), axis=axis, **own), batches)
        assert_close(np.concatenate(results, axis), serial(name, x, axis, **keywords))


def test_engines(engine):
    x = np.arange(24.0).reshape(8, 3)
    total = ca.Accumulator("sum", engine=engine.engine)
    results = [engine.get(total.update(engine.put(part))) for part in np.split(x, [3, 4])]
    assert_same(np.concatenate(results), x.cumsum(0))


@pytest.mark.parametrize("method", METHODS)
def test_frames(interpreted, method):
    for seed in range(6, 9):
        frame, keywords = table(method, seed), random_keywords(method, seed)
        cuts = random_slices(np.random.default_rng(seed), len(frame))
        # Each batch has its columns in other blocks.
        batches = [frame.iloc[cut].copy(deep=number % 2) for number, cut in enumerate(cuts)]
        results = in_batches(ca.Accumulator(method, **keywords), batches)
        assert_alike(pd.concat(filter(len, results)), getattr(frame.cum, method)(**keywords))


@pytest.mark.parametrize(
    ("method", "keywords"),
    [
        ("sum", {"reset": "YS-OCT", "initial": {"rain": cube().height, "visits": 3}}),
        ("idxmax", {"by": "time.month"}),
        ("count", {"by": "shift", "reset": "50D"}),
    ],
)
def test_xarray(compiled_if_exhaustive, method, keywords):
    whole = cube()
    batches = [whole.isel(time=slice(*pair)) for pair in [(0, 9), (9, 9), (9, 10), (10, 40)]]
    results = in_batches(ca.Accumulator(method, dim="time", **keywords), batches)
    joined = xr.concat(results, "time", data_vars="minimal")
    assert_alike(joined, getattr(whole.cum, method)("time", **keywords))


def test_trees_calendars_and_no_coordinate(compiled_if_exhaustive):
    def tree(values):
        return xr.DataTree.from_dict({"a": xr.Dataset({"v": ("t", values)})})

    found = in_batches(ca.Accumulator("idxmax"), [tree([1, 5]), tree([2, 7])])
    assert found[1]["a"].v.values.tolist() == [1, 3]
    pytest.importorskip("cftime")
    time = xr.date_range("2001-02-28", periods=5, calendar="360_day", use_cftime=True)
    days = xr.DataArray(np.ones(5), {"time": time})
    found = in_batches(ca.Accumulator("sum", reset="MS"), [days[:2], days[2:]])
    assert found[1].values.tolist() == [3, 1, 2]


def test_each_container_has_its_own_defaults(compiled_if_exhaustive):
    for wrap, wanted in (np.array, [nan, nan]), (pd.Series, [nan, 3]), (xr.DataArray, [1, 3]):
        found = in_batches(ca.Accumulator("sum"), [wrap([1.0]), wrap([nan, 2])])
        assert_same(np.asarray(found[1]), np.array(wanted, float))


def test_resets_may_come_and_go(compiled_if_exhaustive):
    batches = [[1, 2], ([4, 8], None, [False, True]), [16], ([32], None, [True])]
    assert np.concatenate(in_batches(ca.Accumulator("sum"), batches)).tolist() == [
        1,
        3,
        7,
        8,
        24,
        32,
    ]


def test_keys_match_by_value(compiled_if_exhaustive):
    big = 2**60
    batches = [
        ([1, 2, 4], np.array([big, big + 1, 7])),
        ([8, 16], np.array([7.0, nan])),
        ([32, 64], pd.Categorical([big + 1, 7])),
        ([128, 256], [big, "7"]),
    ]
    found = np.concatenate(in_batches(ca.Accumulator("sum"), batches))
    assert_same(found, np.array([1, 2, 4, 12, nan, 34, 76, 129, 256]))


DAYS = pd.date_range("2024", periods=2)


@pytest.mark.parametrize(
    ("keys", "others"),
    [
        (pd.cut([1, 5], [0, 3, 6]), pd.cut([1, 5], [0, 2, 6])),
        (np.array([2**53 + 1, 2**53]), np.array([1.0, 2])),
        (DAYS.tz_localize(timezone(timedelta(hours=-5), "EST5")), DAYS.tz_localize("UTC")),
    ],
)
def test_keys_that_only_look_alike(compiled_if_exhaustive, keys, others):
    found = in_batches(ca.Accumulator("count"), [([0, 0], each) for each in (keys, others, keys)])
    assert np.concatenate(found).tolist() == [1, 1, 1, 1, 2, 2]


@pytest.mark.parametrize(
    "labels",
    [
        DAYS.tz_localize(timezone(timedelta(hours=-5), "EST5")),
        DAYS.to_period("D"),
        pd.Index(["a", "b"], "string[python]"),
        pd.Index(DAYS, "timestamp[us][pyarrow]"),
        pd.interval_range(0, 2),
    ],
)
def test_labels_keep_their_dtype(compiled_if_exhaustive, labels):
    whole = pd.Series([2, 1], labels)
    found = in_batches(ca.Accumulator("idxmax"), [whole[:1], whole[1:]])
    assert_alike(found[1], whole.cum.idxmax()[1:])


@pytest.mark.parametrize("wrap", [np.array, pd.Series, pd.DataFrame])
def test_integers_may_turn_into_floats(compiled_if_exhaustive, wrap):
    batches = [wrap(each) for each in ([], [1, 2], [0.5], [4])]
    assert np.concatenate(in_batches(ca.Accumulator("sum"), batches), None).tolist() == [
        1,
        3,
        3.5,
        7.5,
    ]


def test_columns_without_a_kernel(compiled_if_exhaustive):
    prices = pd.Series([*map(Decimal, ["0.1", "0.2", "0.3"])])
    found = in_batches(ca.Accumulator("sum"), [prices[:2], prices[2:]])
    assert found[1].tolist() == [Decimal("0.6")]


FRAME = pd.DataFrame({"a": [1, 2], "b": pd.to_timedelta([0, 2**62]), "k": ["x", "y"]})


@pytest.mark.parametrize(
    ("batch", "by", "error", "words"),
    [
        (FRAME, "k", ValueError, "column 'b': overflow"),
        (FRAME[["b", "k"]], "k", ValueError, "columns must stay the same"),
        (FRAME.assign(a=["u", "v"]), "k", TypeError, "column 'a' must stay"),
        (FRAME[["a", "b"]], None, ValueError, "by must have as many keys as it had before"),
        (FRAME.a.to_numpy(), [1, 2], TypeError, "first one's kind, pandas, not array"),
    ],
)
def test_a_failed_batch_changes_nothing(compiled_if_exhaustive, batch, by, error, words):
    total = ca.Accumulator("sum")
    total.update(FRAME, by="k")
    before = pickle.dumps(total)
    with pytest.raises(error, match=words):
        total.update(batch, by=by)
    assert pickle.dumps(total) == before
    assert total.update(FRAME[:1], by="k").a.tolist() == [2]


@pytest.mark.parametrize(
    ("method", "keywords", "batches", "error", "words"),
    [
        ("floor", {}, [], ValueError, "method must be one of"),
        ("sum", {"reverse": True}, [], ValueError, "cannot scan in reverse"),
        ("sum", {"gaps": "no"}, [], ValueError, "gaps must be one of"),
        ("max", {"decay": 1}, [], TypeError, r"not \['decay'\]"),
        ("sum", {"dim": "t"}, [[1]], TypeError, "keywords for an array"),
        ("idxmax", {}, [[1]], TypeError, "use argmax"),
        ("sum", {"axis": 1}, [FRAME], ValueError, "axis must be 0"),
        ("sum", {}, [[[1, 2]], [[1]]], ValueError, r"must keep the shape \(2,\)"),
        ("sum", {}, [[1.0], [1j]], TypeError, "must stay float64"),
        ("sum", {}, [[1], np.ma.array([1])], TypeError, "not turn into masked int64"),
        ("sum", {"dim": "time"}, [cube(), cube().isel(site=[1, 0, 0])], ValueError, "along 'site'"),
        ("sum", {"reset": "2D"}, [cube().visits[1:], cube().visits], ValueError, "may be earlier"),
    ],
)
def test_errors(compiled_if_exhaustive, method, keywords, batches, error, words):
    with pytest.raises(error, match=words):
        in_batches(ca.Accumulator(method, **keywords), batches)


def check_stored(path, names=None):
    cases, accumulators = stored.cases(), pickle.loads(path.read_bytes())
    for name in names or accumulators:
        method, keywords, first, second = cases[name]
        if (name, path.name) == ("decayed", "accumulators-1.pickle"):
            # It goes on from totals that were found when a skipped step did not decay them.
            keywords = {
                "decay": first.isna().reindex(stored.joined(first, second).index, fill_value=False)
                / 2
                + 0.5
            }
        keywords = dict(keywords)
        data = stored.joined(first, second)
        if isinstance(method, str):
            whole = run(data, method, keywords.pop("dim", None), **keywords)
        else:
            whole = (data.cum.recurrence if callable(method) else data.cum.scan)(method, **keywords)
        check = assert_equal if name.startswith("polars") else assert_alike
        check(reloaded(accumulators[name]).update(second), stored.tail(whole))


@pytest.mark.parametrize(
    "path", sampled(sorted(STORED.glob("*.pickle"))[::-1], 3), ids=lambda path: path.name
)
def test_stored_states_go_on(interpreted, path):
    check_stored(path)


# States of several forms. All of them would compile many hundreds of kernels.
@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["sum by", "var", "exclusive", "complex prod", "grades", "cube"])
def test_kernels_go_on_from_stored_states(name):
    check_stored(STORED / "accumulators-2.pickle", [name])


@pytest.mark.exhaustive
def test_kernels_go_on_from_a_stored_window():
    check_stored(STORED / "accumulators-4.pickle", ["rolling cube"])


def test_format_1_learns_its_zone_and_refuses_what_it_should():
    def load(name):
        return pickle.loads((STORED / "accumulators-1-more.pickle").read_bytes())[name]

    cases = stored.cases()
    for name in "zoned", "zoned keys":
        second = cases[name][3]
        wanted = load(name).update(second).tolist()
        for zone in "UTC", "+02:00", "-11:00":
            assert load(name).update(second.tz_convert(zone)).tolist() == wanted
    with pytest.raises(ValueError, match="earlier period"):
        load("zoned").update(cases["zoned"][2][:1])
    with pytest.raises(ValueError, match="same frequency"):
        load("zoned").update(cases["zoned"][3][:1], reset=[True])
    with pytest.raises(ValueError, match="overflow"):
        load("near its limit").update(pd.Series([100], dtype="int8[pyarrow]"))


def test_each_nullable_variable_has_its_own_state(compiled_if_exhaustive):
    ones, tens = (("t", pd.array([n, 2 * n], "Int64")) for n in (1, 10))
    batch, total = xr.Dataset({"a": ones, "b": tens}), ca.Accumulator("sum", dim="t")
    found = in_batches(total, [batch, batch])[1]
    assert (found.a.values.tolist(), found.b.values.tolist()) == ([4, 6], [40, 60])

    # Format 2 kept only the last variable's, which must not pass for the others'.
    total.update(batch)
    state = total.__getstate__() | {"version": 2}
    track = state["tracks"]["."]
    track |= {"states": {(0, "main"): track["states"]["b", "main"]}, "positions": 0, "labels": None}
    total.__setstate__(state)
    with pytest.raises(ValueError, match="one state for all variables"):
        total.update(batch)


def test_labels_stay_objects(compiled_if_exhaustive):
    series = pd.Series([1, 5, 2, 7], pd.Index(list("abcd"), object))
    found = in_batches(ca.Accumulator("idxmax"), [series[:2], series[2:]])
    assert_alike(found[1], series.cum.idxmax()[2:])


def test_a_newer_format_is_refused():
    state = ca.Accumulator("sum").__getstate__()
    assert (STORED / f"accumulators-{state['version']}.pickle").exists()
    with pytest.raises(ValueError, match=r"by a newer cumaccess.*upgrade"):
        ca.Accumulator("sum").__setstate__(state | {"version": state["version"] + 1})
