"""Plan some windows and queue their kernels."""

import math
from typing import NamedTuple

from ...jobs import ORDER, Buffers, Operand, Scan, Window
from ...layout import Cut, cut_scan
from ...operators import HEAD, RESET
from ...operators.windows import RUN, RunNumber
from ...operators.words import packed_dtype
from ...planning import cached_plan
from ...views import Outline, View, c_strides
from .. import building, driver
from ..scan import plan as scan
from ..tuning import tuning_for
from .kernel import define
from .pyramid import Pyramid
from .tiling import Tiler, index_for
from .variant import CudaWindowVariant, Tiling


def run(job: Window, buffers: Buffers, stream: driver.Stream, scratch: driver.Scratch) -> None:
    """Queue windows, after the pyramid that long ones need."""
    if job.search and any(each.name in (HEAD.name, RESET.name) for each in job.operands):
        job, buffers = _with_runs(job, buffers, stream, scratch)
    plan = _plan(job, stream.device)
    memory = scratch(plan.table_size) if plan.table_size else None
    for origins in plan.cut.origins(buffers):
        for kernel, blocks, leading, table in plan.launches:
            arguments = *leading, memory.address if memory else 0, *table[1:], *origins
            driver.launch(stream, kernel, blocks, arguments)


def _with_runs(
    job: Window, buffers: Buffers, stream: driver.Stream, scratch: driver.Scratch
) -> tuple[Window, Buffers]:
    """Number the runs, since a search cannot see the head flags that it jumps over."""
    located = list(zip(job.operands, job.operand_strides, buffers.operands, strict=True))
    flags = [each for each in located if each[0].name in (HEAD.name, RESET.name, ORDER.name)]
    operands, strides, views = zip(*flags, strict=True)
    varies = [axis == job.axis or any(each) for axis, each in enumerate(zip(*strides, strict=True))]
    shape = tuple(size if own else 1 for size, own in zip(job.shape, varies, strict=True))
    index = index_for(job)
    dense, memory = (c_strides(shape, index.itemsize), scratch(math.prod(shape) * index.itemsize))
    runs = View(Outline(shape, dense, index, memory), memory.address)
    way = job.axis, False, False, job.source, dense
    numbering = Scan(RunNumber(index), job.dtype, shape, *way, None, operands, strides)
    scan.run(numbering, Buffers(buffers.source, runs, None, views), stream, scratch)
    spread = tuple(stride * own for stride, own in zip(dense, varies, strict=True))
    kept = [each for each in located if each[0].name not in (HEAD.name, RESET.name)]
    operands, strides, views = zip(*kept, (Operand(RUN.name, index), spread, runs), strict=True)
    return job._replace(operands=operands, operand_strides=strides), buffers._replace(
        operands=views
    )


class _Launch(NamedTuple):
    kernel: driver.Kernel
    blocks: int
    arguments: tuple[int, ...]  # before the pyramid
    pyramid: Pyramid


class _WindowLaunches(NamedTuple):
    cut: Cut
    launches: list[_Launch]
    table_size: int


@cached_plan
def _plan(job: Window, device: int) -> _WindowLaunches:
    pieces, launches = cut_scan(job), list[_Launch]()
    tiler = Tiler(job, pieces, tuning_for(driver.describe(device).capability))
    (variant, tiling), lanes, bits = tiler.tiled(), tiler.lanes, tiler.block_bits
    nodes = 2 * (tiler.length >> bits)
    node_stride, lane_stride = (lanes, 1) if pieces.interleaved else (1, nodes)
    table = Pyramid(0, node_stride, lane_stride, bits, 0)

    def add(variant: CudaWindowVariant, tiling: Tiling) -> None:
        kernel = building.build(define, variant, device)
        arguments = *pieces.piece.numbers, *tiling, *job.reach
        launches.append(_Launch(kernel, tiler.blocks_of(tiling), arguments, table))

    if variant.form in ("far", "searched"):
        longest = tiler.length if job.reach.by_time else min(tiler.back + 1, tiler.length)
        for level in range(bits, longest.bit_length()):
            add(*tiler.pyramid_level(1 << level, is_first=level == bits))
            table = table._replace(largest=1 << level)
    add(variant, tiling)
    size = nodes * lanes * packed_dtype(job.operator).itemsize if table.largest else 0
    return _WindowLaunches(pieces, launches, size)
