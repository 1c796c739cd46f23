"""Decoupled look-back: the carry into a tile from the earlier tiles of its strip, in one pass.

Each tile publishes its lanes' totals as PARTIAL as soon as it has them, and later their INCLUSIVE
prefixes (the carry joined with the total). A later tile takes the nearest inclusive prefix and
folds the partial ones after it from left to right. The bits are the same whichever one it found.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ....layout import Extent, Piece, ceil_div
from ....operators import State, Values
from ... import primitives as gpu
from ...states import load_state, store_state, store_words
from ...tiles import Tile, low_bits
from ...tiling import Tiling
from ..items import ThreadItems, lane_start
from ..prefixes import fold_table
from ..tile_states import HEADER, INCLUSIVE, PARTIAL, TileStates, decode, locate_entry, publish
from .variant import TiledScanVariant

_INT32 = np.dtype(np.int32)


class Distances(NamedTuple):
    """How far a block looks from its own tile, in tiles."""

    window: int  # the earlier ones of its strip that it polls
    ahead: int  # to the one that it prefetches


def window_for(variant: TiledScanVariant, tiling: Tiling) -> int:
    """Return the window. The more strips there are, the earlier a tile's predecessor started."""
    tuning = variant.tuning
    most = tuning.threads * variant.polls >> tiling.column_bits
    return min(ceil_div(tuning.window, tiling.strips) + 1, most)


def states_size(variant: TiledScanVariant, extent: Extent, tiling: Tiling) -> int:
    """Return the bytes of the tile states. A strip's last tile publishes nothing."""
    entries = (tiling.depth - 1) * extent.outer * extent.inner
    return HEADER + entries * variant.entry_size


def claim_tile(variant: TiledScanVariant, states: TileStates) -> Values:
    """Number tiles as their blocks start, so that none waits for a block that has not."""
    thread, shared = gpu.thread_index(), variant.shared
    gpu.when(
        thread == 0,
        lambda: gpu.store_shared(shared.tile_number, [gpu.atomic_add(states.address, 1)]),
    )
    # `latest` is cleared here because a barrier follows.
    gpu.when(thread < variant.strip, gpu.store_shared, shared.latest + thread * 4, [np.int32(0)])
    gpu.barrier()
    return gpu.load_shared(shared.tile_number, _INT32, 1)[0]


def look_back(
    variant: TiledScanVariant,
    piece: Piece,
    tiling: Tiling,
    tile: Tile,
    items: ThreadItems,
    so_far: State,
    states: TileStates,
    window: Values,
) -> State:
    """Return the carry into this thread's lane, given the tile's total through its own items."""
    operator, carries, column = variant.operator, variant.shared.carries, _column(tile)
    is_last = (items.length > 0) & (items.step + items.length == tile.part.extent.length)
    window = np.minimum(tile.rank, window).astype(np.int32)
    entry_at = partial(_entry, variant, piece, tiling, tile, states)

    def tell(status: Values, state: State) -> None:
        entry = entry_at(tile.rank)
        gpu.when(tile.rank + 1 < tiling.depth, publish, operator, entry, status, state)

    def from_earlier_tiles() -> State:
        gpu.when(is_last, tell, PARTIAL, so_far)
        gpu.barrier()  # the table in shared memory is free from here on
        poll = partial(_poll_window, variant, tile, window, entry_at)
        gpu.repeat(lambda pending: pending != 0, poll, np.int32(-1))
        gpu.barrier()
        fold = partial(_since_inclusive, variant, tile, window)
        return gpu.either(is_last, fold, lambda: operator.identity)

    def conclude() -> None:
        prefix, seed = operator.combine(carry, so_far), tile.part.seeds.at(items.outer, 0, column)
        tell(INCLUSIVE, prefix)
        is_final = (states.final_offset != 0) & (tile.rank + 1 == tiling.depth)
        gpu.when(is_final, store_words, seed + states.final_offset, operator.normalize(prefix))

    def from_last_thread() -> State:
        gpu.when(is_last, store_state, carries, column, carry)
        gpu.barrier()
        return load_state(operator, carries, np.where(_has_lane(tile), column, 0))

    carry = gpu.either(tile.rank != 0, from_earlier_tiles, lambda: lane_start(variant, tile, items))
    gpu.when(is_last, conclude)
    return gpu.either(tile.rank != 0, from_last_thread, lambda: carry)


def _column(tile: Tile) -> Values:
    """Return this thread's lane: the threads that share lanes take the columns in turn."""
    return low_bits(gpu.thread_index(), tile.column_bits)


def _has_lane(tile: Tile) -> Values:
    return _column(tile) < tile.part.extent.inner


def _entry(
    variant: TiledScanVariant,
    piece: Piece,
    tiling: Tiling,
    tile: Tile,
    states: TileStates,
    rank: Values,
) -> list[Values]:
    lanes = piece.extent.outer * piece.extent.inner
    index, entries = rank * lanes + tile.first_lane + _column(tile), (tiling.depth - 1) * lanes
    return locate_entry(variant.operator, states.address, entries, index)


def _poll_window(
    variant: TiledScanVariant,
    tile: Tile,
    window: Values,
    entry_at: Callable[[Values], list[Values]],
    pending: Values,
) -> Values:
    """Copy to shared memory those of this thread's entries of the window that are ready.

    `pending` has a bit for each entry that is still wanted; the result has those that remain.
    The earliest entry is ready only if it is INCLUSIVE, so that the fold has somewhere to start.
    """
    polls = []
    for poll in range(variant.polls):
        index = gpu.thread_index() + poll * variant.tuning.threads
        entry = index >> tile.column_bits
        wanted = _has_lane(tile) & (entry < window) & (pending & 1 << poll != 0)
        addresses = entry_at(tile.rank - window + entry)
        polls.append((index, entry, wanted, [gpu.load_relaxed(at, wanted) for at in addresses]))
    remaining: Values = np.int32(0)
    for poll, (index, entry, wanted, descriptors) in enumerate(polls):
        status, state = decode(variant.operator, descriptors)
        ready = status >= np.where(entry == 0, INCLUSIVE, PARTIAL)
        gpu.when(ready, store_state, variant.shared.states, index, state)
        gpu.when(
            status == INCLUSIVE, gpu.atomic_max, variant.shared.latest + _column(tile) * 4, index
        )
        remaining = remaining | np.where(ready, 0, wanted.astype(np.int32) << poll)
    return remaining


def _since_inclusive(variant: TiledScanVariant, tile: Tile, window: Values) -> State:
    """Fold this lane's entries in the window, from its latest INCLUSIVE on."""
    (start,) = gpu.load_shared(variant.shared.latest + _column(tile) * 4, _INT32, 1)
    indices = start, window << tile.column_bits, 1 << tile.column_bits
    operator, table = variant.operator, variant.shared.states
    carry = fold_table(operator, operator.identity, table, indices, variant.unroll)
    return operator.normalize(carry)
