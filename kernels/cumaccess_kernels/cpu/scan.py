"""Choose a CPU kernel for a scan and share the work among threads."""

import ctypes
import math
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

from ..layout import Cut, Operands, Scan, ceil_div, cut
from . import pool
from .kernel import BLOCK, Kernel, Share, kernel_for
from .sweeps import Variant
from .vectors import WIDTH, state_size

_LINE = 64  # bytes in a cache line
_WIDEST_BUNDLE = 2048  # its rows of states should stay in cache


def scan(job: Scan, operands: Operands, thread_limit: Callable[[], int]) -> None:
    """Run a scan of host memory. The limit is asked for only if there is work for two."""
    threads = math.prod(job.shape) // pool.ELEMENTS_PER_THREAD
    plan = _plan(job, min(threads, thread_limit()) if threads > 1 else 1)
    table = plan.table()
    for origins in plan.cut.origins(operands):
        for kernel, shares in plan.passes:
            if len(shares) == 1:
                _run(kernel, plan, operands, origins, table, shares[0])
            else:
                run = partial(_run, kernel, plan, operands, origins, table)
                pool.run((partial(run, share) for share in shares), len(shares))


class _Plan(NamedTuple):
    cut: Cut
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
    aligned = ctypes.addressof(scratch) + _LINE - 1 & -_LINE
    kernel(plan.cut.piece, origins, share, ctypes.addressof(table), aligned)


@lru_cache(maxsize=256)
def _plan(job: Scan, threads: int) -> _Plan:
    operator, pieces = job.operator, cut(job)
    piece = pieces.piece
    threads = max(1, min(threads, math.prod(piece.extent) // pool.ELEMENTS_PER_THREAD))
    outer, length, inner = piece.extent
    # This choice changes the order of additions, so the number of threads has no say in it.
    along = inner < WIDTH or (length >= WIDTH and not piece.interleaved)
    strides = [each.step if along else each.inner for each in (piece.source, piece.target)]
    dense = strides == [job.dtype.itemsize, operator.dtype.itemsize]

    def kernel(writes: bool) -> Kernel:
        return kernel_for(Variant(operator, job.dtype, job.exclusive, along, dense, writes))

    blocks = ceil_div(length, BLOCK)
    width = min(inner, _WIDEST_BUNDLE if piece.interleaved else max(1, _WIDEST_BUNDLE // length))
    if piece.interleaved and max(blocks, outer) < threads:
        width = min(width, WIDTH * ceil_div(inner, WIDTH * threads))
    across = ceil_div(inner, width)
    bundles = outer * across
    row_size = WIDTH * ceil_div(width, WIDTH) * state_size(operator)
    scratch = ctypes.c_char * (2 * row_size + _LINE)

    if _busiest(bundles, threads) <= 1.4 * _busiest(blocks, threads):
        shares = [
            Share(*part, 0, blocks, width, across, row_size) for part in _ranges(bundles, threads)
        ]
        return _Plan(pieces, [(kernel(writes=True), shares)], ctypes.c_char * 0, scratch)

    # Too few lanes: share each one, at the price of a first pass for the blocks' totals.
    def split(stop: int) -> list[Share]:
        return [
            Share(0, bundles, *part, width, across, row_size) for part in _ranges(stop, threads)
        ]

    shares = split(blocks)
    passes = [(kernel(writes=False), split(shares[-1].first_block)), (kernel(writes=True), shares)]
    return _Plan(pieces, passes, ctypes.c_char * (bundles * blocks * row_size), scratch)


def _busiest(count: int, threads: int) -> float:
    """Return the part of the work that falls to the busiest thread."""
    return ceil_div(count, threads) / count


def _ranges(count: int, threads: int) -> list[tuple[int, int]]:
    parts = min(count, threads)
    return list(pairwise(count * i // parts for i in range(parts + 1)))
