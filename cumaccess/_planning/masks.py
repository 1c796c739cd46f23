"""Which results of a scan are masked. That depends on the masks and the keys alone.

So it is found by further scans, of bools. Stored states have their names.
"""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from cumaccess_kernels.dtypes import BOOL, has_nan
from cumaccess_kernels.views import dense_strides

from .._operations import Operation
from .._operations.extremes import MAX, MIN
from .._operations.totals import SUM
from .call import Call
from .steps import SEGMENTING, Facts, Layout, Step, setup_for, step_for


class MaskScan(NamedTuple):
    """A scan that is true where the result is masked, or else counts the values that it has had."""

    operation: Operation
    data: Callable[[np.ndarray], np.ndarray] = np.asarray  # what it scans, given the mask
    initial: bool | Literal["masked"] | None = None  # the latter is true where `initial` is


class MaskPlan(NamedTuple):
    """A result is masked where one of the scans says so, or its key is missing."""

    scans: dict[str, tuple[MaskScan, Step]]
    keeps_gaps: bool  # whether it is also masked where the data are
    masks_more: bool  # whether some may be masked although no data are
    masks_nan: bool = False  # whether it is masked where it is NaN, which saves a scan


def needs_scans(call: Call, facts: Facts) -> bool:
    """Tell whether a result's mask is more than the data's own, or its `any` or `all`."""
    if call.span != "reduce":
        return call.span == "scan"
    operation = call.operation
    return facts.reduces_to is not None or bool(operation.too_few) or operation.moves_values


def highest_masked_count(call: Call) -> int:
    """Return how many values are too few for a result."""
    return call.parameters[name] if (name := call.operation.too_few) else 0


def mask_plan(call: Call, data: Layout, facts: Facts, dtype: np.dtype) -> MaskPlan:
    """Plan the mask of a result. That of a reduction is found by reductions."""
    operation, has_initial = call.operation, "initial" in facts.inputs
    if operation.is_serial or (operation.family and has_nan(dtype) and call.rules.nan == "missing"):
        return MaskPlan({}, keeps_gaps=False, masks_more=True, masks_nan=has_nan(dtype))
    too_few = highest_masked_count(call)
    if operation.mask_options:
        call = call.with_options(**operation.mask_options(setup_for(call, data, facts)))
    bools = data._replace(dtype=BOOL, strides=dense_strides(data.shape, data.strides, 1))
    runs, scans = facts.inputs & (SEGMENTING | {"carry", "time"}), {}
    for name, scan in _scans(call, has_initial, too_few):
        inputs = runs if scan.initial is None else runs | {"initial"}
        own = facts._replace(inputs=inputs, is_masked=False, in_place=False)
        helper = call.helper(scan.operation)._replace(
            keepdims=call.keepdims, stepwise=call.stepwise
        )
        scans[name] = scan, step_for(helper, bools, own)
    starts_missing = call.exclusive and not (has_initial or operation.neutral)
    masks_more = starts_missing or too_few > 0 or operation.has_window or "null_key" in facts.inputs
    # An operand that is missing reaches the kernel as NaN.
    may_lack = "null operand" in facts.inputs if call.rules.only_nulls else operation.infers_dtypes
    keeps_gaps = call.skipna and call.gaps == "keep"
    return MaskPlan(scans, keeps_gaps, masks_more, may_lack and has_nan(dtype))


def _scans(call: Call, has_initial: bool, too_few: int) -> Iterator[tuple[str, MaskScan]]:
    neutral, exclusive = call.operation.neutral, call.exclusive
    starts_empty = exclusive and not has_initial
    initial: Literal["masked"] | None = "masked" if has_initial else None
    if call.operation.mask:
        yield "unseen", MaskScan(call.operation.mask)
    elif not call.skipna:
        spoiler = call.operation if call.operation.moves_values else MAX  # it moves the mask too
        yield "spoiled", MaskScan(spoiler, initial=False if starts_empty else initial)
        if starts_empty and not neutral:
            yield "unseen", MaskScan(MIN, np.zeros_like, True)
    elif (exclusive or call.gaps != "keep") and not (
        neutral and (exclusive or call.gaps == "fill")
    ):
        yield "unseen", MaskScan(MIN, initial=True if starts_empty else initial)
    if too_few:
        yield "present", MaskScan(SUM, np.invert)
