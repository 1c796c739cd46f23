"""Refuse labels that go back and forth between periods, since each turn would lose a total."""

from datetime import timedelta

import numpy as np
import pandas as pd

from cumaccess_kernels.dtypes import NAT

from ..._chunked import Context
from ..._chunked.course import Course
from ..._execution.keys import Groups
from .clocks import ticks


def check_one_way(
    times: pd.Index, periods: np.ndarray, by: Groups | None, context: Context | None, subject: str
) -> None:
    """Raise if a group's periods both rise and fall, in a chunk or since the earlier ones."""
    if not len(times):
        return
    labels = ticks(times)
    course = own = _course(periods, labels, times.is_monotonic_increasing, by, context)
    if context:
        keys = by.listing(False).keys if by else None
        course = context.before_groups(keys).course_with(own, keys)
        if context.own is not None:
            context.own.course = own
    rose, fell = course.turns != NAT
    wrong = rose & fell
    if context and context.is_batch:
        wrong |= course.falls_late(context.before.course)
    if wrong.any():
        tick = int(course.turns[1, wrong.argmax()])
        found = np.flatnonzero(labels == tick)
        late = times[found[0]] if found.size else times[0] + timedelta(0, 0, tick - int(labels[0]))
        raise ValueError(
            f"{subject} needs labels that run one way{' in each group' * bool(by)}, but {late} "
            "went back to an earlier period, among labels that are not known to descend. Sort "
            "them, or gather each period's rows with by=pd.Grouper(freq=...)"
        )


def _course(
    periods: np.ndarray,
    labels: np.ndarray,
    ascend: bool,
    by: Groups | None,
    context: Context | None,
) -> Course:
    slots, count = np.zeros(len(labels), np.int8), 1
    if by:
        listing = by.listing(False)
        slots, count = listing.slots, len(listing.keys[0])
    if not ascend:
        rows = by.factorized.in_order()[0] if by else np.arange(len(labels))
    elif by:  # each group's first and last say it all
        ends = np.flatnonzero(listing.ends), np.flatnonzero(by.listing(True).ends)
        rows = np.concatenate(ends[::-1])
        rows = rows[slots[rows].argsort(kind="stable")]
    else:
        rows = np.array([0, -1])
    rows = rows[slots[rows] < count]  # the others have no key
    marks = np.stack([periods[rows], labels[rows]])
    return Course.of(marks, slots[rows], count, context.start if context else 0)
