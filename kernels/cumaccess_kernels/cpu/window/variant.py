"""What the kernel is compiled for, and how it loads and stores the elements at one step."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ...compiler.memory import load, prefetch, store
from ...compiler.tracing import Static
from ...compiler.values import as_value, either, stack
from ...jobs import ORDER, Operand, Search, element_of
from ...layout import Piece, Strided
from ...operators import Element, Operator, State, Values
from ...operators.base import choose
from ..loops import only_if, vectors
from ..vectors import WIDTH, Span, read_operand

# A vector holds one step of several "lanes", or of several "parts" of one lane. "single" has none.
WindowForm: TypeAlias = Literal["lanes", "parts", "single"]
_AHEAD = 32  # steps, for prefetching


@dataclass(frozen=True)
class CpuWindowVariant(Static):
    """All that the kernel is compiled for."""

    operator: Operator
    source: np.dtype
    operands: tuple[Operand, ...]
    search: Search | None
    form: WindowForm
    is_long: bool  # whether the windows need a `LongQueue`
    uniform: tuple[bool, ...]  # for each operand, whether a vector's lanes share one value of it
    dense: bool  # whether those lanes are adjacent in every other array


class Column(NamedTuple):
    """The lanes of one vector."""

    lane: Values = 0
    filled: Values = None


class Block(NamedTuple):
    """Some whole lanes, as the kernel reads them."""

    variant: CpuWindowVariant
    piece: Piece
    apart: Values  # the steps from one part to the next

    @property
    def width(self) -> int:
        """The elements in a vector, or 0 for a scalar."""
        return 0 if self.variant.form == "single" else WIDTH

    @property
    def _operands(self) -> Iterator[tuple[Operand, Strided]]:
        return zip(self.variant.operands, self.piece.operands, strict=True)

    def columns(self) -> Iterator[Column]:
        """Loop over the vectors of one step."""
        if self.variant.form == "lanes":
            yield from (Column(*each) for each in vectors(self.piece.extent.inner))
        else:
            yield Column()

    def read(self, name: str, step: Values) -> Values:
        """Return the first lane's value of an operand, or None if the job has no such operand."""
        for operand, array in self._operands:
            if operand.name == name:
                place = step if operand.in_scan_order else self._place(step)
                return operand.read(array.at(0, place, 0), load)
        return None

    def lift(self, step: Values, column: Column) -> State:
        """Return the states at a step. A part that lies beyond its lane has an empty one."""
        operator = self.variant.operator

        def lifted(steps: list[Values], inside: list[Values] | None) -> State:
            state = operator.lift(self._element(steps, column))
            state = state if inside is None else choose(stack(inside), state, operator.empty)
            return tuple(as_value(field, count=self.width) for field in state)

        per_element = (
            array
            for operand, array in self._operands
            if not (operand.constant or operand.in_scan_order)
        )
        self._prefetch(step, column, self.piece.source, *per_element)
        return self._in_lane(step, lifted)

    def write(self, step: Values, column: Column, state: State) -> None:
        """Store the results at a step."""
        operator, target = self.variant.operator, self.piece.target

        def output(steps: list[Values], inside: list[Values] | None) -> None:
            results = operator.output(state, self._element(steps, column))
            results, places = as_value(results, count=self.width), list(map(self._place, steps))
            if self.variant.form == "lanes":
                self._span(target, operator.dtype, places[0], column).store(results)
                return
            for index, place in enumerate(places):
                with only_if(inside[index] if inside else np.True_):
                    store(target.at(0, place, 0), results[index] if self.width else results)

        self._prefetch(step, column, target)
        self._in_lane(step, output)

    def _in_lane(self, step: Values, work: Callable[[list[Values], Values], Values]) -> Values:
        """Call `work` with each part's step, and, if one may lie beyond the lane, which do not."""
        if self.variant.form != "parts":
            return work([step], None)
        steps, length = (
            [step + part * self.apart for part in range(WIDTH)],
            self.piece.extent.length,
        )

        def clipped() -> Values:
            inside = [(each >= 0) & (each < length) for each in steps]
            return work([np.where(*each, 0) for each in zip(inside, steps, strict=True)], inside)

        return either((step >= 0) & (steps[-1] < length), lambda: work(steps, None), clipped)

    def _place(self, step: Values) -> Values:
        """Return where a step lies along the axis."""
        place = self.read(ORDER.name, step)
        return step if place is None else place.astype(np.int64)

    def _element(self, steps: list[Values], column: Column) -> Element:
        variant, piece, places = self.variant, self.piece, list(map(self._place, steps))

        def read(operand: Operand, array: Strided, uniform: bool) -> Values:
            at = steps if operand.in_scan_order else places
            if variant.form == "lanes":
                return read_operand(
                    operand, self._span(array, operand.dtype, at[0], column, uniform)
                )
            values = [operand.read(array.at(0, each, 0), load) for each in at]
            return stack(values) if self.width and not operand.constant else values[0]

        operands = map(read, variant.operands, piece.operands, variant.uniform)
        return element_of(
            read(Operand("", variant.source), piece.source, False),
            stack(places) if len(places) > 1 else places[0],
            zip(variant.operands, operands, strict=True),
        )

    def _span(
        self, array: Strided, dtype: np.dtype, place: Values, column: Column, uniform: bool = False
    ) -> Span:
        stride = np.int64(dtype.itemsize) if self.variant.dense else array.inner
        return Span(
            array.at(0, place, column.lane), None if uniform else stride, column.filled, WIDTH
        )

    def _prefetch(self, step: Values, column: Column, *arrays: Strided) -> None:
        """Fetch what the processor would not foresee: a group's next elements, or a later row."""
        form, last = self.variant.form, (self.piece.extent.length - 1).view(np.uint64)
        if any(operand.name == ORDER.name for operand, _ in self._operands):
            later = [step + _AHEAD]
            if form == "parts":
                later = [step + part * self.apart + _AHEAD // WIDTH for part in range(WIDTH)]
            later = [np.minimum(each.view(np.uint64), last).view(np.int64) for each in later]
        elif form == "parts":  # one part after another
            later = [step + (step & WIDTH - 1) * self.apart + 2 * _AHEAD]
        else:
            later = [step + 2] if form == "lanes" and self.variant.dense else []
        for place in map(self._place, later):
            for array in arrays:
                prefetch(array.at(0, place, column.lane))
