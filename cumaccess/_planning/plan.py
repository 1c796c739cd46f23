"""The plan of a call, and the cache of all plans."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from cumaccess_kernels.dtypes import BOOL, native
from cumaccess_kernels.operators import Cast, Misfits
from cumaccess_kernels.views import dense_strides

from .._checks import Axes
from .._operations import Operation
from .._operations.operation import widened
from .._operations.totals import SUM_OF_SIZES
from .call import Call
from .masks import MaskPlan, mask_plan, needs_scans
from .steps import Facts, Layout, Step, setup_for, step_for

_NO_FACTS = Facts()


@dataclass(slots=True)
class Plan:
    """The result's shape and dtype, and the steps that compute it."""

    shape: tuple[int, ...]
    dtype: np.dtype
    is_masked: bool
    input_dtype: np.dtype  # of `initial` and of scalars
    main: Step
    # For a result that must not wrap. These come first, so that an error leaves `out` as it was.
    sizes: Step | None = None  # a reduction, which may show that `overflow` is needless
    overflow: Step | None = None
    mask: MaskPlan | None = None  # unless the mask is the data's, or its `any` or `all`
    is_plain: bool = False  # whether `main` is all there is, and reads no constants
    bound: Callable[[np.ndarray], np.ndarray] | None = None  # the kernel for small data, once used


@lru_cache(maxsize=256)  # planning takes longer than small work does
def plan_for(
    options: tuple[Any, ...],
    dtype: np.dtype,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    axis: int | Axes | None,
    facts: Facts = _NO_FACTS,
) -> Plan:
    """Plan a call, given as `call[:-1]`, or raise if it does not suit such data."""
    call = Call(*options)
    operation, is_scan = call.operation, call.span == "scan"
    axes = call.axes(axis, len(shape))
    if reach := call.reach:
        facts = facts._replace(inputs=facts.inputs - {"carry"})  # chunks hand on rows instead
        if call.is_scan_of_neighbours:
            call = call._replace(exclusive=True, reverse=reach.looks_ahead)
    if is_scan and not shape:
        shape, strides = (1,), (0,)
    data = Layout(dtype, shape, strides[: len(shape)], axes if shape else ())
    if facts.in_place and is_scan and operation.result == "total" and dtype.kind in "iu":
        call = call._replace(dtype=call.dtype or native(dtype))  # small integers cannot widen
    call = _in_its_library(call, dtype)
    facts = facts._replace(is_masked=facts.is_masked and operation.keeps_masks)
    taken_in, setup = input_dtype(call, dtype), setup_for(call, data, facts)
    if call.span == "reduce" and setup.length == 0 and facts.reduces_to is None:
        refuse_empty(operation)

    main = step_for(call, data, facts)
    if unread := facts.inputs & call.keywords.keys() - main.reads - {"initial"}:
        raise TypeError(f"the operator of {call.name} must list {min(unread)} among its inputs")
    plan = Plan(main.shape, main.dtype, facts.is_masked, taken_in, main)
    job: Any = main.job
    if operation.overflow and isinstance(job.operator, Cast) and main.dtype.kind in "iu":
        strides = dense_strides(job.shape, job.source, 1)
        probing_job = job._replace(operator=Misfits(job.operator), target=strides)
        plan.overflow = main._replace(job=probing_job, dtype=BOOL)
    elif probe := operation.overflow and operation.overflow(setup):
        probing = call._replace(exclusive=probe.exclusive)
        plan.overflow = step_for(probing, data, facts, probe.operator)
        is_whole = is_scan and "carry" not in facts.inputs
        if is_whole and operation.within_sizes and setup.dtype.itemsize == 8 and dtype.kind != "M":
            plan.sizes = _sizes(data, facts)
    if plan.is_masked and needs_scans(call, facts):
        plan.mask = mask_plan(call, data, facts, plan.dtype)
    plan.is_plain = not (plan.is_masked or plan.overflow or main.constants)
    return plan


def _in_its_library(call: Call, source: np.dtype) -> Call:
    """Have totals of integers computed in the library's own dtype. Other results are cast to it."""
    if call.dtype is not None:
        return call._replace(substitutes=())
    if call.substitutes and call.operation.dtype is widened and source.kind in "biu":
        return call._replace(dtype=dict(call.substitutes).get(widened(source)))
    return call


def input_dtype(call: Call, source: np.dtype) -> np.dtype:
    """Check the data's dtype against a call, and return that of `initial` and of scalars."""
    call.operation.check_source(source, call.name)
    if call.operation.input_dtype:
        return call.operation.input_dtype(source)
    dtype = call.result_dtype(source)
    if call.dtype is None or dtype == native(source) or call.span != "scan":
        return dtype
    if source.kind in "mM" or dtype.kind in "mM" or (source.kind == "c" and dtype.kind != "c"):
        wanted = {"m": str(native(source)), "c": "complex"}.get(source.kind, "a number type")
        raise TypeError(f"dtype must be {wanted} for data of {source}, not {dtype}")
    return dtype


def refuse_empty(operation: Operation) -> None:
    """Raise unless a reduction has a result for no elements."""
    if operation.selects:
        raise ValueError(f"the axis is empty, but {operation.name} needs at least one element")


def _sizes(data: Layout, facts: Facts) -> Step:
    call = Call(SUM_OF_SIZES, "reduce", skipna=True, dtype=np.dtype(np.float64))
    everything = data._replace(axes=tuple(range(len(data.shape))))
    return step_for(call, everything, Facts(facts.inputs & {"masked"}))
