"""The kernel for windows of so many steps down a leading axis.

A tile that overlaps the one before would be too narrow for memory there. So a block marches down
its lanes, turn by turn, and remembers the folds of the turns that its windows still reach.
"""

from typing import NamedTuple

import numpy as np

from ...dtypes import bits_dtype
from ...jobs import Reach
from ...layout import divide
from ...operators import State, Values
from ...operators.base import choose
from ...operators.words import resized, to_bits
from .. import primitives as gpu
from .items import Cuts, Items
from .lanes import Lane
from .pyramid import Pyramid
from .variant import Tiling


def marching_windows(lane: Lane, tiling: Tiling, reach: Reach, pyramid: Pyramid) -> None:
    """Compute the results of a thread's steps, in every turn."""
    variant, items, index = lane.variant, lane.variant.items, lane.variant.index
    operator, steps = variant.operator, items * variant.threads // variant.columns
    ahead, back = reach.ahead.astype(index), (reach.behind + reach.ahead).astype(np.int32)
    rows, rest = (each.astype(np.int32) for each in divide(back, np.int32(items), np.uint32))
    cuts = None if variant.history else Cuts.of(back, items)
    history = _History(lane, rows)
    history.clear()
    ring = _Ring(lane, back)
    if variant.ring:
        ring.clear()
    start = (lane.rank * tiling.pitch).astype(index) + lane.row * items

    def take(current: tuple[Values, Values, Values]) -> tuple[Values, Values, Values]:
        done, slot, row = current
        step = start + done
        loaded = _load(lane, step + ahead, *[step + ahead - back] * (not variant.ring))
        for each in loaded:
            _prefetch(lane, each.step + steps)
        entering, oldest = ring.exchange(row, *loaded) if variant.ring else loaded
        work = Items(lane, entering.lift, oldest.lift, cuts)
        prefixes = work.prefixes()
        if cuts:
            middle = entering.fold(items - back, cuts.last)
        else:
            middle = history.middle(
                slot, operator.normalize(prefixes[-1]), entering.fold(items - rest, np.int32(items))
            )

        def store() -> None:
            places = list(lane.addresses(lane.piece.target, step, 0))[::-1]
            for (wanted, address), result in zip(
                places, work.results(step, prefixes, middle), strict=True
            ):
                gpu.when(wanted, gpu.store, address, [to_bits(result)])

        gpu.when(done >= 0, store)
        return (
            done + steps,
            np.where(slot + 1 < 2 * variant.history, slot + 1, 0),
            ring.wrapped(row + steps),
        )

    # The first turns only fill the history. They may be left out where they lie before every lane.
    is_first = (lane.rank == 0) & (divide(tiling.band, lane.columns)[1] == 0)
    before = np.where(is_first, tiling.first, tiling.overlap).astype(index) * steps
    gpu.repeat(
        lambda current: current[0] < tiling.pitch, take, (0 - before, np.int32(0), lane.row * items)
    )


class _Loaded(NamedTuple):
    """A thread's elements from some step on, in its registers."""

    lane: Lane
    step: Values
    values: tuple[Values, ...]

    def lift(self, item: int, wanted: Values = np.True_) -> State:
        lane, step = self.lane, self.step + item
        return lane.lift_bits(
            step, self.values[item], wanted if lane.variant.padded else wanted & lane.holds(step)
        )

    def fold(self, start: Values, stop: Values) -> State:
        total, combine = self.lane.operator.empty, self.lane.operator.combine
        for item in range(1, len(self.values)):
            total = choose((start <= item) & (stop > item), combine(total, self.lift(item)), total)
        return total


def _load(lane: Lane, *steps: Values) -> list[_Loaded]:
    """Load the elements from some steps on, newest first. Only a lane's ends need tests."""
    items, unsigned = lane.variant.items, bits_dtype(lane.variant.source.itemsize)

    def load(tests: bool) -> tuple[Values, ...]:
        return tuple(
            lane.or_nan(wanted, gpu.load(at, unsigned, 1, wanted)[0])
            if tests
            else gpu.load(at, unsigned, 1)[0]
            for step in steps
            for wanted, at in lane.addresses(lane.piece.source, step, 0)
        )

    is_inside = (steps[-1] >= 0) & (steps[0] + items <= lane.length)
    values = gpu.either(is_inside, lambda: load(tests=False), lambda: load(tests=True))
    return [_Loaded(lane, step, values[k * items :][:items]) for k, step in enumerate(steps)]


