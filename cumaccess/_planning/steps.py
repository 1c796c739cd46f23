"""One step of a plan: an operation's operator, wrapped for the groups and runs, in a job."""

import math
import sys
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels import operators
from cumaccess_kernels.dtypes import BOOL, for_kernels, has_nan
from cumaccess_kernels.jobs import (
    ENDS,
    GROUP,
    LAST,
    ORDER,
    ROUTE,
    SLOT,
    Bound,
    Job,
    Map,
    Reduction,
    Scan,
    Serial,
    Window,
)
from cumaccess_kernels.operators import Operator
from cumaccess_kernels.views import dense_strides

from .._operations import Setup
from .call import Call
from .windows import Bounds, bounds_for

# The inputs that cut a lane into several runs.
SEGMENTING = frozenset({"reset", "period", "head", "group", "order"})


class Facts(NamedTuple):
    """What a plan depends on, beyond the call and the layout of its data."""

    # The names of the operators' inputs that there are. "null_key" says that a key is missing,
    # "masked" that the data have a mask, "null operand" that an input per element has, and "carry"
    # that the data are a chunk of a longer axis.
    inputs: frozenset[str] = frozenset()
    groups: range = range(1)  # the values of the input "group"
    is_masked: bool = False  # whether the data are a masked array, with a mask or without
    in_place: bool = False
    tick: Fraction | None = None  # the nanoseconds in a unit of the input "time"
    spacing: int = 0  # the ticks from each time of a window to the next, if that never varies
    reduces_to: int | None = None  # so many groups, if a scan is to reduce; they keep the axis
    # For each input of a user's function: its dtype, or a Python number's type or integer value.
    kinds: tuple[tuple[str, Any], ...] = ()


class Layout(NamedTuple):
    """The data of a step."""

    dtype: np.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    axes: tuple[int, ...]  # a scan has one, and a map none


