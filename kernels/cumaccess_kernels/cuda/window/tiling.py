"""Choose a kernel's form for some windows, and cut their lanes into tiles."""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from ...dtypes import nan_of
from ...jobs import ORDER, Window
from ...layout import Cut, ceil_div
from ...operators import Element, Operator
from ...operators.words import packed_dtype, to_words, word_count
from ..tiling import bits
from ..tuning import Tuning
from .variant import CudaWindowVariant, Tiling, WindowForm

_SECTOR = 32  # bytes that are read or written at once
_BAND = 1024  # lanes. So few keep the steps that leave a window in the L2 cache.
# The tiles to try: their widths in sectors, and how many times their overlap they must be long.
_WIDTHS, _SHARES = (8, 4, 2, 1, 1), (4, 5, 5, 8, 1.9)


def index_for(job: Window) -> np.dtype:
    """Return a dtype for tiles and steps, also those that a window reaches beyond the lane."""
    length = job.shape[job.axis]
    return np.dtype(np.int32 if length < 2**29 and math.prod(job.shape) < 2**31 else np.int64)


def tiles_for(job: Window, pieces: Cut, tuning: Tuning) -> tuple[CudaWindowVariant, Tiling]:
    """Return the variant for a job, with its tiling."""
    (outer, length, inner), source, target = pieces.piece[:3]
    lanes, (behind, ahead, *_) = outer * inner, job.reach
    items = min(_held(job.operator, tuning), tuning.window.searched_items) - 1 | 1
    plain = CudaWindowVariant(
        job.operator,
        job.dtype,
        job.operands,
        job.search,
        "searched",
        "across" if pieces.interleaved else "along",
        items,
        items,
        index_for(job),
        tuning.window.threads,
        tuning.window.blocks,
        dense=(source.step, target.step) == (job.dtype.itemsize, job.operator.dtype.itemsize),
        padded=_skips_nan(job),
    )
    if job.search:
        return _in_teams(_fitted(plain, tuning), lanes, length, 0, tuning)

    back, whole = behind + ahead, length + abs(ahead)  # the steps of a tile that has a whole lane
    sizes = [_sized(plain, back, min(whole | 1, most), tuning) for most in tuning.window.items]
    columns = _columns(plain, inner)
    # From the quickest tiles to those with room for the longest windows.
    for (each, least_share), variant in product(zip(columns, _SHARES, strict=True), sizes):
        each = min(each, variant.threads // 2)
        rows, items = variant.threads // each, variant.items
        if whole <= rows * items:
            return _whole_lanes(variant, job, pieces, ceil_div(whole, items))
        if (overlap := ceil_div(back, items)) * least_share <= rows:
            pitch = (rows - overlap) * items
            rest = ceil_div(length, pitch), ahead - overlap * items, pitch, overlap
            return replace(variant, columns=each), _tiling(variant, lanes, rows, each, *rest)
    return _in_teams(_fitted(replace(sizes[0], form="far"), tuning), lanes, length, ahead, tuning)


def _held(operator: Operator, tuning: Tuning) -> int:
    """Return how many states a thread can keep in registers."""
    return max(tuning.window.registers // word_count(operator), 3)


def _sized(variant: CudaWindowVariant, back: int, most: int, tuning: Tuning) -> CudaWindowVariant:
    """Give each thread as many steps as its registers allow, up to so many."""
    held = _held(variant.operator, tuning)
    # It holds a batch of states, and one for the start of each further batch.
    items = min(most, ((held + 1) // 2 + 1) ** 2 - 1 | 1)
    batch = items if items <= held else math.isqrt(items - 1) + 1
    form: WindowForm = "short" if back < items else "near"
    return _fitted(replace(variant, form=form, items=items, batch=batch), tuning)


def _whole_lanes(
    variant: CudaWindowVariant, job: Window, pieces: Cut, rows: int
) -> tuple[CudaWindowVariant, Tiling]:
    outer, length, inner = pieces.piece.extent
    if _is_packed(job, pieces) and rows * variant.slot.itemsize < 4 * _SECTOR:
        variant = replace(variant, arrangement="packed")
        variant = replace(variant, columns=variant.threads, length=length) if rows == 1 else variant
    first = min(job.reach.ahead, 0)
    return variant, _tiling(variant, outer * inner, rows, variant.threads // rows, 1, first, 0, 0)


@np.errstate(all="ignore")
def _skips_nan(job: Window) -> bool:
    """Tell whether the state of a NaN is that of no element."""
    if job.dtype.kind != "f" or not job.dtype.isnative or not all(e.constant for e in job.operands):
        return False
    constants = {each.name: each.dtype.type(1) for each in job.operands}
    state = job.operator.lift(Element(nan_of(job.dtype), np.int64(0), **constants))
    return to_words(state) == to_words(job.operator.empty)


def _fitted(variant: CudaWindowVariant, tuning: Tuning) -> CudaWindowVariant:
    """Return a variant with so few threads that it fits in shared memory."""
    while variant.resources.shared_bytes > tuning.shared_bytes:
        variant = replace(variant, threads=variant.threads // 2, blocks=2 * variant.blocks)
    return variant


def _columns(variant: CudaWindowVariant, inner: int) -> list[int]:
    """Return how many lanes a block might take side by side, for each of the `_SHARES`."""
    fewest = max(_SECTOR // variant.source.itemsize, 1)
    return [min(fewest * each, inner) if variant.arrangement == "across" else 1 for each in _WIDTHS]


def _is_packed(job: Window, pieces: Cut) -> bool:
    """Tell whether each lane starts where the one before ends."""
    (outer, length, _), arrays = pieces.piece.extent, (pieces.piece.source, pieces.piece.target)
    in_order = any(operand.name == ORDER.name for operand in job.operands)
    return outer == 1 and not in_order and all(each.inner == length * each.step for each in arrays)


def _in_teams(
    variant: CudaWindowVariant, lanes: int, length: int, first: int, tuning: Tuning
) -> tuple[CudaWindowVariant, Tiling]:
    most = tuning.window.team if variant.arrangement == "along" else tuning.window.team // 2
    rows = min(most, variant.threads, 1 << bits(ceil_div(length, variant.items)))
    pitch = rows * variant.items
    return variant, _tiling(
        variant, lanes, rows, variant.threads // rows, ceil_div(length, pitch), first, pitch, 0
    )


def _tiling(variant: CudaWindowVariant, lanes: int, rows: int, columns: int, *rest: int) -> Tiling:
    band = 1
    if variant.arrangement == "across":
        bands = ceil_div(lanes, _BAND)
        band = lanes if bands == 1 else columns * ceil_div(lanes, bands * columns)
    return Tiling(rows, columns, band, *rest)


def block_bits(variant: CudaWindowVariant) -> int:
    """Return the log2 of the pyramid's smallest block, which keeps it to 5% of the result."""
    least = 40 * packed_dtype(variant.operator).itemsize // variant.operator.dtype.itemsize
    return min(bits(max(least, 64)), 10)


def pyramid_tiling(
    variant: CudaWindowVariant, lanes: int, length: int, size: int, is_first: bool
) -> Tiling:
    """Return the tiling whose tiles are one level's blocks. Later ones join only two states."""
    most = 32 if variant.arrangement == "along" else 2
    rows = min(size // variant.batch, most, variant.threads) if is_first else 1
    return _tiling(
        variant, lanes, rows, variant.threads // rows, length // size, 0, size, size // rows
    )


def blocks_of(tiling: Tiling, lanes: int) -> int:
    """Return the blocks of threads that a tiling takes."""
    return ceil_div(ceil_div(lanes, tiling.band) * tiling.band * tiling.depth, tiling.columns)
