"""A queue of two stacks, which gives the fold of its states without ever taking one back out.

States enter at the back, of which only the fold is needed. Once the front has run out, the back is
flipped: each of its states is replaced by the fold from there on. So each element is combined three
times, whatever the window. For windows of one length, this is van Herk's algorithm.
"""

from typing import NamedTuple

import numpy as np

from ...compiler.values import as_value
from ...operators import State, Values
from ..loops import Variable, as_long_as, only_if
from ..rows import load_state, store_state
from .variant import Block, Column


class Ring(NamedTuple):
    """How a queue lies in scratch memory: a row for each step, then one for the back's fold."""

    capacity: int  # a power of two
    pitch: int  # the states in a row


class Queue:
    """A queue for each lane of a block. They all hold the same steps."""

    def __init__(self, block: Block, ring: Ring, memory: Values) -> None:
        self.block, self.ring, self.memory = block, ring, memory
        self.operator = block.variant.operator
        self.empty = tuple(as_value(field, count=block.width) for field in self.operator.empty)
        never = np.int64(np.iinfo(np.int64).min)
        self.pivot, self.stop = Variable(never), Variable(never)  # where the back starts and stops
        self.back = None if block.variant.form == "lanes" else list(map(Variable, self.empty))

    def move(self, start: Values, stop: Values) -> None:
        """Make it hold a later range of steps."""
        self.stop.value = np.maximum(self.stop.value, start)
        with as_long_as(lambda: self.stop.value < stop):
            for column in self.block.columns():
                state = self.block.lift(self.stop.value, column)
                store_state(self.operator, self.memory, self._slot(self.stop.value, column), state)
                self._set_back(column, self._combine(self._back(column), state))
            self.stop.value += 1
        with only_if(start >= self.pivot.value):
            self._flip(start)

    def fold(self, start: Values, column: Column) -> State:
        """Return the fold of all that it holds."""
        return self.operator.combine(self._load(self._slot(start, column)), self._back(column))

    def _flip(self, start: Values) -> None:
        step = Variable(self.stop.value)
        self._clear_back()
        with as_long_as(lambda: step.value > start):
            step.value -= 1
            for column in self.block.columns():
                slot = self._slot(step.value, column)
                suffix = self._combine(self._load(slot), self._back(column))
                store_state(self.operator, self.memory, slot, suffix)
                self._set_back(column, suffix)
        self._clear_back()
        with only_if(start == self.stop.value):
            for column in self.block.columns():
                store_state(self.operator, self.memory, self._slot(start, column), self.empty)
        self.pivot.value = self.stop.value

    def _combine(self, left: State, right: State) -> State:
        return self.operator.normalize(self.operator.combine(left, right))

    def _slot(self, step: Values, column: Column) -> Values:
        row = step & self.ring.capacity - 1
        if self.back:
            return row * max(self.block.width, 1)
        return (row * self.ring.pitch & -self.block.width) + column.lane

    def _load(self, slot: Values) -> State:
        return load_state(self.operator, self.memory, slot, self.block.width)

    def _back_slot(self, column: Column) -> Values:
        return (self.ring.capacity * self.ring.pitch & -self.block.width) + column.lane

    def _back(self, column: Column) -> State:
        if self.back:
            return tuple(each.value for each in self.back)
        return self._load(self._back_slot(column))

    def _set_back(self, column: Column, state: State) -> None:
        if self.back is None:
            store_state(self.operator, self.memory, self._back_slot(column), state)
        for variable, field in zip(self.back or (), state, strict=False):
            variable.value = field

    def _clear_back(self) -> None:
        for column in self.block.columns():
            self._set_back(column, self.empty)
