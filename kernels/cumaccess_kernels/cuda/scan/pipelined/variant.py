"""Which scans the pipelined kernel takes, and the sizes and shared memory that follow."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from ....jobs import ORDER, Scan
from ....layout import Extent, Piece
from ....operators.base import UNNORMALIZED
from ....operators.words import WORD, word_count
from ...building import Resources
from ...tiling import WARP, Tiling, cover
from ...tuning import PipelineTuning
from ..variant import CudaScanVariant, Plane, Staged, split_inputs, stageable

LINE = 128  # bytes. A tile lies in its plane as it does in a line of the L2 cache.
MBARRIER = 8  # bytes
_BATCHES = 5, 7
_LEAST_ITEMS = 15  # for a thread. With fewer, the work for each tile outweighs that on its items.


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
class PipelinedVariant(CudaScanVariant):
    """Every staged array is dense along the lanes."""

    tuning: PipelineTuning
    direction: int  # in memory: 1 forwards, -1 backwards

    def _hold(self, read: Staged | None, written: Staged | None) -> list[Plane]:
        """A bulk copy cannot pad elements, so only arrays of one itemsize share a plane."""
        if read and written and read.dtype.itemsize != written.dtype.itemsize:
            return [Plane(read, None), Plane(None, written)]
        return [Plane(read, written)]

    @cached_property
    def max_items(self) -> int:
        """It is odd, so that the threads' items begin in different banks without a swizzle."""
        room = min(self.tuning.thread_bytes // self.slot_bytes, UNNORMALIZED)
        return max(n for n in (0, *range(1, room + 1, 2)) if any(n % b == 0 for b in _BATCHES))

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


def variant_for(
    job: Scan, piece: Piece, rows: tuple[PipelineTuning, ...]
) -> PipelinedVariant | None:
    """Fit the kernel to an oriented piece whose steps are closest in memory, if it suits that."""
    tuning = next((each for each in rows if word_count(job.operator) <= each.words), None)
    if tuning is None or any(each.name == ORDER.name for each in job.operands):
        return None
    staged, (per_lane, _) = tuple(stageable(job, piece)), split_inputs(job, piece)
    work = job.operator, job.dtype, job.exclusive, job.operands, job.summarizes
    direction = -1 if piece.source.step < 0 else 1
    variant = PipelinedVariant(*work, staged, per_lane, tuning, direction)
    steps = ((piece.arrays[which].step, dtype.itemsize) for which, dtype, _ in variant.arrays)
    outer, length, inner = piece.extent
    suits = (
        all(step == direction * itemsize for step, itemsize in steps)
        and variant.max_items >= _LEAST_ITEMS
        and length >= tuning.least_tiles * variant.slots
        and outer * length * inner * variant.slot_bytes >= tuning.least_bytes
    )
    return variant if suits else None


def tiling_for(variant: PipelinedVariant, extent: Extent) -> Tiling:
    """Cut each lane into tiles of whole batches, which all lie alike in a line."""
    return cover(extent, 0, 0, 0, variant.slots, variant.batch * WARP)
