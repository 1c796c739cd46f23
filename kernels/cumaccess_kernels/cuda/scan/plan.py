"""Choose a kernel for a scan, and queue it."""

from array import array
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from ...jobs import Buffers, Scan
from ...layout import OPERANDS, Cut, Piece, ceil_div, cut_scan
from ...planning import cached_plan
from ...views import View
from .. import building, driver
from ..tiling import WIDEST, orient
from ..tuning import tuning_for
from . import marching
from .pipelined import kernel as pipelined_kernel
from .pipelined import variant as pipelined
from .tile_states import HEADER
from .tiled import kernel as tiled_kernel
from .tiled import tiling as tiled
from .tiled.look_back import states_size, window_for
from .tiled.variant import TiledScanVariant


def run(job: Scan, buffers: Buffers, stream: driver.Stream, scratch: driver.Scratch) -> None:
    """Queue a scan."""
    seeds, finals = buffers.seeds, buffers.finals
    final_offset = finals.address - seeds.address if seeds and finals else 0
    plan = _plan(job, (stream.device, bool(final_offset)))
    states = scratch(plan.states_size) if plan.states_size else None
    for origins in plan.cut.origins(buffers):
        _queue(plan, _leading(plan, origins), origins, stream, states, final_offset)


def bind(job: Scan, origins: Sequence[int], device: int) -> Callable[..., None] | None:
    """Return a quicker way to queue a scan of one piece, for `Origins` aligned as these are."""
    plan = _plan(job, (device, False))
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
    rest = *origins, states.address if states else 0, final_offset
    driver.launch(stream, plan.kernel, plan.blocks, rest, leading)


class _ScanLaunch(NamedTuple):
    cut: Cut
    kernel: driver.Kernel
    blocks: int
    leading: Callable[..., array]  # the arguments before the origins, for each array's alignment
    states_size: int


@cached_plan
def _plan(job: Scan, setting: tuple[int, bool]) -> _ScanLaunch:
    device, stores_finals = setting
    pieces = cut_scan(job)
    piece, tuning = orient(pieces), tuning_for(driver.describe(device).capability)
    if stores_finals:
        tuning = tuning._replace(pipelines=None, marching_scan=())
    if pieces.interleaved:
        if across := marching.variant_for(job, piece, tuning.marching_scan):
            return _marching(across, pieces, piece, device)
    elif tuning.pipelines and (along := pipelined.variant_for(job, piece, tuning.pipelines)):
        return _pipelined(along, pieces, piece, device)
    return _tiled(tiled.variant_for(job, piece, pieces.interleaved, tuning), pieces, piece, device)


def _marching(
    variant: marching.MarchingScanVariant, pieces: Cut, piece: Piece, device: int
) -> _ScanLaunch:
    blocks = ceil_div(piece.extent.outer * piece.extent.inner, variant.tuning.threads)
    kernel, leading = building.build(marching.define, variant, device), array("q", piece.numbers)
    return _ScanLaunch(pieces, kernel, blocks, lambda *_: leading, 0)


def _pipelined(
    variant: pipelined.PipelinedScanVariant, pieces: Cut, piece: Piece, device: int
) -> _ScanLaunch:
    tiling = pipelined.tiling_for(variant, piece.extent)
    leading = array("q", (*piece.numbers, *tiling, pipelined.items_for(variant, tiling)))
    return _ScanLaunch(
        pieces,
        building.build(pipelined_kernel.define, variant, device),
        driver.describe(device).processors,
        lambda *_: leading,
        HEADER + tiling.strips * tiling.depth * variant.entry_size,
    )


def _tiled(variant: TiledScanVariant, pieces: Cut, piece: Piece, device: int) -> _ScanLaunch:
    tiling = tiled.tiling_for(variant, piece.extent)
    read = sum(array.dtype.itemsize for array in variant.arrays if not array.writes)
    ahead = variant.tuning.ahead // (read << variant.tile_bits)
    first = *piece.numbers, *tiling, window_for(variant, tiling), ahead
    return _ScanLaunch(
        pieces,
        building.build(tiled_kernel.define, variant, device),
        tiling.strips * tiling.depth,
        cache(lambda *at: array("q", (*first, *tiled.access_for(variant, piece, *at)))),
        states_size(variant, piece.extent, tiling) if tiling.depth > 1 else 0,
    )
