"""The kernel for windows of so many steps down a leading axis.

A tile that overlaps the one before would be too narrow for memory there. So a block marches down
its lanes, turn by turn, and remembers the folds of the turns that its windows still reach.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ...dtypes import bits_dtype
from ...jobs import Reach
from ...layout import divide
from ...operators import State, Values
from ...operators.words import to_bits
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
    start = (lane.rank * tiling.pitch).astype(index) + lane.row * items

    def take(current: tuple[Values, Values]) -> tuple[Values, Values]:
        done, slot = current
        step = start + done
        entering, oldest = (_Loaded.at(lane, each) for each in (step + ahead, step + ahead - back))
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
        return done + steps, np.where(slot + 1 < 2 * variant.history, slot + 1, 0)

    # The first turns only fill the history. They may be left out where they lie before every lane.
    is_first = (lane.rank == 0) & (divide(tiling.band, lane.columns)[1] == 0)
    before = np.where(is_first, tiling.first, tiling.overlap).astype(index) * steps
    gpu.repeat(lambda current: current[0] < tiling.pitch, take, (0 - before, np.int32(0)))


class _Loaded(NamedTuple):
    """A thread's elements from some step on, in its registers."""

    lane: Lane
    step: Values
    values: list[Values]

    @staticmethod
    def at(lane: Lane, step: Values) -> "_Loaded":
        unsigned = bits_dtype(lane.variant.source.itemsize)
        places = lane.addresses(lane.piece.source, step, 0)
        values = [
            lane.or_nan(wanted, gpu.load(at, unsigned, 1, wanted)[0]) for wanted, at in places
        ]
        return _Loaded(lane, step, values)

    def lift(self, item: int, wanted: Values = np.True_) -> State:
        lane, step = self.lane, self.step + item
        return lane.lift_bits(
            step, self.values[item], wanted if lane.variant.padded else wanted & lane.holds(step)
        )

    def fold(self, start: Values, stop: Values) -> State:
        items = range(1, len(self.values))
        states = (self.lift(item, (start <= item) & (stop > item)) for item in items)
        return reduce(self.lane.operator.combine, states, self.lane.operator.empty)


class _History(NamedTuple):
    """Tables in shared memory: two for a turn's totals, and a ring of the earlier turns.

    For each of those, the ring has its total, and each row's fold from its tail to the turn's end.
    A tail is the part of a row that later windows hold, beyond their whole rows.
    """

    lane: Lane
    back: Values  # the rows from a tail to the windows that start with it

    def clear(self) -> None:
        variant = self.lane.variant
        for table in range(2, variant.table_count):
            self.lane.share(self._table(table), variant.operator.empty)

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
        gpu.when(is_last, lambda: lane.share_in(*self._total(slot), lane.combine(prefix, total)))

        def earlier(turns: Values) -> Values:
            return np.where(slot < turns, slot + size, slot) - turns

        def between(turn: Values) -> State:
            return lane.shared_by(*self._total(earlier(turns - turn)))

        turns, row = self._split(self.back - lane.row + lane.rows - 1)
        oldest = lane.shared_by(self._table(2 + earlier(turns)), lane.rows - 1 - row)
        return lane.combine(lane.fold(1, turns, oldest, between), prefix)

    def _table(self, number: Values) -> Values:
        return number * self.lane.variant.table_size

    def _total(self, slot: Values) -> tuple[Values, Values]:
        """Return the table and the row of a turn's total."""
        table, row = self._split(slot)
        return self._table(2 + self.lane.variant.history + table), row

    def _split(self, number: Values) -> tuple[Values, Values]:
        quotient, rest = divide(number, self.lane.rows, np.uint32)
        return quotient.astype(np.int32), rest.astype(np.int32)
