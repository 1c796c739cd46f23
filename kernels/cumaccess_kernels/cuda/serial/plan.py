"""Plan a recurrence and queue its kernel."""

from dataclasses import replace

from ...jobs import Buffers, Serial
from ...layout import Cut, ceil_div, cut_scan
from ...planning import cached_plan
from .. import building, driver
from ..building import Resources
from ..tiling import WARP
from ..tuning import tuning_for
from . import rows, runs
from .variant import CudaSerialVariant, Parts


def run(job: Serial, buffers: Buffers, stream: driver.Stream, scratch: driver.Scratch) -> None:
    """Queue a recurrence."""
    pieces, kernel, blocks, arguments = _plan(job, stream.device)
    for origins in pieces.origins(buffers):
        driver.launch(stream, kernel, blocks, (*arguments, *origins))


@cached_plan
def _plan(job: Serial, device: int) -> tuple[Cut, driver.Kernel, int, tuple[int, ...]]:
    pieces, (few, many) = cut_scan(job), tuning_for(driver.describe(device).capability).serial
    piece = pieces.piece
    (outer, length, inner), per_lane = piece.extent, tuple(e.step == 0 for e in piece.operands)
    # Warps that drift apart would write the halves of a sector at different times.
    in_step = pieces.interleaved and not job.heads and outer * inner >= many.lanes
    tuning = many if in_step else few
    pairs = zip(job.operands, per_lane, strict=True)
    loaded = [job.dtype, *(each.dtype for each, stays in pairs if not (stays or each.writes))]
    batch = min(max(tuning.bytes // sum(max(e.itemsize, 4) for e in loaded), 1), tuning.steps)
    resources = Resources(tuning.threads, tuning.blocks, 0)
    variant = CudaSerialVariant(
        job.operator, job.dtype, job.operands, per_lane, bool(job.heads), batch, in_step, resources
    )
    shared = rows.shared_bytes(variant)
    if not (pieces.interleaved or job.heads) and length >= tuning.steps and shared <= tuning.tiles:
        variant = replace(
            variant, batch=tuning.steps, resources=Resources(WARP, tuning.blocks, shared)
        )
        kernel = building.build(rows.define, variant, device)
        return pieces, kernel, outer * ceil_div(inner, WARP), piece.numbers
    steps = ceil_div(outer * length * inner, tuning.parts) if job.heads else length
    parts = Parts(steps, ceil_div(length, steps))
    blocks = ceil_div(outer * parts.number * inner, tuning.threads)
    return pieces, building.build(runs.define, variant, device), blocks, (*piece.numbers, *parts)
