"""Decoupled look-back: the carry into a tile from the earlier tiles of its strip, in one pass.

Each tile publishes its lanes' totals as PARTIAL as soon as it has them, and later their INCLUSIVE
prefixes (the carry joined with the total). A later tile takes the nearest inclusive prefix and
folds the partial ones after it from left to right. The bits are the same whichever one it found.

The tile states start as zeros (INVALID): a tile counter, then an entry for each rank and lane. Each
64-bit descriptor of an entry holds a status and one word of the state, so no fence is needed: an
entry is complete when all its statuses agree.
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
from .items import ThreadItems, combine, identity, lane_start, normalize
from .variant import DESCRIPTOR, CudaScanVariant

INVALID, PARTIAL, INCLUSIVE = np.arange(3, dtype=WORD)
_HEADER = 128  # keeps the counter in a cache line of its own
_INT32 = np.dtype(np.int32)


class TileStates(NamedTuple):
    """The tile states in global memory, and the look-back's other arguments."""

    address: Values
    window: int  # how many earlier tiles of its strip a tile polls
    # The bytes from a lane's seed to its final state, or 0 for none. Only lanes that span several
    # threads, and are whole batches long, can store one.
    final_offset: Values
    ahead: int  # in tiles, from a block's own to the one that it prefetches


def window_for(variant: CudaScanVariant, tiling: Tiling) -> int:
    """Return the window. The more strips there are, the earlier a tile's predecessor started."""
    tuning = variant.tuning
    most = tuning.threads * variant.polls >> tiling.column_bits
    return min(ceil_div(tuning.window, tiling.strips) + 1, most)


def states_size(variant: CudaScanVariant, extent: Extent, tiling: Tiling) -> int:
    """Return the bytes of the tile states. A strip's last tile publishes nothing."""
    entries = (tiling.depth - 1) * extent.outer * extent.inner
    return _HEADER + entries * variant.entry_size


@jitable
def claim_tile(variant: CudaScanVariant, states: TileStates) -> Values:
    """Number tiles as their blocks start, so that none waits for a block that has not."""
    _increment_counter(variant, states)
    gpu.barrier()
    return _claimed_tile(variant)


@traced
def _increment_counter(variant: CudaScanVariant, states: TileStates) -> None:
    thread, shared = gpu.thread_index(), variant.shared
    gpu.when(
        thread == 0,
        lambda: gpu.store_shared(shared.tile_number, [gpu.atomic_add(states.address, 1)]),
    )
    # `latest` is cleared here because a barrier follows.
    gpu.when(thread < variant.strip, gpu.store_shared, shared.latest + thread * 4, [np.int32(0)])


@traced
def _claimed_tile(variant: CudaScanVariant) -> Values:
    return gpu.load_shared(variant.shared.tile_number, _INT32, 1)[0]


@jitable
def look_back(
    variant: CudaScanVariant,
    piece: Piece,
    tiling: Tiling,
    tile: Tile,
    items: ThreadItems,
    so_far: State,
    states: TileStates,
) -> State:
    """Return the carry into this thread's lane, given the tile's total through its own items."""
    is_last = _is_last_thread(variant, tile, items)
    if tile.rank == 0:
        carry = lane_start(variant, tile, items)
    else:
        if is_last:
            _publish(variant, piece, tiling, tile, states, PARTIAL, so_far)
        gpu.barrier()  # the table in shared memory is free from here on
        pending = _poll_window(variant, piece, tiling, tile, states, np.int32(-1))
        while pending:
            pending = _poll_window(variant, piece, tiling, tile, states, pending)
        gpu.barrier()
        carry = identity(variant)
        if is_last:
            start, stop, step = _since_inclusive(variant, states, tile)
            carry = normalize(variant, fold_table(variant, carry, start, stop, step))
    if is_last:
        prefix = combine(variant, carry, so_far)
        _publish(variant, piece, tiling, tile, states, INCLUSIVE, prefix)
        if states.final_offset != 0 and tile.rank + 1 == tiling.depth:
            _store_final(variant, tile, items, states, prefix)
    if tile.rank == 0:
        return carry
    if is_last:
        _share_carry(variant, tile, carry)
    gpu.barrier()
    return _shared_carry(variant, tile)


def _column(tile: Tile) -> Values:
    """Return this thread's lane: tiles that look back differ in their columns only."""
    return low_bits(gpu.thread_index(), tile.column_bits)


