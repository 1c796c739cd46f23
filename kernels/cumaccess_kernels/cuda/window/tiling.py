"""Choose a kernel's form for some windows, and cut their lanes into tiles."""

import math
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from ...dtypes import nan_of
from ...jobs import ORDER, Window, has
from ...layout import Cut, ceil_div
from ...operators import Element
from ...operators.words import packed_dtype, to_words, word_count
from ..tiling import bits
from ..tuning import MarchTuning, Tuning, WindowTuning
from .variant import CudaWindowVariant, Tiling

Tiled: TypeAlias = tuple[CudaWindowVariant, Tiling]

_SECTOR = 32  # bytes that are read or written at once
_WIDE = 4 * _SECTOR  # bytes in a row that is quick to move on its own
_BAND = 1024  # lanes. So few keep the steps that leave a window in the L2 cache.
_UNCACHED = 2048  # bytes of a lane, after which a marching block's elements have left that cache
# How many times its overlap a tile should be long, is worth twice the threads to be, and must be.
_LONG_ENOUGH, _SHORT, _SHORTEST = 5, 3.5, 1.9


def index_for(job: Window) -> np.dtype:
    """Return a dtype for tiles and steps, also those that a window reaches beyond the lane."""
    length = job.shape[job.axis]
    return np.dtype(np.int32 if length < 2**29 and math.prod(job.shape) < 2**31 else np.int64)


