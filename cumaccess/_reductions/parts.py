"""A reduction of one chunk after another, by way of their states."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from cumaccess_kernels.operators import Element, Operator, State
from cumaccess_kernels.operators.positions import relocated

from .. import _engines
from .._arrays import MaskedArray, adapt
from .._overflow import may_not_wrap, refuse_overflow
from .._sides import mask_of
from .request import Request, job_for, refuse_empty


class Part(NamedTuple):
    """The reduction of some chunks, with the reduced axes kept."""

    states: list[tuple[Operator, State]]  # of the reduction, then of any probe
    mask: np.ndarray | None
    shape: tuple[int, ...]  # along the reduced axes, or their elements once parts are merged
    dtype: np.dtype  # of the result

    def located(self, origin: list[int], whole: list[int]) -> "Part":
        """Return the part of a chunk with positions in the whole array."""
        ((operator, state),) = self.states
        return self._replace(states=[(operator, relocated(state, self.shape, origin, whole))])


def part_of(request: Request, x: object, axes: tuple[int, ...]) -> Part:
    """Reduce a chunk, which may be empty."""
    request, source = request._replace(keepdims=True), adapt(x, "x")
    source = source.with_flags() if isinstance(source, MaskedArray) else source
    sides = mask_of(source)
    layout = source.dtype, source.shape, source.strides, bool(sides), axes
    job, dtype = job_for(request, *layout, of_chunk=True)
    jobs = [job]
    if may_not_wrap(request.operation, request.rules, dtype):
        jobs.append(job_for(request._replace(probe=True), *layout, of_chunk=True)[0])
    states = [
        (each.operator, _engines.summarize_reduction(each, source, sides, request.engine))
        for each in jobs
    ]
    mask = None if request.operation.locates else request.result_mask(source, job)
    return Part(states, mask, tuple(source.shape[axis] for axis in axes), dtype)


@np.errstate(all="ignore")
def merged(request: Request, parts: list[Part]) -> Part:
    """Join parts, in any order."""

    def join(one: Part, other: Part) -> Part:
        if [each for each, _ in one.states] != [each for each, _ in other.states]:
            raise TypeError("the chunks must be alike in their dtype, and in having a mask")
        pairs = zip(one.states, other.states, strict=True)
        states = [(op, op.normalize(op.merge(ours, theirs))) for (op, ours), (_, theirs) in pairs]
        either = np.logical_and if request.skipna else np.logical_or
        mask = None if one.mask is None or other.mask is None else either(one.mask, other.mask)
        return Part(states, mask, (int(np.prod(one.shape) + np.prod(other.shape)),), one.dtype)

    return reduce(join, parts)


@np.errstate(all="ignore")
def finished(request: Request, part: Part) -> np.ndarray:
    """Return the result, with the reduced axes kept."""
    if 0 in part.shape:
        refuse_empty(request.operation)
    result, *probes = (op.finish(state, Element()) for op, state in part.states)
    for overflows in probes:
        refuse_overflow(overflows, request.rules, request.operation.name, part.dtype)
    result = result.view(part.dtype)
    return result if part.mask is None else np.ma.MaskedArray(result, part.mask)
