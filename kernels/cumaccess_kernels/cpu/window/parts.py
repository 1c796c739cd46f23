"""One lane as several parts side by side. A turn of their steps is transposed in scratch memory."""

from collections.abc import Iterator

import numpy as np

from ...compiler.memory import load, prefetch, store
from ...compiler.values import either
from ...dtypes import native
from ...jobs import ORDER, element_of
from ...layout import Piece, Strided
from ...operators import State, Values
from ...operators.base import choose
from ..loops import Variable, loop, only_if
from ..vectors import WIDTH, Span, broadcast, transposed
from .blocks import Block, Column
from .variant import CpuWindowVariant

TURN = 16  # steps
_ROW = WIDTH * 16  # bytes for one step of an array, whatever its dtype
_LATER = 4 * TURN  # steps, for prefetching


def stage_size(operands: int) -> int:
    """Return the bytes for a turn of the source, the target and so many operands.

    They also hold the vector of states that waits in a `Single`.
    """
    return (2 + operands) * TURN * _ROW


class Parts(Block):
    """Steps count in the first part, whose results start at a multiple of `TURN`.

    A step of a part may lie beyond the lane, and is then empty.
    """

    width = WIDTH

    def __init__(
        self, variant: CpuWindowVariant, piece: Piece, apart: Values, memory: Values
    ) -> None:
        super().__init__(variant, piece)
        self.apart, self.memory, self.staged = apart, memory, Variable(np.int64(1))
        arrays = [(self.value, piece.source), *self.operands]
        self.inputs = [each for each in arrays if not each[0].constant]

    def lift(self, step: Values, column: Column) -> State:
        with only_if(step & -TURN != self.staged.value):
            self.staged.value = step & -TURN
            self._move(self.staged.value, self._stage_whole, self._stage_each)
        found = {
            operand: load(self._row(number, step), native(operand.dtype), WIDTH)
            for number, (operand, _) in enumerate(self.inputs, 1)
        }
        found |= {each[0]: self._scalar(*each, step) for each in self.operands if each[0].constant}
        steps = step + self.apart * np.arange(WIDTH)
        place = next((found[each] for each in found if each.name == ORDER.name), steps)
        state = self.operator.lift(element_of(found.pop(self.value), place, found.items()))
        inside = steps.view(np.uint64) < self.length.view(np.uint64)
        return broadcast(choose(inside, broadcast(state), self.operator.empty))

    def write(self, step: Values, column: Column, state: State) -> None:
        store(self._row(0, step), self._results(state, self._readable(step)))
        with only_if((step + 1 & TURN - 1 == 0) | (step + 1 == self.length)):
            self._move(step & -TURN, self._flush_whole, self._flush_each)

    def _row(self, array: int, step: Values) -> Values:
        return self.memory + (array * TURN + (step & TURN - 1)) * _ROW

    def _steps(self, step: Values) -> Iterator[tuple[Values, Values]]:
        """Yield for each part whether it has a step, and that step or else any."""
        for part in range(WIDTH):
            own = step + part * self.apart
            inside = own.view(np.uint64) < self.length.view(np.uint64)
            yield inside, np.where(inside, own, 0)

    def _readable(self, step: Values) -> list[Values]:
        return [own for _, own in self._steps(step)]

    def _move(self, first: Values, whole: Values, each: Values) -> None:
        """Move a turn by whole vectors if it ends within the lane, or else element by element."""

        def one_by_one() -> None:
            for step in loop(first, first + TURN):
                each(step)

        def by_vectors() -> None:
            for step in loop(first, first + TURN, WIDTH):
                whole(step)

        inside = np.maximum(first + (WIDTH - 1) * self.apart, 0) + TURN <= self.length
        either(np.False_ if self.variant.has_order else inside, by_vectors, one_by_one)

    def _spans(self, array: Strided, dtype: np.dtype, step: Values) -> Iterator[Span]:
        stride = np.int64(dtype.itemsize) if self.variant.dense else array.step
        for part in range(WIDTH):
            # What is read for steps before the lane does not matter.
            address = array.at(0, np.maximum(step + part * self.apart, 0), 0)
            prefetch(address + _LATER * stride)
            yield Span(address, stride, np.int64(WIDTH), WIDTH)

    def _stage_whole(self, first: Values) -> None:
        for number, (operand, array) in enumerate(self.inputs, 1):
            rows = [span.load(operand.dtype) for span in self._spans(array, operand.dtype, first)]
            for step, row in enumerate(transposed(rows)):
                store(self._row(number, first) + step * _ROW, row)

    def _stage_each(self, step: Values) -> None:
        for number, each in enumerate(self.inputs, 1):
            store(self._row(number, step), self._gathered(*each, self._readable(step)))
        if self.variant.has_order:
            for own in self._readable(step + TURN):
                for array in self.piece.source, self.piece.target, *self._by_place():
                    prefetch(array.at(0, self.place(own), 0))

    def _flush_whole(self, first: Values) -> None:
        dtype = self.operator.dtype
        rows = [load(self._row(0, first) + step * _ROW, dtype, WIDTH) for step in range(WIDTH)]
        for span, row in zip(
            self._spans(self.piece.target, dtype, first), transposed(rows), strict=True
        ):
            span.store(row)

    def _flush_each(self, step: Values) -> None:
        results = load(self._row(0, step), self.operator.dtype, WIDTH)
        for part, (inside, own) in enumerate(self._steps(step)):
            with only_if(inside):
                self._store(own, Column(), results[part])
