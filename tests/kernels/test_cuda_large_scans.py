"""The pipelined and the marching scan: their logic on small arrays, and races on a GPU."""

import re
import subprocess
import sys

import numpy as np
import pytest

import cumaccess as ca
from cumaccess_kernels.cuda.tuning import tuning_for
from cumaccess_kernels.jobs import Operand, Scan
from cumaccess_kernels.layout import cut_scan
from cumaccess_kernels.operators import DecayedSum, Deviation, Segmented, Sum

from ..support.backends import Cupy
from ..support.cases import SCANS, check_call, random_call
from ..support.operands import check_operands
from ..support.reference import assert_same, sample
from ..support.tiers import exhaustive, sampled
from ..support.tunings import SMALL_MARCHES, retune_scans, small_pipelines

F4, F8, I1, I8, BOOL = map(np.dtype, "fdbq?")
HOPPER = 9, 0


@pytest.fixture(params=["simulator", "cupy"])
def scan(request):
    """The simulator and the GPU."""
    if request.param == "cupy":
        return Cupy(request.getfixturevalue("cupy"))
    return request.getfixturevalue("simulator")


@pytest.fixture
def retune(scan, monkeypatch):
    """Gives a function that sets the tuning. The test must then reach one of the two kernels."""
    logs = []

    def use(changes):
        is_older = isinstance(scan, Cupy) and int(scan.cupy.cuda.Device().compute_capability) < 90
        if is_older and "pipelines" in changes:
            pytest.skip("this GPU has no bulk copies")
        logs.append(retune_scans(monkeypatch.setattr, changes))

    yield use
    assert all(logs)


@pytest.mark.parametrize(
    ("operator", "source", "operands"),
    [
        (Sum(F4), F4, ()),
        *exhaustive(
            (Sum(I8), I1, ()),
            (DecayedSum(F4), F4, (Operand("decay", F4),)),
            (Segmented(Sum(F8), False), F8, (Operand("reset", BOOL),)),
            (Deviation(F8), F8, (Operand("ddof", F8, True),)),
        ),
    ],
    ids=str,
)
def test_pipelines_compile(ptx_of, operator, source, operands):
    from cumaccess_kernels.cuda.scan.pipelined import kernel, variant

    strides = [(each.dtype.itemsize * (not each.constant),) for each in operands]
    arrays = (source.itemsize,), (operator.dtype.itemsize,), None, operands, tuple(strides)
    job = Scan(operator, source, (2**27,), 0, False, False, *arrays)
    pipelines = tuning_for(HOPPER).pipelines._replace(least_tile=0)
    built = variant.variant_for(job, cut_scan(job).piece, pipelines)
    ptx = ptx_of(kernel.define, built, HOPPER)
    assert len(re.findall(r"cp\.async\.bulk\.(shared|global)", ptx)) == len(built.arrays)


@pytest.mark.parametrize(
    ("length", "threads"), [(501, None), (2_001, 64), (3_001, 96), (3_000, None), (5_001, 224)]
)
def test_a_ragged_row_gets_the_smallest_team_that_holds_it(cuda_compiler, length, threads):
    from cumaccess_kernels.cuda.scan.pipelined.variant import variant_for
    from cumaccess_kernels.cuda.tiling import orient

    strides, operands = (4 * length, 4), (Operand("decay", F4),)
    arrays = strides, strides, None, operands, (strides,)
    job = Scan(DecayedSum(F4), F4, (20_000, length), 1, False, False, *arrays)
    built = variant_for(job, orient(cut_scan(job)), tuning_for(HOPPER).pipelines)
    assert (built and built.tuning.threads) == threads


