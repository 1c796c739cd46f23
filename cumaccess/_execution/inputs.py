"""Check a call's inputs by their roles, and turn them into operands."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.jobs import Bound

from .._arrays import Array, HostArray, adapt
from .._operations import Role
from .._operations.extremes import MAX, MIN
from .._planning import Call, Plan
from . import transfers
from .elements import axes_for, per_element, with_all_axes
from .keys import Groups, Periods, groups_of
from .scalars import (
    Initial,
    Opening,
    check_bound,
    check_initial,
    check_scalar,
    fitted_shape,
    input_shape,
    lane_axes,
)
from .times import Times, tick_of


class Inputs(NamedTuple):
    """A call's inputs, as the kernels take them."""

    operands: tuple[Bound, ...] = ()
    groups: Groups | None = None
    group_numbers: range = range(1)
    initial: Initial | Opening | None = None
    times: Times | None = None


def marked_stepwise(call: Call, shape: tuple[int, ...], axes: tuple[int, ...]) -> Call:
    """Return a call that is `stepwise` if an input per lane has a value for each step."""
    for name, value in call.inputs.items():
        if call.keywords[name].role is Role.PER_LANE:
            fitted = fitted_shape(name, input_shape(name, value), shape, axes[0])
            call = call if fitted[axes[0]] == 1 else call._replace(stepwise=True)
    return call


def arrays_of(call: Call, source: Array, axes: tuple[int, ...], in_order: bool) -> Inputs:
    """Return the mask, the keys and the inputs per element. The plan depends on these.

    With `in_order`, groups that interleave come as an order, and not as numbers.
    """
    shape, keywords = source.shape, call.keywords
    operands = [Bound.of("masked", source.flags, range(len(shape)))] if source.flags else []
    groups, numbers, times = None, range(1), None
    for name, value in call.inputs.items():
        if isinstance(value, Periods):
            operands.append(Bound.of("period", HostArray(value.numbers), axes))
        elif keywords[name].role is Role.PER_ELEMENT and not keywords[name].is_typed:
            operands.append(per_element(name, keywords[name], value, shape, *axes))
            transfers.check_place(
                name, operands[-1].values, transfers.workspace(source, call.engine)
            )
        elif keywords[name].role is Role.KEY:
            groups = groups_of(value, shape[axes[0]])
        elif keywords[name].role is Role.TIME:
            times = value if isinstance(value, Times) else Times(name, value, shape[axes[0]])
            if call.parameters["needs_unit"] and not tick_of(times.values.dtype):
                raise TypeError(f"{name} must be dates or durations, not {times.values.dtype}")
            transfers.check_place(name, times.values, transfers.workspace(source, call.engine))
            operands.append(times.operand(axes))
    if groups:  # last, since it takes long
        arranged, numbers = groups.arranged_for(source, call.engine, in_order)
        operands += [Bound.of(name, array, axes) for name, array in arranged.items()]
    if groups and call.span == "reduce":  # which has no result for a missing key
        operands = [each for each in operands if each.operand.name != "null_key"]
        operands += [Bound.of(name, array, axes) for name, array in groups.ends.items()]
    elif call.span == "reduce" and call.operation.infers_dtypes:  # as one group, to keep the order
        operands.append(Bound.constant("last", np.int64(shape[axes[0]] - 1)))
    return Inputs(tuple(operands), groups, numbers, times=times)


def with_values(
    inputs: Inputs, call: Call, plan: Plan, source: Array, axis: int, execute: Callable[..., Any]
) -> Inputs:
    """Add the scalars, the bounds and `initial`, in the dtype that the plan asks for."""
    dtype, shape = plan.input_dtype, source.shape
    keywords, operands = call.keywords, {each.operand.name: each for each in inputs.operands}
    added, checked = [], {}
    for name, value in call.inputs.items():
        keyword = keywords[name]
        if keyword.role is Role.PER_LANE:
            inputs = inputs._replace(initial=_initial(call, value, plan, source, axis))
        elif keyword.role is Role.SCALAR:
            added.append(_scalar(name, check_scalar(name, value, dtype)))
        elif keyword.endless is not None:
            added.append(_bound(call, name, value, dtype, source, axis))
            checked[name] = added[-1]
        elif "c" in keyword.kinds:
            if operands[name].operand.dtype.kind == "c" != dtype.kind:
                subject = call.name + call.operation.qualifier
                raise TypeError(f"{name} must be real for {subject} in {dtype}")
            if call.operation.check_values:
                checked[name] = operands[name]
    if len(checked) > 1 and not (source.is_in_graph() and _arrays_in(checked)):
        _check_together(call, checked, dtype, len(shape), execute)
    return inputs._replace(operands=(*inputs.operands, *added)) if added else inputs


