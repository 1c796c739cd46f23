"""Which scans the pipelined kernel takes, and the sizes and shared memory that follow."""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from ....jobs import ORDER, Scan, has
from ....layout import Extent, Piece, ceil_div
from ....operators.base import UNNORMALIZED
from ....operators.words import WORD, word_count
from ...building import Resources
from ...tiling import WARP, WIDEST, Tiling, cover
from ...tuning import Pipelines, PipelineTuning
from ..variant import CudaScanVariant, Plane, Staged, split_inputs, stageable

LINE = 64  # bytes. A tile's address is its slots' offset, modulo this.
MBARRIER = 8  # bytes
_BATCHES = 5, 7
# A thread's items are an odd number of batches. With few, the work for each tile would prevail.
_ITEMS = [n for n in range(UNNORMALIZED - 1, 14, -2) if any(n % each == 0 for each in _BATCHES)]


class Shared(NamedTuple):
    """Offsets in shared memory. Each team's planes come first."""

    loaded: int  # an mbarrier for each team, whose phase ends when its tile is there
    claimed: int  # the same, when it has drawn that tile's number
    carried: int  # the same, when it has handed on the block's running carry
    numbers: int  # two int32s for each team: its tile's number, and that of the team before it
    warps: int  # a table with each warp's total
    totals: int  # a table of earlier tiles' totals, for the team that has the running carry
    carries: int  # a table with each team's carry, and then the running one
    end: int


@dataclass(frozen=True)
class PipelinedScanVariant(CudaScanVariant):
    """Every staged array is dense along the lanes."""

    tuning: PipelineTuning
    direction: int  # in memory: 1 forwards, -1 backwards
    items: int  # the most. An odd number puts the threads' first ones in different banks.

    def _hold(self, read: Staged | None, written: Staged | None) -> list[Plane]:
        """A bulk copy cannot pad elements, so only arrays of one itemsize share a plane."""
        if read and written and read.dtype.itemsize != written.dtype.itemsize:
            return [Plane(read, None), Plane(None, written)]
        return [Plane(read, written)]

    @property
    def max_items(self) -> int:
        return self.items

    @property
    def batch(self) -> int:
        return next(each for each in _BATCHES if self.max_items % each == 0)

    @property
    def slots(self) -> int:
        """The most elements in a tile."""
        return self.tuning.threads * self.max_items

    @property
    def starts(self) -> list[int]:
        """The offset of each plane among a team's, and then their end."""
        sizes = (self.slots * plane.slot.itemsize + LINE for plane in self.planes)
        return list(accumulate((size + -size % LINE for size in sizes), initial=0))

    @property
    def shared(self) -> Shared:
        """The layout of shared memory."""
        teams, threads = self.tuning.teams, self.tuning.threads
        state = word_count(self.operator) * WORD.itemsize
        tables = teams * threads // WARP * state, threads * state, (teams + 1) * state
        return Shared(*accumulate((teams * self.starts[-1], *[teams * MBARRIER] * 4, *tables)))

    @property
    def resources(self) -> Resources:
        """The launch bounds and shared memory."""
        return Resources(self.tuning.teams * self.tuning.threads, 1, self.shared.end)


def variant_for(job: Scan, piece: Piece, pipelines: Pipelines) -> PipelinedScanVariant | None:
    """Fit the kernel to an oriented piece whose steps are closest in memory, if it suits that."""
    rows = pipelines.joining if job.operator.joins_prefixes else pipelines.serial
    words = word_count(job.operator)
    usual = next((each for each in rows if words <= each.words), None)
    if usual is None or has(job.operands, ORDER):
        return None
    # A row that fills one tile has no carry to wait for, so small teams do, and more of them fit.
    short = (_largest(job, piece, row, pipelines) for row in pipelines.short if words <= row.words)
    whole = (each for each in short if each and piece.extent.length <= each.slots)
    variant = next(whole, None) or _largest(job, piece, usual, pipelines)
    return variant if variant and _suits(variant, piece, pipelines) else None


def _largest(
    job: Scan, piece: Piece, tuning: PipelineTuning, pipelines: Pipelines
) -> PipelinedScanVariant | None:
    """Return the variant with the most items for which shared memory has room."""
    staged, (per_lane, _) = tuple(stageable(job, piece)), split_inputs(job, piece)
    work = job.operator, job.dtype, job.exclusive, job.operands, job.summarizes, staged, per_lane
    widest = PipelinedScanVariant(*work, tuning, -1 if piece.source.step < 0 else 1, _ITEMS[0])
    sizes = (replace(widest, items=each) for each in _ITEMS)
    return next((each for each in sizes if each.shared.end <= pipelines.shared_bytes), None)


def _suits(variant: PipelinedScanVariant, piece: Piece, pipelines: Pipelines) -> bool:
    """Tell whether bulk copies can move a piece, and would beat the tiled kernel."""
    arrays = [(piece.arrays[which], dtype.itemsize) for which, dtype, _ in variant.arrays]
    tiling, moved = tiling_for(variant, piece.extent), sum(size for _, size in arrays)
    is_long = tiling.depth >= pipelines.least_depth and tiling.steps * moved >= pipelines.least_tile
    is_ragged = tiling.strips > 1 and any((each.outer | each.inner) % WIDEST for each, _ in arrays)
    return (
        all(array.step == variant.direction * size for array, size in arrays)
        and tiling.strips * piece.extent.length * moved >= pipelines.least_bytes
        and (is_long or (is_ragged and tiling.steps >= variant.tuning.least_fill * variant.slots))
    )


def tiling_for(variant: PipelinedScanVariant, extent: Extent) -> Tiling:
    """Cut each lane into tiles of whole batches, which all lie alike in a line."""
    return cover(extent, 0, 0, 0, variant.slots, variant.batch * WARP)


def items_for(variant: PipelinedScanVariant, tiling: Tiling) -> int:
    """Return the fewest items for each thread that cover a tile, so that few threads idle."""
    return (ceil_div(tiling.steps, variant.tuning.threads * variant.batch) | 1) * variant.batch
