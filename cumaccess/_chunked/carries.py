"""Run a task on a chunk. Each step runs twice: for its last states, and then with a carry."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cumaccess_kernels.dtypes import BOOL, native
from cumaccess_kernels.jobs import Bound, Serial
from cumaccess_kernels.operators import State
from cumaccess_kernels.views import dense_strides

from .._arrays import HostArray
from .._execution import Task
from .._execution.launches import Launch
from .context import Context
from .states import Form, States


def run_scan(task: Task, context: Context) -> Any:
    """Record a chunk's summary and return its results, as far as its context wants them."""
    launches, later = task.launches(), list[Callable[[], None]]()
    if 0 not in task.source.shape:
        launches = {k: _with_carry(task, k, v, context, later) for k, v in launches.items()}
    result = task(launches) if context.writes_output else None
    for record in later:
        record()
    return result


def _with_carry(
    task: Task, name: str, launch: Launch, context: Context, later: list[Callable[[], None]]
) -> Launch:
    """A recurrence runs just once, so its last states can only be recorded `later`."""
    job: Any = launch.step.job
    groups, axis, operands = task.inputs.groups, job.axis, launch.operands
    listing = groups.listing(job.reverse) if groups else None
    keys = listing.keys if listing else None
    count = len(keys[0]) if keys else 1
    # One more entry is for the elements whose key is missing.
    entries = count + (groups is not None and groups.factorized.null_keys is not None)
    shape = (*job.shape[:axis], entries, *job.shape[axis + 1 :])
    form = _form(task, launch)
    if form.one_run.counter is not None:
        operands += (Bound.constant("start", np.int64(context.start)),)
    if listing:
        pitch = dense_strides(shape, job.target, 1)[axis]
        slots = listing.slots if pitch == 1 else listing.slots * pitch
        operands += (Bound.of("slot", HostArray(slots), [axis]),)

    def new_tables() -> tuple[State, tuple[Bound, ...]]:
        """Return a table for each field with its groups first, and the operands with those."""
        tables = [
            np.ndarray(shape, each.dtype, strides=dense_strides(shape, job.target, each.itemsize))
            for each in form.identity
        ]
        lanes = [None if each == axis else each for each in range(len(shape))]
        own = [Bound.of("carry", HostArray(table), lanes) for table in tables]
        return tuple(np.moveaxis(table, axis, 0) for table in tables), (*operands, *own)

    def record(tables: State) -> None:
        context.record(name, States.of(form, tuple(table[:count] for table in tables)), keys)

    last = Bound.constant("last", np.int64(0 if job.reverse else job.shape[axis] - 1))
    end = Bound.of("ends", HostArray(listing.ends), [axis]) if listing else last
    is_serial = isinstance(job, Serial)
    if context.own is not None and not is_serial:
        tables, written = new_tables()
        launch._replace(operands=(*written, end)).summarize_scan()
        record(tables)
    if not context.writes_output:
        return launch
    tables, read = new_tables()
    context.fill_carry(name, form, keys, tables)
    if is_serial and context.own is not None:
        later.append(partial(record, tables))
    return launch._replace(operands=(*read, end) if is_serial else read)


def _form(task: Task, launch: Launch) -> Form:
    operation, step, source = task.call.operation, launch.step, launch.source
    dtype, masked = native(source.dtype), bool(source.flags)
    if not operation.has_typed_states:
        dtype, masked = BOOL, False
    layout = step.carried.identity, len(step.one_run.identity)
    traits = operation.states_convert, bool(operation.family), operation.infers_dtypes
    return Form(dtype, masked, step.one_run, step.carried, *layout, *traits)
