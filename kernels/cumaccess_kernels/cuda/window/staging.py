"""A tile in shared memory. Adjacent threads move adjacent elements, but each works on a stretch."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...dtypes import bits_dtype
from ...layout import Strided, divide
from ...operators import State, Values
from ...operators.words import resized, to_bits
from .. import primitives as gpu
from .lanes import Lane


class Stage(NamedTuple):
    """A slot for each step of a tile."""

    lane: Lane
    offset: int  # in shared memory
    origin: Values  # the step in its first slot

    def load(self) -> None:
        """Fill the slots. Every load starts before the first is waited for."""
        variant = self.lane.variant
        unsigned = bits_dtype(variant.source.itemsize)
        moves = list(self._moves(self.lane.piece.source, self.origin, 0))
        values = [gpu.load(address, unsigned, 1, wanted)[0] for wanted, address, _ in moves]

        def put(wanted: Values, slot: Values, value: Values) -> None:
            gpu.store_shared(
                slot, [resized(self.lane.or_nan(wanted, value), variant.slot.itemsize)]
            )

        def put_all() -> None:
            for (wanted, _, slot), value in zip(moves, values, strict=True):
                if variant.arrangement == "packed":
                    gpu.when(wanted, put, wanted, slot, value)
                else:
                    put(wanted, slot, value)

        gpu.when((self.lane.length > 0) | np.bool_(variant.arrangement == "packed"), put_all)

    def lift(self, slot: Values, is_own: bool = True, wanted: Values = np.True_) -> State:
        """Return the state in a slot, which is empty beyond the lane or unless it is `wanted`.

        A slot that is not the thread's own may be negative, unless tiles overlap.
        """
        lane, variant, step = self.lane, self.lane.variant, self.origin + slot
        address = self._address(slot)
        if not variant.length and (not variant.padded or variant.arrangement == "packed"):
            wanted = wanted & lane.holds(step)
        elif not is_own and (variant.length or not variant.columns):
            wanted = wanted & (slot >= 0)
        address = np.where(wanted, address, np.int32(self.offset))
        bits = resized(gpu.load_shared(address, variant.slot, 1)[0], variant.source.itemsize)
        return lane.lift_bits(step, bits, wanted)

    def store(self, results: list[Values], origin: Values, first: Values) -> None:
        """Store the results from the slot `first` on. Slot 0 is for the step `origin`."""
        lane, variant = self.lane, self.lane.variant

        def put() -> None:
            for item, result in enumerate(results):
                bits = resized(to_bits(result), variant.slot.itemsize)
                gpu.store_shared(self._address(lane.row * variant.items + item), [bits])

        gpu.barrier()
        gpu.when(lane.length > 0, put)
        gpu.barrier()
        for wanted, address, slot in self._moves(lane.piece.target, origin, first):
            if variant.arrangement == "packed":  # whose surplus moves lead beyond the slots
                slot = np.where(wanted, slot, self.offset)
            bits = resized(
                gpu.load_shared(slot, variant.slot, 1)[0], variant.operator.dtype.itemsize
            )
            gpu.when(wanted, gpu.store, address, [bits])

    def _address(self, slot: Values, column: Values = None) -> Values:
        lane, variant = self.lane, self.lane.variant
        column = lane.column if column is None else column
        if variant.arrangement == "across":
            return self.offset + (slot * lane.columns + column) * variant.slot.itemsize
        return (
            self.offset + (column * lane.rows * (variant.items | 1) + slot) * variant.slot.itemsize
        )

    def _moves(self, array: Strided, origin: Values, first: Values) -> Iterator[tuple[Values, ...]]:
        """Yield whether this thread moves an element, its address, and that of its slot."""
        lane, variant = self.lane, self.lane.variant
        if variant.arrangement == "packed":
            yield from self._packed_moves(array, origin)
            return
        slot = self._address(lane.row)
        apart, lowest = (self._address(lane.row + lane.rows) - slot, np.maximum(origin + first, 0))
        for item, place in enumerate(lane.addresses(array, origin + lane.row, lowest, lane.rows)):
            yield *place, slot + item * apart

    def _packed_moves(self, array: Strided, origin: Values) -> Iterator[tuple[Values, ...]]:
        """Go through the block's whole lanes as one run of memory."""
        lane, variant = self.lane, self.lane.variant
        (_, length, inner), thread = lane.piece.extent, gpu.thread_index()
        first = gpu.block_index().astype(np.int64) * lane.columns
        count = (np.minimum(inner - first, lane.columns) * length).astype(np.int32)
        address = array.address + (first - lane.number) * array.inner + thread * array.step
        steps, origin = length.astype(np.int32), origin.astype(np.int32)
        column, step = (each.astype(np.int32) for each in divide(thread, steps, np.uint32))
        columns, more = (
            each.astype(np.int32) for each in divide(np.int32(variant.threads), steps, np.uint32)
        )
        for item in range(variant.items):
            yield (
                thread + item * variant.threads < count,
                address,
                self._address(step - origin, column),
            )
            wraps = step + more >= steps
            column, step = (
                column + columns + wraps.astype(np.int32),
                step + more - np.where(wraps, steps, 0),
            )
            address = address + variant.threads * array.step
