"""Each form of the window kernels, and the laws of the operators that came with them."""

from functools import reduce
from unittest.mock import Mock

import numpy as np
import pytest

from cumaccess._arrays import adapt
from cumaccess._execution.launches import Launch
from cumaccess._planning import Step
from cumaccess_kernels.cpu.window import plan as cpu_plan
from cumaccess_kernels.cuda.tuning import tuning_for
from cumaccess_kernels.dtypes import BFLOAT16
from cumaccess_kernels.jobs import Bound, Operand, Reach, Search, Window
from cumaccess_kernels.layout import cut_scan
from cumaccess_kernels.operators import Element, Skip, Sum, decays, moments
from cumaccess_kernels.operators.ends import Ends
from cumaccess_kernels.operators.windows import AtLeast, Averaged, BeforeItsTime, Counted, PowerSums
from cumaccess_kernels.views import c_strides

from ..support.backends import Backend
from ..support.custom import Affine
from ..support.reference import assert_same
from ..support.tiers import exhaustive, sampled
from ..support.windows import check_window_call
from .conftest import shared_memory

F4, F8, I4, I8, U8 = map(np.dtype, "fdiqQ")

MOMENTS = [moments.Variance, moments.Correlation, moments.Skewness, moments.Kurtosis]
WEIGHTED = [decays.WeightedMean(F8), decays.WeightedMoments(moments.Covariance(F8))]
OPERATORS = [kind(F8) for kind in MOMENTS] + [PowerSums(moments.Variance(F8))]
OPERATORS += [Ends(F8, F8, (end,), I4) for end in ("first", "last")] + [Averaged(Sum(F8), I4)]
OPERATORS += [
    kind(F8, inner, clock(to_first=kind is decays.Unadjusted), False)
    for kind in (decays.Exponential, decays.Unadjusted)
    for clock in (decays.Steps, decays.Time)
    for inner in WEIGHTED
]
OPERATORS += [decays.KeepsConstants(OPERATORS[-8])]


@pytest.mark.parametrize(
    "operator", [*map(Skip, OPERATORS), BeforeItsTime(Skip(Counted(Sum(F8), I4)))], ids=repr
)
@np.errstate(all="ignore")
def test_any_grouping_gives_one_result(operator):
    rng = np.random.default_rng(0)
    values, others = rng.normal(size=(2, 7, 200))
    values[rng.random(values.shape) < 0.3] = np.nan
    times = rng.integers(3, size=values.shape).cumsum(0)
    constants = {"decay": 0.7, "idle": 0.7, "rate": 0.3, "ddof": 1.0, "bias": False}
    constants = {name: np.array(each)[()] for name, each in constants.items()}
    elements = [
        Element(value, other=other, time=time, **constants)
        for value, other, time in zip(values, others, times, strict=True)
    ]
    states = [operator.identity, *map(operator.lift, elements), operator.identity]
    wanted = operator.finish(reduce(operator.combine, states), elements[-1])
    assert np.isfinite(wanted).mean() > 0.8
    for _ in range(10):
        rest = list(states)
        while len(rest) > 1:
            at = rng.integers(len(rest) - 1)
            rest[at : at + 2] = [operator.normalize(operator.combine(*rest[at : at + 2]))]
        np.testing.assert_allclose(operator.finish(rest[0], elements[-1]), wanted, 1e-9, 1e-12)


def job_for(operator, shape, axis, reach, source=None):
    source, ends = (source or operator.dtype, ("before its time", "at its step")[reach.ahead == 0])
    search = Search(True, "later" if reach.centred else ends) if reach.by_time else None
    strides = (c_strides(shape, each.itemsize) for each in (source, operator.dtype))
    return Window(operator, source, shape, axis, reach, search, *strides)


