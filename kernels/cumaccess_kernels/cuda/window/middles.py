"""The middle of a thread's windows: the steps that all of them hold, and that are not its own."""

import numpy as np

from ...operators import State, Values
from ...operators.base import choose
from .. import primitives as gpu
from .lanes import Lane
from .pyramid import BATCH, Pyramid


def of_rows_before(lane: Lane, total: State, count: Values) -> State:
    """Return the fold of the totals of so many rows before this one, by doubling."""
    variant, empty = lane.variant, lane.operator.empty

    def earlier(table: Values, distance: Values) -> State:
        is_there = (lane.row >= distance) & (lane.length > 0)
        row = np.where(is_there, lane.row - distance, lane.row)
        return choose(is_there, lane.shared_by(table, row), empty)

    def double(current: tuple[Values, Values, State, State]) -> tuple[Values, Values, State, State]:
        size, side, span, middle = current  # `span` is the fold of `size` rows, up to this one
        lane.share(table := variant.tables + side, span)
        gpu.barrier()
        middle = gpu.either(
            count & size != 0,
            lambda: lane.combine(earlier(table, 1 + (count & size - 1)), middle),
            lambda: middle,
        )
        span = gpu.either(
            2 * size <= count, lambda: lane.combine(earlier(table, size), span), lambda: span
        )
        return 2 * size, side ^ variant.table_size, span, middle

    start = np.int32(1), np.int32(0), total, empty
    return gpu.repeat(lambda current: current[0] <= count, double, start)[-1]


def of_any_range(
    lane: Lane, pyramid: Pyramid, start: Values, stop: Values, leaving: State, entering: State
) -> State:
    """Return the fold from `start` to `stop`, if that is a range.

    `leaving` is the fold from the previous row's start to this one's, and `entering` that from this
    row's stop to the next one's. Rows whose ranges overlap form a team, of a power of two. They
    share the work on what they have in common, and each adds the others' folds on both sides.
    """
    variant, empty = lane.variant, lane.operator.empty
    tables = [variant.tables + each * variant.table_size for each in range(3)]
    bits, common = _team(lane, start, stop)
    rank = lane.row & (1 << bits) - 1
    start, stop = (pyramid.cut(lane, *common, rank + each, bits) for each in (0, 1))

    def exchange(current: tuple[Values, tuple[State, ...], State, State]) -> tuple:
        size, totals, after, before = current
        for table, total in zip(tables, totals, strict=True):
            lane.share(table, total)
        gpu.barrier()

        def take(is_left: bool) -> tuple:
            theirs = [lane.shared_by(table, lane.row ^ size) for table in tables]
            pairs = (totals, theirs) if is_left else (theirs, totals)
            joined = tuple(map(lane.combine, *pairs))
            if is_left:
                return joined, lane.combine(after, theirs[0]), before
            return joined, after, lane.combine(theirs[2], before)

        found = gpu.either(
            size < 1 << bits,
            lambda: gpu.either(lane.row & size == 0, lambda: take(True), lambda: take(False)),
            lambda: current[1:],
        )
        gpu.barrier()
        return 2 * size, *found

    first = (np.int32(1), (leaving, pyramid.fold(lane, start, stop, BATCH), entering), empty, empty)
    _, totals, after, before = gpu.repeat(lambda each: each[0] < lane.rows, exchange, first)
    return lane.combine(lane.combine(after, totals[1]), before)


def _team(lane: Lane, start: Values, stop: Values) -> tuple[Values, tuple[Values, Values]]:
    """Return the log2 of the size of this row's team, and the range that they have in common."""
    variant = lane.variant
    size, index = variant.index.itemsize, variant.index
    starts = variant.tables + 3 * variant.table_size
    stops = starts + variant.threads * size
    for table, value in (starts, start), (stops, stop):
        gpu.store_shared(table + gpu.thread_index() * size, [value])
    gpu.barrier()

    def common(bits: Values) -> tuple[Values, Values]:
        mask = np.where(lane.length > 0, np.minimum(1 << bits, lane.rows) - 1, 0)
        last, first = (
            lane.thread_in(row) * size for row in (lane.row | mask, lane.row & -1 - mask)
        )
        return gpu.load_shared(starts + last, index, 1)[0], gpu.load_shared(
            stops + first, index, 1
        )[0]

    def can_grow(bits: Values) -> Values:
        return (1 << bits < lane.rows) & (lane.length > 0) & np.less_equal(*common(bits + 1))

    bits = gpu.repeat(can_grow, lambda bits: bits + 1, np.int32(0))
    start, stop = common(bits)
    return bits, (start, np.maximum(start, stop))
