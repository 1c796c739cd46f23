"""Plan a scan and queue its kernel."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from ...jobs import Buffers, Scan
from ...layout import Cut, cut_scan
from ...planning import remembered
from .. import building, driver
from ..tiling import WIDEST, orient
from ..tuning import tuning_for
from .kernel import define
from .look_back import board_size, window_for
from .tiling import Access, access_for, tiling_for, variant_for


def run(job: Scan, buffers: Buffers, stream: driver.Stream, scratch: driver.Scratch) -> None:
    """Queue a scan."""
    plan = _plan(job, stream.device)
    board = scratch(plan.board_size) if plan.board_size else None
    seeds, finals = buffers.seeds, buffers.finals
    onward = finals.address - seeds.address if seeds and finals else 0
    posts = board.address if board else 0, plan.window, onward, plan.ahead
    for origins in plan.cut.origins(buffers):
        if board:
            driver.zero(stream, board.address, plan.board_size)
        access = plan.access(origins[0] % WIDEST, origins[1] % WIDEST)
        driver.launch(
            stream, plan.kernel, plan.blocks, (*plan.arguments, *access, *origins, *posts)
        )


class _Plan(NamedTuple):
    cut: Cut
    kernel: driver.Kernel
    blocks: int
    arguments: tuple[int, ...]
    access: Callable[[int, int], Access]  # for the source's and the target's alignment
    board_size: int
    window: int
    ahead: int


@remembered
def _plan(job: Scan, device: int) -> _Plan:
    pieces = cut_scan(job)
    piece = orient(pieces)
    tuning = tuning_for(driver.describe(device).capability)
    variant = variant_for(job, piece, pieces.interleaved, tuning)
    tiling = tiling_for(variant, piece.extent)
    return _Plan(
        pieces,
        building.build(define, variant, device),
        tiling.strips * tiling.depth,
        (*piece.numbers, *tiling),
        cache(partial(access_for, variant, piece)),
        board_size(variant, piece.extent, tiling) if tiling.depth > 1 else 0,
        window_for(variant, tiling),
        variant.tuning.ahead // (variant.source.itemsize << variant.tile_bits),
    )
