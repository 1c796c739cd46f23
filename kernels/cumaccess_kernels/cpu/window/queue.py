"""A queue of two stacks, which gives the fold of its states without ever taking one back out.

States enter at the back, of which only the fold is needed. Once the front has run out, the back is
flipped: each of its states is replaced by the fold from there on. So each element is combined three
times, whatever the window. For windows of one length, this is van Herk's algorithm.
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...compiler.memory import load, store
from ...compiler.values import as_value
from ...operators import State, Values
from ..loops import Variable, as_long_as, only_if
from .blocks import Block, Column

SPARE_ROWS = 3  # for the folds in progress


class Ring(NamedTuple):
    """How a queue lies in scratch memory: a row for each step, the spare rows, and checkpoints."""

    bits: int  # the log2 of the number of steps
    pitch: int  # the states in a row
    longest: int  # window that it can hold
    checkpoints: int  # a power of two


class _Rows(NamedTuple):
    """Scratch memory, with a state for each lane in each row."""

    block: Block
    pitch: Values
    memory: Values

    def load(self, row: Values, column: Column) -> State:
        return tuple(load(*each, self.block.width) for each in self._locate(row, column))

    def store(self, row: Values, column: Column, state: State) -> None:
        for (address, _), field in zip(self._locate(row, column), state, strict=True):
            store(address, field)

    def _locate(self, row: Values, column: Column) -> list[tuple[Values, np.dtype]]:
        """Locate a vector of each field, or a scalar."""
        width, fields = max(self.block.width, 1), self.block.operator.identity
        *offsets, size = accumulate((each.itemsize for each in fields), initial=0)
        lanes = self.pitch if self.block.variant.form == "lanes" else width
        start = self.memory + (row * lanes + column.lane) * size
        return [(start + at * width, each.dtype) for at, each in zip(offsets, fields, strict=True)]


class _Fold:
    """A state for each lane. It stays in registers, if there is only one vector of lanes."""

    def __init__(self, rows: _Rows, row: Values) -> None:
        self.rows, self.row, block = rows, row, rows.block
        self.empty = tuple(
            as_value(each, count=block.width) for each in block.variant.operator.empty
        )
        self.fields = [] if block.variant.form == "lanes" else list(map(Variable, self.empty))

    def __getitem__(self, column: Column) -> State:
        return tuple(each.value for each in self.fields) or self.rows.load(self.row, column)

    def __setitem__(self, column: Column, state: State) -> None:
        if not self.fields:
            self.rows.store(self.row, column, state)
        for variable, field in zip(self.fields, state, strict=False):
            variable.value = field

    def clear(self) -> None:
        for column in self.rows.block.columns():
            self[column] = self.empty


class Queue:
    """A queue for each lane of a block. They all hold the same steps."""

    def __init__(self, block: Block, ring: Ring, memory: Values) -> None:
        self.block, self.operator, self.bits = block, block.variant.operator, ring.bits
        self.rows, self.capacity = _Rows(block, ring.pitch, memory), 1 << ring.bits
        self.back, self.suffix = (_Fold(self.rows, self.capacity + k) for k in (0, 1))
        never = np.int64(np.iinfo(np.int64).min)
        self.pivot, self.stop = Variable(never), Variable(never)  # where the back starts and stops

    def move(self, start: Values, stop: Values) -> None:
        """Make it hold a later range of steps."""
        self._push(start, stop)
        with only_if(start >= self.pivot.value):
            self._flip()
            self._fill(start, stop)

    def fold(self, start: Values, column: Column) -> State:
        """Return the fold of all that it holds."""
        return self.operator.combine(self.rows.load(self._row(start), column), self.back[column])

    def _push(self, start: Values, stop: Values) -> None:
        """Take in the steps of a range that are new."""
        with only_if(start >= self.pivot.value):
            self.stop.value = np.maximum(self.stop.value, start)
        with as_long_as(lambda: self.stop.value < stop):
            for column in self.block.columns():
                state = self.block.lift(self.stop.value, column)
                self._keep(self.stop.value, column, state)
                self.back[column] = self._combine(self.back[column], state)
            self.stop.value += 1

    def _flip(self) -> None:
        self.pivot.value = self.stop.value
        self.back.clear()
        self.suffix.clear()

    def _fill(self, start: Values, stop: Values) -> None:
        """Write the suffixes of a range of steps, given the one after it."""
        step = Variable(stop)
        with as_long_as(lambda: step.value > start):
            step.value -= 1
            for column in self.block.columns():
                state = self._kept(step.value, column)
                self.suffix[column] = self._combine(state, self.suffix[column])
                self.rows.store(self._row(step.value), column, self.suffix[column])
        with only_if(start == stop):
            for column in self.block.columns():
                self.rows.store(self._row(start), column, self.suffix.empty)

    def _keep(self, step: Values, column: Column, state: State) -> None:
        self.rows.store(self._row(step), column, state)

    def _kept(self, step: Values, column: Column) -> State:
        return self.rows.load(self._row(step), column)

    def _row(self, step: Values) -> Values:
        return step & self.capacity - 1

    def _combine(self, left: State, right: State) -> State:
        return self.operator.normalize(self.operator.combine(left, right))


class LongQueue(Queue):
    """For windows whose states would not stay in cache. It reads each element a second time.

    It keeps one checkpoint for each turn of the ring: that turn's total, which a flip replaces by
    the fold of the later turns. From that, a turn's suffixes are filled in when they are needed.
    """

    def __init__(self, block: Block, ring: Ring, memory: Values) -> None:
        super().__init__(block, ring, memory)
        self.checkpoints = ring.checkpoints
        self.total = _Fold(self.rows, self.capacity + 2)  # of the newest turn, so far
        self.total.clear()
        self.filled = Variable(self.pivot.value)  # the step up to which the ring has suffixes

    def move(self, start: Values, stop: Values) -> None:
        self._push(start, stop)
        with only_if(start >= self.filled.value):
            with only_if(start >= self.pivot.value):
                self._flip()
                self._flip_checkpoints(start, stop)
            turn = (start | self.capacity - 1) + 1
            self.suffix.clear()
            with only_if(turn <= self.pivot.value):
                for column in self.block.columns():
                    self.suffix[column] = self.rows.load(self._checkpoint(start), column)
            self.filled.value = np.minimum(turn, self.pivot.value)
            self._fill(start, self.filled.value)

    def _flip_checkpoints(self, start: Values, stop: Values) -> None:
        for column in self.block.columns():
            self.suffix[column] = self.total[column]
        turn = Variable(stop & -self.capacity)
        with as_long_as(lambda: turn.value > start):
            turn.value -= self.capacity
            for column in self.block.columns():
                total = self.rows.load(self._checkpoint(turn.value), column)
                self.rows.store(self._checkpoint(turn.value), column, self.suffix[column])
                self.suffix[column] = self._combine(total, self.suffix[column])

    def _checkpoint(self, step: Values) -> Values:
        """Return the row for a step's turn."""
        return self.capacity + SPARE_ROWS + (step >> self.bits & self.checkpoints - 1)

    def _keep(self, step: Values, column: Column, state: State) -> None:
        self.total[column] = self._combine(self.total[column], state)
        with only_if(self._row(step + 1) == 0):
            self.rows.store(self._checkpoint(step), column, self.total[column])
            self.total[column] = self.total.empty

    def _kept(self, step: Values, column: Column) -> State:
        return self.block.lift(step, column)