@traced
def _has_lane(tile: Tile) -> Values:
    return _column(tile) < tile.part.extent.inner


@traced
def _is_last_thread(variant: CudaScanVariant, tile: Tile, items: ThreadItems) -> Values:
    """Tell whether this thread has a lane's last items in the tile."""
    return (items.length > 0) & (items.step + items.length == tile.part.extent.length)


def _descriptors(
    variant: CudaScanVariant,
    piece: Piece,
    tiling: Tiling,
    tile: Tile,
    states: TileStates,
    rank: Values,
) -> list[Values]:
    lanes = piece.extent.outer * piece.extent.inner
    entry, entries = rank * lanes + tile.first_lane + _column(tile), (tiling.depth - 1) * lanes
    words = range(word_count(variant.operator))
    return [states.address + _HEADER + (word * entries + entry) * DESCRIPTOR for word in words]


@traced
def _publish(
    variant: CudaScanVariant,
    piece: Piece,
    tiling: Tiling,
    tile: Tile,
    states: TileStates,
    status: Values,
    state: State,
) -> None:
    def publish() -> None:
        descriptors = _descriptors(variant, piece, tiling, tile, states, tile.rank)
        words = to_words(variant.operator.normalize(state))
        for each, word in zip(descriptors, words, strict=True):
            gpu.store_relaxed(each, np.uint64(1 << 32) * status.astype(np.uint64) | word)

    gpu.when(tile.rank + 1 < tiling.depth, publish)


@traced
def _store_final(
    variant: CudaScanVariant, tile: Tile, items: ThreadItems, states: TileStates, final: State
) -> None:
    seed = tile.part.seeds.at(items.outer, 0, items.column)
    store_words(seed + states.final_offset, variant.operator.normalize(final))


@traced
def _poll_window(
    variant: CudaScanVariant,
    piece: Piece,
    tiling: Tiling,
    tile: Tile,
    states: TileStates,
    pending: Values,
) -> Values:
    """Copy to shared memory those of this thread's entries of the window that are ready.

    `pending` has a bit for each entry that is still wanted; the result has those that remain.
    The earliest entry is ready only if it is INCLUSIVE, so that the fold has somewhere to start.
    """
    window = _window_length(states, tile)
    polls = []
    for poll in range(variant.polls):
        index = gpu.thread_index() + poll * variant.tuning.threads
        entry = index >> tile.column_bits
        wanted = _has_lane(tile) & (entry < window) & (pending & 1 << poll != 0)
        addresses = _descriptors(variant, piece, tiling, tile, states, tile.rank - window + entry)
        polls.append((index, entry, wanted, [gpu.load_relaxed(at, wanted) for at in addresses]))
    remaining: Values = np.int32(0)
    for poll, (index, entry, wanted, descriptors) in enumerate(polls):
        status, *others = ((each >> np.uint64(32)).astype(WORD) for each in descriptors)
        for other in others:
            status = np.where(other == status, status, INVALID)
        ready = status >= np.where(entry == 0, INCLUSIVE, PARTIAL)
        state = from_words(variant.operator, [each.astype(WORD) for each in descriptors])
        gpu.when(ready, store_state, variant.shared.states, index, state)
        gpu.when(
            status == INCLUSIVE, gpu.atomic_max, variant.shared.latest + _column(tile) * 4, index
        )
        remaining = remaining | np.where(ready, 0, wanted.astype(np.int32) << poll)
    return remaining


def _window_length(states: TileStates, tile: Tile) -> Values:
    """Return the number of tiles in the window."""
    return np.minimum(tile.rank, states.window).astype(np.int32)


@traced
def _since_inclusive(
    variant: CudaScanVariant, states: TileStates, tile: Tile
) -> tuple[Values, Values, Values]:
    """Return the range of this lane's entries in the window, from its latest INCLUSIVE on."""
    (start,) = gpu.load_shared(variant.shared.latest + _column(tile) * 4, _INT32, 1)
    return start, _window_length(states, tile) << tile.column_bits, 1 << tile.column_bits


@traced
def _share_carry(variant: CudaScanVariant, tile: Tile, carry: State) -> None:
    store_state(variant.shared.carries, _column(tile), carry)


@traced
def _shared_carry(variant: CudaScanVariant, tile: Tile) -> State:
    return load_state(
        variant.operator, variant.shared.carries, np.where(_has_lane(tile), _column(tile), 0)
    )
