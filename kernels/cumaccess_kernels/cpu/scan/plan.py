"""Choose a kernel for a scan and share the work among threads."""

import ctypes
import math
from typing import NamedTuple

from ...jobs import Buffers, Scan
from ...layout import Cut, Piece, ceil_div, cut_scan
from ...planning import cached_plan
from .. import pool
from ..building import Call, bind
from ..pages import HUGE_PAGE, Turns
from ..rows import WIDEST_BUNDLE, row_size_for, width_for
from ..vectors import WIDTH, fills_vectors
from . import raking
from .bundles import Cuts
from .kernel import FLAG, HEADER, ScanShare, kernel_for
from .variant import CpuScanVariant, Slots, access_for

# Every lane is cut into blocks, whether or not threads share it: that fixes the order of
# additions, and so the bits of the result.
_BLOCK = 8192
_STEPS_PER_GROUP = 64  # in a block, at least, so that its totals are small compared to it
_MOST_SLOTS = 1 << 15  # for the groups of adjacent lanes, which should stay in cache
_FEW_LANES = 32
# So few have memory to spare, but not time. They fold all but the last one's share in a first pass.
_FEW_THREADS = 2


def run(job: Scan, buffers: Buffers, threads: int) -> None:
    """Run a scan."""
    pieces, passes, table_type = _plan(job, threads)
    for origins in pieces.origins(buffers):
        table = table_type()
        for calls in passes:
            pool.call_each(calls, (*origins, ctypes.addressof(table)), (buffers, table))


def only_call(job: Scan) -> Call | None:
    """Return the call that does a whole scan, if its plan for one thread has no other."""
    pieces, ((call,),), _ = _plan(job, 1)
    return None if pieces.spare else call


class _ScanPasses(NamedTuple):
    cut: Cut
    passes: list[list[Call]]
    table: type[ctypes.Array]  # the type of the table of the blocks' totals


@cached_plan
def _plan(job: Scan, threads: int) -> _ScanPasses:
    pieces = _oriented(job)
    piece, groups = pieces.piece, len(job.groups)
    threads = pool.threads_for(threads, piece.extent)
    outer, length, inner = piece.extent
    # These choices change the order of additions, so the number of threads must not affect them.
    crowded = groups * WIDTH > max(_MOST_SLOTS, math.prod(job.shape) // _STEPS_PER_GROUP)
    shortest = raking.steps_for(job.operator) if raking.suits(job) else WIDTH
    along = not _fills(job, piece) or (length >= shortest and not pieces.interleaved) or crowded
    steps = max(_BLOCK, _STEPS_PER_GROUP * groups)

    blocks = ceil_div(length, steps)
    if pieces.interleaved and not along:  # long and narrow lanes are better shared than split
        sharing = threads if blocks < threads or inner >= threads * WIDEST_BUNDLE // 4 else 1
        width = width_for(job, piece.extent, sharing)
    else:
        width = min(inner, WIDEST_BUNDLE if pieces.interleaved else max(1, WIDEST_BUNDLE // length))
        width = min(width, max(_MOST_SLOTS // groups & -WIDTH, 1 if along else WIDTH))
    across = ceil_div(inner, width)
    bundles = outer * across
    pitch = width if along else WIDTH * ceil_div(width, WIDTH)
    slots = Slots(pitch * groups, job.groups.start, pitch, 0 if groups > blocks == 1 else -1)
    row_size = row_size_for(job.operator, slots.used)
    scratch = row_size + row_size_for(job.operator, slots.used & slots.carried or 1)

    # With too few lanes, threads share each one, at the price of folding it before they scan it.
    shares_lanes = _busiest(bundles, threads) > 1.4 * _busiest(blocks, threads)
    kernel = kernel_for(_variant(job, pieces, along, blocks == 1), shares_lanes)
    planned = *piece.numbers, *Cuts(blocks, steps, width, across, row_size), *slots

    def calls(shares: list[ScanShare]) -> list[Call]:
        turns = (Turns.of(k, len(shares) * (not shares_lanes), piece) for k in range(len(shares)))
        return [
            bind(kernel, (*planned, *a, *b), scratch) for a, b in zip(turns, shares, strict=True)
        ]

    if not shares_lanes:
        whole = calls([ScanShare(*part) for part in pool.ranges(bundles, threads)])
        return _ScanPasses(pieces, [whole], ctypes.c_int64 * 0)
    threads, written = min(threads, blocks), steps * width * job.operator.dtype.itemsize
    stretch = max(min(HUGE_PAGE // written, blocks // threads), 1)
    passes = [ScanShare(0, bundles, stretch)]
    if threads <= _FEW_THREADS:
        share = ceil_div(blocks, threads)
        folded = (blocks - 1) // share * share
        passes = [
            ScanShare(0, bundles, ceil_div(folded, threads), folded),
            ScanShare(0, bundles, share),
        ]
    table = ctypes.c_int64 * ceil_div(HEADER + bundles * blocks * (FLAG + row_size), 8)
    return _ScanPasses(pieces, [calls([each] * threads) for each in passes], table)


def _oriented(job: Scan) -> Cut:
    """Cut a job. Where only the outer axis can fill a vector, it becomes the inner one."""
    pieces = cut_scan(job)
    outer, length, inner = pieces.piece.extent
    if inner < outer and length < WIDTH and not _fills(job, pieces.piece):
        return pieces._replace(piece=pieces.piece.swapped(), interleaved=False)
    return pieces


def _fills(job: Scan, piece: Piece) -> bool:
    return fills_vectors(piece.extent.inner, piece.source.inner, job.dtype)


def _variant(job: Scan, pieces: Cut, along: bool, is_whole: bool) -> CpuScanVariant:
    piece = pieces.piece
    are_near = piece.extent.inner <= _FEW_LANES or not pieces.interleaved
    loop = along, along and raking.suits(job), not along and are_near
    form = *loop, *access_for(job, piece, along), True, job.summarizes, is_whole
    return CpuScanVariant(job.operator, job.dtype, job.operands, job.exclusive, *form)


def _busiest(count: int, threads: int) -> float:
    """Return the part of the work that falls to the busiest thread."""
    return ceil_div(count, threads) / count
