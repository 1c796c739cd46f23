"""A chunk's rows among those of other chunks, and the check that their times run one way."""

from typing import Any

import numpy as np

from cumaccess_kernels.jobs import Reach

from .._execution import Task, execute, transfers
from .._execution.keys import Groups, Periods
from .._execution.times import Times
from .._planning import Call
from .context import Context
from .rows import Rows


def record_rows(task: Task, context: Context) -> Rows:
    """Note a chunk's edges in its summary, and return all its rows."""
    call, groups, times = task.call, task.inputs.groups, task.inputs.times
    keys = slots = None
    if groups:
        keys, slots, _ = groups.listing(False)
        slots = np.where(slots < len(keys[0]), slots, -1)
    reset = call.inputs.get("reset")
    rows = Rows(
        call.reach or Reach(0, 0),
        np.arange(context.start, context.start + task.source.shape[axis_of(task)]),
        slots,
        transfers.to_numpy(times.values) if times else None,
        reset.numbers if isinstance(reset, Periods) and call.reach else None,
    )
    if context.own is not None and context.own.rows is None:  # or else another column did it
        context.own.rows, context.own.keys = rows.take(rows.edges()), keys
    return rows


def axis_of(task: Task) -> int:
    """Return the axis that a task works along."""
    job: Any = task.plan.main.job
    return job.axis


def among_known(task: Task, own: Rows, context: Context) -> tuple[Rows, slice]:
    """Return a chunk's rows among the edges of the other chunks, and where they lie."""
    groups, length = task.inputs.groups, len(own.positions)
    keys = groups.listing(False).keys if groups else None
    if (known := context.before_groups(keys).rows) is None:
        return own, slice(0, length)
    places, _ = context.before.places_for(keys)
    start = int(known.positions.searchsorted(context.start))
    parts = known.take(slice(start)), own.in_places(places), known.take(slice(start, None))
    return Rows.joined(parts), slice(start, start + length)


def call_for(task: Task, rows: Rows, context: Context) -> Call:
    """Return a chunk's call with the keys and times of more rows. Raise if those times go back."""
    call, count, keys = task.call, len(rows.positions), []
    if rows.slots is not None:
        keys = [
            np.where(rows.slots < 0, np.nan, rows.slots) if rows.slots.min() < 0 else rows.slots
        ]
    by = Groups(keys, count) if keys else None
    if own := task.inputs.times:
        times = Times(own.name, rows.times, count)
        times.subject = own.subject
        # A batch cannot wait to see whether a fall is a descent or a late row.
        times.check(execute, by, may_descend=call.moves_a_window and not context.is_batch)
        call = call.with_inputs(**{own.name: times})
    if rows.periods is None:
        return call.with_inputs(by=by)
    # A group's periods run one way, so each of them is one run.
    return call.with_inputs(by=Groups([*keys, rows.periods], count), reset=None)


def check_times(task: Task, context: Context) -> None:
    """Raise unless a scan's times go on from those of the earlier chunks, which states may hold."""
    known, times = context.before.rows, task.inputs.times
    if context.before.states and (known is None) != (times is None):
        raise ValueError("every batch must have times if the first had, and none if it had not")
    if times is None:
        return
    if known and known.times is not None and known.times.dtype != times.values.dtype:
        raise ValueError(
            f"{times.name} must keep the dtype {known.times.dtype}, not become {times.values.dtype}"
        )
    own = record_rows(task, context)
    if context.writes_output:
        call_for(task, among_known(task, own, context)[0], context)
