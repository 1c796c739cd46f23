"""Choose a kernel for a scan and share the work among threads."""

import ctypes
import math
from functools import lru_cache, partial
from typing import NamedTuple

from ...jobs import Operands, Scan
from ...layout import Cut, Piece, ceil_div, cut_scan
from .. import pool
from ..building import Kernel
from ..rows import WIDEST_BUNDLE, aligned, row_size_for, scratch_type
from ..vectors import WIDTH
from . import segments
from .kernel import Share, kernel_for
from .variant import Slots, Variant

# Every lane is cut into blocks, whether or not threads share it: that fixes the order of
# additions, and so the bits of the result.
_BLOCK = 8192
_STEPS_PER_GROUP = 64  # in a block, at the least, so that its totals are small beside it
_MOST_SLOTS = 1 << 15  # for the groups of adjacent lanes, which should stay in cache


def run(job: Scan, operands: Operands, threads: int) -> None:
    """Run a scan."""
    plan = _plan(job, threads)
    table = plan.table()
    for origins in plan.cut.origins(operands):
        for kernel, shares in plan.passes:
            pool.for_each(partial(_run, kernel, plan, operands, origins, table), shares)


class _Plan(NamedTuple):
    cut: Cut
    piece: tuple[int, ...]
    slots: Slots
    passes: list[tuple[Kernel, list[Share]]]
    # Each allocates the kernel's buffer of that name.
    table: type[ctypes.Array]
    scratch: type[ctypes.Array]


def _run(
    kernel: Kernel,
    plan: _Plan,
    operands: Operands,  # stay alive for as long as any thread runs
    origins: tuple[int, ...],
    table: ctypes.Array,
    share: Share,
) -> None:
    scratch = plan.scratch()
    kernel(*plan.piece, *origins, *share, *plan.slots, ctypes.addressof(table), aligned(scratch))


@lru_cache(maxsize=256)
def _plan(job: Scan, threads: int) -> _Plan:
    pieces = cut_scan(job)
    piece, groups = pieces.piece, len(job.groups)
    threads = pool.worth_waking(threads, piece.extent)
    outer, length, inner = piece.extent
    # These choices change the order of additions, so the number of threads has no say in them.
    crowded = groups * WIDTH > max(_MOST_SLOTS, math.prod(job.shape) // _STEPS_PER_GROUP)
    shortest = segments.STEPS if segments.suits(job) else WIDTH
    along = inner < WIDTH or (length >= shortest and not pieces.interleaved) or crowded
    steps = max(_BLOCK, _STEPS_PER_GROUP * groups)

    blocks = ceil_div(length, steps)
    width = min(inner, WIDEST_BUNDLE if pieces.interleaved else max(1, WIDEST_BUNDLE // length))
    width = min(width, max(_MOST_SLOTS // groups & -WIDTH, 1 if along else WIDTH))
    if pieces.interleaved and max(blocks, outer) < threads:
        width = min(width, WIDTH * ceil_div(inner, WIDTH * threads))
    across = ceil_div(inner, width)
    bundles = outer * across
    pitch = width if along else WIDTH * ceil_div(width, WIDTH)
    slots = Slots(pitch * groups, job.groups.start, pitch, 0 if groups > blocks == 1 else -1)
    row_size = row_size_for(job.operator, slots.used)
    scratch = scratch_type(row_size + row_size_for(job.operator, slots.used & slots.carried or 1))

    def share(bundles: tuple[int, int], blocks: tuple[int, int]) -> Share:
        return Share(*bundles, *blocks, steps, width, across, row_size)

    writing = _kernel(job, piece, along, writes=True)
    if _busiest(bundles, threads) <= 1.4 * _busiest(blocks, threads):
        shares = [share(part, (0, blocks)) for part in pool.ranges(bundles, threads)]
        return _Plan(pieces, piece.numbers, slots, [(writing, shares)], ctypes.c_char * 0, scratch)

    # Too few lanes: share each one, at the price of a first pass for the blocks' totals.
    def split(stop: int) -> list[Share]:
        return [share((0, bundles), part) for part in pool.ranges(stop, threads)]

    shares = split(blocks)
    first = _kernel(job, piece, along, writes=False), split(shares[-1].first_block)
    table = ctypes.c_char * (bundles * blocks * row_size)
    return _Plan(pieces, piece.numbers, slots, [first, (writing, shares)], table, scratch)


def _kernel(job: Scan, piece: Piece, along: bool, writes: bool) -> Kernel:
    operands = piece.source, piece.target, *piece.sides
    strides = [each.step if along else each.inner for each in operands]
    sizes = [
        each.itemsize for each in (job.dtype, job.operator.dtype, *(s.dtype for s in job.sides))
    ]
    uniform = tuple(stride == 0 for stride in strides[2:])
    checked = zip(strides, sizes, (False, False, *uniform), strict=True)
    dense = all(exempt or stride == size for stride, size, exempt in checked)
    form = along, along and segments.suits(job), uniform, dense, writes, job.summarizes and writes
    return kernel_for(Variant(job.operator, job.dtype, job.sides, job.exclusive, *form))


def _busiest(count: int, threads: int) -> float:
    """Return the part of the work that falls to the busiest thread."""
    return ceil_div(count, threads) / count
