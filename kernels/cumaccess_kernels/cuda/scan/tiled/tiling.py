"""Choose a kernel and the shape of its tiles, which have a fixed number of slots.

One long row gets tiles of `(1, all, 1)`, short rows `(many, length, 1)`, and a leading axis
`(1, many, strip)`.
"""

from dataclasses import replace
from typing import NamedTuple

from ....dtypes import BOOL
from ....jobs import Scan
from ....layout import OPERANDS, Extent, Piece
from ....operators import Values
from ....operators.words import word_count
from ....views import c_strides
from ...tiling import WARP, WIDEST, Tiling, bits, cover, direction
from ...tuning import Tuning
from ..variant import BATCH, Staged, split_inputs, stageable
from .variant import ScanForm, TiledScanVariant

_LEAST_ITEMS = 8  # for a thread. With fewer, staging another operand would cost more than it saves.
_TALL = 512  # the fewest steps, and lanes side by side, for `tall_scan`
_HEAVY = 5, 6  # the words of states that gain by longer batches. Wider ones lack the registers.


class Access(NamedTuple):
    """The `direction` of each array."""

    source: int
    target: int
    operands: tuple[int, ...]

    def of(self, array: Staged) -> Values:
        """Return that of one array."""
        return (
            self[array.which] if array.which < OPERANDS else self.operands[array.which - OPERANDS]
        )


def variant_for(job: Scan, piece: Piece, interleaved: bool, tuning: Tuning) -> TiledScanVariant:
    """Fit the kernel to an oriented piece."""

    def gains(index: int) -> bool:
        """Bools are flags. Where a warp's threads all read one address, the cache does as well."""
        operand, is_shared = job.operands[index], interleaved and not piece.operands[index].inner
        return bool(operand.writes) or not (operand.dtype == BOOL or is_shared)

    staged, (per_lane, _) = filter(gains, stageable(job, piece)), split_inputs(job, piece)
    return _fitted(job, piece, interleaved, tuning, tuple(staged), per_lane)


def _fitted(
    job: Scan,
    piece: Piece,
    interleaved: bool,
    tuning: Tuning,
    staged: tuple[int, ...],
    per_lane: tuple[int, ...],
) -> TiledScanVariant:
    """Return the variant that stages as many of some operands as it can."""
    outer, length, inner = piece.extent
    words, is_long = word_count(job.operator), outer * inner < 512 and length >= 1 << 16
    row = tuning.long_scan if is_long else tuning.wide_scan if words > 2 else tuning.scan
    is_plain = words <= 2 and not staged and job.dtype.itemsize == job.operator.dtype.itemsize >= 4
    if is_plain and interleaved and min(length, inner) >= _TALL:
        row = tuning.tall_scan
    # Narrow strips shorten the look-back, but split more sectors than light states can afford.
    if is_long and words <= 2 and (inner >= 2 * WARP or (WARP // 2 < inner < WARP and inner % 4)):
        row = row._replace(strip=max(row.strip, WARP * job.dtype.itemsize))
    is_heavy = words in _HEAVY and length >= 64
    chunk, fast = WIDEST, inner if interleaved else length
    while chunk > BATCH and outer * inner > 1 and (fast % chunk or length < chunk):
        chunk //= 2  # small elements, in rows or lanes that end early
    form: ScanForm = "across" if interleaved else "along"
    work = job.operator, job.dtype, job.exclusive, job.operands, job.summarizes, staged, per_lane
    variant = TiledScanVariant(*work, row, form, chunk, BATCH << is_heavy)
    variant = replace(variant, most_chunk=variant.chunk)  # so that like kernels are one
    if variant.lags and not is_long:
        variant = replace(variant, tuning=tuning.backward_scan[interleaved], unroll=2 * BATCH)
    elif is_heavy and not interleaved:
        other = replace(variant, tuning=tuning.long_heavy_scan if is_long else tuning.heavy_scan)
        # Smaller tiles would make a long lane's chain of look-backs longer.
        variant = variant if is_long and other.tile_bits < variant.tile_bits else other
    elif is_heavy and staged and not is_long:
        variant = replace(variant, tuning=tuning.staged_scan)
    if staged and variant.items_per_thread < max(_LEAST_ITEMS, variant.batch):
        return _fitted(job, piece, interleaved, tuning, staged[:-1], per_lane)
    while variant.shared.end > tuning.shared_bytes:  # for the widest states
        row = variant.tuning._replace(threads=variant.tuning.threads // 2)
        variant = replace(variant, tuning=row)
    tiling = tiling_for(variant, piece.extent)
    tall = not tiling.outer_bits and 1 << tiling.column_bits <= variant.strip
    is_ragged = fast % variant.chunk and (interleaved or not tall) and outer * inner > 1
    if is_ragged and tiling.across == 1 and not variant.has_order:
        gaps = {each.which for each in variant.arrays if _has_gaps(piece, each, tall)}
        if not gaps:
            return replace(variant, form="packed", most_chunk=WIDEST, tall=tall)
        if min(gaps) >= OPERANDS:
            staged = tuple(each for each in staged if OPERANDS + each not in gaps)
            return _fitted(job, piece, interleaved, tuning, staged, per_lane)
    return replace(variant, tall=tall)


def _has_gaps(piece: Piece, array: Staged, tall: bool) -> bool:
    outer, length, inner = piece.extent
    shape = 1 if tall else outer, length, inner
    strides = zip(
        piece.arrays[array.which][1:], c_strides(shape, array.dtype.itemsize), strict=True
    )
    return any(size > 1 and own != dense for size, (own, dense) in zip(shape, strides, strict=True))


def tiling_for(variant: TiledScanVariant, extent: Extent) -> Tiling:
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


def access_for(variant: TiledScanVariant, piece: Piece, *origins: int) -> tuple[int, ...]:
    """Return an `Access` as plain numbers, given the origin of each of its arrays."""
    arrays = piece.source, piece.target, *piece.operands
    # A packed tile looks at its own alignment.
    if variant.form == "packed" or (variant.has_order and variant.form == "along"):
        return (0,) * len(arrays)
    dtypes = variant.source, variant.operator.dtype, *(each.dtype for each in variant.operands)
    return tuple(
        direction(array, origin, dtype.itemsize, variant.chunk, variant.form == "across")
        for array, origin, dtype in zip(arrays, origins, dtypes, strict=True)
    )
