"""How, on the host, a piece is covered with tiles.

A tile is a box of `(outer, steps, columns)`, and is the work of one block of threads. Its slots
round each size up to a power of two. Tiles that follow each other along the same lanes are a strip.
"""

from typing import NamedTuple

from ..layout import Cut, Extent, Piece, Strided, ceil_div
from ..operators import Values

WARP_BITS = 5
WARP = 1 << WARP_BITS
WIDEST = 16  # bytes that one thread can load or store at once


class Tiling(NamedTuple):
    """How a piece is cut into tiles."""

    outer_bits: int
    step_bits: Values
    column_bits: Values
    across: int  # strips side by side along the inner axis
    strips: int
    depth: int  # tiles in a strip
    steps: Values  # in every tile of a strip but the last


def bits(size: int) -> int:
    """Return the exponent of the smallest power of two that holds `size`."""
    return (size - 1).bit_length()


def orient(pieces: Cut) -> Piece:
    """Put the lane axis of smaller stride outside the steps, if it lies outside them in memory."""
    return pieces.piece if pieces.interleaved else pieces.piece.swapped()


def cover(
    extent: Extent, outer_bits: int, column_bits: int, step_bits: int, most: int, unit: int = 1
) -> Tiling:
    """Count the tiles of at `most` so many steps, which is a multiple of `unit`.

    They share the steps evenly, or a strip's last tile might be almost idle.
    """
    across = ceil_div(extent.inner, 1 << column_bits)
    strips = across * ceil_div(extent.outer, 1 << outer_bits)
    depth = ceil_div(extent.length, most)
    steps = unit * ceil_div(extent.length, unit * depth)
    return Tiling(outer_bits, step_bits, column_bits, across, strips, depth, steps)


def direction(array: Strided, origin: int, size: int, chunk: int, by_columns: bool) -> int:
    """Tell whether chunks of columns or steps allow wide access: 1 forwards, -1 reversed, 0 no."""
    address, outer, step, inner = array
    fast, slow = (inner, step) if by_columns else (step, inner)
    if abs(fast) != size:
        return 0
    edge = origin + (address if fast > 0 else address + size)
    return 0 if (edge | outer | slow) % (chunk * size) else fast // size
