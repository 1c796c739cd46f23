"""Choose a kernel for some windows and share the work among threads.

The cuts decide the order of additions, so the number of threads must not affect them.
"""

import ctypes
from typing import NamedTuple

from ...jobs import ORDER, Buffers, Window, has
from ...layout import Cut, ceil_div, cut_scan
from ...operators import HEAD, RESET, TIME
from ...planning import cached_plan
from .. import pool
from ..building import Call, bind
from ..pages import touch_pages
from ..rows import WIDEST_BUNDLE, row_size_for
from ..vectors import WIDTH, fills_vectors
from .kernel import WindowShare, kernel_for
from .parts import TURN, stage_size
from .queue import SPARE_ROWS, Ring
from .variant import CpuWindowVariant, WindowForm

_BLOCK = 4096  # the fewest steps in a block, if the lane has so many
_WINDOWS = 8  # and the fewest windows' lengths, since a queue starts by taking one in
_SHARES = 16  # but long windows are fewer in a block, to leave work for so many threads
_FIRST_GUESS = 512  # at the steps in a window by time
_CACHED = 1 << 19  # bytes of a ring that stay near a core
_LONG_RING_BITS = 8


def run(job: Window, buffers: Buffers, threads: int) -> None:
    """Compute windows. Those by time start again with a larger ring, until one is large enough."""
    overflowed, guess = ctypes.c_bool(), _FIRST_GUESS
    while True:
        pieces, calls, shares_pages = _plan(job, (threads, guess))
        if shares_pages:
            touch_pages(job, buffers, threads)
        for origins in pieces.origins(buffers):
            pool.call_each(calls, (*origins, ctypes.addressof(overflowed)), (buffers, overflowed))
        if not overflowed:
            return
        overflowed.value, guess = False, guess * 8


class _WindowCalls(NamedTuple):
    cut: Cut
    calls: list[Call]
    shares_pages: bool  # whether the threads write side by side


@cached_plan
def _plan(job: Window, settings: tuple[int, int]) -> _WindowCalls:
    (threads, guess), pieces, reach = settings, cut_scan(job), job.reach
    if pieces.piece.extent.inner < min(WIDTH, pieces.piece.extent.outer) and not pieces.interleaved:
        pieces = pieces._replace(piece=pieces.piece.swapped())
    piece = pieces.piece
    outer, length, inner = piece.extent
    threads = pool.threads_for(threads, piece.extent)
    window = min(guess if reach.by_time else reach.behind + reach.ahead + 1, length)
    form = _form(job, pieces, window)
    if form == "parts":  # whose windows also hold steps beyond the lane
        window = reach.behind + reach.ahead + 1
    parts, vector = WIDTH if form == "parts" else 1, row_size_for(job.operator, WIDTH)
    fewest = min(inner, 4 * WIDTH if pieces.interleaved else WIDTH) if form == "lanes" else parts
    is_long = window * fewest * vector > 4 * _CACHED * WIDTH
    bits = _LONG_RING_BITS if is_long else (window - 1).bit_length()

    width = 1
    if form == "lanes":
        fitting = min(_CACHED // (vector << bits) * WIDTH, WIDEST_BUNDLE) * pieces.interleaved
        width = min(max(fewest, fitting, WIDEST_BUNDLE // length & -WIDTH), inner)
    across = ceil_div(inner, width)
    windows = min(max(length // (parts * window * _SHARES), 1), _WINDOWS) if is_long else _WINDOWS
    blocks = max(length // (parts * max(_BLOCK, window * windows)), 1)
    steps = ceil_div(length, parts * blocks)
    if form != "lanes":  # whole turns; an odd number keeps parts in different sets of the cache
        steps = (ceil_div(steps, TURN) | 1) * TURN
    blocks = ceil_div(length, parts * steps)

    pitch = WIDTH * ceil_div(width, WIDTH) if form == "lanes" else parts
    checkpoints = 1 << ((window >> bits) + 1).bit_length() if is_long else 0
    ring = Ring(bits, pitch, window, checkpoints)
    scratch = row_size_for(job.operator, ((1 << bits) + SPARE_ROWS + checkpoints) * pitch)
    scratch += stage_size(len(job.operands))
    kernel = kernel_for(_variant(job, pieces, form, is_long))
    shares = (
        WindowShare(*each, blocks, steps, width, across)
        for each in pool.ranges(outer * across * blocks, threads)
    )
    calls = [bind(kernel, (*piece.numbers, *each, *reach, *ring), scratch) for each in shares]
    scatters = has(job.operands, ORDER)
    side_by_side = scatters or (pieces.interleaved and outer < threads and across > 1)
    return _WindowCalls(pieces, calls, threads > 1 and side_by_side)


def _form(job: Window, pieces: Cut, window: int) -> WindowForm:
    piece = pieces.piece
    _, length, inner = piece.extent
    fills = fills_vectors(inner, piece.source.inner, job.dtype)
    if job.search:
        arrays = zip(job.operands, piece.operands, strict=True)
        bounding = (TIME.name, HEAD.name, RESET.name)
        differ = any(array.inner for operand, array in arrays if operand.name in bounding)
        return "lanes" if fills and not differ else "single"
    has_room = length >= WIDTH * max(4 * window, _BLOCK // 16)  # for parts
    return "lanes" if fills and (pieces.interleaved or not has_room) else "parts"


def _variant(job: Window, pieces: Cut, form: WindowForm, is_long: bool) -> CpuWindowVariant:
    piece, by_lanes = pieces.piece, form == "lanes"
    strides = [
        each.inner if by_lanes else each.step
        for each in (piece.source, piece.target, *piece.operands)
    ]
    uniform = tuple(
        stride == 0 and (by_lanes or operand.constant)
        for operand, stride in zip(job.operands, strides[2:], strict=True)
    )
    dtypes = job.dtype, job.operator.dtype, *(operand.dtype for operand in job.operands)
    arrays = zip(strides, dtypes, (False, False, *uniform), strict=True)
    dense = all(exempt or stride == dtype.itemsize for stride, dtype, exempt in arrays)
    return CpuWindowVariant(
        job.operator, job.dtype, job.operands, job.search, form, is_long, uniform, dense
    )
