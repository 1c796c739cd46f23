"""One thread's work: a segment, which is a run of steps of one lane, held in shared memory."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import jitable, traced
from ...jobs import is_last
from ...operators import Element, State, Values
from ...operators.words import from_bits, from_words, resized, to_bits
from .. import primitives as gpu
from ..states import load_words
from ..tiles import Tile, coordinates, inside, low_bits
from ..tiling import bits
from .sides import element_at, store_entry
from .staging import slot_offset
from .variant import BATCH, Variant


class Segment(NamedTuple):
    """Where a segment lies in its tile."""

    slot: Values  # of its first step
    outer: Values
    step: Values
    column: Values
    length: Values  # inside the array


@traced
def segment_bits(variant: Variant, tile: Tile) -> Values:
    """Return the exponent of a segment's length: a thread's whole share, or a shorter lane."""
    return np.minimum(tile.step_bits, bits(variant.items))


@traced
def segment_numbers(variant: Variant, tile: Tile) -> tuple[Values, Values, Values]:
    """Return the range of this thread's segments. It has several only where lanes are short."""
    threads = np.int32(variant.tuning.threads)
    return gpu.thread_index(), threads * variant.items >> segment_bits(variant, tile), threads


@traced
def find_segment(variant: Variant, tile: Tile, number: Values) -> Segment:
    """Return a segment by its number, which counts columns fastest, then along the lanes."""
    size_bits = segment_bits(variant, tile)
    column = low_bits(number, tile.column_bits)
    slot = (number - column << size_bits) + column
    place = coordinates(tile, slot)
    length: Values = np.minimum(tile.part.extent.length - place[1], 1 << size_bits)
    return Segment(slot, *place, np.where(inside(tile, slot), length, 0))


@traced
def identity(variant: Variant) -> State:
    """Return the operator's identity."""
    return variant.operator.identity


@traced
def combine(variant: Variant, left: State, right: State) -> State:
    """Combine two states."""
    return variant.operator.combine(left, right)


@traced
def settle(variant: Variant, state: State) -> State:
    """Settle a state."""
    return variant.operator.settle(state)


@jitable
def lane_start(variant: Variant, tile: Tile, segment: Segment) -> State:
    """Return the state before the first element of a segment's lane."""
    if tile.part.seeds.address != 0 and segment.length > 0:
        return _seed(variant, tile, segment)
    return _unseeded(variant)


@traced
def _unseeded(variant: Variant) -> State:
    return variant.operator.start(variant.exclusive)


@traced
def _seed(variant: Variant, tile: Tile, segment: Segment) -> State:
    at = tile.part.seeds.at(segment.outer, 0, segment.column)
    return from_words(variant.operator, load_words(variant.operator, at))


@jitable
def fold_segment(variant: Variant, tile: Tile, segment: Segment) -> State:
    """Return a segment's total. That of a lane's last segment may take in slots beyond its end."""
    step, total = np.int32(0), identity(variant)
    while step < segment.length:
        step, total = _fold_batch(variant, tile, segment, step, total)
    return settle(variant, total)


@jitable
def scan_segment(
    variant: Variant, tile: Tile, segment: Segment, prefixes: tuple[State, ...]
) -> None:
    """Replace a segment's elements by their results.

    `prefixes` go from the nearest (in the warp) to the furthest (before the tile), and are taken
    in one by one. Joining them first would round differently from the way that the next
    segment's prefixes were formed, and a sum of non-negative values could then step back.
    """
    local, remaining = _regroup(variant, prefixes)
    step = np.int32(0)
    while step < segment.length:
        step, local = _scan_batch(variant, tile, segment, step, local, remaining)


@traced
def _regroup(variant: Variant, prefixes: tuple[State, ...]) -> tuple[State, tuple[State, ...]]:
    """Return the state to start from, and the prefixes that each result must still take in."""
    operator = variant.operator
    if operator.regroups:
        return reduce(operator.combine, reversed(prefixes)), ()
    return operator.identity, prefixes


def _batch(
    variant: Variant, tile: Tile, segment: Segment, first: Values
) -> list[tuple[Values, Element, State]]:
    """Read a few steps: the offset, the element and the state of each."""
    batch = []
    start = slot_offset(variant, segment.slot + (first << tile.column_bits))
    for k in range(BATCH):
        offset = start + slot_offset(variant, k << tile.column_bits)
        value = from_bits(gpu.load_shared(offset, variant.slot), variant.source)
        at = segment.outer, segment.step + first + k, segment.column
        element = element_at(variant, tile, value, at, first + k < segment.length)
        batch.append((offset, element, variant.operator.lift(element)))
    return batch


@traced
def _fold_batch(
    variant: Variant, tile: Tile, segment: Segment, first: Values, total: State
) -> tuple[Values, State]:
    for _, _, state in _batch(variant, tile, segment, first):
        total = variant.operator.combine(total, state)
    return first + BATCH, total


@traced
def _scan_batch(
    variant: Variant,
    tile: Tile,
    segment: Segment,
    first: Values,
    local: State,
    prefixes: tuple[State, ...],
) -> tuple[Values, State]:
    operator = variant.operator
    for k, (offset, element, state) in enumerate(_batch(variant, tile, segment, first)):
        before, local = local, operator.combine(local, state)
        shown = before if variant.exclusive else local
        for prefix in prefixes:
            shown = operator.combine(prefix, shown)
        if variant.summarizes:
            wanted = is_last(element) & (first + k < segment.length)
            at = segment.outer, 0, segment.column
            gpu.when(wanted, store_entry, variant, tile, at, element, shown)
        else:
            result = to_bits(operator.finish(shown, element))
            gpu.store_shared(offset, resized(result, variant.slot.itemsize))
    return first + BATCH, local
