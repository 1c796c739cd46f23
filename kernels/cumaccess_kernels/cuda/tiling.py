"""Choose, on the host, the shape of the tiles that cover a piece.

A tile is a box of `(outer, steps, columns)`, each a power of two, with a fixed number of slots.
One long row gets tiles of `(1, all, 1)`, short rows `(many, length, 1)`, and a leading axis
`(1, many, strip)`. The tiles that follow each other along the same lanes make a strip.
"""

from typing import NamedTuple

from ..layout import Extent, Origins, Piece, Strided, ceil_div
from ..operators import Values
from .variant import BATCH_BITS, Variant, bits


class Tiling(NamedTuple):
    """How a piece is cut into tiles."""

    outer_bits: int
    step_bits: Values
    column_bits: Values
    across: int  # strips side by side along the inner axis
    strips: int
    depth: int  # tiles in a strip
    window: int  # how many earlier tiles of its strip a tile watches


class Access(NamedTuple):
    """How adjacent slots lie in memory: 1 in order, -1 mirrored, 0 unfit for wide access."""

    source: int
    target: int


def orient(piece: Piece) -> Piece:
    """Put the lane axis of smaller stride outside the steps, if it lies outside them in memory."""
    if piece.interleaved:
        return piece
    outer, length, inner = piece.extent
    swapped = (Strided(address, i, step, o) for address, o, step, i in piece[1:])
    return Piece(Extent(inner, length, outer), *swapped)


def tiling_for(variant: Variant, extent: Extent, interleaved: bool) -> Tiling:
    """Cut an oriented piece into tiles."""
    tuning, tile_bits = variant.tuning, variant.tile_bits
    step_bits = max(bits(extent.length), BATCH_BITS)
    # The look-back's board has an entry for each lane of a tile. Keep it to 4% of the result.
    least_steps = 25 * variant.entry_size // variant.operator.dtype.itemsize
    strip_bits = min(bits(tuning.strip * 4 // variant.slot.itemsize), tile_bits - bits(least_steps))
    column_bits = min(bits(extent.inner), max(strip_bits, tile_bits - step_bits)) * interleaved
    step_bits = min(step_bits, tile_bits - column_bits)
    outer_bits = tile_bits - step_bits - column_bits
    across = ceil_div(extent.inner, 1 << column_bits)
    strips = across * ceil_div(extent.outer, 1 << outer_bits)
    depth = ceil_div(extent.length, 1 << step_bits)
    # The more strips there are, the earlier the tile before this one started.
    window = min(ceil_div(tuning.window, strips) + 1, tuning.threads * tuning.polls >> column_bits)
    return Tiling(outer_bits, step_bits, column_bits, across, strips, depth, window)


def access_for(variant: Variant, piece: Piece, tiling: Tiling, source: int, target: int) -> Access:
    """Find out which operands, from these origins, are dense and aligned for wide access."""

    def direction(operand: Strided, size: int) -> int:
        address, outer, step, inner = operand
        fast, slow = (inner, step) if tiling.column_bits else (step, inner)
        if abs(fast) != size:
            return 0
        edge = address if fast > 0 else address + size
        return 0 if (edge | outer | slow) % (variant.chunk * size) else fast // size

    placed = piece.placed(Origins(source, target, 0))
    return Access(
        direction(placed.source, variant.source.itemsize),
        direction(placed.target, variant.operator.dtype.itemsize),
    )
