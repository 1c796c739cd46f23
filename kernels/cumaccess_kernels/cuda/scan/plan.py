"""Plan a scan and queue its kernel."""

from array import array
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from ...jobs import Buffers, Scan
from ...layout import OPERANDS, Cut, cut_scan
from ...planning import cached_plan
from ...views import View
from .. import building, driver
from ..tiling import WIDEST, orient
from ..tuning import tuning_for
from .kernel import define
from .look_back import states_size, window_for
from .tiling import access_for, tiling_for, variant_for


def run(job: Scan, buffers: Buffers, stream: driver.Stream, scratch: driver.Scratch) -> None:
    """Queue a scan."""
    plan, seeds, finals = _plan(job, stream.device), buffers.seeds, buffers.finals
    states = scratch(plan.states_size) if plan.states_size else None
    final_offset = finals.address - seeds.address if seeds and finals else 0
    for origins in plan.cut.origins(buffers):
        _queue(plan, _leading(plan, origins), origins, stream, states, final_offset)


def bind(job: Scan, origins: Sequence[int], device: int) -> Callable[..., None] | None:
    """Return a quicker way to queue a scan of one piece, for `Origins` aligned as these are."""
    plan = _plan(job, device)
    leading, size = _leading(plan, origins), plan.states_size

    def queue(origins: Sequence[int], stream: driver.Stream, scratch: driver.Scratch) -> None:
        _queue(plan, leading, origins, stream, scratch(size) if size else None, 0)

    return None if plan.cut.spare else queue


def _leading(plan: "_ScanLaunch", origins: Sequence[int]) -> array:
    return plan.leading(*[each % WIDEST for each in (*origins[:2], *origins[OPERANDS:])])


def _queue(
    plan: "_ScanLaunch",
    leading: array,
    origins: Sequence[int],
    stream: driver.Stream,
    states: View | None,
    final_offset: int,
) -> None:
    if states:
        driver.zero(stream, states.address, plan.states_size)
    rest = *origins, states.address if states else 0, plan.window, final_offset, plan.ahead
    driver.launch(stream, plan.kernel, plan.blocks, rest, leading)


class _ScanLaunch(NamedTuple):
    cut: Cut
    kernel: driver.Kernel
    blocks: int
    leading: Callable[..., array]  # the arguments before the origins, for each array's alignment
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
        cache(lambda *at: array("q", (*piece.numbers, *tiling, *access_for(variant, piece, *at)))),
        states_size(variant, piece.extent, tiling) if tiling.depth > 1 else 0,
        window_for(variant, tiling),
        variant.tuning.ahead // (read << variant.tile_bits),
    )