class Step(NamedTuple):
    """A job for an engine, which lacks only the operands that are arrays."""

    job: Job
    dtype: np.dtype  # of its result
    reads: frozenset[str] = frozenset()  # the names of its operands
    constants: tuple[Bound, ...] = ()  # those that the plan knows
    # Two parts of a scan's operator: that for one run, and that whose states a chunk hands on.
    one_run: Any = None
    carried: Any = None
    reduces_to: int | None = None  # so many groups, if the job is a scan that reduces

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of its result."""
        job: Any = self.job
        if self.reduces_to is None:
            return job.result_shape
        return (*job.shape[: job.axis], self.reduces_to, *job.shape[job.axis + 1 :])

    def strides(self, itemsize: int) -> tuple[int, ...]:
        """Return the strides of its result, for elements of some size."""
        return dense_strides(self.shape, self.job.target, itemsize)


def setup_for(call: Call, data: Layout, facts: Facts) -> Setup:
    """Return what the operation needs to know."""
    length = math.prod(data.shape[axis] for axis in data.axes)
    return Setup(
        name=call.name,
        source=data.dtype,
        dtype=call.result_dtype(data.dtype),
        length=sys.maxsize if "carry" in facts.inputs else length,
        skipna=call.skipna,
        gaps=call.gaps,
        reverse=call.reverse,
        exclusive=call.exclusive,
        parameters=call.parameters,
        inputs=facts.inputs,
        rules=call.rules,
        neutral=call.operation.neutral,
        has_start=call.span == "scan" and (facts.is_masked or "initial" in facts.inputs),
        is_masked=facts.is_masked,
        widens=call.widens,
        reach=call.reach,
        tick=facts.tick,
        kinds=facts.kinds,
    )


def step_for(call: Call, data: Layout, facts: Facts, probe: Operator | None = None) -> Step:
    """Return the step that computes a call or, with a `probe`, finds where that overflows."""
    operation, setup = call.operation, setup_for(call, data, facts)
    if call.span == "map":
        elementwise, numbers = operation.operator(setup)
        target = dense_strides(data.shape, data.strides, setup.dtype.itemsize)
        job: Job = Map(elementwise, data.dtype, data.shape, numbers, data.strides, target)
        return Step(job, setup.dtype)
    one_run = probe or operation.missing(operation.operator(setup), setup)
    if call.stepwise and "initial" in facts.inputs and not operation.is_serial:
        opening = operation.input_dtype(data.dtype) if operation.input_dtype else setup.dtype
        one_run = operators.FromFirst(one_run, for_kernels(opening))
    constants = operation.constants(setup) if operation.constants else {}
    if constants and call.span == "reduce":
        one_run, constants = operators.WithConstants(one_run, tuple(constants.items())), {}
    carried = operator = one_run
    window = bounds_for(setup, facts.spacing) if call.moves_a_window else None
    if call.span == "scan":
        if not (window or operation.is_serial):  # a recurrence restarts by itself
            carried, operator = _segmented(call, one_run, facts.inputs)
        elif window and not window.search:  # a window that ends by its own step is cut as a scan is
            operator = _restarting(one_run, False, window.reach.ahead < 0, facts.inputs)
        if "null_key" in facts.inputs and call.hides_null_keys and (probe or not facts.is_masked):
            has_missing = has_nan(operator.dtype) or operation.locates or probe
            operator = operators.HideNullKeys(operator, as_float=not has_missing)
    elif facts.reduces_to is not None:
        operator = _restarting(one_run, False, False, facts.inputs)
    if (own := dict(call.substitutes).get(operator.dtype)) is not None:
        operator = operators.Cast(operator, own)
    dtype = BOOL if probe else setup.dtype if operator.dtype.kind == "m" else operator.dtype
    reads = frozenset(each.name for each in (*operator.inputs, GROUP, ORDER, ROUTE))
    reads |= {"position", *(("time", "head", "reset") if window and window.search else ())}
    reads |= {SLOT.name, ENDS.name, LAST.name} if facts.reduces_to is not None else set()
    known = tuple(Bound.constant(name, value) for name, value in constants.items() if name in reads)
    job = _job(call, operator, data, facts, window)
    return Step(job, dtype, reads, known, one_run, carried, facts.reduces_to)


def _restarting(
    operator: Operator, reverse: bool, exclusive: bool, inputs: frozenset[str]
) -> Operator:
    segmented = operators.SegmentedInReverse if reverse else operators.Segmented
    head_flags = tuple(each for each in ("reset", "head") if each in inputs)
    return segmented(operator, exclusive, head_flags) if head_flags else operator


def _segmented(call: Call, one_run: Operator, inputs: frozenset[str]) -> tuple[Operator, Operator]:
    """Wrap an operator for all that cuts a lane. First comes the part that a chunk hands on."""

    def restarting(operator: Operator, *head_flags: str) -> Operator:
        return _restarting(operator, call.reverse, call.exclusive, inputs.intersection(head_flags))

    def within_runs(operator: Operator) -> Operator:
        if "period" in inputs:
            return operators.WithinPeriods(operator, call.exclusive)
        return restarting(operator, "reset")

    operator = one_run
    if "initial" in inputs and not call.stepwise and (inputs & SEGMENTING or "carry" in inputs):
        operator = operators.Seeded(operator)  # since a lane's seed reaches only its first run
    if "carry" in inputs:
        operator = restarting(operators.Continued(within_runs(operator)), "head")
    elif "period" in inputs:
        operator = restarting(within_runs(operator), "head")
    else:
        operator = restarting(operator, "reset", "head")
    return within_runs(one_run), operator


def _job(call: Call, operator: Operator, data: Layout, facts: Facts, window: Bounds | None) -> Job:
    (source, shape, strides, axes), size = data, operator.dtype.itemsize
    source = for_kernels(source)
    if call.span == "scan" or facts.reduces_to is not None:
        way, target = (axes[0], call.reverse, call.exclusive), dense_strides(shape, strides, size)
        if window:
            return Window(operator, source, shape, axes[0], *window, strides, target)
        kind = Serial if call.operation.is_serial else Scan
        return kind(operator, source, shape, *way, strides, target, groups=facts.groups)
    stay = [axis for axis in range(len(shape)) if call.keepdims or axis not in axes]
    result = tuple(1 if axis in axes else shape[axis] for axis in stay)
    target = dense_strides(result, tuple(strides[axis] for axis in stay), size)
    return Reduction(operator, source, shape, tuple(axes), result, strides, target)
