"""Choose the kernels for a reduction and share the work among threads."""

from typing import NamedTuple

import numpy as np

from ...jobs import Buffers, Reduction
from ...layout import Cut, ceil_div
from ...operators import Resumed
from ...operators.base import UNNORMALIZED
from ...planning import cached_plan
from ...stages import Stage, stages
from ...views import View
from .. import pool
from ..building import Call, bind
from ..rows import WIDEST_BUNDLE, row_size_for
from ..vectors import WIDTH, fills_vectors
from .kernel import ReduceShare, kernel_for
from .sweeps import CpuReduceVariant

# The elements in a box, and the fewest steps in a part. They fix the order of additions, so the
# number of threads must not affect them.
_BOX = 1 << 18
_SHORTEST_PART = 512
_STREAMS = 4  # rows that are read side by side
_LONG = 4 * WIDTH  # along a lane, several vectors at once hide each other's latency


def run(job: Reduction, buffers: Buffers, threads: int) -> None:
    """Run a reduction."""
    source, result, _, operands, *_ = buffers
    for pieces, calls, table_size in _plan(job, threads):
        target = View(np.empty(table_size, np.uint8)) if table_size else result
        views = Buffers(source, target, None, operands)
        for origins in pieces.origins(views):
            pool.call_each(calls, origins, views)
        source, operands = target, ()


def only_call(job: Reduction) -> Call | None:
    """Return the call that does a whole reduction, if its plan for one thread has no other."""
    (pieces, (call,), _), *later = _plan(job, 1)
    return None if later or pieces.spare else call


class _StageCalls(NamedTuple):
    cut: Cut
    calls: list[Call]
    table_size: int


@cached_plan
def _plan(job: Reduction, threads: int) -> list[_StageCalls]:
    return [_plan_stage(stage, threads) for stage in stages(job, lambda each: _box(each).steps)]


class _Box(NamedTuple):
    cut: Cut
    along: bool
    width: int
    steps: int


def _box(stage: Stage) -> _Box:
    pieces = stage.cut
    outer, length, inner = pieces.piece.extent
    if inner < min(WIDTH, outer) and length < _LONG:  # only the outer axis can fill a vector
        pieces = pieces._replace(piece=pieces.piece.swapped(), interleaved=False)
        inner = outer
    fills = fills_vectors(inner, pieces.piece.source.inner, stage.dtype)
    along = not fills or (length >= _LONG and not pieces.interleaved)
    # Tables are small: one kernel will do for them all.
    along = along and not isinstance(stage.operator, Resumed)
    width, elements = min(inner, WIDEST_BUNDLE), _scaled(_BOX, stage)
    if pieces.interleaved:
        return _Box(pieces, along, width, max(elements // width, _SHORTEST_PART))
    return _Box(pieces, along, min(width, ceil_div(elements, length)), elements)


def _scaled(count: int, stage: Stage) -> int:
    """Return `count`, scaled up for small elements to the bytes of so many float32s."""
    return max(count, count * 4 // stage.dtype.itemsize)


def _variant(stage: Stage, box: _Box) -> CpuReduceVariant:
    piece = box.cut.piece
    sizes = [stage.dtype.itemsize, *(operand.dtype.itemsize for operand in stage.operands)]
    dense = box.along and [each.step for each in (piece.source, *piece.operands)] == sizes
    if box.along:
        width, has_room = _LONG, dense and piece.extent.length >= 16 * _LONG
    else:
        width, has_room = WIDTH, box.cut.interleaved and box.width >= _LONG
    width = _scaled(width, stage) if has_room else width
    return CpuReduceVariant(stage.operator, stage.dtype, stage.operands, box.along, width, dense)


def _plan_stage(stage: Stage, threads: int) -> _StageCalls:
    pieces, along, width, steps = box = _box(stage)
    outer, length, inner = extent = pieces.piece.extent
    across, parts = ceil_div(inner, width), ceil_div(length, steps)
    depth = _STREAMS if pieces.interleaved and width > 2 * WIDTH else UNNORMALIZED
    shares = [
        ReduceShare(*boxes, width, steps, across, parts, stage.part_stride, depth)
        for boxes in pool.ranges(outer * parts * across, pool.threads_for(threads, extent))
    ]
    variant = _variant(stage, box)
    kernel = kernel_for(variant)
    row = 0 if along else row_size_for(stage.operator, width, variant.width)
    calls = [bind(kernel, (*pieces.piece.numbers, *share), row) for share in shares]
    return _StageCalls(pieces, calls, stage.table_size)
