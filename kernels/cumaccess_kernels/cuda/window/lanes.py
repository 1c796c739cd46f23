"""A thread's place in its tile, and the elements of that tile's lane."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...dtypes import bits_dtype, nan_of
from ...jobs import ORDER, Operand, element_of, has
from ...layout import Origins, Piece, Strided, divide
from ...operators import Element, Operator, State, Values
from ...operators.base import choose
from ...operators.words import from_bits, to_bits
from .. import primitives as gpu
from .variant import CudaWindowVariant, Tiling


class Lane(NamedTuple):
    """The lane that a thread works on."""

    variant: CudaWindowVariant
    piece: Piece  # whose addresses are this lane's
    number: Values
    length: Values  # which is 0 for a thread that has no lane
    start: Values  # the step at which its tile starts
    rank: Values  # of that tile
    row: Values
    rows: Values
    column: Values
    columns: Values

    @staticmethod
    def of_thread(
        variant: CudaWindowVariant, piece: Piece, origins: Origins, tiling: Tiling
    ) -> "Lane":
        """Return this thread's."""
        if variant.arrangement == "packed":
            tiling = tiling._replace(depth=np.int64(1))
        if variant.length:
            tiling = tiling._replace(first=np.int64(0))
            piece = piece._replace(extent=piece.extent._replace(length=np.int64(variant.length)))
        thread, (outer, length, inner) = gpu.thread_index(), piece.extent
        known = variant.columns and (variant.threads // variant.columns, variant.columns)
        rows, columns = map(np.int32, known) if known else (e.astype(np.int32) for e in tiling[:2])
        unsigned = bits_dtype(variant.index.itemsize).type  # 64 bits would be slow
        if variant.arrangement == "across":
            row, column = (each.astype(np.int32) for each in divide(thread, columns, np.uint32))
        else:
            column, row = (each.astype(np.int32) for each in divide(thread, rows, np.uint32))
        width = tiling.band if variant.arrangement == "across" else np.int64(1)
        rest, in_band = divide(
            gpu.block_index().astype(np.int64) * columns + column, width, unsigned
        )
        band, rank = divide(rest, tiling.depth, unsigned)
        number = band * width + in_band
        is_there = (row < rows) & (column < columns) & (number < outer * inner)
        if not known or variant.threads % variant.columns:
            # A surplus thread reads what the first does, to stay within shared memory.
            row, column = (np.where(is_there, each, 0) for each in (row, column))
        number = np.where(is_there, number, np.int64(0))
        high, low = (
            (0, number) if variant.arrangement == "packed" else divide(number, inner, unsigned)
        )
        piece = piece.placed(origins).part((high, 0, low), piece.extent)
        if variant.dense:
            source = piece.source._replace(step=np.int64(variant.source.itemsize))
            target = piece.target._replace(step=np.int64(variant.operator.dtype.itemsize))
            piece = piece._replace(source=source, target=target)
        length = np.where(is_there, length, np.int64(0)).astype(variant.index)
        start = (tiling.first + rank * tiling.pitch).astype(variant.index)
        return Lane(variant, piece, number, length, start, rank, row, rows, column, columns)

    @property
    def operator(self) -> Operator:
        """That of the job."""
        return self.variant.operator

    def thread_in(self, row: Values) -> Values:
        """Return the number of the thread in some row of this tile."""
        apart = self.columns if self.variant.arrangement == "across" else 1
        return gpu.thread_index() + (row - self.row) * apart

    def holds(self, step: Values) -> Values:
        """Tell whether the lane has a step."""
        unsigned = bits_dtype(self.variant.index.itemsize)
        return step.view(unsigned) < self.length.view(unsigned)

    def clipped(self, step: Values) -> Values:
        """Return the nearest step from 0 to the length."""
        return np.minimum(np.maximum(step, 0), self.length).astype(self.variant.index)

    def place(self, step: Values) -> Values:
        """Return where one of the lane's steps lies along the axis."""
        place = self.read(ORDER.name, step)
        return (step if place is None else place).astype(np.int64)

    def read(self, name: str, step: Values) -> Values:
        """Return an operand at one of the lane's steps, or None if the job has no such operand."""
        for operand, array in zip(self.variant.operands, self.piece.operands, strict=True):
            if operand.name == name:
                return _read(operand, array, step if operand.in_scan_order else self.place(step))
        return None

    def element(self, step: Values, value: Values = None) -> Element:
        """Return the element at a step, or any if there is none. Its `value` may be known."""
        step = np.where(self.holds(step), step, step.dtype.type(0))
        place, operands = self.place(step), self.variant.operands
        if value is None:
            value = _read(Operand("", self.variant.source), self.piece.source, place)
        return element_of(value, place, [(each, self.read(each.name, step)) for each in operands])

    def lift(self, step: Values, wanted: Values = np.True_) -> State:
        """Return the state at a step, which is empty beyond the lane, or unless it is `wanted`."""
        state = self.operator.lift(self.element(step))
        return choose(wanted & self.holds(step), state, self.operator.empty)

    def lift_bits(self, step: Values, bits: Values, wanted: Values) -> State:
        """Return the state of a value that is loaded already, or an empty one unless `wanted`."""
        value = from_bits(self.or_nan(wanted, bits), self.variant.source)
        state = self.operator.lift(self.element(step, value))
        return state if self.variant.padded else choose(wanted, state, self.operator.empty)

    def or_nan(self, wanted: Values, bits: Values) -> Values:
        """Replace a value that is not wanted by NaN, if that stands for none."""
        variant = self.variant
        return np.where(wanted, bits, to_bits(nan_of(variant.source))) if variant.padded else bits

    def addresses(
        self, array: Strided, step: Values, lowest: Values, apart: Values = 1
    ) -> Iterator[tuple[Values, Values]]:
        """Yield for each item whether its step lies from `lowest` to the end, and its address."""
        unsigned, address = (bits_dtype(self.variant.index.itemsize), array.at(0, step, 0))
        count = np.maximum(self.length - lowest, 0).view(unsigned)
        for item in range(self.variant.items):
            wanted = (step - lowest + item * apart).view(unsigned) < count
            if has(self.variant.operands, ORDER):
                address = array.at(0, self.place(np.where(wanted, step + item * apart, 0)), 0)
            yield wanted, address
            address = address + apart * array.step

    def fold(
        self, start: Values, stop: Values, onto: State, state_at: Callable[[Values], State]
    ) -> State:
        """Take in the state at each of a range of int32s, in a loop."""

        def take(current: tuple[Values, State]) -> tuple[Values, State]:
            return current[0] + 1, self.combine(current[1], state_at(current[0]))

        return gpu.repeat(lambda current: current[0] < stop, take, (np.int32(0) + start, onto))[1]

    def combine(self, left: State, right: State) -> State:
        """Join two states that may be the folds of many."""
        return self.operator.normalize(self.operator.combine(left, right))

    def share(self, table: Values, state: State) -> None:
        """Write this thread's entry in a table in shared memory."""
        self.share_in(table, self.row, state)

    def share_in(self, table: Values, row: Values, state: State, tables: int = 1) -> None:
        """Write that of some row of this tile. Several `tables` may serve as one with more rows."""
        for offset, field in zip(self._entry(table, row, tables), state, strict=True):
            gpu.store_shared(offset, [to_bits(field)])

    def shared_by(self, table: Values, row: Values, tables: int = 1) -> State:
        """Read such an entry."""
        pairs = zip(self._entry(table, row, tables), self.operator.identity, strict=True)
        return tuple(
            from_bits(gpu.load_shared(offset, bits_dtype(field.itemsize), 1)[0], field.dtype)
            for offset, field in pairs
        )

    def _entry(self, table: Values, row: Values, tables: int) -> list[Values]:
        """Locate an entry. A table holds one field after another, which keeps banks apart."""
        offsets = []
        for field in self.operator.identity:
            size = max(field.itemsize, 4)
            offsets.append(table + self.thread_in(row) * size)
            table = table + tables * self.variant.threads * size
        return offsets


def _read(operand: Operand, array: Strided, step: Values) -> Values:
    address = array.address if operand.constant else array.address + step * array.step
    return operand.read(address, lambda at, dtype: gpu.load(at, dtype, 1)[0])
