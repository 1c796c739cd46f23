"""Queue a scan of device memory."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from itertools import chain
from typing import NamedTuple

from ..layout import Cut, Operands, Scan, cut
from ..views import View
from . import driver
from .kernel import kernel_for
from .look_back import board_size
from .tiling import Access, access_for, orient, tiling_for
from .tuning import tuning_for
from .variant import WIDEST, Variant


def scan(
    job: Scan, operands: Operands, queue: driver.Queue, scratch: Callable[[int], View]
) -> None:
    """Queue a scan and return at once. Call it inside `with queue:`.

    `scratch` allocates bytes that stay valid, once dropped, for the work already in the queue.
    """
    plan = _plan(job, queue.device)
    board = scratch(plan.board_size) if plan.board_size else None
    for origins in plan.cut.origins(operands):
        if board:
            driver.zero(queue, board.address, plan.board_size)
        access = plan.access(origins[0] % WIDEST, origins[1] % WIDEST)
        arguments = (*plan.arguments, *access, *origins, board.address if board else 0)
        driver.launch(queue, plan.kernel, plan.blocks, arguments)


class _Plan(NamedTuple):
    cut: Cut
    kernel: driver.Kernel
    blocks: int
    arguments: tuple[int, ...]
    access: Callable[[int, int], Access]  # for the source's and the target's alignment
    board_size: int


@lru_cache(maxsize=256)
def _plan(job: Scan, device: int) -> _Plan:
    pieces = cut(job)
    piece = orient(pieces.piece)
    tuning = tuning_for(driver.card(device).capability, piece.extent)
    variant = Variant(job.operator, job.dtype, job.exclusive, tuning)
    tiling = tiling_for(variant, piece.extent, pieces.piece.interleaved)
    return _Plan(
        pieces,
        kernel_for(variant, device),
        tiling.strips * tiling.depth,
        (*chain(*piece), *tiling),
        cache(partial(access_for, variant, piece, tiling)),
        board_size(variant, piece.extent, tiling) if tiling.depth > 1 else 0,
    )
