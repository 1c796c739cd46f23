"""The masks of operands, and that of a result."""

from functools import reduce
from operator import ior
from typing import Any

import numpy as np

from cumaccess_kernels.jobs import Reduction

from .._arrays import Array, HostArray, MaskedArray
from .._operations import Role
from .._planning import Call, Plan
from .._planning.masks import highest_masked_count
from .inputs import Inputs
from .launches import Launch, bind
from .scalars import Initial


def null_operands(call: Call) -> dict[str, np.ma.MaskedArray]:
    """Return the numbers per element that have nulls."""
    return {
        name: value
        for name, value in call.inputs.items()
        if call.keywords[name].role is Role.PER_ELEMENT
        and call.keywords[name].gap is not False
        and np.ma.is_masked(value)
    }


def with_joint_mask(call: Call, source: Array) -> tuple[Call, Array]:
    """Mask the data wherever an operand is null, if the element then counts as missing."""
    operation = call.operation
    if operation.is_serial or not (operation.family or operation.infers_dtypes):
        return call, source
    for name, value in null_operands(call).items():
        if value.shape in (source.shape, (1,), ()):  # any other is refused later
            source = MaskedArray(np.ma.MaskedArray(source.array, _own_mask(source) | value.mask))
            call = call.with_inputs(**{name: value.data})
    return call, source


def launches(call: Call, plan: Plan, source: Array, inputs: Inputs) -> dict[str, Launch]:
    """Return the scans that find a result's mask, unless nothing can be masked."""
    if not (plan.mask and plan.mask.scans and _masks_any(plan, source, inputs)):
        return {}
    mask, found = _own_mask(source), {}
    for name, (scan, step) in plan.mask.scans.items():
        initial = None
        if scan.initial is not None:
            everywhere = np.full((1,) * mask.ndim, scan.initial is True)
            values = inputs.initial.absent if isinstance(inputs.initial, Initial) else everywhere
            initial = Initial(values, np.zeros_like(values))
        found[name] = bind(step, HostArray(scan.data(mask)), call.engine, inputs.operands, initial)
    return found


def result_mask(
    call: Call, plan: Plan, source: Array, inputs: Inputs, scans: dict[str, Launch]
) -> np.ndarray | None:
    """Return the mask of a result, or None if nothing is masked. `scans` has the `launches`."""
    job: Any = plan.main.job
    if plan.mask is None:
        if isinstance(job, Reduction):
            return of_reduction(call, source, job)
        return None if source.mask is None else source.mask.copy("K")
    if not _masks_any(plan, source, inputs):
        return None
    found = {name: scans[name].to_numpy() for name in plan.mask.scans}
    mask = _own_mask(source)
    more = [mask] if plan.mask.keeps_gaps else []
    if (
        call.span == "scan"
        and inputs.groups
        and (null_keys := inputs.groups.factorized.null_keys) is not None
    ):
        more.append(null_keys.reshape(-1, *[1] * (mask.ndim - 1 - job.axis)))
    if not (found or more):
        return None
    if plan.mask.keeps_gaps and not found and len(more) == 1:
        return mask if call.rules.only_nulls else mask.copy("K")  # such a host only reads it
    return reduce(ior, more, union(call, found) if found else np.zeros_like(mask))


def union(call: Call, found: dict[str, np.ndarray]) -> np.ndarray:
    """Return the mask that the results of some of the `launches` make, in the first's memory."""
    too_few = highest_masked_count(call)
    return reduce(ior, (each if each.dtype == bool else each <= too_few for each in found.values()))


def of_reduction(call: Call, source: Array, job: Any) -> np.ndarray | None:
    """Return the mask of a reduction's result."""
    if source.mask is None or (call.skipna and call.operation.neutral):
        return None
    return np.reshape((np.all if call.skipna else np.any)(source.mask, job.axes), job.result_shape)


def _masks_any(plan: Plan, source: Array, inputs: Inputs) -> bool:
    assert plan.mask
    if source.mask is not None or plan.mask.masks_more:
        return True
    return isinstance(inputs.initial, Initial) and bool(inputs.initial.absent.any())


def _own_mask(source: Array) -> np.ndarray:
    shape = source.shape
    return np.zeros(shape, bool) if source.mask is None else source.mask.reshape(shape)
