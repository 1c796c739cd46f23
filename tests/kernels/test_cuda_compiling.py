"""The CUDA kernels compile, and fit in shared memory."""

import re
from itertools import cycle

import numpy as np
import pytest

from cumaccess_kernels.cuda.tuning import tuning_for
from cumaccess_kernels.dtypes import BFLOAT16, TICKS, bits_dtype
from cumaccess_kernels.jobs import Operand, Scan
from cumaccess_kernels.layout import cut_scan
from cumaccess_kernels.operators import (
    ClampedSum,
    ComplexProduct,
    Continued,
    DecayedSum,
    Deviation,
    KeepGaps,
    LogSumExp,
    Maximum,
    Minimum,
    MissingUntilSeen,
    Position,
    Product,
    Resumed,
    Segmented,
    SegmentedInReverse,
    Skip,
    SkipMasked,
    Sum,
    WithinPeriods,
    rounding,
)
from cumaccess_kernels.operators.decays import Time, Unadjusted, WeightedMoments
from cumaccess_kernels.operators.moments import Correlation
from cumaccess_kernels.operators.windows import Counted
from cumaccess_kernels.operators.words import packed_dtype
from cumaccess_kernels.views import c_strides

from ..support.tiers import exhaustive, sampled
from .conftest import shared_memory

F2, F4, F8, I4, I8, BOOL, C8 = map(np.dtype, "efdiq?F")

# Every operator and wrapper, every width of element, casts both ways, and each family of device.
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
    (KeepGaps(Position(Maximum(F4, "loses"), True, I4)), F4, False, (9, 0)),
    (KeepGaps(Skip(ComplexProduct(C8))), C8.newbyteorder(), False, (7, 5)),
    (Maximum(TICKS, "loses"), TICKS, False, (12, 0)),
]


WIDE_LOAD, WIDE_STORE = r"ld\.global\.v[24]", r"st\.global\.v[24]"


# One long row, rows of three, a wide leading axis, three columns, short rows, and short columns.
FORMS = [
    ((2**20,), 0),
    ((999, 3), 1),
    ((999, 1024), 0),
    ((2**20, 3), 0),
    ((999, 64), 1),
    ((8, 2**20), 0),
]


def scan_variant(operator, source, capability, form=FORMS[0], exclusive=False, **more):
    from cumaccess_kernels.cuda.scan.tiled.tiling import variant_for
    from cumaccess_kernels.cuda.tiling import orient

    shape, axis = form
    strides = (c_strides(shape, each.itemsize) for each in (source, operator.dtype))
    more["operand_strides"] = tuple(
        c_strides(shape, each.dtype.itemsize * (not each.constant))
        for each in more.get("operands", ())
    )
    job = Scan(operator, source, shape, axis, False, exclusive, *strides, **more)
    cut = cut_scan(job)
    return variant_for(job, orient(cut), cut.interleaved, tuning_for(capability))


@pytest.mark.parametrize(
    ("operator", "source", "exclusive", "capability", "form"),
    sampled([(*kind, form) for kind, form in zip(KINDS, cycle(FORMS))], 5),
    ids=str,
)
def test_scans_compile(ptx_of, operator, source, exclusive, capability, form):
    from cumaccess_kernels.cuda.scan.tiled import kernel

    built = scan_variant(operator, source, capability, form, exclusive)
    ptx = ptx_of(kernel.define, built, capability)
    assert "shfl.sync" in ptx
    assert source.itemsize * built.chunk < 8 or re.search(WIDE_LOAD, ptx)
    assert operator.dtype.itemsize * built.chunk < 8 or re.search(WIDE_STORE, ptx)


def output(operator):
    return Operand("output", operator.dtype, writes=operator)


