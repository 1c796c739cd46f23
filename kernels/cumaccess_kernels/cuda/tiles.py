"""A tile as the threads of its block see it. Slots number its elements in C order."""

from typing import NamedTuple

import numpy as np

from ..compiler.tracing import traced
from ..jobs import Operand
from ..layout import Extent, Origins, Piece, Strided, divide
from ..operators import Values
from . import primitives as gpu
from .tiling import Tiling, bits


class Tile(NamedTuple):
    """A block's part of a piece. Numbers within a tile are int32, and addresses int64."""

    part: Piece  # with the extent of what lies inside the array
    step_bits: Values
    column_bits: Values
    rank: Values  # the tile's index in its strip
    first_lane: Values  # among all lanes of the piece


@traced
def find_tile(piece: Piece, origins: Origins, tiling: Tiling, number: Values) -> Tile:
    """Return a tile by its number. All strips take their first tile, then their second."""
    rank, strip = divide(number, tiling.strips, np.uint32)  # 64 bits would be slow
    return tile_of_strip(piece, origins, tiling, strip, rank)


def tile_of_strip(
    piece: Piece, origins: Origins, tiling: Tiling, strip: Values, rank: Values
) -> Tile:
    """Return a tile by its strip, and its rank in that."""
    row, column = divide(strip, tiling.across, np.uint32)
    origin = row << tiling.outer_bits, rank * tiling.steps, column << tiling.column_bits
    room = 1 << tiling.outer_bits, tiling.steps, 1 << tiling.column_bits
    extent: list[Values] = [
        np.minimum(size - start, most).astype(np.int32)
        for size, start, most in zip(piece.extent, origin, room, strict=True)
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


def read_operand(operand: Operand, array: Strided, at: tuple, wanted: Values) -> Values:
    """Read an operand for an element. Unless `wanted`, the element may lie outside the array."""
    address = array.address if operand.constant else np.where(wanted, array.at(*at), array.address)
    return operand.read(address, lambda address, dtype: gpu.load(address, dtype, 1)[0])


def places(
    tile: Tile, array: Strided, slot: Values, apart: int, count: int
) -> list[tuple[int, Values]]:
    """Locate `count` slots at intervals of `apart`, both powers of two.

    `slot` has none of the bits in which they differ. Return each one's offset from it, and address.
    """
    found = [(0, array.at(*coordinates(tile, slot)))]
    # Each bit of a slot's number moves its address by a fixed distance.
    for bit in range(bits(apart), bits(apart * count)):
        distance = Strided(0, *array[1:]).at(*coordinates(tile, np.int32(1 << bit)))
        found += [(ahead + (1 << bit), at + distance) for ahead, at in found]
    return found