def _initial(call: Call, value: Any, plan: Plan, source: Array, axis: int) -> Initial | Opening:
    """Return `initial`. Beside data on a GPU, a scalar or an array there keeps off the host."""
    dtype, shape = plan.input_dtype, source.shape
    is_plain = not (plan.overflow or "carry" in plan.main.reads or dtype.kind in "mM")
    stays = is_plain and source.engine == "cuda" and call.engine != "cpu"
    array = adapt(value, "initial") if stays and hasattr(value, "shape") else None
    if array and array.engine == "cuda" and np.can_cast(array.dtype, dtype):
        transfers.check_place("initial", array, source)
        own = array.array.shape
        given = Bound.of("opening", array, lane_axes("initial", own, shape, axis))
        return Opening(given, fitted_shape("initial", own, shape, axis), dtype)
    initial = check_initial(value, dtype, shape, axis, plan.is_masked)
    if stays and initial.values.size == 1 and dtype.itemsize <= 8:
        given = Bound.constant("opening", initial.values.flat[0])
        return Opening(given, initial.values.shape, dtype)
    return initial


def _arrays_in(given: dict[str, Bound]) -> bool:
    return not all(each.operand.constant for each in given.values())


def _check_together(
    call: Call, given: dict[str, Bound], dtype: np.dtype, ndim: int, execute: Callable[..., Any]
) -> None:
    """Check inputs against each other. Those on a GPU come over only if their extremes clash."""

    def whole(bound: Bound) -> np.ndarray:
        if bound.operand.constant:
            values = np.asarray(bound.values.array)
        else:
            values = transfers.operand_on_host(bound, ndim)
        return values.view(dtype) if dtype.kind == "m" else values

    def worst(name: str, bound: Bound) -> np.ndarray:
        if bound.operand.constant or bound.values.engine == "cpu" or 0 in bound.values.shape:
            return whole(bound)
        extreme = MAX if call.keywords[name].endless == -np.inf else MIN
        found = execute(Call(extreme, "reduce", skipna=True, keepdims=True), bound.values, None)
        return transfers.on_host(found, name).reshape(())

    assert call.operation.check_values
    with suppress(ValueError):
        call.operation.check_values({name: worst(name, each) for name, each in given.items()})
        return
    call.operation.check_values({name: whole(each) for name, each in given.items()})


def bound_for(
    call: Call, name: str, value: Any, dtype: np.dtype, shape: tuple[int, ...], axis: int
) -> np.ndarray:
    """Return a bound in the result's dtype, with no axes or with all the data's."""
    keyword = call.keywords[name]
    # Where a total may not stop at its dtype's limit, that cannot stand for no bound.
    values = check_bound(name, value, dtype, None if call.rules.overflow else keyword.endless)
    return with_all_axes(name, keyword, values, shape, axis)


def _bound(call: Call, name: str, value: Any, dtype: np.dtype, source: Array, axis: int) -> Bound:
    """Return a bound as an operand. One on a GPU stays there, if it has the right dtype."""
    may_stay = source.engine == "cuda" and len(getattr(value, "shape", ())) and dtype.kind != "m"
    if may_stay and (array := adapt(value, name)).engine == "cuda" and array.dtype == dtype:
        transfers.check_place(name, array, source)
        keyword = call.keywords[name]
        return Bound.of(name, array, axes_for(name, keyword, array.shape, source.shape, axis))
    values = bound_for(call, name, value, dtype, source.shape, axis)
    if not values.ndim:
        return _scalar(name, values.flat[0])
    counts = values.view(np.int64) if values.dtype.kind == "m" else values
    return Bound.of(name, HostArray(counts), range(values.ndim))


def _scalar(name: str, value: np.generic) -> Bound:
    if value.itemsize > 8:  # too wide to travel in place of an address
        return Bound.of(name, HostArray(np.array([value])), [None])
    return Bound.constant(name, value.view(np.int64) if value.dtype.kind in "mM" else value)