def test_marches_compile(ptx_of):
    from cumaccess_kernels.cuda.scan import marching

    strides, operands = (4 << 16, 4), (Operand("decay", F4),)
    arrays = strides, strides, None, operands, (strides,)
    job = Scan(DecayedSum(F4), F4, (999, 2**16), 0, False, False, *arrays)
    built = marching.variant_for(job, cut_scan(job).piece, tuning_for(HOPPER).marching_scan)
    assert ptx_of(marching.define, built, HOPPER).count("ld.global") >= 4 * built.batch


@pytest.mark.parametrize(
    ("name", "dtype", "shape", "index", "plain"),
    sampled(
        [
            ("cumsum", "float32", (9_000,), np.s_[1:], True),
            ("cumsum", "float32", (3, 2_001), np.s_[:], False),
            ("cummax", "float32", (7_001,), np.s_[::-1], False),
            ("cumsum", "float32", (2_688,), np.s_[:], True),
            ("cumsum", "float32", (2,), np.s_[:], True),
            ("cumprod", "float32", (2, 2, 1_000), np.s_[:, ::-1, 3:], True),
            ("cummin", "int8", (2, 9_001), np.s_[:, 5:], True),
            ("cummin", "int16", (2, 4_001), np.s_[:, ::-1], False),
        ],
        4,
    ),
    ids=str,
)
def test_rows_of_any_length_and_alignment(scan, retune, name, dtype, shape, index, plain):
    retune(small_pipelines())
    x = sample(name, shape, dtype, missing=0 if plain else 0.05, axis=-1)[index]
    if x.strides[-1] < 0:  # a result runs backwards too only if it is the data themselves
        there = scan.view(x)
        wanted = getattr(ca, name)(x, -1)
        assert_same(scan.get(getattr(ca, name)(there, -1, out=there)), wanted)
        return
    initial = np.arange(x[..., 0].size).reshape(x.shape[:-1]) + 1
    keywords = {"skipna": True, "gaps": "keep", "reverse": True, "exclusive": True}
    scan.check(name, x, -1, **({} if plain else {"initial": initial, **keywords}))


@pytest.mark.parametrize(("lags", "reverse"), [(True, True), *exhaustive((False, False))])
def test_operands_and_outputs_of_several_sizes(scan, retune, lags, reverse):
    retune(small_pipelines(80))
    inputs, outputs = ("u2 for each step", "u4 offset"), ("u8 dense", "u4 dense", "u2 offset")
    check_operands(scan, (2, 2_501), 1, "u4", inputs, outputs, "reset", reverse, True, lags)


@pytest.mark.exhaustive
@pytest.mark.parametrize("kind", SCANS)
def test_every_scan_is_pipelined(scan, retune, kind):
    retune(small_pipelines(40, threads=32))
    name, x, axis, keywords = random_call(kind, 0, [((2, 3_001), 1)])
    keywords.pop("by", None)
    check_call(scan, name, x, axis, keywords | {"reset": np.arange(3_001) == 2_700})


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["cumsum", "cumvar", "cummax"])
def test_more_tiles_than_a_team_has_threads(scan, retune, name):
    retune(small_pipelines(5, 2, 32))
    check_call(scan, name, np.random.default_rng(0).random(17_000, "float32"), 0, {})


@pytest.mark.parametrize(
    ("name", "dtype", "shape", "axis", "index", "plain"),
    sampled(
        [
            ("cumsum", "float32", (2, 21, 35), 1, np.s_[:], False),
            ("cumprod", "float64", (70, 40), 0, np.s_[:, ::-1], True),
            ("cummin", "int16", (8, 140), 0, np.s_[:, ::2], False),
        ],
        2,
    ),
    ids=str,
)
def test_marching_down_lanes(scan, retune, name, dtype, shape, axis, index, plain):
    retune(SMALL_MARCHES)
    x = sample(name, shape, dtype, missing=0 if plain else 0.05, axis=axis)[index]
    initial = np.ones(x.shape).sum(axis).cumsum().reshape(np.delete(x.shape, axis)) % 7 + 1
    keywords = {"skipna": True, "gaps": "keep", "reverse": True, "exclusive": True}
    scan.check(name, x, axis, **({} if plain else {"initial": initial, **keywords}))


