"""A reduction in chunks: each is reduced to states, which are merged."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.operators import Element, State
from cumaccess_kernels.operators.positions import relocated

from .._checks import Axes
from .._execution import masks, prepare
from .._execution.tasks import refuse_overflow
from .._planning import Call, refuse_empty


class Part(NamedTuple):
    """The reduction of some chunks, with the reduced axes kept."""

    states: list[tuple[Any, State]]  # of the reduction, then of any probe
    mask: np.ndarray | None
    shape: tuple[int, ...]  # along the reduced axes, or their elements once parts are merged
    dtype: np.dtype  # of the result

    def located(self, origin: list[int], whole: list[int]) -> "Part":
        """Return the part of a chunk with positions in the whole array."""
        ((operator, state),) = self.states
        return self._replace(states=[(operator, relocated(state, self.shape, origin, whole))])


def part_of(call: Call, x: object, axes: Axes) -> Part:
    """Reduce a chunk, which may be empty."""
    task = prepare(call._replace(keepdims=True), x, axes, is_chunk=True)
    source, plan = task.source, task.plan
    states = [
        (each.step.job.operator, each.summarize_reduction()) for each in task.launches().values()
    ]
    mask = masks.of_reduction(call, source, plan.main.job) if plan.is_masked else None
    return Part(states, mask, tuple(source.shape[axis] for axis in axes), plan.dtype)


@np.errstate(all="ignore")
def merged(call: Call, parts: list[Part]) -> Part:
    """Join parts, in any order."""

    def join(one: Part, other: Part) -> Part:
        if [each for each, _ in one.states] != [each for each, _ in other.states]:
            raise TypeError("the chunks must be alike in their dtype, and in having a mask")
        pairs = zip(one.states, other.states, strict=True)
        states = [(op, op.normalize(op.merge(ours, theirs))) for (op, ours), (_, theirs) in pairs]
        either = np.logical_and if call.skipna else np.logical_or
        mask = None if one.mask is None or other.mask is None else either(one.mask, other.mask)
        return Part(states, mask, (int(np.prod(one.shape) + np.prod(other.shape)),), one.dtype)

    return reduce(join, parts)


@np.errstate(all="ignore")
def finished(call: Call, part: Part) -> np.ndarray:
    """Return the result, with the reduced axes kept."""
    if 0 in part.shape:
        refuse_empty(call.operation)
    result, *probes = (op.output(state, Element()) for op, state in part.states)
    for overflows in probes:
        refuse_overflow(overflows, call.rules, call.name, part.dtype)
    result = result.view(part.dtype)
    return result if part.mask is None else np.ma.MaskedArray(result, part.mask)
