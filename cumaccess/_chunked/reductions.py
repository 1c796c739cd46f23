"""A reduction in chunks: each is reduced to states, which are merged."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.operators import Element, State
from cumaccess_kernels.operators.custom import Associative
from cumaccess_kernels.operators.missing import without_skip
from cumaccess_kernels.operators.positions import relocated

from .._checks import Axes
from .._execution import masks, prepare
from .._execution.tasks import refuse_overflow
from .._planning import Call, refuse_empty


class Part(NamedTuple):
    """The reduction of some chunks, with the reduced axes kept, or with groups along the one."""

    states: dict[str, tuple[Any, State]]  # of each step of the plan, with its operator
    mask: np.ndarray | None  # unless some of those steps find it
    shape: tuple[int, ...]  # along the reduced axes, or their elements once parts are merged
    dtype: np.dtype  # of the result
    masks_nan: bool  # whether a NaN result is masked too, since an operand may be missing

    @property
    def operators(self) -> list[Any]:
        """Those of the steps, as far as their states depend on them."""
        return [without_skip(op) for op, _ in self.states.values()]

    def holding(self, other: "Part") -> "Part":
        """Return the part of a user's operator in dtypes that hold another's states too."""
        ours, theirs = (_users(each.states["main"][0]) for each in (self, other))
        fields = tuple(map(np.promote_types, ours.fields, theirs.fields))
        common = replace(ours, dtype=np.promote_types(ours.dtype, theirs.dtype), fields=fields)
        state = tuple(map(np.asarray, self.states["main"][1], fields))
        return self._replace(states=self.states | {"main": (common, state)}, dtype=common.dtype)

    def located(self, origin: list[int], whole: list[int]) -> "Part":
        """Return the part of a chunk with positions in the whole array."""
        return self._replace(
            states={
                name: (op, relocated(state, self.shape, origin, whole) if op.counter else state)
                for name, (op, state) in self.states.items()
            }
        )

    def taken(self, places: np.ndarray, axis: int) -> "Part":
        """Return the groups at some places along an axis. At -1 is one that has had no steps."""
        absent = (slice(None),) * axis + (places < 0,)

        def take(field: np.ndarray, blank: Any) -> np.ndarray:
            found = field.take(places, axis)
            found[absent] = blank
            return found

        return self._replace(
            states={
                name: (op, tuple(map(take, state, op.identity)))
                for name, (op, state) in self.states.items()
            }
        )


def _users(operator: Any) -> Associative:
    """Strip a user's operator of the wrappers that skip, which merged states do not need."""
    return operator if isinstance(operator, Associative) else _users(operator.inner)


def part_of(call: Call, x: object, axes: Axes) -> Part:
    """Reduce a chunk. It may be empty, unless it has groups."""
    task = prepare(call._replace(keepdims=True), x, axes, is_chunk=True)
    source, plan = task.source, task.plan
    with np.errstate(all="ignore"):
        states = {
            name: (each.step.one_run, each.step.one_run.normalize(each.summarize_reduction()))
            for name, each in task.launches().items()
        }
    is_plain = plan.is_masked and not plan.mask
    mask = masks.of_reduction(call, source, plan.main.job) if is_plain else None
    shape = tuple(source.shape[axis] for axis in axes)
    return Part(states, mask, shape, plan.dtype, plan.is_masked and call.operation.infers_dtypes)


@np.errstate(all="ignore")
def merged(call: Call, parts: Iterable[Part]) -> Part:
    """Join parts. Those of a user's operator must be in the order of the axis."""

    def join(one: Part, other: Part) -> Part:
        if call.operation.infers_dtypes:  # a missing value may have made floats of just one
            one, other = one.holding(other), other.holding(one)
        elif one.operators != other.operators:
            raise TypeError("the chunks must be alike in their dtype, and in having a mask")
        states = {
            name: (op, op.normalize(op.merge(ours, other.states[name][1])))
            for name, (op, ours) in one.states.items()
        }
        either = np.logical_and if call.skipna else np.logical_or
        mask = None if one.mask is None or other.mask is None else either(one.mask, other.mask)
        size = int(np.prod(one.shape) + np.prod(other.shape))
        return one._replace(states=states, mask=mask, shape=(size,))

    return reduce(join, parts)


def merged_by_group(
    call: Call, parts: Iterable[Part], rows: list[np.ndarray], count: int, axis: int
) -> Part:
    """Join parts whose groups have these rows among so many. The row -1 is left out."""

    def aligned(part: Part, own: np.ndarray) -> Part:
        places = np.full(count + 1, -1)
        places[own] = np.arange(len(own))
        return part.taken(places[:-1], axis)

    return merged(call, map(aligned, parts, rows))


@np.errstate(all="ignore")
def finished(call: Call, part: Part) -> np.ndarray:
    """Return the result, with the reduced axes kept."""
    if 0 in part.shape:
        refuse_empty(call.operation)
    found = {name: op.output(state, Element()) for name, (op, state) in part.states.items()}
    result, overflows = found.pop("main").view(part.dtype), found.pop("overflow", None)
    mask = masks.union(call, found) if found else part.mask
    if part.masks_nan:
        mask = np.isnan(result) if mask is None else mask | np.isnan(result)
    if overflows is not None:
        refuse_overflow(overflows, call.rules, call.name, part.dtype)
    return result if mask is None else np.ma.MaskedArray(result, mask)