def _prefetch(lane: Lane, step: Values) -> None:
    """Fetch the next turn, for which few threads would wait. Neighbours share cache lines."""
    item = divide(2 * lane.column, np.int32(lane.variant.items), np.uint32)[1].astype(np.int32)
    source, step = lane.piece.source, step + item
    gpu.when(lane.holds(step), lambda: gpu.prefetch(source.at(0, lane.place(step), 0)))


class _Ring(NamedTuple):
    """The elements of the last turns, in shared memory after the tables."""

    lane: Lane
    back: Values

    def wrapped(self, row: Values) -> Values:
        size = self.lane.variant.ring
        return np.where(row >= size, row - size, row)

    def clear(self) -> None:
        """Fill it with what stands for no element."""
        lane, nothing = self.lane, np.zeros((), bits_dtype(self.lane.variant.source.itemsize))[()]

        def take(row: Values) -> Values:
            self._keep(row, lane.or_nan(np.False_, nothing))
            return row + lane.rows

        gpu.repeat(lambda row: row < lane.variant.ring, take, lane.row)

    def exchange(self, row: Values, entering: _Loaded) -> tuple[_Loaded, _Loaded]:
        """Keep a thread's elements from some row on. Return them, and those that leave."""
        lane, variant = self.lane, self.lane.variant
        gpu.barrier()
        for item, value in enumerate(entering.values):
            self._keep(row + item, value)
        gpu.barrier()
        first = self.wrapped(row + (variant.ring - self.back))
        rows = (self._offset(self.wrapped(first + item)) for item in range(variant.items))
        slots = (gpu.load_shared(each, variant.slot, 1)[0] for each in rows)
        values = tuple(resized(each, variant.source.itemsize) for each in slots)
        return entering, _Loaded(lane, entering.step - self.back, values)

    def _keep(self, row: Values, bits: Values) -> None:
        gpu.store_shared(self._offset(row), [resized(bits, self.lane.variant.slot.itemsize)])

    def _offset(self, row: Values) -> Values:
        variant = self.lane.variant
        start = variant.table_count * variant.table_size
        return start + (row * variant.columns + self.lane.column) * variant.slot.itemsize


class _History(NamedTuple):
    """Tables in shared memory: two for a turn's totals, and a ring of the earlier turns.

    For each of those, the ring has its total, and each row's fold from its tail to the turn's end.
    A tail is the part of a row that later windows hold, beyond their whole rows.
    """

    lane: Lane
    back: Values  # the rows from a tail to the windows that start with it

    def clear(self) -> None:
        lane, size, empty = self.lane, self.lane.variant.history, self.lane.operator.empty
        for slot in range(size):
            lane.share(self._table(2 + slot), empty)
        for table in range(lane.variant.total_tables):
            self._keep_total(table * lane.rows + lane.row, empty)

    def middle(self, slot: Values, total: State, tail: State) -> State:
        """Add this turn, and return the middle of its windows. `slot` goes round twice the ring."""
        lane, size, empty = self.lane, self.lane.variant.history, self.lane.operator.empty
        totals, slot = self._table(slot & 1), np.where(slot < size, slot, slot - size)
        lane.share(totals, total)
        gpu.barrier()
        prefix = lane.fold(0, lane.row, empty, lambda row: lane.shared_by(totals, row))
        suffix = lane.fold(lane.row + 1, lane.rows, tail, lambda row: lane.shared_by(totals, row))
        lane.share(self._table(2 + slot), suffix)
        is_last = (lane.row == lane.rows - 1) & (lane.length > 0)
        gpu.when(is_last, lambda: self._keep_total(slot, lane.combine(prefix, total)))

        rows = divide(self.back - lane.row + lane.rows - 1, lane.rows, np.uint32)
        turns, row = (each.astype(np.int32) for each in rows)
        wraps = slot < turns
        oldest = np.where(wraps, slot + size, slot) - turns
        middle = lane.shared_by(self._table(2 + oldest), lane.rows - 1 - row)
        middle = lane.fold(oldest + 1, np.where(wraps, size, slot), middle, self._total)
        middle = lane.fold(0, np.where(wraps, slot, 0), middle, self._total)
        return lane.combine(middle, prefix)

    def _table(self, number: Values) -> Values:
        return number * self.lane.variant.table_size

    def _total(self, slot: Values) -> State:
        variant = self.lane.variant
        return self.lane.shared_by(self._table(2 + variant.history), slot, variant.total_tables)

    def _keep_total(self, slot: Values, state: State) -> None:
        variant = self.lane.variant
        self.lane.share_in(self._table(2 + variant.history), slot, state, variant.total_tables)