def check_order(backend, shape, axis, reach):
    """Check every result of an operator that does not commute, and in which each element shows."""
    rng, length = np.random.default_rng(1), shape[axis]
    x = rng.integers(0, 2**64, shape, np.uint64)
    times = np.cumsum(rng.integers(3, size=length) ** 3) if reach.by_time else np.arange(length)
    starts = times.searchsorted(times - reach.behind)
    stops = times.searchsorted(times + reach.ahead, "right")
    if reach.by_time and not (reach.ahead or reach.centred):
        stops = np.arange(1, length + 1)

    steps = np.moveaxis(x, axis, 0)
    # Odd factors have inverses modulo 2^64, so each window follows from two prefixes.
    factors = np.concatenate([np.ones_like(steps[:1]), np.cumprod(steps | 1, 0)])
    inverses = reduce(lambda guess, _: guess * (2 - factors * guess), range(6), factors)
    sums = np.concatenate([np.zeros_like(steps[:1]), np.cumsum(steps * inverses[1:], 0)])
    wanted = (sums[stops] - sums[np.minimum(starts, stops)]) * factors[stops]

    operands = (Bound(Operand("time", I8), adapt(backend.view(times), "on"), (axis,)),)
    step, source = (Step(job_for(Affine(U8), shape, axis, reach), U8), adapt(backend.view(x), "x"))
    result = Launch(step, source, backend.engine, operands * bool(reach.by_time)).run()
    assert_same(backend.get(result.array), np.moveaxis(wanted, 0, axis))


