"""Follow a long order in two stages, since each jump beyond the L2 cache costs a trip to memory.

The `ROUTE` sorts each segment of the axis on its own, within the cache. What is then left of the
`ORDER` merges the segments, and so moves through each of them in sequence.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..compiler.tracing import Static, traced
from ..dtypes import bits_dtype
from ..jobs import ROUTE, Buffers, Operand, Scan, Window
from ..layout import Origins, Piece, ceil_div, cut_scan, divide
from ..operators import Values
from ..views import Outline, View, dense_strides
from . import building, driver
from . import primitives as gpu
from .building import Resources
from .tiles import low_bits
from .tiling import WARP, bits, orient
from .tuning import tuning_for

_LOADS = 8  # that each thread has in flight


def run(
    job: Scan | Window,
    buffers: Buffers,
    stream: driver.Stream,
    scratch: driver.Scratch,
    run_job: Callable[..., None],
) -> None:
    """Queue a job that has a route: move its arrays that way, run it, and move the results back."""
    located = list(zip(job.operands, buffers.operands, job.operand_strides, strict=True))
    (route,) = (each for each in located if each[0].name == ROUTE.name)

    def new(shape: tuple[int, ...], dtype: np.dtype) -> View:
        memory = scratch(math.prod(shape) * dtype.itemsize)
        strides = dense_strides(shape, job.target, dtype.itemsize)
        return View(Outline(shape, strides, dtype, memory), memory.address)

    def move(own: View, strides: tuple[int, ...], routed: View, gathers: bool) -> None:
        way = job.axis, False, False, strides, routed.strides, None, route[:1], route[2:]
        moving = Scan(job.operator, routed.dtype, routed.shape, *way)
        _move(moving, Buffers(own, routed, None, route[1:2]), gathers, stream)

    def gathered(operand: Operand, view: View, strides: tuple[int, ...]) -> tuple[Any, ...]:
        if operand.in_scan_order or not strides[job.axis]:
            return operand, view, strides
        shape = tuple(size if own else 1 for size, own in zip(job.shape, strides, strict=True))
        routed = new(shape, operand.dtype)
        if operand.writes:
            outputs.append((view, strides, routed))
        else:
            move(view, strides, routed, gathers=True)
        return (
            operand,
            routed,
            tuple(a if b else 0 for a, b in zip(routed.strides, strides, strict=True)),
        )

    outputs: list[tuple[View, tuple[int, ...], View]] = []
    kept = [gathered(*each) for each in located if each is not route]
    operators = job.operator, *(each.writes for each in job.operands if each.writes)
    counts = any(each.counter is not None for each in operators)
    if counts and all(each[0].name != "position" for each in kept):
        kept.append((route[0]._replace(name="position"), *route[1:]))
    operands, views, strides = zip(*kept, strict=True)
    dtype, summarizes = job.operator.dtype, isinstance(job, Scan) and job.summarizes
    source = target = new(job.shape, job.dtype if summarizes else dtype)
    if dtype.itemsize != job.dtype.itemsize and not summarizes:
        source = new(job.shape, job.dtype)
    elif isinstance(job, Window):  # which cannot work in place, but has its target to spare
        source = View(Outline(job.shape, job.target, job.dtype, None), buffers.target.address)
    move(buffers.source, job.source, source, gathers=True)
    inner = job._replace(
        source=source.strides, target=target.strides, operands=operands, operand_strides=strides
    )
    run_job(inner, buffers._replace(source=source, target=target, operands=views), stream, scratch)
    if not summarizes:
        move(buffers.target, job.target, target, gathers=False)
    for output in outputs:
        move(*output, gathers=False)


@dataclass(frozen=True)
class MoveVariant(Static):
    """All that the kernel is compiled for."""

    element: np.dtype
    operands: tuple[Operand, ...]  # the route
    gathers: bool  # from the piece's source into its target, or else it scatters the other way
    resources: Resources


class _Tiles(NamedTuple):
    column_bits: Values
    steps: Values
    depth: Values  # the tiles along a lane, which come before those of the next lane
    across: Values


def _move(job: Scan, buffers: Buffers, gathers: bool, stream: driver.Stream) -> None:
    pieces, threads = (
        cut_scan(job),
        tuning_for(driver.describe(stream.device).capability).sort.threads,
    )
    piece, element = orient(pieces), bits_dtype(job.dtype.itemsize)
    outer, length, inner = piece.extent
    variant = MoveVariant(element, job.operands, gathers, Resources(threads, 4, 0))
    kernel = building.build(define, variant, stream.device)
    column_bits = bits(min(inner, WARP)) if pieces.interleaved else 0
    steps = threads * _LOADS >> column_bits
    tiles = _Tiles(column_bits, steps, ceil_div(length, steps), ceil_div(inner, 1 << column_bits))
    for origins in pieces.origins(buffers):
        blocks = outer * tiles.across * tiles.depth
        driver.launch(stream, kernel, blocks, (*piece.numbers, *tiles, *origins))


def define(variant: MoveVariant) -> Callable[[Piece, _Tiles, Origins], None]:
    """Return the kernel as a Python function."""

    def move_tile(piece: Piece, tiles: _Tiles, origins: Origins) -> None:
        _move_tile(variant, piece, tiles, origins)

    return move_tile


@traced
def _move_tile(variant: MoveVariant, piece: Piece, tiles: _Tiles, origins: Origins) -> None:
    strip, rank = divide(gpu.block_index().astype(np.int64), tiles.depth, np.uint32)
    outer, column = divide(strip, tiles.across, np.uint32)
    piece, (_, length, inner), thread = piece.placed(origins), piece.extent, gpu.thread_index()
    # Threads beyond an edge repeat the work of those at it.
    column = (column << tiles.column_bits) + low_bits(thread.astype(np.int64), tiles.column_bits)
    column, first = (
        np.minimum(column, inner - 1),
        rank * tiles.steps + (thread >> tiles.column_bits),
    )
    apart = variant.resources.threads >> tiles.column_bits
    steps = [np.minimum(first + load * apart, length - 1) for load in range(_LOADS)]
    index = variant.operands[0].dtype
    far = [gpu.load(piece.operands[0].at(0, step, 0), index, 1)[0] for step in steps]
    own = [piece.source.at(outer, step, column) for step in far]
    routed = [piece.target.at(outer, step, column) for step in steps]
    sources, targets = (own, routed) if variant.gathers else (routed, own)
    values = [gpu.load(address, variant.element, 1) for address in sources]
    for address, value in zip(targets, values, strict=True):
        gpu.store(address, value)
