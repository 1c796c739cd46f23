"""Plan a scan and queue its kernel."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from ...jobs import Buffers, Scan
from ...layout import OPERANDS, Cut, cut_scan
from ...planning import cached_plan
from .. import building, driver
from ..tiling import WIDEST, orient
from ..tuning import tuning_for
from .kernel import define
from .look_back import states_size, window_for
from .tiling import access_for, tiling_for, variant_for


def run(job: Scan, buffers: Buffers, stream: driver.Stream, scratch: driver.Scratch) -> None:
    """Queue a scan."""
    plan = _plan(job, stream.device)
    states = scratch(plan.states_size) if plan.states_size else None
    seeds, finals = buffers.seeds, buffers.finals
    final_offset = finals.address - seeds.address if seeds and finals else 0
    trailing = states.address if states else 0, plan.window, final_offset, plan.ahead
    for origins in plan.cut.origins(buffers):
        if states:
            driver.zero(stream, states.address, plan.states_size)
        access = plan.access(*[each % WIDEST for each in origins[:2] + origins[OPERANDS:]])
        driver.launch(
            stream, plan.kernel, plan.blocks, (*plan.arguments, *access, *origins, *trailing)
        )


class _ScanLaunch(NamedTuple):
    cut: Cut
    kernel: driver.Kernel
    blocks: int
    arguments: tuple[int, ...]
    access: Callable[..., tuple[int, ...]]  # for each array's alignment
    states_size: int
    window: int
    ahead: int


@cached_plan
def _plan(job: Scan, device: int) -> _ScanLaunch:
    pieces = cut_scan(job)
    piece = orient(pieces)
    tuning = tuning_for(driver.describe(device).capability)
    variant = variant_for(job, piece, pieces.interleaved, tuning)
    tiling = tiling_for(variant, piece.extent)
    read = sum(array.dtype.itemsize for array in variant.arrays if not array.writes)
    return _ScanLaunch(
        pieces,
        building.build(define, variant, device),
        tiling.strips * tiling.depth,
        (*piece.numbers, *tiling),
        cache(partial(access_for, variant, piece)),
        states_size(variant, piece.extent, tiling) if tiling.depth > 1 else 0,
        window_for(variant, tiling),
        variant.tuning.ahead // (read << variant.tile_bits),
    )
