"""Plan a reduction and queue a kernel for each stage."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ...jobs import Buffers, Reduction
from ...layout import Cut
from ...planning import cached_plan
from ...stages import Stage, stages
from .. import building, driver
from ..tiling import WIDEST, direction, orient
from ..tuning import tuning_for
from .kernel import define
from .tiling import Geometry, geometry_for


def run(job: Reduction, buffers: Buffers, stream: driver.Stream, scratch: driver.Scratch) -> None:
    """Queue a reduction."""
    source, result, operands = buffers.source, buffers.target, buffers.operands
    for plan in _plan(job, stream.device):
        target = scratch(plan.table_size) if plan.table_size else result
        for origins in plan.cut.origins(Buffers(source, target, None, operands)):
            aligned = plan.direction(origins[0] % WIDEST) == 1
            driver.launch(stream, plan.kernel, plan.blocks, (*plan.arguments, aligned, *origins))
        source, operands = target, ()


class _StageLaunch(NamedTuple):
    cut: Cut
    kernel: driver.Kernel
    blocks: int
    arguments: tuple[int, ...]
    direction: Callable[[int], int]  # for the source's alignment
    table_size: int


@cached_plan
def _plan(job: Reduction, device: int) -> list[_StageLaunch]:
    tuning = tuning_for(driver.describe(device).capability).reduce
    planned = stages(job, lambda stage: geometry_for(stage, tuning).tiling.steps)
    return [_plan_stage(stage, geometry_for(stage, tuning), device) for stage in planned]


def _plan_stage(stage: Stage, geometry: Geometry, device: int) -> _StageLaunch:
    piece, (variant, tiling, team_bits) = orient(stage.cut), geometry
    size, chunk = stage.dtype.itemsize, variant.form.steps * variant.form.columns
    return _StageLaunch(
        stage.cut,
        building.build(define, variant, device),
        tiling.strips * tiling.depth,
        (*piece.numbers, *tiling, team_bits, stage.part_stride),
        cache(lambda origin: direction(piece.source, origin, size, chunk, stage.cut.interleaved)),
        stage.table_size,
    )
