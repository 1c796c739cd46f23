"""The carry into a tile, from the earlier tiles of its strip, within the same single pass.

Each tile posts its lanes' totals as soon as it has them, and their prefixes (the carry joined
with the total) once it has those. A later tile takes the nearest prefix and folds the totals
after it from left to right. That gives the same bits whichever prefix it happened to find.

The board where they post starts as zeros: a ticket counter, then an entry for each rank and lane.
Each 64-bit cell of an entry holds a flag beside one word of the state, so no fence is needed: an
entry is whole when all its flags agree.
"""

from typing import NamedTuple

import numpy as np

from ...compiler.tracing import jitable, traced
from ...layout import Extent, Piece, ceil_div
from ...operators import State, Values
from ...operators.words import WORD, from_words, to_words, word_count
from .. import primitives as gpu
from ..states import load_state, store_state, store_words
from ..tiles import Tile, low_bits
from ..tiling import Tiling
from .block import fold_table
from .segments import Segment, combine, identity, lane_start, normalize
from .variant import CELL, Variant

NOTHING, TOTAL, PREFIX = np.arange(3, dtype=WORD)
_HEADER = 128  # keeps the counter in a cache line of its own
_INT32 = np.dtype(np.int32)


class Board(NamedTuple):
    """Where the tiles post."""

    address: Values
    window: int  # how many earlier tiles of its strip a tile watches
    # From a lane's seed to its final state, or 0 for none. Only lanes that are longer than a
    # segment, and whole batches long, can leave one.
    onward: Values
    ahead: int  # from a tile to the one that its block prefetches


def window_for(variant: Variant, tiling: Tiling) -> int:
    """Return the window. The more strips there are, the earlier a tile's forerunner started."""
    tuning = variant.tuning
    watchers = tuning.threads * variant.polls >> tiling.column_bits
    return min(ceil_div(tuning.window, tiling.strips) + 1, watchers)


def board_size(variant: Variant, extent: Extent, tiling: Tiling) -> int:
    """Return the bytes that the board takes. A strip's last tile posts nothing."""
    entries = (tiling.depth - 1) * extent.outer * extent.inner
    return _HEADER + entries * variant.entry_size


@jitable
def take_ticket(variant: Variant, board: Board) -> Values:
    """Number this block by when it started, so that it never waits for one that has not."""
    _draw(variant, board)
    gpu.barrier()
    return _drawn(variant)


@traced
def _draw(variant: Variant, board: Board) -> None:
    thread, shared = gpu.thread_index(), variant.shared
    gpu.when(thread == 0, lambda: gpu.store_shared(shared.ticket, [gpu.count_up(board.address)]))
    # `latest` is cleared here because a barrier follows.
    gpu.when(thread < variant.strip, gpu.store_shared, shared.latest + thread * 4, [np.int32(0)])


@traced
def _drawn(variant: Variant) -> Values:
    return gpu.load_shared(variant.shared.ticket, _INT32, 1)[0]


@jitable
def look_back(
    variant: Variant,
    piece: Piece,
    tiling: Tiling,
    tile: Tile,
    segment: Segment,
    so_far: State,
    board: Board,
) -> State:
    """Return the carry into this thread's lane, given the tile's total up to its segment's end."""
    leads = _leads(variant, tile, segment)
    if tile.rank == 0:
        carry = lane_start(variant, tile, segment)
    else:
        if leads:
            _post(variant, piece, tiling, tile, board, TOTAL, so_far)
        gpu.barrier()  # the table of states is free from here on
        pending = _watch(variant, piece, tiling, tile, board, np.int32(-1))
        while pending:
            pending = _watch(variant, piece, tiling, tile, board, pending)
        gpu.barrier()
        carry = identity(variant)
        if leads:
            start, stop, step = _since_prefix(variant, board, tile)
            carry = normalize(variant, fold_table(variant, carry, start, stop, step))
    if leads:
        prefix = combine(variant, carry, so_far)
        _post(variant, piece, tiling, tile, board, PREFIX, prefix)
        if board.onward != 0 and tile.rank + 1 == tiling.depth:
            _leave(variant, tile, segment, board, prefix)
    if tile.rank == 0:
        return carry
    if leads:
        _announce(variant, tile, carry)
    gpu.barrier()
    return _announced(variant, tile)


