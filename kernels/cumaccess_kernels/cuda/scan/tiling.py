"""Choose the shape of a scan's tiles, which have a fixed number of slots.

One long row gets tiles of `(1, all, 1)`, short rows `(many, length, 1)`, and a leading axis
`(1, many, strip)`.
"""

from typing import NamedTuple

from ...layout import Extent, Piece
from ..tiling import Tiling, bits, cover, direction
from .variant import BATCH_BITS, Variant


class Access(NamedTuple):
    """The `direction` of each operand."""

    source: int
    target: int


def tiling_for(variant: Variant, extent: Extent, interleaved: bool) -> Tiling:
    """Cut an oriented piece into tiles."""
    tuning, tile_bits = variant.tuning, variant.tile_bits
    step_bits = max(bits(extent.length), BATCH_BITS)
    # The look-back's board has an entry for each lane of a tile. Keep it to 4% of the result.
    least_steps = 25 * variant.entry_size // variant.operator.dtype.itemsize
    strip_bits = min(bits(tuning.strip * 4 // variant.slot.itemsize), tile_bits - bits(least_steps))
    column_bits = min(bits(extent.inner), max(strip_bits, tile_bits - step_bits)) * interleaved
    step_bits = min(step_bits, tile_bits - column_bits)
    return cover(extent, tile_bits - step_bits - column_bits, step_bits, column_bits)


def access_for(variant: Variant, piece: Piece, tiling: Tiling, source: int, target: int) -> Access:
    """Find out which operands, from these origins, are dense and aligned for wide access."""
    if variant.has_order and not tiling.column_bits:
        return Access(0, 0)
    chunks = variant.chunk, tiling.column_bits > 0
    return Access(
        direction(piece.source, source, variant.source.itemsize, *chunks),
        direction(piece.target, target, variant.operator.dtype.itemsize, *chunks),
    )
