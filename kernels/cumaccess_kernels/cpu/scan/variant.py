"""What the kernel is compiled for, and how it loads and stores a vector of elements."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiler.memory import LINE, prefetch
from ...compiler.tracing import Static
from ...jobs import LAST, ORDER, SLOT, Operand, Scan, element_of, is_last
from ...layout import Piece, Strided
from ...operators import CARRY, Element, Operator, State, Values
from ..vectors import Span, read_operand
from .carries import Entries, read_entries

_AHEAD = 2048  # bytes


class Slots(NamedTuple):
    """Where the states of a bundle lie in its rows: group after group, with lanes side by side."""

    used: int
    lowest: int  # the number of the first group
    pitch: int  # from one group to the next
    carried: int  # a mask for the carries' slots: 0 if they are all alike, else -1


class Targets(NamedTuple):
    """Where a vector of each output goes: the target's first, then those of the operands."""

    spans: list[Span]

    def store(self, *results: Values) -> None:
        """Write a vector to each."""
        for span, result in zip(self.spans, results, strict=True):
            span.store(result)


@dataclass(frozen=True)
class CpuScanVariant(Static):
    """All that the kernel is compiled for."""

    operator: Operator
    source: np.dtype
    operands: tuple[Operand, ...]
    exclusive: bool
    along: bool  # whether a vector holds steps of one lane, or else one step of several lanes
    rakes: bool  # whether it goes along by a raking scan
    narrow: bool  # whether it goes across lanes so few or so short that many steps stay in cache
    uniform: tuple[bool, ...]  # for each operand, whether a vector's elements share one value of it
    dense: int  # 1 if a vector's elements are adjacent in every other array, -1 if so but backwards
    writes: bool  # whether it writes results, or else only finds each block's total
    summarizes: bool  # whether it writes last states instead, as in `Scan`
    is_whole: bool = True  # whether a lane is one block

    @property
    def stores(self) -> bool:
        """Whether it writes to the target."""
        return self.writes and not self.summarizes

    @property
    def runs_on(self) -> bool:
        """Whether a block goes on from the carry itself, which saves each element a `combine`."""
        return self.writes and (self.is_whole or self.operator.exactly_associative)

    def locate(
        self, block: Piece, lane: Values, step: Values, filled: Values, width: int
    ) -> tuple[Element, Targets | Entries]:
        """Load a vector of elements, and return it with the destination of its output.

        If it goes along, `step` may also be a vector of any steps.
        """
        picked = step if getattr(step, "count", 0) else None

        def span(
            array: Strided, dtype: np.dtype, uniform: bool = False, in_scan_order: bool = False
        ) -> Span:
            stride = array.step if self.along else array.inner
            # A constant stride lets LLVM drop the other ways to move a vector.
            known = (
                None if uniform else np.int64(self.dense * dtype.itemsize) if self.dense else stride
            )
            if (steps := picked if in_scan_order or ordered is None else ordered) is None:
                return Span(array.at(0, step, lane), known, filled, width)
            if self.along:
                return Span(array.at(0, 0, lane), known, filled, width, steps)
            return Span(array.at(0, steps, lane), known, filled, width)

        ordered, spans = None, []  # the steps in memory, if there is an order
        described = list(zip(self.operands, block.operands, self.uniform, strict=True))
        for operand, array, uniform in described:
            if operand.name == ORDER.name:
                position = read_operand(operand, span(array, operand.dtype, uniform))
                ordered = (position - block.positions.address) * block.positions.step
        for operand, array, uniform in described:
            own = span(array, operand.dtype, uniform, operand.in_scan_order)
            spans.append(self._onward(block, lane, step, array, own) if operand.lags else own)
        steps = step + np.arange(width) if self.along and picked is None else step
        located = list(zip(self.operands, spans, strict=True))
        tables = [(operand, at) for operand, at in located if operand.name == CARRY.name]
        found = {
            operand: read_operand(operand, at)
            for operand, at in located
            if operand.name != CARRY.name and not operand.writes
        }
        slot = next((found[operand] for operand in found if operand.name == SLOT.name), None)
        elements = element_of(
            span(block.source, self.source).load(self.source),
            block.positions.at(0, steps if ordered is None else ordered, lane),
            [
                *found.items(),
                *((operand, read_entries(operand, at, slot)) for operand, at in tables),
            ],
        )
        if self.summarizes:
            return elements, Entries(tables, slot, is_last(elements))
        further = (at for operand, at in located if operand.writes)
        return elements, Targets([span(block.target, self.operator.dtype), *further])

    def prefetch(self, block: Piece, lane: Values, step: Values, steps: int) -> None:
        """Start to fetch as many steps further along a lane, if its elements are adjacent.

        The processor by itself does not look far enough ahead of a loop with a long body.
        """
        operands = zip(block.operands, self.operands, self.uniform, strict=True)
        arrays = [(array, each.dtype) for array, each, uniform in operands if not uniform]
        arrays += [
            (block.source, self.source),
            *[(block.target, self.operator.dtype)] * self.stores,
        ]
        for array, dtype in arrays if self.dense else ():
            for offset in range(_AHEAD, _AHEAD + steps * dtype.itemsize, LINE):
                prefetch(array.at(0, step, lane) + self.dense * offset)

    def _onward(self, block: Piece, lane: Values, step: Values, array: Strided, span: Span) -> Span:
        """Move a span on by one step, as far as its lane goes."""
        last = block.operands[[each.name for each in self.operands].index(LAST.name)].address
        left = (last - block.positions.at(0, step, lane)) * block.positions.step
        moved = span._replace(address=span.address + np.minimum(left, 1) * array.step)
        if not self.along:
            return moved
        return moved._replace(filled=np.maximum(np.minimum(span.filled, left), 1))

    def output(self, state: State, elements: Element) -> tuple[Values, ...]:
        """Return what to store at that destination."""
        if self.summarizes:
            return self.operator.summary(state, elements)
        further = (operand.writes for operand in self.operands if operand.writes)
        return tuple(each.output(state, elements) for each in (self.operator, *further))


def carried(operator: Operator, carry: State, local: State) -> State:
    """Combine a block's carry with a state, unless there is none apart from that."""
    return operator.combine(carry, local) if carry else local


def access_for(job: Scan, piece: Piece, along: bool) -> tuple[tuple[bool, ...], int]:
    """Return a variant's `uniform` and `dense`."""
    arrays = piece.source, piece.target, *piece.operands
    strides = [each.step if along else each.inner for each in arrays]
    dtypes = job.dtype, job.operator.dtype, *(each.dtype for each in job.operands)
    pairs = zip(job.operands, strides[2:], strict=True)
    uniform = tuple(stride == 0 and not operand.writes for operand, stride in pairs)
    checked = zip(strides, dtypes, (False, False, *uniform), strict=True)
    ways = {stride / dtype.itemsize for stride, dtype, exempt in checked if not exempt}
    return uniform, int(ways.pop()) if ways in ({1}, {-1}) else 0