@pytest.mark.parametrize(
    ("dtype", "capability", "form"),
    sampled([(BFLOAT16, (12, 0), FORMS[2]), (F4, (7, 5), FORMS[0]), (F8, (9, 0), FORMS[4])], 3),
    ids=str,
)
def test_backward_passes_compile(ptx_of, dtype, capability, form):
    from cumaccess._operations.gradients.steps import Totals
    from cumaccess_kernels.cuda.scan.tiled import kernel
    from cumaccess_kernels.operators.adjoints import Backward

    adjoint = Totals(False, False, False, False, ("decay",), False, lags=True, is_marked=False)
    read = ("decay", dtype), ("lagged", dtype)
    of_x, of_decay = (Backward(dtype, adjoint, e, dtype, read, False) for e in ("value", "decay"))
    operands = *(Operand(*each) for each in read), Operand("last", I8, True), output(of_decay)
    built = scan_variant(of_x, dtype, capability, form, True, operands=operands)
    assert built.staged == (0, 1, 3)
    assert re.search(WIDE_STORE, ptx_of(kernel.define, built, capability))


def group_kernels(key, index, capability):
    from cumaccess_kernels.cuda import routing
    from cumaccess_kernels.cuda.building import Resources
    from cumaccess_kernels.cuda.groups import keys, ranking, sorting, survey
    from cumaccess_kernels.cuda.tables import carries, kernel

    code, room, tuning = bits_dtype(index.itemsize), Resources(256, 4, 0), tuning_for(capability)
    operator = KeepGaps(Skip(Sum(F4))) if index == I4 else Segmented(Deviation(F8), True)
    operands = Operand("group", I4), RESET, Operand("ddof", F8, True), output(operator)
    return [
        (survey.define, survey.SurveyVariant(key, index == I4, room)),
        (ranking.define, ranking.RankVariant(key)),
        (keys.define, keys.EncodeVariant(key, code, None if index == I4 else index, room)),
        *[(sorting.define, sorting.SortVariant(code, index, tuning.sort, each)) for each in (1, 0)],
        (routing.define, routing.MoveVariant(code, (Operand("route", index),), index == I4, room)),
        (kernel.define, kernel.TableVariant(operator, F4, operands, index == I8, 7, 2, 4, 1, 0)),
        (carries.define, carries.CarriesVariant(operator, index == I8)),
    ]


CAPABILITIES = [(7, 5), (8, 0), (8, 6), (8, 9), (9, 0), (10, 0), (12, 0)]


@pytest.mark.exhaustive
@pytest.mark.parametrize("capability", CAPABILITIES, ids=str)
def test_every_kernel_compiles_for_every_device(ptx_of, capability):
    from cumaccess_kernels.cuda import elementwise
    from cumaccess_kernels.cuda.reduce import kernel as reduce
    from cumaccess_kernels.cuda.reduce import variant
    from cumaccess_kernels.cuda.scan.tiled import kernel as scan

    for form in FORMS:
        ptx_of(scan.define, scan_variant(Sum(BFLOAT16), F2, capability, form), capability)
    for form in (4, 1, 1, 4), (1, 1, 1, 16, True):
        ptx_of(
            reduce.define,
            variant.CudaReduceVariant(ARGMIN, F4, variant.ReduceForm(*form), 256),
            capability,
        )
    rounder = elementwise.CudaMapVariant(
        rounding(F2, "half_even", 2)[0], F2, tuning_for(capability).map
    )
    ptx_of(elementwise.define, rounder, capability)
    for define, built in group_kernels(F4, I4, capability):
        ptx_of(define, built, capability)


@pytest.mark.parametrize("capability", CAPABILITIES, ids=str)
def test_the_widest_state_fits_in_shared_memory(cuda_compiler, capability):
    weighted = Unadjusted(F8, WeightedMoments(Correlation(F8)), Time(to_first=True), False)
    widest = Segmented(WithinPeriods(Counted(weighted, I8), False), False)
    for form in FORMS:
        needed = scan_variant(widest, F8, capability, form).resources.shared_bytes
        assert needed <= shared_memory(capability)


RESET, HEAD, ORDER = Operand("reset", BOOL), Operand("head", BOOL), Operand("order", I4)
BOUNDS = Operand("lower", F4, True), Operand("upper", F4, True)


