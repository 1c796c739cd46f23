"""Choose a kernel for a scan and share the work among threads."""

import ctypes
from functools import lru_cache, partial
from typing import NamedTuple

from ...jobs import Operands, Scan
from ...layout import Cut, ceil_div, cut_scan
from .. import pool
from ..building import Kernel
from ..rows import WIDEST_BUNDLE, aligned, row_size_for, scratch_type
from ..vectors import WIDTH
from .kernel import BLOCK, Share, kernel_for
from .sweeps import Variant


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
    kernel(*plan.piece, *origins, *share, ctypes.addressof(table), aligned(scratch))


@lru_cache(maxsize=256)
def _plan(job: Scan, threads: int) -> _Plan:
    operator, pieces = job.operator, cut_scan(job)
    piece = pieces.piece
    threads = pool.worth_waking(threads, piece.extent)
    outer, length, inner = piece.extent
    # This choice changes the order of additions, so the number of threads has no say in it.
    along = inner < WIDTH or (length >= WIDTH and not pieces.interleaved)
    operands = piece.source, piece.flags, piece.target
    strides = [each.step if along else each.inner for each in operands]
    dense = strides == [job.dtype.itemsize, operator.flagged, operator.dtype.itemsize]

    def kernel(writes: bool) -> Kernel:
        return kernel_for(Variant(operator, job.dtype, job.exclusive, along, dense, writes))

    blocks = ceil_div(length, BLOCK)
    width = min(inner, WIDEST_BUNDLE if pieces.interleaved else max(1, WIDEST_BUNDLE // length))
    if pieces.interleaved and max(blocks, outer) < threads:
        width = min(width, WIDTH * ceil_div(inner, WIDTH * threads))
    across = ceil_div(inner, width)
    bundles = outer * across
    row_size = row_size_for(operator, width)
    scratch = scratch_type(2 * row_size)

    if _busiest(bundles, threads) <= 1.4 * _busiest(blocks, threads):
        shares = [
            Share(*part, 0, blocks, width, across, row_size)
            for part in pool.ranges(bundles, threads)
        ]
        return _Plan(
            pieces, piece.numbers, [(kernel(writes=True), shares)], ctypes.c_char * 0, scratch
        )

    # Too few lanes: share each one, at the price of a first pass for the blocks' totals.
    def split(stop: int) -> list[Share]:
        return [
            Share(0, bundles, *part, width, across, row_size) for part in pool.ranges(stop, threads)
        ]

    shares = split(blocks)
    passes = [(kernel(writes=False), split(shares[-1].first_block)), (kernel(writes=True), shares)]
    return _Plan(
        pieces, piece.numbers, passes, ctypes.c_char * (bundles * blocks * row_size), scratch
    )


def _busiest(count: int, threads: int) -> float:
    """Return the part of the work that falls to the busiest thread."""
    return ceil_div(count, threads) / count
