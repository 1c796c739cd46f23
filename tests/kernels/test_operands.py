"""Engines read any operands, and write any further outputs, however those lie in memory."""

import pytest

from ..support.backends import Backend, Cupy
from ..support.operands import check_operands
from ..support.tiers import exhaustive, sampled

MIXED = {"inputs": ("u1 dense", "u8 dense"), "outputs": ("u8 dense", "u2 dense", "u2 dense")}
ASKEW = {"inputs": ("u4 flipped", "u2 offset"), "outputs": ("u4 transposed", "u4 flipped")}
BROADCAST = {"inputs": ("u4 for each lane", "u4 for each step"), "outputs": ()}
BACKWARDS = {"reverse": True, "exclusive": True}
KINDS = [
    {},
    MIXED | BACKWARDS | {"lags": True},
    ASKEW | {"lags": True},
    BROADCAST | {"lags": True},
    {"source": "u1", "inputs": ("u8 dense", "u2 dense")},
    {"source": "u8", "reverse": True, "lags": True},
    {"outputs": ("u8 dense",) * 3 + ("u2 flipped",), "exclusive": True},  # too many to stage
    {"cuts": "reset", "lags": True},
    {"cuts": "group", **ASKEW},
    {"cuts": "order", **MIXED},
]
# One long row, rows of two sizes, a leading axis, three columns, and ragged rows.
SHAPES = [((4_200,), 0), ((40, 64), 1), ((300, 8), 1), ((300, 16), 0), ((900, 3), 0), ((70, 33), 1)]
CASES = [(*shape, kind) for shape in SHAPES for kind in KINDS]
ROUTED = [(*shape, {"cuts": "route", **ASKEW}) for shape in (SHAPES[0], SHAPES[3])]


@pytest.mark.parametrize(("shape", "axis", "kind"), sampled(CASES, 31), ids=str)
def test_on_the_cpu(shape, axis, kind):
    check_operands(Backend(), shape, axis, **kind)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("shape", "axis"), [((70_001,), 0), ((900, 300), 0)])
def test_on_several_threads(eager_threads, shape, axis):
    check_operands(Backend(), shape, axis, **MIXED)


# Every kind on two shapes. A GPU takes them all.
@pytest.mark.parametrize(
    ("shape", "axis", "kind"), [CASES[0], *exhaustive(*CASES[3::3], *ROUTED)], ids=str
)
def test_in_the_simulator(simulator, shape, axis, kind):
    check_operands(simulator, shape, axis, **kind)


@pytest.mark.parametrize(("shape", "axis", "kind"), sampled(CASES + ROUTED, 7), ids=str)
def test_on_a_gpu(cupy, shape, axis, kind):
    check_operands(Cupy(cupy), (shape[0] * 64, *shape[1:]), axis, **kind)
