"""`skipna`, `gaps`, `reverse`, `exclusive`, `initial` and `out`, alone and together."""

import itertools

import numpy as np
import pytest

import cumaccess as ca

from ..support.reference import assert_same, expected, sample
from ..support.tiers import exhaustive

# Each of these compiles kernels. Products are wrapped as sums are, and maxima as minima.
COMBINATIONS = [
    *itertools.product(["cumsum", "cummin"], ["keep", "carry"], [False, True]),
    ("cumsum", "fill", False),
    ("cummin", None, True),
    ("cumprod", "carry", False),
    *exhaustive(
        *itertools.product(["cumsum"], [None], [False, True]),
        *itertools.product(["cummin"], ["fill"], [False, True]),
        *itertools.product(["cumsum", "cumprod"], ["fill"], [True]),
        *itertools.product(["cummax"], ["keep", "carry"], [False]),
        ("cummin", None, False),
        ("cumprod", "keep", False),
        ("cummax", None, True),
    ),
]


@pytest.mark.parametrize(("name", "gaps", "exclusive"), COMBINATIONS)
@pytest.mark.usefixtures("compiled_if_exhaustive")
def test_combinations(engine, name, gaps, exclusive):
    skipping = {"skipna": True, "gaps": gaps} if gaps else {}
    for shape, axis in [((4, 17_000), 1), ((9_000, 11), 0)]:
        x = sample(name, shape, missing=0.02 if gaps else 0, axis=axis)
        lanes = np.moveaxis(x, axis, 1)
        lanes[0] = np.nan  # nothing to see at all
        lanes[1, :8_500] = lanes[2, -8_500:] = np.nan  # nothing for whole tiles and blocks
        per_lane = 2.0 ** np.arange(len(lanes))
        for reverse, initial in itertools.product([False, True], [None, -4, per_lane]):
            keywords = {"reverse": reverse, "exclusive": exclusive, "initial": initial}
            engine.check(name, x, axis, **skipping, **keywords)


@pytest.mark.parametrize("shape", [(), (4,), (2, 1), (2, 4), (2, 1, 4)], ids=str)
@pytest.mark.parametrize("order", "CF")
def test_initial_broadcasts_over_lanes(scan, shape, order):
    x = np.asarray(sample("cumsum", (2, 3, 4), "int64"), order=order)
    initial = np.arange(100, 100 + np.prod(shape, dtype=int)).reshape(shape)
    lanes = np.broadcast_to(initial.squeeze(1) if len(shape) == 3 else initial, (2, 4))
    assert_same(scan("cumsum", x, 1, initial=initial), x.cumsum(1) + lanes[:, None])


def test_initial_in_the_data_s_own_memory(scan):
    initial = scan.put(np.array([10, 0, 20, 0]))[::2]
    assert scan("cumsum", [[1, 2], [3, 4]], 0, initial=initial).tolist() == [[11, 22], [14, 26]]


OVERLAPS = {
    "apart": (np.s_[:40], np.s_[40:80]),
    "the same": (np.s_[:40], np.s_[:40]),
    "one ahead": (np.s_[:40], np.s_[1:41]),
    "one behind": (np.s_[1:41], np.s_[:40]),
    "mirrored": (np.s_[:40], np.s_[39::-1]),
    "interleaved": (np.s_[:80:2], np.s_[1:80:2]),
    "spread out": (np.s_[:40], np.s_[:80:2]),
}


def check_overlap(backend, rows, source, target, axis, **keywords):
    wanted = sample("cumsum", (84, rows))
    memory = backend.put(wanted)
    out = memory[target]
    assert ca.cumsum(memory[source], axis, out=out, engine=backend.engine, **keywords) is out
    wanted[target] = expected("cumsum", wanted[source], axis, **keywords)
    assert_same(backend.get(memory), wanted)  # nothing beside `out` has changed either


@pytest.mark.parametrize(("source", "target"), OVERLAPS.values(), ids=OVERLAPS)
def test_out_may_overlap(scan, source, target):
    check_overlap(scan, 3, source, target, 0)


@pytest.mark.parametrize(("source", "target"), OVERLAPS.values(), ids=OVERLAPS)
@pytest.mark.parametrize("axis", [0, 1])
def test_out_may_overlap_across_tiles_and_threads(engine, source, target, axis):
    check_overlap(engine, 20_001, source, target, axis, reverse=True, exclusive=True)


def test_out_may_be_the_transpose(engine):
    x = sample("cumsum", (300, 300))
    memory = engine.put(x)
    ca.cumsum(memory, 0, out=memory.T, engine=engine.engine)
    assert_same(engine.get(memory).T, x.cumsum(0))


def test_small_integers_keep_their_dtype_in_place(scan):
    x = scan.put(np.int8([90, 90, 90]))
    ca.cumsum(x, out=x[:], engine=scan.engine)
    assert_same(scan.get(x), np.int8([90, -76, 14]))


def test_input_is_never_changed(scan):
    x = sample("cumsum", (50,), missing=0.2)
    there = scan.put(x)
    ca.cumsum(there, skipna=True, engine=scan.engine)
    assert_same(scan.get(there), x)
