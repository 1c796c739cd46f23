"""Run a window on a chunk: put the rows of other chunks around it, and cut their results off."""

from dataclasses import replace
from typing import Any

import numpy as np

from cumaccess_kernels.dtypes import native

from .._arrays import Array, HostArray, MaskedArray, adapt
from .._execution import Task, transfers
from .._execution.tasks import at_positions, refuse_overflow
from .._operations import Role
from . import order, tails
from .context import Context
from .tails import Tail


def run_window(task: Task, context: Context) -> Any:
    """Record a chunk's edges and return its results, as far as its context wants them."""
    source, axis = task.source, order.axis_of(task)
    if 0 in source.shape:
        return task() if context.writes_output else None
    rows, inputs = order.record_rows(task, context), _per_element(task, axis)
    if (summary := context.own) is not None:
        assert summary.rows
        tail = _tail(source, axis, summary.rows.positions - context.start, inputs)
        if not task.call.operation.has_typed_states:
            tail = tail._replace(values=None) if task.call.rules.only_nulls else tail.blank()
        context.record("main", tail, summary.keys)
    if not context.writes_output:
        return None
    rows, own = order.among_known(task, rows, context)
    call = order.call_for(task, rows, context)
    # Python's numbers are about to become arrays, which must not change the results' dtype.
    weak = tuple(name for name in inputs if type(task.call.inputs[name]) in (int, float))
    call = call.with_options(weak=weak) if weak else call
    if (known := _known(source, axis, context)) and known.shape[0]:
        source = _surrounded(source, axis, known, own)
        for name in inputs | known.inputs:
            joined = _around(inputs.get(name), known.inputs.get(name), axis, known, own)
            call = call.with_inputs(**{name: joined})
    positions = rows.positions if call.operation.locates else None
    return _results_in(at_positions(call, source, axis, positions), axis, own)


def _per_element(task: Task, axis: int) -> dict[str, np.ndarray]:
    """Return the inputs that are arrays per element, with the axis first and at its full length."""
    found, shape = {}, task.source.shape
    for (name, _, is_constant, _), values, axes in task.inputs.operands:
        if name in task.call.inputs and task.call.keywords[name].role is Role.PER_ELEMENT:
            array = values.array if is_constant else transfers.to_numpy(values)
            array = np.expand_dims(array, tuple(set(range(len(shape))) - set(axes[: array.ndim])))
            array = np.moveaxis(array, axis, 0)
            found[name] = np.broadcast_to(array, (shape[axis], *array.shape[1:]))
    return found


def _mask_of(source: Array, axis: int) -> np.ndarray | None:
    """Return a chunk's mask with the axis first."""
    return None if source.mask is None else np.moveaxis(np.atleast_1d(source.mask), axis, 0)


def _tail(source: Array, axis: int, steps: np.ndarray, inputs: dict[str, np.ndarray]) -> Tail:
    """Copy some of a chunk's steps to the host."""

    def copied(some: np.ndarray) -> np.ndarray:
        start, stop = (some[0], some[-1] + 1) if len(some) else (0, 0)
        part = np.asarray(transfers.to_numpy(source.part(axis, start, stop)))
        return np.moveaxis(part, axis, 0)[some - start]

    # Edges lie near the two ends, and all in between can stay on its device.
    ends = np.split(steps, [np.diff(steps).argmax() + 1] if len(steps) > 1 else [])
    values = np.concatenate(list(map(copied, ends)), dtype=native(source.dtype))
    return Tail(None, _mask_of(source, axis), inputs).take(steps)._replace(values=values)


def _known(source: Array, axis: int, context: Context) -> Tail | None:
    """Return the other chunks' rows for the lanes of this one, in its dtype."""
    lanes = () if context.by_lane else source.shape[:axis] + source.shape[axis + 1 :]
    dtype, masked = native(source.dtype), isinstance(source, MaskedArray)
    if not (found := [each.like(dtype, masked, lanes) for each in context.earlier()]):
        return None
    return tails.stacked(found) if context.by_lane else found[0]


def _surrounded(source: Array, axis: int, known: Tail, own: slice) -> Array:
    """Return a chunk at its `own` steps among the known rows, in the place where it lives."""
    assert known.values is not None
    data = _with_length(source, known.dtype, axis, source.shape[axis] + known.shape[0])
    transfers.assign(source, data.part(axis, own.start, own.stop))
    for start, rows in zip((0, own.stop), np.split(known.values, [own.start]), strict=True):
        place = data.part(axis, start, start + len(rows))
        transfers.assign(HostArray(np.moveaxis(rows, 0, axis)), place)
    if not (isinstance(source, MaskedArray) or known.masked):
        return data
    if type(data) is not HostArray:
        raise TypeError("the data must stay NumPy's, since earlier ones had missing values")
    mask = _around(_mask_of(source, axis), known.mask, axis, known, own)
    masked: Any = source.like_it if isinstance(source, MaskedArray) else np.ma.MaskedArray
    return MaskedArray(masked(data.array, mask))


def _around(
    part: np.ndarray | None, others: np.ndarray | None, axis: int, known: Tail, own: slice
) -> np.ndarray:
    """Do that for a mask or an input, of which either part may be absent."""
    before, after = (None, None) if others is None else np.split(others, [own.start])
    lengths = own.start, own.stop - own.start, known.shape[0] - own.start
    return np.moveaxis(np.concatenate(tails.alike([before, part, after], lengths)), 0, axis)


def _with_length(model: Array, dtype: np.dtype, axis: int, length: int) -> Array:
    return model.like(model, dtype, (*model.shape[:axis], length, *model.shape[axis + 1 :]))


def _results_in(task: Task, axis: int, own: slice) -> Any:
    """Return the results of some steps. The others' windows are cut short, and may overflow."""
    plan, launches, index = task.plan, task.launches(), (*[slice(None)] * axis, own)
    result = replace(task, plan=replace(plan, overflow=None))(launches)
    if plan.overflow:
        wraps = launches["overflow"].to_numpy()
        wraps = wraps & ~np.ma.getmaskarray(result) if plan.is_masked else wraps
        refuse_overflow(wraps[index], task.call.rules, task.call.name, plan.dtype)
    length = own.stop - own.start
    if not (others := plan.shape[axis] - length):
        return result
    if isinstance(result, np.ndarray):  # a view keeps the other steps' memory
        return result[index].copy("K") if others > length // 8 else result[index]
    whole = adapt(result, "the result")
    target = _with_length(whole, plan.dtype, axis, length)
    transfers.assign(whole.part(axis, own.start, own.stop), target)
    return target.container()