@pytest.mark.parametrize(
    ("operator", "source", "operands", "capability"),
    [
        (SkipMasked(Sum(BFLOAT16)), BFLOAT16, [Operand("masked", BOOL)], (7, 5)),
        (Segmented(ClampedSum(F4, ("lower", "upper")), False), F4, [*BOUNDS, HEAD, ORDER], (9, 0)),
        *exhaustive(
            (
                SegmentedInReverse(Deviation(F8), False),
                F8,
                [Operand("ddof", F8, True), RESET],
                (7, 5),
            ),
            (Skip(LogSumExp(F4)), F4, [], (12, 0)),
            (DecayedSum(F8), F8, [Operand("decay", F4), output(DecayedSum(F2))], (8, 6)),
        ),
    ],
    ids=str,
)
def test_scans_with_operands_compile(ptx_of, operator, source, operands, capability):
    from cumaccess_kernels.cuda.scan.tiled import kernel

    built = scan_variant(operator, source, capability, operands=tuple(operands))
    assert re.search(WIDE_STORE, ptx_of(kernel.define, built, capability))


@pytest.mark.parametrize("capability", CAPABILITIES, ids=str)
@pytest.mark.parametrize("count", [1, 40])
def test_as_many_outputs_are_staged_as_fit(cuda_compiler, capability, count):
    operands = Operand("decay", F4), *[output(DecayedSum(F8))] * count
    for form in FORMS:
        built = scan_variant(DecayedSum(F4), F4, capability, form, operands=operands)
        assert built.staged[:2] == (0, 1)
        assert built.resources.shared_bytes <= shared_memory(capability)


@pytest.mark.parametrize("summarizes", [True, *exhaustive(False)])
def test_chunks_compile(ptx_of, summarizes):
    from cumaccess_kernels.cuda.scan.tiled import kernel

    operator = Segmented(Continued(Sum(F4)), False, ("head",))
    operands = (
        HEAD,
        Operand("slot", I8),
        Operand("carry", F8),
        *[Operand("ends", BOOL)] * summarizes,
    )
    built = scan_variant(operator, F4, (7, 5), operands=operands, summarizes=summarizes)
    ptx = ptx_of(kernel.define, built, (7, 5))
    assert bool(re.search(WIDE_STORE, ptx)) != summarizes


@pytest.mark.parametrize(
    ("key", "index", "capability"), [(F2, I4, (7, 5)), *exhaustive((I8, I8, (12, 0)))], ids=str
)
def test_groups_compile(ptx_of, key, index, capability):
    ptx = "".join(ptx_of(*each, capability) for each in group_kernels(key, index, capability))
    assert "red.relaxed" in ptx
    assert "vote.sync.ballot" in ptx


ARGMIN = Position(Minimum(F4), False, I4)


@pytest.mark.parametrize(
    ("operator", "source", "form", "capability"),
    [
        (ARGMIN, F4, (4, 1, 1, 4), (9, 0)),
        (Skip(Product(F8)), F8, (1, 2, 1, 4), (7, 5)),
        (Maximum(F4, "loses"), F4, (4, 1, 4, 1), (12, 0)),
        (Resumed(ARGMIN), packed_dtype(ARGMIN), (1, 1, 1, 4), (8, 6)),
    ],
    ids=str,
)
def test_reductions_compile(ptx_of, operator, source, form, capability):
    from cumaccess_kernels.cuda.reduce import kernel, variant

    built = variant.CudaReduceVariant(operator, source, variant.ReduceForm(*form), 256)
    ptx = ptx_of(kernel.define, built, capability)
    assert "shfl.sync" in ptx
    assert isinstance(operator, Resumed) or re.search(WIDE_LOAD, ptx)


@pytest.mark.parametrize(
    ("dtype", "mode", "decimals", "capability"),
    [(F2, "half_even", 2, (7, 5)), (F8, "trunc", 0, (12, 0)), (I4, "ceil", -1, (9, 0))],
    ids=str,
)
def test_rounding_compiles(ptx_of, dtype, mode, decimals, capability):
    from cumaccess_kernels.cuda import elementwise

    built = elementwise.CudaMapVariant(
        rounding(dtype, mode, decimals)[0], dtype, tuning_for(capability).map
    )
    ptx = ptx_of(elementwise.define, built, capability)
    assert all(re.search(each, ptx) for each in (WIDE_LOAD, WIDE_STORE))
