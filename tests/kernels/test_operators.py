"""The laws that let an engine cut a scan anywhere, and that engines rely on nothing else."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cumaccess._arrays import adapt
from cumaccess._execution.launches import Launch
from cumaccess._planning import Step
from cumaccess_kernels.jobs import Bound, Operand, Scan
from cumaccess_kernels.operators import (
    DECAY,
    MASKED,
    RESET,
    ClampedSum,
    DecayedSum,
    Element,
    KeepGaps,
    Maximum,
    Minimum,
    MissingUntilSeen,
    Operator,
    Position,
    Product,
    Segmented,
    Skip,
    SkipMasked,
    SplitMean,
    Streak,
    Sum,
)
from cumaccess_kernels.operators.words import from_words, to_words

from ..support.backends import Backend
from ..support.custom import WEIGHT, Affine, LastPosition, NegatedSum, WeightedSum
from ..support.reference import DTYPES, assert_same

F8 = np.dtype("float64")
BASES = [Sum, Product, Minimum, Maximum]
OPERATORS = [base(np.dtype(dtype)) for base in BASES for dtype in DTYPES]
OPERATORS += [KeepGaps(Skip(MissingUntilSeen(base(F8)))) for base in BASES]
OPERATORS += [Minimum(F8, "loses"), Maximum(F8, "loses"), Skip(Minimum(F8, "absent"))]
OPERATORS += [SplitMean(F8)]
LOCATORS = [
    Position(extreme, later, np.dtype("int32"))
    for extreme in (Minimum(F8), Maximum(F8, "loses"), Maximum(np.dtype("bool")))
    for later in (False, True)
]


def elements(dtype):
    if dtype.kind != "f":
        return None
    # Values whose sums and products are exact, so that the laws hold to the bit.
    return st.sampled_from([0.0, -0.0, 1.0, -1.5, 3.0, 2.0**20, 2.0**-20, np.inf, -np.inf, np.nan])


@pytest.mark.parametrize("operator", OPERATORS + LOCATORS, ids=repr)
@settings(max_examples=30)
@given(data=st.data())
def test_laws(operator, data):
    dtype = getattr(operator, "extreme", operator).dtype
    values = data.draw(arrays(dtype, (3, 4), elements=elements(dtype)))

    def output(*states):
        result = operator.finish(reduce(operator.combine, states), Element(values[2]))
        return np.where(np.isnan(result), result.dtype.type(7), result).tobytes()

    with np.errstate(all="ignore"):
        a, b, c = (operator.lift(Element(row, np.full(4, i))) for i, row in enumerate(values))
        assert output(a, b, c) == output(a, operator.combine(b, c))
        assert output(a) == output(operator.identity, a) == output(a, operator.identity)
        assert output(a) == output(from_words(operator, to_words(a)))
        assert output(a, b) == output(operator.normalize(operator.combine(a, b)))
        scrambled = operator.merge(b, operator.combine(a, c))  # may give the other zero
        assert_same(
            *(
                operator.finish(s, Element(values[2]))
                for s in (scrambled, reduce(operator.combine, (a, b, c)))
            )
        )
        dtypes = [field.dtype for field in operator.identity]
        assert [field.dtype for field in operator.combine(a, b)] == dtypes


@given(arrays(F8, 50, elements=st.floats(allow_nan=False)))
def test_a_product_of_one_value_is_that_value(values):
    operator = Product(F8)
    assert operator.finish(operator.lift(Element(values)), Element()).tobytes() == values.tobytes()


@pytest.mark.parametrize("bounds", [("lower",), ("upper",), ("lower", "upper")], ids=str)
@pytest.mark.parametrize(("lower", "upper"), [(-0.3, 0.7), (0.1, np.inf), (-np.inf, 0.1)])
def test_a_clamped_sum_takes_prefixes_as_combine_does(bounds, lower, upper):
    rng, operator = np.random.default_rng(0), ClampedSum(F8, bounds)
    x = rng.normal(0, 0.3, (4, 3, 5_000))
    x = np.where(rng.random(x.shape) < 0.1, rng.choice([np.inf, -np.inf, np.nan], x.shape), x)
    given = {"lower": np.float64(lower), "upper": np.float64(upper)}
    with np.errstate(all="ignore"):
        state, *prefixes = (
            reduce(operator.combine, (operator.lift(Element(row, **given)) for row in rows))
            for rows in x
        )
        ways = (each.prefixed(operator, prefixes, state) for each in (ClampedSum, Operator))
        assert_same(*(operator.finish(each, Element()) for each in ways))


def run(backend, operator, x, axis, reverse):
    source = adapt(backend.view(x), "x")
    job = Scan(operator, x.dtype, x.shape, axis, reverse, False, x.strides, x.strides)
    return backend.get(Launch(Step(job, operator.dtype), source, backend.engine).run().array)


def check_custom_operators(backend, shape, axis, reverse):
    x = np.random.default_rng(5).integers(0, 2**64, shape, np.uint64)
    steps = np.moveaxis(x, axis, 0)
    totals, positions = np.empty_like(steps), np.empty(steps.shape, np.int64)
    total, position = np.zeros_like(steps[:1]), np.full(steps[:1].shape, -1)
    for step in range(len(steps))[:: -1 if reverse else 1]:
        totals[step] = total = total * (steps[step] | 1) + steps[step]
        positions[step] = position = np.where(steps[step] & 15 == 0, step, position)
    for operator, right in [(Affine(x.dtype), totals), (LastPosition(positions.dtype), positions)]:
        assert_same(run(backend, operator, x, axis, reverse), np.moveaxis(right, 0, axis))


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(("shape", "axis"), [((2, 40_001), 1), ((40_001, 16), 0), ((999, 5), 1)])
def test_operators_that_do_not_commute_or_use_positions(engine, shape, axis, reverse):
    check_custom_operators(engine, shape, axis, reverse)


@pytest.mark.parametrize(("shape", "axis"), [((3_100, 1), 0), ((600, 3), 0)])
@pytest.mark.exhaustive
def test_the_same_in_the_simulator(simulator, shape, axis):
    check_custom_operators(simulator, shape, axis, reverse=True)


def test_engines_cast_a_result_to_the_operator_s_dtype(engine):
    x = np.arange(300, dtype=np.float32)
    assert_same(run(engine, NegatedSum(x.dtype), x, 0, False), -x.cumsum())


def test_a_ufunc_that_kernels_lack_is_named():
    class Growing(NegatedSum):
        def finish(self, state, element):
            return np.modf(state[0])[0]

    with pytest.raises(Exception, match="no modf"):
        run(Backend(), Growing(F8), np.ones(3), 0, False)


def test_a_wrapper_reads_its_inner_operator_s_inputs_and_its_own():
    operator = Segmented(SkipMasked(Skip(DecayedSum(F8))), False, ("reset",))
    assert operator.inputs == (DECAY, MASKED, RESET)
    assert SkipMasked(Streak(F8)).inputs == (MASKED,)
    assert Skip(Sum(F8)).inputs == ()


def test_engines_supply_an_input_that_they_do_not_know(scan):
    x, weights = np.arange(300), np.arange(300) % 7
    source = adapt(scan.view(x), "x")
    job = Scan(WeightedSum(x.dtype), x.dtype, x.shape, 0, False, False, x.strides, x.strides)
    given = Bound(Operand(WEIGHT.name, weights.dtype), adapt(scan.view(weights), "weights"), (0,))
    for operands, terms in ((), x), ((given,), x * weights):
        result = Launch(Step(job, x.dtype), source, scan.engine, operands).run()
        assert_same(scan.get(result.array), terms.cumsum())
