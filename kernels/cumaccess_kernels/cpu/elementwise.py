"""Maps: each thread takes a box of the array, a vector at a time."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..compiler.tracing import Static
from ..jobs import Buffers, Map
from ..layout import Cut, Extent, Origins, Piece, Strided, cut_map, piece_of
from ..operators import Elementwise, Values
from ..operators.elementwise import Constants
from ..planning import cached_plan
from . import pool
from .building import Arguments, Call, Kernel, bind, build_traced
from .loops import loop
from .vectors import WIDTH, Span, fills_vectors

_WIDTH = 2 * WIDTH
_RUN = 4096  # columns at a time: if they are strided, the next step finds their lines in cache

_ARGUMENTS = Arguments((Piece, Constants), (Origins,))


def run(job: Map, buffers: Buffers, threads: int) -> None:
    """Run a map."""
    pieces, calls = _plan(job, threads)
    for origins in pieces.origins(buffers):
        pool.call_each(calls, origins, buffers)


def only_call(job: Map) -> Call | None:
    """Return the call that does a whole map, if its plan for one thread has no other."""
    pieces, (call,) = _plan(job, 1)
    return None if pieces.spare else call


@cached_plan
def _plan(job: Map, threads: int) -> tuple[Cut, list[Call]]:
    pieces = cut_map(job)
    piece = pieces.piece
    outer, length, inner = piece.extent
    if inner < length and not fills_vectors(inner, piece.source.inner, job.dtype):
        arrays = (Strided(address, o, i, step) for address, o, step, i in piece.arrays)
        piece = piece_of(Extent(outer, inner, length), arrays)
    threads = pool.threads_for(threads, piece.extent)
    sizes = piece.extent
    # The outermost axis that shares out evenly keeps the threads furthest apart.
    axis = next(i for i, size in enumerate(sizes) if size >= min(16 * threads, max(sizes)))
    kernel, calls = _kernel_for(_CpuMapVariant(job.operator, job.dtype)), []
    for start, stop in pool.ranges(sizes[axis], threads):
        origin, extent = [0, 0, 0], list(sizes)
        origin[axis], extent[axis] = start, stop - start
        calls.append(bind(kernel, (*piece.part(origin, Extent(*extent)).numbers, *job.constants)))
    return pieces, calls


@dataclass(frozen=True)
class _CpuMapVariant(Static):
    operator: Elementwise
    source: np.dtype
    operands = ()


@cache
def _kernel_for(variant: _CpuMapVariant) -> Kernel:
    return build_traced(_map_box, variant, _ARGUMENTS)


def _map_box(
    variant: _CpuMapVariant, box: Piece, constants: Constants, origins: Origins, _: Values
) -> None:
    outers, length, columns = box.extent
    for outer in loop(0, outers):
        for first in loop(0, columns, _RUN):
            stop = np.minimum(first + _RUN, columns)
            for step in loop(0, length):
                _map_run(variant, box, origins, (outer, step, first), stop, constants)


def _map_run(
    variant: _CpuMapVariant,
    box: Piece,
    origins: Origins,
    start: tuple[Values, Values, Values],
    stop: Values,
    constants: Constants,
) -> None:
    """Map the columns from an element up to `stop`."""
    box, (outer, step, first) = box.placed(origins), start

    def map_vector(column: Values, filled: Values, width: int) -> None:
        source, target = (
            Span(each.at(outer, step, column), each.inner, filled, width)
            for each in (box.source, box.target)
        )
        target.store(variant.operator.apply(source.load(variant.source), constants))

    whole = stop & -_WIDTH
    for column in loop(first, whole, _WIDTH):
        map_vector(column, np.int64(_WIDTH), _WIDTH)
    for column in loop(whole, stop, WIDTH):
        map_vector(column, np.minimum(stop - column, WIDTH), WIDTH)
