"""Move a tile between global and shared memory, with neighbouring threads side by side."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..compiler.tracing import traced
from ..layout import Extent, Origins, Piece, Strided
from ..operators import Values
from . import primitives as gpu
from .tiling import Tiling
from .variant import Variant, bits


class Tile(NamedTuple):
    """A block's part of a piece. Numbers within a tile are int32, and addresses int64."""

    part: Piece  # with the extent of what lies inside the array
    step_bits: Values
    column_bits: Values
    rank: Values  # in its strip
    first_lane: Values  # among all lanes of the piece


@traced
def find_tile(piece: Piece, origins: Origins, tiling: Tiling, number: Values) -> Tile:
    """Return a tile by its number. All strips take their first tile, then their second."""
    rank, strip = _divmod(number, tiling.strips)
    row, column = _divmod(strip, tiling.across)
    origin = row << tiling.outer_bits, rank << tiling.step_bits, column << tiling.column_bits
    extent: list[Values] = [
        np.minimum(size - start, 1 << size_bits).astype(np.int32)
        for size, start, size_bits in zip(piece.extent, origin, tiling[:3], strict=True)
    ]
    step_bits, column_bits = (
        each.astype(np.int32) for each in (tiling.step_bits, tiling.column_bits)
    )
    first_lane = origin[0] * piece.extent.inner + origin[2]
    return Tile(
        piece.placed(origins).part(origin, Extent(*extent)),
        step_bits,
        column_bits,
        rank,
        first_lane,
    )


def _divmod(dividend: Values, divisor: Values) -> tuple[Values, Values]:
    quotient = dividend.astype(np.uint32) // divisor.astype(np.uint32)  # 64 bits would be slow
    return quotient.astype(np.int64), dividend - quotient.astype(np.int64) * divisor


def low_bits(value: Values, count: Values) -> Values:
    """Return `value` modulo `2**count`."""
    return value & (1 << count) - 1


def coordinates(tile: Tile, slot: Values) -> tuple[Values, Values, Values]:
    """Return the `(outer, step, column)` of a slot."""
    row = slot >> tile.column_bits
    return row >> tile.step_bits, low_bits(row, tile.step_bits), low_bits(slot, tile.column_bits)


def inside(tile: Tile, slot: Values) -> Values:
    """Tell whether a slot lies inside the array."""
    outer, length, inner = tile.part.extent
    lane_bits = tile.step_bits + tile.column_bits
    return (
        (low_bits(slot, tile.column_bits) < inner)
        & (low_bits(slot, lane_bits) < length << tile.column_bits)
        & (slot < outer << lane_bits)
    )


def slot_offset(variant: Variant, slot: Values) -> Values:
    """Locate a slot. A spare one after each thread's share spreads a warp over the banks."""
    return (slot + (slot >> bits(variant.items))) * variant.slot.itemsize


@traced
def load_tile(variant: Variant, tile: Tile, direction: Values) -> None:
    """Fill the slots from the source. Those outside the array get some other element of it."""
    source, unsigned = tile.part.source, np.dtype(f"u{variant.source.itemsize}")

    def load(chunks: list[_Chunk], spare: Values) -> None:
        # Every load starts before the first is waited for.
        addresses = (np.where(chunk.inside, chunk.address, spare) for chunk in chunks)
        loaded = [gpu.load(address, unsigned, len(chunks[0].offsets)) for address in addresses]
        for chunk, values in zip(chunks, loaded, strict=True):
            for offset, value in zip(chunk.offsets, values, strict=True):
                gpu.store_shared(offset, value.astype(variant.slot))

    _move(load, variant, tile, source, unsigned.itemsize, direction)


@traced
def store_tile(variant: Variant, tile: Tile, direction: Values) -> None:
    """Write the slots to the target."""
    unsigned = np.dtype(f"u{variant.operator.dtype.itemsize}")

    def store(chunks: list[_Chunk], _: Values) -> None:
        for chunk in chunks:
            values = [gpu.load_shared(at, variant.slot).astype(unsigned) for at in chunk.offsets]
            gpu.when(chunk.inside, gpu.store, chunk.address, values)

    _move(store, variant, tile, tile.part.target, unsigned.itemsize, direction)


class _Chunk(NamedTuple):
    """The elements that one instruction of one thread moves."""

    address: Values
    inside: Values
    offsets: list[Values]  # of the elements' slots, in the order of memory


def _move(
    action: Callable[[list[_Chunk], Values], None],
    variant: Variant,
    tile: Tile,
    operand: Strided,
    itemsize: int,
    direction: Values,
) -> None:
    """Call `action` with this thread's chunks, wide ones if possible, and the tile's first."""

    def in_chunks_of(width: int) -> None:
        flip = np.where(direction < 0, np.int32(width - 1), np.int32(0))
        start = operand.address - flip * itemsize  # a mirrored chunk starts at its last slot
        slot = gpu.thread_index() * width
        offsets = [slot_offset(variant, slot + (k ^ flip)) for k in range(width)]
        places = {0: Strided(start, *operand[1:]).at(*coordinates(tile, slot))}
        # Each bit of a slot's number moves its address by a fixed distance.
        for bit in range(bits(width * variant.tuning.threads), variant.tile_bits):
            distance = Strided(0, *operand[1:]).at(*coordinates(tile, np.int32(1 << bit)))
            places |= {ahead + (1 << bit): at + distance for ahead, at in places.items()}
        chunks = [
            _Chunk(
                at, inside(tile, slot + ahead), [o + slot_offset(variant, ahead) for o in offsets]
            )
            for ahead, at in places.items()
        ]
        action(chunks, start)

    fast = np.where(tile.column_bits > 0, tile.part.extent.inner, tile.part.extent.length)
    wide = (direction != 0) & (fast & variant.chunk - 1 == 0)
    gpu.either(wide, lambda: in_chunks_of(variant.chunk), lambda: in_chunks_of(1))
