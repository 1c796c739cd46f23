"""A batch's own `decay`, bounds and `initial`, against a serial loop."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy import inf

import cumaccess as ca

from ..support.batches import in_batches, second

pytestmark = pytest.mark.usefixtures("interpreted")


@pytest.mark.parametrize("dtype", [float, int])
def test_bounds_may_change(dtype):
    rng, totals, wanted, batches = np.random.default_rng(0), [3, 3], [], []
    for lower, upper in (0, 9), (-inf, 4), (6, inf), (-5, -2), (-9, 9):
        x, keys = rng.integers(-6, 7, 6).astype(dtype), rng.integers(2, size=6)
        batches.append({"batch": x, "by": keys, "lower": lower, "upper": upper})
        for value, key in zip(x, keys, strict=True):
            totals[key] = min(max(totals[key] + value, lower), upper)
            wanted.append(totals[key])
    batches[0]["initial"] = 3
    assert np.concatenate(in_batches(ca.Accumulator("sum"), batches)).tolist() == wanted


def test_a_bound_that_turns_infinite_still_finds_overflows():
    first = {"batch": pd.Series([100], dtype="int8[pyarrow]"), "upper": 120}
    assert second(first, {"batch": first["batch"] // 5, "upper": inf}).tolist() == [120]
    with pytest.raises(ValueError, match="overflow"):
        second(first, first | {"upper": inf})


def test_decay_may_change():
    frame = pd.DataFrame({"a": [8.0, 0], "b": [4.0, 0]})
    decays = [None, pd.Series([0.5, 1], [1, 0]), [[2, 4]]]
    found = in_batches(
        ca.Accumulator("sum", decay=0.5), [{"batch": frame, "decay": e} for e in decays]
    )
    assert pd.concat(found).a.tolist() == [8, 4, 12, 6, 20, 40]
    assert pd.concat(found).b.tolist() == [4, 2, 6, 3, 16, 64]


def test_a_decay_for_each_column_needs_labels_to_move():
    frame = pd.DataFrame({"a": [8.0], "b": [4.0]})
    first, moved = {"batch": frame, "decay": 1}, frame[["b", "a"]]
    assert second(first, {"batch": moved, "decay": moved / 4}).values.tolist() == [[24, 8]]
    with pytest.raises(ValueError, match="its decay differs by lane"):
        second(first, {"batch": moved, "decay": [1, 2]})


@pytest.mark.parametrize(
    ("shared", "first", "later", "words"),
    [
        ({}, {}, {"decay": 0.5}, "give decay=1 where"),
        ({}, {"decay": 0.5}, {}, "must have decay if the first had"),
        ({}, {"lower": 0}, {"upper": 9}, "give lower=-np.inf where"),
        ({"lower": 0}, {}, {"upper": 9}, "give upper=np.inf where"),
        ({}, {}, {"initial": 1}, "that had none"),
        ({}, {"initial": 1}, {"initial": 2}, "that had another"),
        ({"initial": 1}, {}, {"initial": {"a": 1}}, "that had another"),
    ],
)
def test_what_cannot_change(shared, first, later, words):
    with pytest.raises(ValueError, match=words):
        second({"batch": [1.0]} | first, {"batch": [1.0]} | later, **shared)


FRAME = pd.DataFrame({"a": [1.0], "b": [2.0]})
CUBE = xr.DataArray([[1.0, 2.0]], {"site": ["a", "b"]}, ["t", "site"])


@pytest.mark.parametrize(
    ("batch", "keywords", "initial", "again"),
    [
        (FRAME.values, {}, np.array([10, 20]), [10.0, 20.0]),
        (FRAME, {}, FRAME.iloc[0] * 10, {"b": 20, "a": 10}),
        (CUBE, {"dim": "t"}, CUBE[0] * 10, CUBE[0] * 10),
    ],
)
def test_the_first_initial_holds(batch, keywords, initial, again):
    batches = [{"batch": batch[:0], "initial": initial}, batch, {"batch": batch, "initial": again}]
    found = in_batches(ca.Accumulator("sum", initial=5, **keywords), batches)
    assert np.concatenate(found).tolist() == [[11, 22], [12, 24]]
