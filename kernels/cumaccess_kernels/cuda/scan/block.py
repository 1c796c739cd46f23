"""The exclusive scan of a lane's thread totals: by shuffles within a warp, then across warps.

Unless the operator `joins_prefixes`, both fold strictly from left to right, so that a prefix
is to the bit the last result before it.
"""

from typing import NamedTuple

import numpy as np

from ...compiler.tracing import jitable, traced
from ...operators import Operator, State, Values
from ...operators.base import choose
from .. import primitives as gpu
from ..states import load_state, shuffle_state, store_state
from ..tiles import Tile, low_bits
from ..tiling import WARP_BITS, bits
from .items import identity
from .variant import BATCH, CudaScanVariant


class _Neighbours(NamedTuple):
    """Thread numbers and distances. A run is the threads that share a lane within one warp."""

    stride: Values  # from one thread of a lane to the next
    run_size: Values  # from one run of a lane to the next
    first_of_run: Values
    first_of_lane: Values


@traced
def _place(variant: CudaScanVariant, tile: Tile) -> _Neighbours:
    thread = gpu.thread_index()
    column = low_bits(thread, tile.column_bits)
    lane_bits = tile.column_bits + tile.step_bits - bits(variant.items_per_thread)
    run_bits = np.maximum(np.minimum(lane_bits, WARP_BITS), tile.column_bits)
    firsts = ((thread >> size_bits << size_bits) + column for size_bits in (run_bits, lane_bits))
    return _Neighbours(1 << tile.column_bits, 1 << run_bits, *firsts)


@traced
def warp_prefix(variant: CudaScanVariant, tile: Tile, total: State) -> State:
    """Fold the totals of the earlier threads in this thread's run."""
    scan = _kogge_stone if variant.operator.joins_prefixes else _pass_along
    return scan(variant.operator, _place(variant, tile), total)


def _kogge_stone(operator: Operator, place: _Neighbours, total: State) -> State:
    """Find the prefix in five steps, by a Kogge-Stone scan."""
    for doubling in range(WARP_BITS):
        total = operator.combine(_earlier(operator, place, total, place.stride << doubling), total)
    return _earlier(operator, place, total, place.stride)


def _pass_along(operator: Operator, place: _Neighbours, total: State) -> State:
    """Extend the neighbour's prefix by its total, again and again. Each turn settles one thread.

    That total stays the same, so the compiler does the work on it just once.
    """
    before = _earlier(operator, place, total, place.stride)
    peer = np.maximum(gpu.thread_index() - place.stride, place.first_of_run)

    def take(current: tuple[Values, State]) -> tuple[Values, State]:
        settled, prefix = current
        for _ in range(BATCH):
            prefix = operator.combine(shuffle_state(operator, prefix, peer), before)
        return settled + BATCH * place.stride, prefix

    start = place.stride, operator.identity
    return gpu.repeat(lambda current: current[0] < place.run_size, take, start)[1]


def _earlier(operator: Operator, place: _Neighbours, state: State, distance: Values) -> State:
    """Return the state of an earlier thread in the run, or the identity."""
    peer = gpu.thread_index() - distance
    theirs = shuffle_state(operator, state, peer)
    return choose(peer >= place.first_of_run, theirs, operator.identity)


@jitable
def block_prefix(variant: CudaScanVariant, tile: Tile, run_so_far: State) -> State:
    """Fold the totals of the earlier runs of this thread's lane."""
    _store_total(variant, run_so_far)
    gpu.barrier()
    place = _place(variant, tile)
    last_of_run = np.int32(place.first_of_lane + place.run_size - place.stride)
    return fold_table(variant, identity(variant), last_of_run, place.first_of_run, place.run_size)


@traced
def _store_total(variant: CudaScanVariant, state: State) -> None:
    store_state(variant.shared.states, gpu.thread_index(), state)


@jitable
def fold_table(
    variant: CudaScanVariant, state: State, start: Values, stop: Values, step: Values
) -> State:
    """Fold a range of the states in shared memory into `state`."""
    index = start
    while index < np.int32(stop - (_unroll(variant) - 1) * step):
        index, state = _fold_batch(variant, index, step, state)
    while index < stop:
        index, state = _fold_one(variant, index, step, state)
    return state


@traced
def _unroll(variant: CudaScanVariant) -> Values:
    return np.int32(variant.unroll)


@traced
def _fold_one(
    variant: CudaScanVariant, index: Values, step: Values, state: State
) -> tuple[Values, State]:
    taken = load_state(variant.operator, variant.shared.states, index)
    return index + step, variant.operator.combine(state, taken)


@traced
def _fold_batch(
    variant: CudaScanVariant, index: Values, step: Values, state: State
) -> tuple[Values, State]:
    for _ in range(variant.unroll):
        index, state = _fold_one(variant, index, step, state)
    return index, state
