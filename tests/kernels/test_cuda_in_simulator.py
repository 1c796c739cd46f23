"""The logic of the CUDA kernels, in the simulator."""

import numpy as np
import pytest

import cumaccess as ca

from ..support.reference import assert_same, contest, sample
from ..support.tiers import exhaustive, sampled

# In the simulator, a tile has 8 KiB of slots, and a strip 32 bytes of columns.
GEOMETRIES = [
    ("cumsum", "float32", (2048,), 0),
    ("cumsum", "float32", (2049,), 0),
    ("cumsum", "float32", (11_000,), 0),
    ("cummax", "int8", (8_300,), 0),
    ("cumsum", "int16", (1_500,), 0),
    ("cummin", "float32", (300, 8), 1),
    ("cumsum", "float64", (300, 3), 1),
    ("cumsum", "float32", (70, 33), 1),
    ("cumprod", "float32", (5, 260), 1),
    ("cumsum", "float32", (1_100, 8), 0),
    ("cummax", "float64", (1_100, 3), 0),
    ("cumsum", "float32", (5, 300), 0),
    ("cumsum", "float32", (64, 40), 0),
    ("cummin", "int64", (3, 70, 6), 1),
    ("cumsum", "float64", (2, 300, 4), 1),
    ("cumsum", "float32", (1_203, 5), 0),
    ("cumsum", "float32", (50, 5, 3), 1),
    ("cummin", "int16", (9, 301), 1),
]
SLOW_GEOMETRIES = [
    ("cumprod", "float64", (2, 1_100), 1),
    ("cumsum", "float32", (520, 12), 0),
    ("cummax", "int8", (2, 3_001, 3), 1),
    ("cumsum", "float32", (2047,), 0),
]


@pytest.mark.parametrize(
    ("name", "dtype", "shape", "axis", "plain"),
    [
        *sampled([(*each, index % 2 == 0) for index, each in enumerate(GEOMETRIES)], 5),
        *exhaustive(*[(*each, index % 2 == 1) for index, each in enumerate(GEOMETRIES)]),
        *exhaustive(*[(*each, plain) for each in SLOW_GEOMETRIES for plain in (False, True)]),
    ],
    ids=str,
)
def test_tile_shapes(simulator, name, dtype, shape, axis, plain):
    x = sample(name, shape, dtype, missing=0 if plain else 0.05, axis=axis)
    initial = np.ones(shape).sum(axis).cumsum().reshape(np.delete(shape, axis)) % 7 + 1
    keywords = {"skipna": True, "gaps": "keep", "reverse": True, "exclusive": True}
    simulator.check(name, x, axis, **({} if plain else {"initial": initial, **keywords}))


# In the simulator, a block has two warps, and lanes are cut until there are four blocks.
@pytest.mark.parametrize(
    ("name", "dtype", "shape", "axis"),
    [
        ("argmin", "float32", (5_000,), 0),
        ("argmax", "float64", (1_031,), 0),
        ("sum", "int8", (3, 1_600), 1),
        ("argmax", "float32", (20, 100), 1),
        ("argmin", "float32", (300, 8), 1),
        ("min", "float64", (270, 3), 1),
        ("argmax", "float32", (600, 8), 0),
        ("prod", "float64", (300, 3), 0),
        ("argmin", "int32", (70, 45), 0),
        ("argmax", "float32", (2, 901, 9), 1),
        ("max", "bool", (3, 300), 0),
        ("sum", "float32", (9, 20, 6), 1),
        ("sum", "float32", (9, 5, 12), (0, 2)),
        *exhaustive(
            ("argmin", "float32", (301, 2), 1),
            ("argmax", "float32", (70, 3, 3), 1),
            ("argmin", "float64", (3, 301), 0),
            ("argmax", "float32", (21, 129), 1),
        ),
    ],
    ids=str,
)
def test_forms_of_reduction(simulator, name, dtype, shape, axis):
    ties = {"ties": "last"} if name == "argmax" else {}
    simulator.check(name, contest(name, shape, dtype, missing=0.05), axis, skipna=True, **ties)


@pytest.mark.parametrize(
    "index", [np.s_[:], np.s_[1:, 1:], np.s_[::-1, 4:12], np.s_[:, ::-3]], ids=str
)
def test_strides_in_reductions_and_rounding(simulator, index):
    x = (contest("argmin", (37, 20), "float32") * np.float32(0.25))[index]
    for axis in (0, 1, None):
        simulator.check("argmin", x, axis)
    simulator.check("argmax", x.T, None)
    assert_same(simulator("floor", x, 0), np.floor(x))


@pytest.mark.parametrize(
    "index", [np.s_[:, ::-1], np.s_[::-2, 1:], np.s_[:, ::3], np.s_[1:, 4:12]], ids=str
)
@pytest.mark.parametrize("axis", [0, 1])
def test_strides(simulator, index, axis):
    simulator.check("cumsum", sample("cumsum", (70, 16), "float32")[index], axis)


@pytest.mark.parametrize(("shape", "axis"), [((5_000,), 0), ((1_200, 4), 0)])
@pytest.mark.exhaustive
def test_order_of_additions_is_monotone(simulator, shape, axis):
    rng = np.random.default_rng(6)
    x = rng.random(shape) * (rng.random(shape) < 0.3)
    steps = np.diff(simulator("cumsum", x, axis), axis=axis, prepend=0)
    assert steps.min() >= 0
    assert not steps[x == 0].any()


def test_narrow_loads_with_wide_stores(simulator):
    simulator.check("cumsum", np.arange(400, dtype="float32")[::2])


def test_unaligned_device_data_is_refused(simulator):
    with pytest.raises(ValueError, match="aligned"):
        simulator("cumsum", np.frombuffer(bytes(17), offset=1))


def test_data_moves_there_and_back(simulator):
    x = sample("cumsum", (12, 10), "int32")[::2, ::-1]
    out = np.zeros((10, 12), "int64").T[::2]
    assert ca.cumsum(x, 0, out=out, engine="cuda") is out
    assert_same(out, x.cumsum(0))
    assert_same(simulator.get(ca.cumsum(simulator.view(x), 1, engine="cpu")), x.cumsum(1))
    assert_same(ca.min(x, 0, out=out[0].astype("int32"), engine="cuda"), x.min(0))
    assert ca.sum(x, engine="cuda") == x.sum()
    assert_same(simulator.get(ca.max(simulator.view(x), engine="cpu")), np.array(x.max()))
