"""What the kernel is compiled for, and how it loads and stores a vector of elements."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import Static
from ...jobs import SLOT, Operand, element_of, is_last
from ...layout import Piece, Strided
from ...operators import CARRY, Element, Operator, State, Values
from ..vectors import Span, read_operand
from .carries import Entries, read_entries


class Slots(NamedTuple):
    """Where the states of a bundle lie in its rows: group after group, with lanes side by side."""

    used: int
    lowest: int  # the number of the first group
    pitch: int  # from one group to the next
    carried: int  # a mask for the carries' slots: 0 if they are all alike, else -1


@dataclass(frozen=True)
class CpuScanVariant(Static):
    """All that the kernel is compiled for."""

    operator: Operator
    source: np.dtype
    operands: tuple[Operand, ...]
    exclusive: bool
    along: bool  # whether a vector holds steps of one lane, or else one step of several lanes
    rakes: bool  # whether it goes along by a raking scan
    narrow: bool  # whether it goes across so few lanes that the rows of many steps stay in cache
    uniform: tuple[bool, ...]  # for each operand, whether a vector's elements share one value of it
    dense: bool  # whether the elements of a vector are adjacent in every other array
    writes: bool  # whether it writes results, or else only finds each block's total
    summarizes: bool  # whether it writes last states instead, as in `Scan`

    def locate(
        self, block: Piece, lane: Values, step: Values, filled: Values, width: int
    ) -> tuple[Element, Span | Entries]:
        """Load a vector of elements, and return it with the destination of its output."""

        def span(array: Strided, dtype: np.dtype, uniform: bool = False) -> Span:
            stride = array.step if self.along else array.inner
            # A constant stride lets LLVM drop the other ways to move a vector.
            known = np.int64(dtype.itemsize) if self.dense else stride
            return Span(array.at(0, step, lane), None if uniform else known, filled, width)

        spans = map(
            span, block.operands, (operand.dtype for operand in self.operands), self.uniform
        )
        located = list(zip(self.operands, spans, strict=True))
        tables = [(operand, at) for operand, at in located if operand.name == CARRY.name]
        found = {
            operand: read_operand(operand, at)
            for operand, at in located
            if operand.name != CARRY.name
        }
        slot = next((found[operand] for operand in found if operand.name == SLOT.name), None)
        elements = element_of(
            span(block.source, self.source).load(self.source),
            block.positions.at(0, step + np.arange(width) if self.along else step, lane),
            [
                *found.items(),
                *((operand, read_entries(operand, at, slot)) for operand, at in tables),
            ],
        )
        if self.summarizes:
            return elements, Entries(tables, slot, is_last(elements))
        return elements, span(block.target, self.operator.dtype)

    def output(self, state: State, elements: Element) -> tuple[Values, ...]:
        """Return what to store at that destination."""
        return state if self.summarizes else (self.operator.output(state, elements),)