class Tiler:
    """Finds the quickest form that has room for a job's windows."""

    def __init__(self, job: Window, pieces: Cut, tuning: Tuning) -> None:
        (outer, self.length, self.inner), source, target = pieces.piece[:3]
        self.words = word_count(job.operator)
        self.job, self.pieces, self.lanes = job, pieces, outer * self.inner
        self.ahead, self.back = job.reach.ahead, job.reach.behind + job.reach.ahead
        self.tunings = tuning.window
        self.march, self.ring_march = tuning.march[self.back > 64], tuning.ring_march
        self.far = tuning.window[0] if pieces.interleaved else tuning.far_window
        if self.words > 4:
            self.tunings, self.march = tuning.wide_window, tuning.wide_march[self.back > 64]
            self.ring_march, self.far = None, self.tunings[0]
        self.tuning, self.shared_bytes = self.tunings[0], tuning.shared_bytes
        items = min(self._held(self.tuning), self.tuning.searched_items) - 1 | 1
        self.plain = CudaWindowVariant(
            job.operator,
            job.dtype,
            job.operands,
            job.search,
            "searched",
            "across" if pieces.interleaved else "along",
            items,
            items,
            index_for(job),
            self.tuning.threads,
            self.tuning.blocks,
            dense=(source.step, target.step) == (job.dtype.itemsize, job.operator.dtype.itemsize),
            padded=_skips_nan(job),
        )

    def tiled(self) -> Tiled:
        """Return the variant with its tiling."""
        if self.job.search:
            return self._in_teams(self.plain, 0)
        marching = None
        if self.pieces.interleaved:
            marching = self._marching_with_ring() or self._marching(self.march)
        is_wide = self.inner * self.job.dtype.itemsize >= _WIDE
        if marching and is_wide and self.length > self.tuning.items:
            return marching
        far = replace(self._sized(self.far.items, self.far), form="far")
        return (
            self._staged(_LONG_ENOUGH)
            or marching
            or self._staged(_SHORT, times=2)
            or self._staged(_SHORTEST)
            or self._staged(_SHORTEST, times=2)
            or self._in_teams(far, self.ahead)
        )

    def _held(self, tuning: WindowTuning | MarchTuning) -> int:
        """Return how many states fit a thread's registers."""
        return max(tuning.registers // self.words, 3)

    def _sized(self, most: int, tuning: WindowTuning | MarchTuning) -> CudaWindowVariant:
        """Give a thread up to so many steps. It holds a batch of states, and one for each other."""
        held = self._held(tuning)
        plain = replace(self.plain, threads=tuning.threads, blocks=tuning.blocks)
        items = min(most, ((held + 1) // 2 + 1) ** 2 - 1 | 1)
        batch = items if items <= held else math.isqrt(items - 1) + 1
        is_short = self.back < items or self.length + abs(self.ahead) <= items
        return replace(plain, form="short" if is_short else "near", items=items, batch=batch)

    def _fitted(self, variant: CudaWindowVariant, threads: int) -> CudaWindowVariant:
        """Return a variant with at most so many threads, and so few that shared memory suffices."""
        while variant.threads > threads or variant.resources.shared_bytes > self.shared_bytes:
            variant = replace(variant, threads=variant.threads // 2, blocks=2 * variant.blocks)
        return variant

    def _staged(self, share: float, times: int = 1) -> Tiled | None:
        """Return tiles that hold whole lanes or overlap, for so many times the usual threads."""
        whole = self.length + abs(self.ahead)
        for usual in self.tunings:
            threads, blocks = usual.threads * times, usual.blocks // times or 1
            tuning = usual._replace(threads=threads, blocks=blocks)
            variant = self._fitted(self._sized(min(whole | 1, tuning.items), tuning), threads)
            columns = min(self.inner, _WIDE // variant.slot.itemsize, variant.threads // 2)
            columns = columns if self.pieces.interleaved else 1
            rows, items = variant.threads // columns, variant.items
            if whole <= rows * items:
                return self._whole_lanes(variant, ceil_div(whole, items))
            if ceil_div(self.back, items) * share <= rows:
                fitted = tuning._replace(threads=variant.threads, blocks=variant.blocks)
                return self._overlapping(fitted, items, columns)
        return None

    def _overlapping(self, tuning: WindowTuning, items: int, columns: int) -> Tiled:
        """Return the shortest tiles of which a lane needs no more, so that few threads idle."""
        rows = tuning.threads // columns

        def pitch(items: int) -> int:
            return (rows - ceil_div(self.back, items)) * items

        depth = ceil_div(self.length, pitch(items))
        while items > 3 and depth * pitch(items - 2) >= self.length:
            items -= 2
        variant = replace(self._sized(items, tuning), columns=columns)
        overlap = ceil_div(self.back, items)
        first = self.ahead - overlap * items
        return variant, self._tiling(variant, rows, pitch(items), first, overlap)

    def _whole_lanes(self, variant: CudaWindowVariant, rows: int) -> Tiled:
        (outer, length, _), *arrays = self.pieces.piece[:3]
        has_no_gaps = outer == 1 and all(each.inner == length * each.step for each in arrays)
        in_order = has(variant.operands, ORDER)
        if has_no_gaps and not in_order and rows * variant.slot.itemsize < _WIDE:
            variant = replace(variant, arrangement="packed")
            if rows == 1 and not self.ahead:
                variant = replace(variant, columns=variant.threads, length=length, items=length)
        return variant, self._tiling(variant, rows, length, min(self.ahead, 0))

    def _marching_with_ring(self) -> Tiled | None:
        """Return blocks that keep the elements, if the L2 cache would not, and wide rows fit."""
        size = self.job.dtype.itemsize
        if not (self.ring_march and self.back * size >= _UNCACHED and 2 * self.back < self.length):
            return None
        found = self._marching(self.ring_march, has_ring=True)
        return found if found and min(found[0].columns, self.inner) * size >= _WIDE else None

    def _marching(self, tuning: MarchTuning, has_ring: bool = False) -> Tiled | None:
        """Return the widest blocks whose history fits in shared memory, if any do."""
        plain = replace(self._sized(tuning.items, tuning), form="marching")
        reached = self.back // plain.items  # rows, among which each folds about 2 * sqrt of them

        def with_rows(rows: int) -> CudaWindowVariant:
            history = reached and ceil_div(reached, rows) + 1
            ring = has_ring * (ceil_div(self.back, plain.items) + rows) * plain.items
            return replace(plain, columns=plain.threads // rows, history=history, ring=ring)

        variant = with_rows(rows := min(1 << bits(reached + 1) // 2 >> 1 or 1, plain.threads // 8))
        while 2 * rows <= reached and variant.columns > 8:
            fits = variant.resources.shared_bytes <= tuning.history
            if fits and variant.columns < 2 * self.inner:
                break
            variant = with_rows(rows := 2 * rows)
        # To write parts of sectors at different times takes several times as long.
        width = min(variant.columns, self.inner) * plain.operator.dtype.itemsize
        is_ragged = width < _WIDE and (width | self.pieces.piece.target.step) % _SECTOR
        if is_ragged or variant.resources.shared_bytes > max(tuning.history, self.shared_bytes):
            return None
        steps, strips = rows * variant.items, ceil_div(self.lanes, variant.columns)
        overlap = ceil_div(self.back, steps) if variant.history else 0
        wanted = ceil_div(tuning.shares * variant.columns, self.lanes)
        depth = min(wanted, self.length // (max(3 * overlap, 2) * steps) or 1)
        first = min(ceil_div(max(self.ahead, 0), steps), overlap)
        pitch = steps * ceil_div(self.length, depth * steps)
        tiling = self._tiling(variant, rows, pitch, first, overlap)
        return variant, tiling._replace(band=strips * variant.columns if strips > 3 else self.lanes)

    def _in_teams(self, variant: CudaWindowVariant, first: int) -> Tiled:
        most = self.tuning.team // (
            1 if not self.pieces.interleaved else 4 if variant.search else 2
        )
        variant = self._fitted(variant, variant.threads if self.pieces.interleaved else 4 * most)
        rows = min(most, variant.threads, 1 << bits(ceil_div(self.length, variant.items)))
        return variant, self._tiling(variant, rows, rows * variant.items, first)

    def pyramid_level(self, size: int, is_first: bool) -> Tiled:
        """Return the tiles that are one level's blocks. Later levels join only two states."""
        variant = replace(
            self.plain,
            form="pyramid",
            search=None,
            items=0,
            batch=16,
            padded=False,
        )
        rows = min(size // variant.batch, 2 if self.pieces.interleaved else 32) if is_first else 1
        return variant, self._tiling(variant, rows, size)._replace(depth=self.length // size)

    @property
    def block_bits(self) -> int:
        """The log2 of the pyramid's smallest block, which keeps it to 5% of the result."""
        operator = self.job.operator
        least = 40 * packed_dtype(operator).itemsize // operator.dtype.itemsize
        return min(bits(max(least, 64)), 10)

    def _tiling(
        self, variant: CudaWindowVariant, rows: int, pitch: int, first: int = 0, overlap: int = 0
    ) -> Tiling:
        columns, band = variant.columns or variant.threads // rows, 1
        if variant.arrangement == "across":
            bands = ceil_div(self.lanes, _BAND)
            band = self.lanes if bands == 1 else columns * ceil_div(self.lanes, bands * columns)
        return Tiling(rows, columns, band, ceil_div(self.length, pitch), first, pitch, overlap)

    def blocks_of(self, tiling: Tiling) -> int:
        """Return the blocks of threads that a tiling takes."""
        tiles = ceil_div(self.lanes, tiling.band) * tiling.band * tiling.depth
        return ceil_div(tiles, tiling.columns)


@np.errstate(all="ignore")
def _skips_nan(job: Window) -> bool:
    """Tell whether the state of a NaN is that of no element."""
    is_float = job.dtype.kind == "f" and job.dtype.isnative
    if not (is_float and all(each.constant for each in job.operands)):
        return False
    constants = {each.name: each.dtype.type(1) for each in job.operands}
    state = job.operator.lift(Element(nan_of(job.dtype), np.int64(0), **constants))
    return to_words(state) == to_words(job.operator.empty)