def _column(tile: Tile) -> Values:
    """Return this thread's lane: tiles that look back differ in their columns only."""
    return low_bits(gpu.thread_index(), tile.column_bits)


@traced
def _has_lane(tile: Tile) -> Values:
    return _column(tile) < tile.part.extent.inner


@traced
def _leads(variant: Variant, tile: Tile, segment: Segment) -> Values:
    """Tell whether this thread has the last segment of a lane."""
    return (segment.length > 0) & (segment.step + segment.length == tile.part.extent.length)


def _cells(
    variant: Variant, piece: Piece, tiling: Tiling, tile: Tile, board: Board, rank: Values
) -> list[Values]:
    lanes = piece.extent.outer * piece.extent.inner
    entry, entries = rank * lanes + tile.first_lane + _column(tile), (tiling.depth - 1) * lanes
    words = range(word_count(variant.operator))
    return [board.address + _HEADER + (word * entries + entry) * CELL for word in words]


@traced
def _post(
    variant: Variant,
    piece: Piece,
    tiling: Tiling,
    tile: Tile,
    board: Board,
    flag: Values,
    state: State,
) -> None:
    def post() -> None:
        cells = _cells(variant, piece, tiling, tile, board, tile.rank)
        for cell, word in zip(cells, to_words(variant.operator.normalize(state)), strict=True):
            gpu.post(cell, np.uint64(1 << 32) * flag.astype(np.uint64) | word)

    gpu.when(tile.rank + 1 < tiling.depth, post)


@traced
def _leave(variant: Variant, tile: Tile, segment: Segment, board: Board, final: State) -> None:
    seed = tile.part.seeds.at(segment.outer, 0, segment.column)
    store_words(seed + board.onward, variant.operator.normalize(final))


@traced
def _watch(
    variant: Variant, piece: Piece, tiling: Tiling, tile: Tile, board: Board, pending: Values
) -> Values:
    """Copy to shared memory those of this thread's entries of the window that are ready.

    `pending` has a bit for each entry that is still wanted; the result has those that remain.
    The earliest entry is ready only as a prefix, so that the fold has somewhere to start.
    """
    reach = _reach(board, tile)
    polls = []
    for poll in range(variant.polls):
        index = gpu.thread_index() + poll * variant.tuning.threads
        entry = index >> tile.column_bits
        wanted = _has_lane(tile) & (entry < reach) & (pending & 1 << poll != 0)
        cells = _cells(variant, piece, tiling, tile, board, tile.rank - reach + entry)
        polls.append((index, entry, wanted, [gpu.peek(cell, wanted) for cell in cells]))
    remaining: Values = np.int32(0)
    for poll, (index, entry, wanted, cells) in enumerate(polls):
        flag, *others = ((cell >> np.uint64(32)).astype(WORD) for cell in cells)
        for other in others:
            flag = np.where(other == flag, flag, NOTHING)
        ready = flag >= np.where(entry == 0, PREFIX, TOTAL)
        state = from_words(variant.operator, [cell.astype(WORD) for cell in cells])
        gpu.when(ready, store_state, variant.shared.states, index, state)
        gpu.when(flag == PREFIX, gpu.raise_shared, variant.shared.latest + _column(tile) * 4, index)
        remaining = remaining | np.where(ready, 0, wanted.astype(np.int32) << poll)
    return remaining


def _reach(board: Board, tile: Tile) -> Values:
    """Return the number of tiles in the window."""
    return np.minimum(tile.rank, board.window).astype(np.int32)


@traced
def _since_prefix(variant: Variant, board: Board, tile: Tile) -> tuple[Values, Values, Values]:
    """Return the range of this lane's entries in the window, from its latest prefix on."""
    (start,) = gpu.load_shared(variant.shared.latest + _column(tile) * 4, _INT32, 1)
    return start, _reach(board, tile) << tile.column_bits, 1 << tile.column_bits


@traced
def _announce(variant: Variant, tile: Tile, carry: State) -> None:
    store_state(variant.shared.carries, _column(tile), carry)


@traced
def _announced(variant: Variant, tile: Tile) -> State:
    return load_state(
        variant.operator, variant.shared.carries, np.where(_has_lane(tile), _column(tile), 0)
    )