@pytest.mark.parametrize(("lags", "reverse"), [(True, True), *exhaustive((True, False), (0, 0))])
def test_marching_with_operands_and_outputs(scan, retune, lags, reverse):
    retune(SMALL_MARCHES)
    inputs, outputs = ("u2 for each lane", "u4 flipped"), ("u8 dense", "u2 transposed")
    check_operands(scan, (23, 70), 0, "u4", inputs, outputs, "reset", bool(reverse), True, lags)


@pytest.mark.exhaustive
@pytest.mark.parametrize("kind", SCANS)
def test_every_scan_marches(scan, retune, kind):
    retune(SMALL_MARCHES)
    name, x, axis, keywords = random_call(kind, 0, [((71, 33), 0)])
    keywords.pop("by", None)
    check_call(scan, name, x, axis, keywords | {"reset": np.arange(71) == 60})


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("changes", "shape"), [(small_pipelines(26), 2_501), (SMALL_MARCHES, (9, 33))]
)
def test_batches_go_on_from_the_very_bits_of_the_last_result(scan, retune, changes, shape):
    retune(changes)
    x, total = np.random.default_rng(0).random(shape), ca.Accumulator("sum", axis=0)
    last = scan.get(total.update(scan.view(x)))[-1]
    assert (scan.get(total.update(scan.view(0 * x))) == last).all()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_sums_never_step_back(cupy, dtype):
    rng = cupy.random.default_rng(0)
    x = (rng.random(30_000_001) * (rng.random(30_000_001) < 0.3)).astype(dtype)
    steps = cupy.diff(ca.cumsum(x))
    assert steps.min() >= 0
    assert not steps[x[1:] == 0].any()


@pytest.mark.parametrize(
    ("name", "keywords", "shape"),
    [
        ("cumsum", {"decay": 0.999}, (5, 3_000_001)),
        ("cumsum", {"lower": -9, "upper": 9, "reverse": True}, (15_000_001,)),
        ("logcumsumexp", {"exclusive": True}, (1_201, 13_337)),
        ("cumvar", {}, (1_201, 13_337)),
        ("cumsum", {"decay": 0.999, "initial": 3}, (3_001, 3_001)),
        ("cumsum", {"reverse": True}, (2_003, 4_501)),
        ("cummin", {"exclusive": True}, (4_501, 2_003)),
    ],
    ids=str,
)
def test_the_usual_tuning_agrees_with_the_cpu_at_any_alignment(cupy, name, keywords, shape):
    x, scan = np.random.default_rng(0).standard_normal(shape, "float32"), getattr(ca, name)
    shifted = cupy.asarray(np.append(x.flat[0], x))[1:].reshape(shape)
    for axis in range(x.ndim):
        result = scan(cupy.asarray(x), axis, **keywords).get()
        np.testing.assert_allclose(result, scan(x, axis, **keywords), 1e-6, 1e-6)
        assert_same(scan(shifted, axis, **keywords).get(), result)


RIVAL = """
import cupy, cumaccess as ca
x = cupy.ones(2**25)
ca.cumsum(x).sum().get()
print("busy", flush=True)
while True:
    ca.cumsum(x).sum().get()
"""


@pytest.mark.parametrize("name", ["cumsum", "cumvar"])
def test_bits_stay_while_another_process_keeps_the_card_busy(cupy, name):
    x = cupy.random.default_rng(0).standard_normal(2**24 + 5)
    first = getattr(ca, name)(x).view("u8")
    with subprocess.Popen([sys.executable, "-c", RIVAL], stdout=subprocess.PIPE) as rival:
        try:
            assert rival.stdout.readline() == b"busy\n"
            assert all((getattr(ca, name)(x).view("u8") == first).all() for _ in range(100))
        finally:
            rival.kill()
