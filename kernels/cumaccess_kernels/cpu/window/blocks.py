"""How the kernel loads and stores the elements at one step of a block's lanes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...compiler.memory import load, prefetch, store
from ...compiler.values import as_value, stack
from ...jobs import ORDER, Operand, element_of
from ...layout import Piece, Strided
from ...operators import Element, State, Values
from ..loops import only_if, vectors
from ..rows import load_state, store_state
from ..vectors import WIDTH, Span, broadcast, read_operand
from .variant import CpuWindowVariant

AHEAD = 32  # steps, for prefetching


class Column(NamedTuple):
    """The lanes of one vector."""

    lane: Values = 0
    filled: Values = None


class Block:
    """The base of all forms. It reads and writes the first lane, as scalars."""

    width = 0  # the elements in a vector

    def __init__(self, variant: CpuWindowVariant, piece: Piece) -> None:
        self.variant, self.operator, self.piece = variant, variant.operator, piece
        self.length, self.value = piece.extent.length, Operand("", variant.source)
        self.operands = list(zip(variant.operands, piece.operands, strict=True))

    def columns(self) -> Iterator[Column]:
        """Loop over the vectors of one step."""
        yield Column()

    def place(self, step: Values) -> Values:
        """Return where a step lies along the axis."""
        place = self.read(ORDER.name, step)
        return step if place is None else place.astype(np.int64)

    def read(self, name: str, step: Values) -> Values:
        """Return the first lane's value of an operand, or None if the job has no such operand."""
        found = (self._scalar(*each, step) for each in self.operands if each[0].name == name)
        return next(found, None)

    def lift(self, step: Values, column: Column) -> State:
        """Return the states at a step."""
        self._prefetch(step, column, self.piece.source, *self._by_place())
        return broadcast(self.operator.lift(self._element(step, column)), self.width)

    def write(self, step: Values, column: Column, state: State) -> None:
        """Store the results at a step."""
        self._prefetch(step, column, self.piece.target)
        results = self.operator.output(state, self._element(step, column))
        self._store(step, column, as_value(results, count=self.width))

    def _element(self, step: Values, column: Column) -> Element:
        return element_of(
            self._load(self.value, self.piece.source, step, column),
            self.place(step),
            [(each[0], self._load(*each, step, column)) for each in self.operands],
        )

    def _address(self, operand: Operand, array: Strided, step: Values, lane: Values = 0) -> Values:
        if self.variant.dense and self.variant.form != "lanes":
            array = array._replace(step=operand.dtype.itemsize)
        return array.at(0, step if operand.in_scan_order else self.place(step), lane)

    def _scalar(self, operand: Operand, array: Strided, step: Values) -> Values:
        if operand.constant:
            return operand.read(array.address, load)
        return operand.read(self._address(operand, array, step), load)

    def _gathered(self, operand: Operand, array: Strided, steps: list[Values]) -> Values:
        if operand.constant:
            return self._scalar(operand, array, steps[0])
        return stack([self._scalar(operand, array, step) for step in steps])

    def _results(self, states: State, steps: list[Values]) -> Values:
        """Return the results for a vector of states, each at a step of its own."""
        found = [(each[0], self._gathered(*each, steps)) for each in self.operands]
        return as_value(self.operator.output(states, element_of(None, None, found)), count=WIDTH)

    def _load(self, operand: Operand, array: Strided, step: Values, column: Column) -> Values:
        return self._scalar(operand, array, step)

    def _store(self, step: Values, column: Column, results: Values) -> None:
        store(self._address(Operand("", results.dtype), self.piece.target, step), results)

    def _by_place(self) -> list[Strided]:
        return [array for each, array in self.operands if not (each.constant or each.in_scan_order)]

    def _prefetch(self, step: Values, column: Column, *arrays: Strided) -> None:
        """Fetch what the processor would not foresee, such as a group's next elements."""
        if self.variant.has_order:
            place = self.place(np.maximum(np.minimum(step + AHEAD, self.length - 1), 0))
            for array in arrays:
                prefetch(array.at(0, place, column.lane))


class Single(Block):
    """One lane. Its states wait in scratch memory, so that a vector of them is finished at once."""

    def __init__(self, variant: CpuWindowVariant, piece: Piece, memory: Values) -> None:
        super().__init__(variant, piece)
        self.memory = memory

    def write(self, step: Values, column: Column, state: State) -> None:
        self._prefetch(step, column, self.piece.target)
        store_state(self.operator, self.memory, step & WIDTH - 1, state)
        with only_if((step + 1 & WIDTH - 1 == 0) | (step + 1 == self.length)):
            steps = [np.minimum((step & -WIDTH) + each, step) for each in range(WIDTH)]
            results = self._results(load_state(self.operator, self.memory, 0, WIDTH), steps)
            # Backwards, since the surplus results go to the last one's place.
            for index in reversed(range(WIDTH)):
                self._store(steps[index], column, results[index])


class Lanes(Block):
    """Some lanes side by side."""

    width = WIDTH

    def columns(self) -> Iterator[Column]:
        yield from (Column(*each) for each in vectors(self.piece.extent.inner))

    def _span(self, operand: Operand, array: Strided, step: Values, column: Column) -> Span:
        stride = np.int64(operand.dtype.itemsize) if self.variant.dense else array.inner
        return Span(self._address(operand, array, step, column.lane), stride, column.filled, WIDTH)

    def _load(self, operand: Operand, array: Strided, step: Values, column: Column) -> Values:
        if dict(zip(self.variant.operands, self.variant.uniform, strict=True)).get(operand):
            return self._scalar(operand, array, step)
        return read_operand(operand, self._span(operand, array, step, column))

    def _store(self, step: Values, column: Column, results: Values) -> None:
        self._span(Operand("", results.dtype), self.piece.target, step, column).store(results)

    def _prefetch(self, step: Values, column: Column, *arrays: Strided) -> None:
        super()._prefetch(step, column, *arrays)
        if self.variant.dense and not self.variant.has_order:
            prefetch(arrays[0].at(0, step + 2, column.lane))
