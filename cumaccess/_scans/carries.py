"""The sides with which one chunk of an axis goes on from the others."""

import numpy as np

from cumaccess_kernels.jobs import Scan
from cumaccess_kernels.operators import State
from cumaccess_kernels.views import dense_strides

from .. import _engines
from .._arrays import Array, HostArray
from .._checks import Engine
from .._chunks import Link
from .._chunks.states import Form, States
from .._groups import Groups
from .._sides import Bound, beside, constant


def carried(
    job: Scan,
    form: Form,
    source: Array,
    sides: tuple[Bound, ...],
    link: Link,
    by: Groups | None,
    engine: Engine | None,
) -> tuple[Bound, ...]:
    """Record the chunk's summary, if its link asks for it. Return the sides with the carry's."""
    axis, listing = job.axis, by and by.listing(job.reverse)
    keys = listing.keys if listing else None
    count = len(keys[0]) if keys else 1
    # One more entry is for the elements that have no key.
    entries = count + (by is not None and by.on_host.keyless is not None)
    shape = (*job.shape[:axis], entries, *job.shape[axis + 1 :])
    if form.lifter.counter is not None:
        sides += (constant("start", np.int64(link.start)),)
    if listing:
        pitch = dense_strides(shape, job.target, 1)[axis]
        slots = listing.slots if pitch == 1 else listing.slots * pitch
        sides += (beside("slot", HostArray(slots), [axis]),)

    def new_tables() -> tuple[State, tuple[Bound, ...]]:
        """Return a table for each field with its groups first, and the sides with those."""
        tables = [
            np.ndarray(shape, each.dtype, strides=dense_strides(shape, job.target, each.itemsize))
            for each in form.operator.identity
        ]
        lanes = [None if each == axis else each for each in range(len(shape))]
        own = [beside("carry", HostArray(table), lanes) for table in tables]
        return tuple(np.moveaxis(table, axis, 0) for table in tables), (*sides, *own)

    if link.own is not None:
        tables, written = new_tables()
        last = np.int64(0 if job.reverse else job.shape[axis] - 1)
        end = beside("ends", HostArray(listing.ends), [axis]) if listing else constant("last", last)
        _engines.summarize_scan(job._replace(exclusive=False), source, (*written, end), engine)
        link.record(States.of(form, tuple(table[:count] for table in tables)), keys)
    if not link.shows:
        return sides
    tables, read = new_tables()
    link.carry(form, keys, tables)
    return read
