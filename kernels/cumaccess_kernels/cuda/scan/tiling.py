"""Choose a kernel and the shape of its tiles, which have a fixed number of slots.

One long row gets tiles of `(1, all, 1)`, short rows `(many, length, 1)`, and a leading axis
`(1, many, strip)`.
"""

from dataclasses import replace
from typing import NamedTuple

from ...jobs import Scan
from ...layout import Extent, Piece
from ...operators.words import word_count
from ...views import c_strides
from ..tiling import WIDEST, Tiling, bits, cover, direction
from ..tuning import Tuning
from .variant import BATCH, CudaScanVariant, ScanForm, slot_for


class Access(NamedTuple):
    """The `direction` of each array."""

    source: int
    target: int


def variant_for(job: Scan, piece: Piece, interleaved: bool, tuning: Tuning) -> CudaScanVariant:
    """Fit the kernel to an oriented piece."""
    outer, length, inner = piece.extent
    row = tuning.wide_scan if word_count(job.operator) > 2 else tuning.scan
    row = tuning.long_scan if outer * inner < 512 and length >= 1 << 16 else row
    chunk = widest = WIDEST // slot_for(job.operator, job.dtype).itemsize
    fast = inner if interleaved else length
    while chunk > BATCH and outer * inner > 1 and (fast % chunk or length < chunk):
        chunk //= 2  # small elements, in rows or lanes that end early
    form: ScanForm = "across" if interleaved else "along"
    variant = CudaScanVariant(
        job.operator,
        job.dtype,
        job.exclusive,
        row,
        form,
        chunk,
        False,
        job.operands,
        job.summarizes,
    )
    while variant.shared.end > tuning.shared_bytes:  # for the widest states
        row = row._replace(threads=row.threads // 2)
        variant = replace(variant, tuning=row)
    tiling = tiling_for(variant, piece.extent)
    tall = not tiling.outer_bits and 1 << tiling.column_bits <= variant.strip
    is_ragged = fast % chunk and (interleaved or not tall) and outer * inner > 1
    if is_ragged and tiling.across == 1 and _has_no_gaps(variant, piece, tall):
        return replace(variant, form="packed", chunk=widest, tall=tall)
    return replace(variant, tall=tall)


def _has_no_gaps(variant: CudaScanVariant, piece: Piece, tall: bool) -> bool:
    outer, length, inner = piece.extent
    shape = 1 if tall else outer, length, inner
    arrays = (piece.source, variant.source), (piece.target, variant.operator.dtype)
    return not variant.has_order and all(
        size == 1 or stride == dense
        for array, dtype in arrays
        for size, stride, dense in zip(
            shape, array[1:], c_strides(shape, dtype.itemsize), strict=True
        )
    )


def tiling_for(variant: CudaScanVariant, extent: Extent) -> Tiling:
    """Cut an oriented piece into tiles."""
    tile_bits, step_bits = variant.tile_bits, bits(max(extent.length, variant.batch))
    column_bits, unit = 0, min(variant.items_per_thread, 1 << step_bits)
    if variant.form != "along":
        column_bits = min(bits(extent.inner), max(bits(variant.strip), tile_bits - step_bits))
        unit = variant.batch
    step_bits = min(step_bits, tile_bits - column_bits)
    most = 1 << step_bits
    if variant.stretches:
        threads = variant.tuning.threads >> column_bits
        length = min((1 << tile_bits) // (threads * extent.inner), variant.max_items)
        unit = max(unit, variant.chunk)  # which keeps every tile aligned
        most = threads * (length & -variant.batch) & -unit
    return cover(extent, tile_bits - step_bits - column_bits, column_bits, step_bits, most, unit)


def access_for(variant: CudaScanVariant, piece: Piece, source: int, target: int) -> Access:
    """Find out which arrays, from these origins, are dense and aligned for wide access."""
    if variant.form == "packed":  # each tile looks at its own alignment
        return Access(1, 1)
    if variant.has_order and variant.form == "along":
        return Access(0, 0)
    chunks = variant.chunk, variant.form == "across"
    return Access(
        direction(piece.source, source, variant.source.itemsize, *chunks),
        direction(piece.target, target, variant.operator.dtype.itemsize, *chunks),
    )
