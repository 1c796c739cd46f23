"""Run a window on a chunk: put the rows of other chunks around it, and cut their results off."""

from typing import Any

import numpy as np

from cumaccess_kernels.dtypes import has_nan, native
from cumaccess_kernels.jobs import Reach

from .._arrays import Array, HostArray, MaskedArray
from .._execution import Task, execute, transfers
from .._execution.keys import Groups, Periods
from .._execution.tasks import at_positions
from .._execution.times import Times, tick_of
from .._operations import Role
from .._planning import Call
from .context import Context
from .rows import Rows, Tail, side_by_side


def run_window(task: Task, context: Context) -> Any:
    """Record a chunk's edges and return its results, as far as its context wants them."""
    source, axis = task.source, _axis(task)
    if 0 in source.shape:
        return task() if context.writes_output else None
    own = record_rows(task, context)
    if context.own is not None:
        assert context.own.rows
        tail = _tail(task, context.own.rows.positions - context.start)
        context.record("main", tail, context.own.keys)
    if not context.writes_output:
        return None
    call, rows, before = among_rows(task, own, context)
    if (tail := _known_tail(task, context)) is not None and len(tail.values):
        source, call = _joined(task, tail, before), _with_inputs(task, call, tail, before)
    positions = rows.positions if call.operation.locates else None
    result = at_positions(call, source, axis, positions)()
    return result[(slice(None),) * axis + (slice(before, before + len(own.slots)),)]


