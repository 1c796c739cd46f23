"""Prefixes among the segments of a lane: by shuffles within a warp, then across the warps.

Unless the operator is exact, both fold strictly from left to right, so that a prefix is to the
bit the last result before it.
"""

from typing import NamedTuple

import numpy as np

from ...compiler.tracing import jitable, traced
from ...operators import State, Values
from ...operators.base import choose
from .. import primitives as gpu
from ..states import load_state, shuffle_state, store_state
from ..tiles import Tile, low_bits
from ..tiling import WARP_BITS, bits
from .segments import identity
from .variant import BATCH, Variant


class _Place(NamedTuple):
    """A thread's neighbours, by their numbers. A run is the segments of a lane within a warp."""

    stride: Values  # from one segment of a lane to the next
    run_size: Values  # from one run of a lane to the next
    first_of_run: Values
    first_of_lane: Values


@traced
def _place(variant: Variant, tile: Tile) -> _Place:
    thread = gpu.thread_index()
    column = low_bits(thread, tile.column_bits)
    lane_bits = tile.column_bits + tile.step_bits - bits(variant.items)
    run_bits = np.maximum(np.minimum(lane_bits, WARP_BITS), tile.column_bits)
    firsts = ((thread >> size_bits << size_bits) + column for size_bits in (run_bits, lane_bits))
    return _Place(1 << tile.column_bits, 1 << run_bits, *firsts)


@jitable
def warp_prefix(variant: Variant, tile: Tile, total: State) -> State:
    """Fold the totals of the earlier segments of this thread's run."""
    place = _place(variant, tile)
    if _exactly_associative(variant):
        return _double_up(variant, place, total)
    distance, prefix = np.int32(0), identity(variant)
    last = np.int32(place.run_size - place.stride)
    while distance < last:
        distance, prefix = _take_from_warp(variant, place, distance, prefix, total)
    return prefix


@traced
def _exactly_associative(variant: Variant) -> Values:
    return np.bool_(variant.operator.exactly_associative)


@traced
def _double_up(variant: Variant, place: _Place, total: State) -> State:
    """Reach the prefix in five steps, by doubling the distance."""
    operator, thread = variant.operator, gpu.thread_index()

    def earlier(state: State, distance: Values) -> State:
        peer = thread - distance
        return choose(
            peer >= place.first_of_run, shuffle_state(operator, state, peer), operator.identity
        )

    for doubling in range(WARP_BITS):
        total = operator.combine(earlier(total, place.stride << doubling), total)
    return earlier(total, place.stride)


@traced
def _take_from_warp(
    variant: Variant, place: _Place, distance: Values, prefix: State, total: State
) -> tuple[Values, State]:
    operator, thread = variant.operator, gpu.thread_index()
    for _ in range(BATCH):
        peer = place.first_of_run + distance
        theirs = shuffle_state(operator, total, peer)
        prefix = choose(peer < thread, operator.combine(prefix, theirs), prefix)
        distance = distance + place.stride
    return distance, prefix


@jitable
def block_prefix(variant: Variant, tile: Tile, run_so_far: State) -> State:
    """Fold the totals of the earlier runs of this thread's lane."""
    _share(variant, run_so_far)
    gpu.barrier()
    place = _place(variant, tile)
    last_of_run = np.int32(place.first_of_lane + place.run_size - place.stride)
    return fold_table(variant, identity(variant), last_of_run, place.first_of_run, place.run_size)


@traced
def _share(variant: Variant, state: State) -> None:
    store_state(variant.shared.states, gpu.thread_index(), state)


@jitable
def fold_table(variant: Variant, state: State, start: Values, stop: Values, step: Values) -> State:
    """Take in a range of the states in shared memory."""
    index = start
    while index < np.int32(stop - (BATCH - 1) * step):
        index, state = _take_batch(variant, index, step, state)
    while index < stop:
        index, state = _take_one(variant, index, step, state)
    return state


@traced
def _take_one(variant: Variant, index: Values, step: Values, state: State) -> tuple[Values, State]:
    taken = load_state(variant.operator, variant.shared.states, index)
    return index + step, variant.operator.combine(state, taken)


@traced
def _take_batch(
    variant: Variant, index: Values, step: Values, state: State
) -> tuple[Values, State]:
    for _ in range(BATCH):
        index, state = _take_one(variant, index, step, state)
    return index, state