def reaches(length):
    """Yield windows from one step to the whole lane: trailing, centred and without their step."""
    for size in sorted({min(each, length) for each in (0, 2, 14, 15, 31, 200, 1100, 40_000)}):
        yield from (Reach(size, 0), Reach(size, size // 2), Reach(max(size, 1), -1))
        yield from (Reach(3 * size, ahead, True) for ahead in (0, -1))
        yield Reach(size, 2 * size, True, True)


SHAPES = [((200_003,), 0), ((9, 5_000), 1), ((3_001, 77), 0), ((4_099, 7), 1), ((50_001, 3), 0)]
MORE_SHAPES = [((1,), 0), ((500, 100), 1), ((7, 301, 33), 1), ((9, 3_000), 0), ((999, 3, 3), 1)]


@pytest.mark.parametrize(("shape", "axis"), sampled(SHAPES, 5) + exhaustive(*MORE_SHAPES))
def test_every_form_keeps_the_order(engine, shape, axis):
    for reach in reaches(shape[axis]):
        check_order(engine, shape, axis, reach)


@pytest.mark.parametrize(("shape", "axis"), [((30_001,), 0), *exhaustive(((3_001, 21), 0))])
def test_long_queues_on_threads(monkeypatch, eager_threads, shape, axis):
    monkeypatch.setattr(cpu_plan, "_CACHED", 1)
    monkeypatch.setattr(cpu_plan, "_plan", cpu_plan._plan.__wrapped__)
    for reach in reaches(shape[axis]):
        check_order(Backend(), shape, axis, reach)


SIMULATED = {
    "one step": ((200,), 0, Reach(0, 0)),
    "short": ((400,), 0, Reach(3, -1)),
    "near": ((400,), 0, Reach(11, 11)),
    "near, in batches": ((600,), 0, Reach(60, 0)),
    "far": ((1_500,), 0, Reach(700, 2)),
    "packed": ((40, 7), 1, Reach(2, 1)),
    "packed, trailing": ((40, 4), 1, Reach(2, 0)),
    "whole lanes": ((3, 70), 1, Reach(70, 30)),
    "across": ((90, 5), 0, Reach(6, 0)),
    "marching": ((100, 20), 0, Reach(30, 12)),
    "marching, short": ((30, 40), 0, Reach(3, -1)),
    "marching, narrow": ((400, 4), 0, Reach(100, 0)),
    "far across": ((700, 3), 0, Reach(600, 0)),
    "by time": ((600,), 0, Reach(700, 0, True)),
    "short by time, across": ((50, 3), 0, Reach(6, -1, True)),
    "centred by time": ((200,), 0, Reach(40, 40, True, True)),
}


@pytest.mark.parametrize("form", sampled(SIMULATED, 3))
def test_the_same_in_the_simulator(simulator, form):
    check_order(simulator, *SIMULATED[form])


@pytest.mark.parametrize(("behind", "ahead"), [(23, 0), *exhaustive((12, 13))])
def test_a_ring_of_elements_in_the_simulator(simulator, monkeypatch, behind, ahead):
    from cumaccess_kernels.cuda.window import marching, tiling

    monkeypatch.setattr(tiling, "_UNCACHED", 0)
    spy = Mock(wraps=marching._Ring.exchange)
    monkeypatch.setattr(marching._Ring, "exchange", lambda *arguments: spy(*arguments))
    check_order(simulator, (190, 35), 0, Reach(behind, ahead))
    assert spy.called


@pytest.mark.parametrize("center", [False, True])
def test_groups_and_gaps_in_the_simulator(simulator, center):
    rng = np.random.default_rng(2)
    x = np.where(rng.random(200) < 0.2, np.nan, rng.integers(99, size=200)).astype(F4)
    keywords = {"window": 12, "min_periods": 1, "center": center}
    check_window_call(simulator, "rolling.std", x, 0, keywords)
    cuts = {"by": [rng.integers(2, size=200)], "reset": rng.random(200) < 0.05}
    check_window_call(simulator, "rolling.argmax", x, 0, keywords | cuts)


@pytest.mark.parametrize("adjust", [True, False])
def test_decay_across_gaps_in_the_simulator(simulator, adjust):
    rng = np.random.default_rng(3)
    x = np.where(rng.random(200) < 0.3, np.nan, rng.integers(99, size=200)).astype(F4)
    check_window_call(simulator, "ewm.mean", x, 0, {"alpha": 0.3, "adjust": adjust})


@pytest.mark.parametrize(("major", "minor"), [(9, 0), *exhaustive((7, 5), (8, 0), (12, 0))])
def test_every_form_compiles(ptx_of, monkeypatch, major, minor):
    from cumaccess_kernels.cuda import building, driver
    from cumaccess_kernels.cuda.window import plan

    forms, capability = set(), (major, minor)

    def build(define, variant, _):
        if (form := (variant.form, variant.arrangement, bool(variant.ring))) not in forms:
            forms.add(form)
            ptx_of(define, variant, capability)

    monkeypatch.setattr(building, "build", build)
    monkeypatch.setattr(driver, "describe", lambda _: driver.Device("any", capability, 1))
    mean = Skip(AtLeast(Averaged(Sum(BFLOAT16), I4), False))
    fewest, time = Operand("fewest", I8, True), Operand("time", I8)
    for shape, axis, reach in [
        ((2**20,), 0, Reach(4, 0)),
        ((2**10, 2**10), 0, Reach(99, 0)),
        ((2**12, 2**10), 0, Reach(999, 0)),
        ((2**20, 3), 0, Reach(99, 0)),
        ((2**20,), 0, Reach(10**5, 0)),
        ((2**20, 7), 1, Reach(2, 2)),
        ((2**20,), 0, Reach(9, 9, True, True)),
    ]:
        operands = (fewest, time)[: 1 + reach.by_time]
        job = job_for(mean, shape, axis, reach)._replace(
            operands=operands, operand_strides=((0,) * len(shape),) * len(operands)
        )
        plan._plan.__wrapped__(job, 0)
    assert {form for form, *_ in forms} == {
        "short",
        "near",
        "marching",
        "far",
        "searched",
        "pyramid",
    }
    assert {arrangement for _, arrangement, _ in forms} == {"along", "across", "packed"}


@pytest.mark.parametrize("capability", [(7, 5), (9, 0)], ids=str)
def test_the_widest_state_fits_in_shared_memory(cuda_compiler, capability):
    from cumaccess_kernels.cuda.window.tiling import Tiler

    tuning = tuning_for(capability)
    for shape, axis in SHAPES:
        for reach in reaches(shape[axis]):
            job = job_for(Counted(moments.Correlation(F8), I8), shape, axis, reach)
            job = job._replace(operands=(Operand("other", F8),), operand_strides=(job.source,))
            variant, tiling = Tiler(job, cut_scan(job), tuning).tiled()
            assert variant.resources.shared_bytes <= shared_memory(capability)
            assert 0 < tiling.rows * tiling.columns <= variant.threads
