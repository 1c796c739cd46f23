"""The kernel for lanes whose steps are adjacent in memory.

A warp moves squares of its lanes through shared memory: a thread for each step loads and stores
them, and a thread for each lane takes the steps.
"""

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import traced
from ...dtypes import bits_dtype
from ...jobs import Operand
from ...layout import SOURCE, TARGET, Origins, Piece, divide
from ...operators import Element, State, Values
from ...operators.words import from_bits, to_bits
from .. import primitives as gpu
from ..elements import read_element
from ..tiling import WARP, WARP_BITS
from .variant import CudaSerialVariant

_PITCH = WARP + 1  # so that neither a row nor a column falls into one bank
_FIRST_OPERAND = 4  # in `Piece.arrays`


class _Square(NamedTuple):
    operand: Operand
    array: int  # its index in `Piece.arrays`
    start: int  # in shared memory

    @property
    def bits(self) -> np.dtype:
        return bits_dtype(self.operand.dtype.itemsize)

    def slot(self, lane: Values, step: Values) -> Values:
        return self.start + (lane * _PITCH + step) * self.bits.itemsize


def _squares(variant: CudaSerialVariant) -> list[_Square]:
    """Return one for the source, the target, and each operand that differs by step."""
    target = Operand("", variant.operator.dtype, writes=variant.operator)
    found = [(Operand("", variant.source), SOURCE), (target, TARGET)]
    for array, operand in enumerate(variant.operands, _FIRST_OPERAND):
        found += [] if variant.per_lane[array - _FIRST_OPERAND] else [(operand, array)]
    starts = accumulate((WARP * _PITCH * each.dtype.itemsize for each, _ in found), initial=0)
    return [_Square(*each, start) for each, start in zip(found, starts, strict=False)]


def shared_bytes(variant: CudaSerialVariant) -> int:
    """Return the size of a warp's squares."""
    return _squares(variant)[-1].slot(WARP, 0)


def define(variant: CudaSerialVariant) -> Callable[[Piece, Origins], None]:
    """Return the kernel as a Python function."""

    def take_rows(piece: Piece, origins: Origins) -> None:
        _take_rows(variant, piece, origins)

    return take_rows


@traced
def _take_rows(variant: CudaSerialVariant, piece: Piece, origins: Origins) -> None:
    (_, length, inner), thread = piece.extent, gpu.thread_index()
    outer, strip = divide(gpu.block_index().astype(np.int64), inner + WARP - 1 >> WARP_BITS)
    piece = piece.placed(origins).part((outer, 0, strip * WARP), piece.extent)
    lanes = np.minimum(inner - strip * WARP, WARP).astype(np.int32)
    lane = piece.part((0, 0, np.minimum(thread, lanes - 1)), piece.extent)
    known, squares = variant.constants(lane), _squares(variant)
    source, *read = (each for each in squares if not each.operand.writes)
    written = [each for each in squares if each.operand.writes]

    def move(square: _Square, first: Values, steps: Values) -> None:
        def some(row: Values) -> Values:
            rows = [row + k for k in range(variant.batch)]
            start = piece.arrays[square.array].at(0, first + thread, row)
            addresses = accumulate(
                [piece.arrays[square.array].inner] * (len(rows) - 1), initial=start
            )
            places = [
                (square.slot(e, thread), at, e < lanes)
                for e, at in zip(rows, addresses, strict=True)
            ]
            if square.operand.writes:
                for slot, address, is_inside in places:
                    values = gpu.load_shared(slot, square.bits, 1)
                    gpu.when(is_inside, gpu.store, address, values)
            else:  # every load starts before the first is waited for
                loaded = [gpu.load(at, square.bits, 1, is_inside) for _, at, is_inside in places]
                for (slot, *_), values in zip(places, loaded, strict=True):
                    gpu.store_shared(slot, values)
            return row + variant.batch

        gpu.repeat(lambda row: (row < lanes) & (thread < steps), some, np.int32(0))

    def element_at(first: Values, step: Values) -> Element:
        value, *others = (
            from_bits(gpu.load_shared(each.slot(thread, step), each.bits, 1)[0], each.operand.dtype)
            for each in (source, *read)
        )
        found, at = (
            known | dict(zip((e.operand for e in read), others, strict=True)),
            (0, first + step, 0),
        )
        return read_element(variant, lane, value, found, at, at, np.True_)

    def take_step(first: Values, current: tuple[Values, State]) -> tuple[Values, State]:
        step, element = current[0], element_at(first, current[0])
        state = variant.advance(current[1], element)
        for each in written:
            assert each.operand.writes
            gpu.store_shared(
                each.slot(thread, step), [to_bits(each.operand.writes.output(state, element))]
            )
        variant.hand_on(lane, element, state)
        return step + 1, state

    def take_square(current: tuple[Values, State]) -> tuple[Values, State]:
        first, state = current
        steps = np.minimum(length - first, WARP).astype(np.int32)
        for each in source, *read:
            move(each, first, steps)
        gpu.warp_barrier()
        own = np.where(thread < lanes, steps, 0)
        _, state = gpu.repeat(lambda e: e[0] < own, partial(take_step, first), (np.int32(0), state))
        gpu.warp_barrier()
        for each in written:
            move(each, first, steps)
        return first + WARP, state

    opening = read_element(variant, lane, None, known, (0, 0, 0), (0, 0, 0), np.True_)
    gpu.repeat(lambda e: e[0] < length, take_square, (np.int64(0), variant.first_state(opening)))
