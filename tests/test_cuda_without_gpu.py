"""The CUDA kernel compiles, and its logic is right in the simulator."""

import re
from types import SimpleNamespace

import numpy as np
import pytest

import cumaccess as ca
from cumaccess_kernels.layout import Extent
from cumaccess_kernels.operators import (
    Copy,
    KeepGaps,
    Maximum,
    Minimum,
    MissingUntilSeen,
    Product,
    Skip,
    Sum,
)

from .support.reference import assert_same, sample

F4, F8, I8, BOOL = map(np.dtype, ["float32", "float64", "int64", "bool"])

# Every operator and wrapper, every width of element, casts both ways, and each family of card.
KINDS = [
    (Sum(F4), F4, False, (9, 0)),
    (Skip(MissingUntilSeen(Sum(F8))), F8, False, (7, 5)),
    (Sum(I8), np.dtype("int8"), True, (8, 0)),
    (Skip(Sum(np.dtype("int16"))), F8, False, (8, 6)),
    (Skip(MissingUntilSeen(Product(F8))), F8, False, (9, 0)),
    (Product(F4), F4, True, (8, 9)),
    (Maximum(F4, "loses"), F4, False, (9, 0)),
    (KeepGaps(Skip(Minimum(F4, "absent"))), F4, False, (10, 0)),
    (MissingUntilSeen(Maximum(F8)), F8, True, (12, 0)),
    (Maximum(BOOL), BOOL, False, (9, 0)),
    (Copy(F4), F4, False, (9, 0)),
]


@pytest.mark.parametrize(("operator", "source", "exclusive", "capability"), KINDS, ids=str)
def test_compiles_to_ptx(cuda_compiler, monkeypatch, operator, source, exclusive, capability):
    from cumaccess_kernels.cuda import kernel, tuning, variant

    card = SimpleNamespace(compute_capability=capability)
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: card)
    row = tuning.tuning_for(capability, Extent(1, 2**20, 1))
    built = variant.Variant(operator, source, exclusive, row)
    ptx, _ = cuda_compiler.compile_ptx(
        kernel.define(built),
        kernel.SIGNATURE,
        cc=capability,
        launch_bounds=(row.threads, row.blocks),
    )
    assert ".entry" in ptx
    assert ".local" not in ptx
    assert re.search(r"ld\.global\.v[24]", ptx)
    assert re.search(r"st\.global\.v[24]", ptx)
    assert isinstance(operator, Copy) or "shfl.sync" in ptx
    assert built.shared.end <= (227 if capability == (9, 0) else 64) * 1024


# In the simulator, a tile has 2,048 slots of 4 bytes or 1,024 of 8, and a strip 8 or 4 columns.
GEOMETRIES = [
    ("cumsum", "float32", (2047,), 0),
    ("cumsum", "float32", (2048,), 0),
    ("cumsum", "float32", (2049,), 0),
    ("cumsum", "float32", (11_000,), 0),
    ("cumprod", "float64", (2, 1_100), 1),
    ("cummax", "int8", (4_100,), 0),
    ("cumsum", "int16", (1_500,), 0),
    ("cummin", "float32", (300, 8), 1),
    ("cumsum", "float64", (300, 3), 1),
    ("cumsum", "float32", (70, 33), 1),
    ("cumprod", "float32", (5, 260), 1),
    ("cumsum", "float32", (1_100, 8), 0),
    ("cummax", "float64", (1_100, 3), 0),
    ("cumsum", "float32", (520, 12), 0),
    ("cumsum", "float32", (5, 300), 0),
    ("cumsum", "float32", (64, 40), 0),
    ("cummin", "int64", (3, 70, 6), 1),
    ("cumsum", "float64", (2, 300, 4), 1),
]


@pytest.mark.parametrize(("name", "dtype", "shape", "axis"), GEOMETRIES, ids=str)
@pytest.mark.parametrize("plain", [True, False], ids=["plain", "all keywords"])
def test_tile_shapes(simulator, name, dtype, shape, axis, plain):
    x = sample(name, shape, dtype, missing=0 if plain else 0.05, axis=axis)
    initial = np.ones(shape).sum(axis).cumsum().reshape(np.delete(shape, axis)) % 7 + 1
    keywords = {"skipna": True, "gaps": "keep", "reverse": True, "exclusive": True}
    simulator.check(name, x, axis, **({} if plain else {"initial": initial, **keywords}))


@pytest.mark.parametrize(
    "index", [np.s_[:, ::-1], np.s_[::-2, 1:], np.s_[:, ::3], np.s_[1:, 4:12]], ids=str
)
@pytest.mark.parametrize("axis", [0, 1])
def test_strides(simulator, index, axis):
    simulator.check("cumsum", sample("cumsum", (70, 16), "float32")[index], axis)


@pytest.mark.parametrize(("shape", "axis"), [((5_000,), 0), ((1_200, 4), 0)])
def test_order_of_additions_is_monotone(simulator, shape, axis):
    rng = np.random.default_rng(6)
    x = rng.random(shape) * (rng.random(shape) < 0.3)
    steps = np.diff(simulator("cumsum", x, axis), axis=axis, prepend=0)
    assert steps.min() >= 0
    assert not steps[x == 0].any()


def test_unaligned_device_data_is_refused(simulator):
    with pytest.raises(ValueError, match="aligned"):
        simulator("cumsum", np.frombuffer(bytes(17), offset=1))


def test_data_moves_there_and_back(simulator):
    x = sample("cumsum", (12, 10), "int32")[::2, ::-1]
    out = np.zeros((10, 12), "int64").T[::2]
    assert ca.cumsum(x, 0, out=out, engine="cuda") is out
    assert_same(out, x.cumsum(0))
    assert_same(simulator.get(ca.cumsum(simulator.view(x), 1, engine="cpu")), x.cumsum(1))