def record_rows(task: Task, context: Context) -> Rows:
    """Note a chunk's edges in its summary, and return all its rows. A missing key is -1."""
    length, groups, times = task.source.shape[_axis(task)], task.inputs.groups, task.inputs.times
    keys, slots = None, np.zeros(length, np.int8)
    if groups:
        keys, slots, _ = groups.listing(False)
        slots = np.where(slots < len(keys[0]), slots, -1)
    reach, reset = task.call.reach or Reach(0, 0), task.call.inputs.get("reset")
    if times and reach.by_time:
        tick: Any = tick_of(times.values.dtype)
        reach = Reach(*(min(each // tick, 2**64 - 1) for each in reach[:2]), *reach[2:])
    rows = Rows.of(
        reach,
        slots,
        np.arange(context.start, context.start + length),
        times and transfers.to_numpy(times.values),
        reset.numbers if isinstance(reset, Periods) and task.call.reach else None,
    )
    if context.own is not None and context.own.rows is None:
        keyed = rows.take(np.flatnonzero(slots >= 0)) if groups else rows
        context.own.rows, context.own.keys = keyed.take(keyed.edges()), keys
    return rows


def among_rows(task: Task, own: Rows, context: Context) -> tuple[Call, Rows, int]:
    """Return the call for a chunk's rows among the known ones, all those, and how many come first.

    This checks the order of their times.
    """
    call, known, groups, times = (
        task.call,
        context.before.rows,
        task.inputs.groups,
        task.inputs.times,
    )
    rows, before = own, 0
    if known:
        places, _ = context.before.places_for(groups.listing(False).keys if groups else None)
        before = int(known.positions.searchsorted(context.start))
        rows = known.take(np.arange(before)).then(
            own, None if places is None else np.append(places, -1)
        )
        rows = rows.then(known.take(np.arange(before, len(known.slots))), None)
    keys = [np.where(rows.slots < 0, np.nan, rows.slots) if rows.slots.min() < 0 else rows.slots]
    keys = keys * bool(groups) + ([] if rows.periods is None else [rows.periods])
    by = Groups(keys, len(rows.slots)) if keys else None
    call = call.with_inputs(by=by) if rows.periods is None else call.with_inputs(by=by, reset=None)
    if times:
        joined = Times(times.name, rows.times, len(rows.slots))
        in_groups = Groups(keys[:1], len(rows.slots)) if groups and len(keys) > 1 else by
        # A batch cannot wait to see whether a fall is a descent or a late row.
        may_descend = call.moves_a_window and not context.is_batch
        joined.check(execute, in_groups if groups else None, may_descend)
        call = call.with_inputs(**{times.name: joined})
    return call, rows, before


def _axis(task: Task) -> int:
    job: Any = task.plan.main.job
    return job.axis


def _rows_first(task: Task) -> dict[str, np.ndarray]:
    """Return the inputs that are arrays per element, with the axis first and at its full length."""
    found, shape, axis = {}, task.source.shape, _axis(task)
    for (name, _, is_constant), values, axes in task.inputs.operands:
        if name in task.call.inputs and task.call.keywords[name].role is Role.PER_ELEMENT:
            array = values.array if is_constant else transfers.to_numpy(values)
            array = np.expand_dims(array, tuple(set(range(len(shape))) - set(axes[: array.ndim])))
            array = np.moveaxis(array, axis, 0)
            found[name] = np.broadcast_to(array, (shape[axis], *array.shape[1:]))
    return found


def _tail(task: Task, steps: np.ndarray) -> Tail:
    """Copy some of a chunk's steps."""
    source, axis = task.source, _axis(task)
    start, stop = (steps[0], steps[-1] + 1) if len(steps) else (0, 0)
    part = np.asarray(transfers.to_numpy(source.part(axis, start, stop)))
    values = np.moveaxis(part, axis, 0)[steps - start].astype(native(source.dtype), copy=False)
    mask = np.zeros(values.shape, bool)
    if source.mask is not None:
        mask = np.moveaxis(source.mask.reshape(source.shape), axis, 0)[steps]
    missing = mask | np.isnan(values) if has_nan(values.dtype) else mask
    inputs = {name: each[steps] for name, each in _rows_first(task).items()}
    tail = Tail(values.dtype, isinstance(source, MaskedArray), values, missing, mask, inputs)
    return tail if task.call.operation.has_typed_states else tail.blank()


def _known_tail(task: Task, context: Context) -> Tail | None:
    """Return the other chunks' values for the lanes of this one, in its dtype."""
    source, axis, tails = task.source, _axis(task), context.earlier()
    lanes = () if context.by_lane else source.shape[:axis] + source.shape[axis + 1 :]
    tails = [each.like(native(source.dtype), lanes) for each in tails]
    if not (tails and context.by_lane):
        return tails[0] if tails else None
    arrays = (np.stack([each[field] for each in tails], 1) for field in range(2, 5))
    inputs = {name: np.stack([each.inputs[name] for each in tails], 1) for name in tails[0].inputs}
    return Tail(source.dtype, any(each.masked for each in tails), *arrays, inputs)  # type: ignore[call-arg]


def _joined(task: Task, tail: Tail, before: int) -> Array:
    """Return the data between the tail's rows, in the chunk's own place."""
    source, axis = task.source, _axis(task)
    after = before + source.shape[axis]
    shape = tuple(n + len(tail.values) * (at == axis) for at, n in enumerate(source.shape))
    joined = source.like(source, native(source.dtype), shape)
    transfers.assign(source, joined.part(axis, before, after))
    for start, rows in (0, tail.values[:before]), (after, tail.values[before:]):
        place = joined.part(axis, start, start + len(rows))
        transfers.assign(HostArray(np.moveaxis(rows, 0, axis)), place)
    is_hidden = tail.mask & ~np.isnan(tail.values) if has_nan(source.dtype) else tail.mask
    if not (isinstance(source, MaskedArray) or is_hidden.any()):
        return joined
    if joined.engine != "cpu":
        raise TypeError("the data must stay on the host, since earlier ones had missing values")
    own = np.broadcast_to(False if source.mask is None else source.mask, source.shape)
    earlier, later = (np.moveaxis(each, 0, axis) for each in np.split(tail.mask, [before]))
    return MaskedArray(np.ma.MaskedArray(joined.array, np.concatenate([earlier, own, later], axis)))


def _with_inputs(task: Task, call: Call, tail: Tail, before: int) -> Call:
    """Put the tail's inputs per element around the chunk's."""
    own, axis, inputs = _rows_first(task), _axis(task), {}
    for name in own | tail.inputs:
        known = tail.inputs.get(name)
        earlier, later = (None, None) if known is None else np.split(known, [before])
        sizes = before, task.source.shape[axis], len(tail.values) - before
        joined = side_by_side(list(zip((earlier, own.get(name), later), sizes, strict=True)))
        inputs[name] = np.moveaxis(joined, 0, axis)
    return call.with_inputs(**inputs)
