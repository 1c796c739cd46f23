"""One thread's work: a segment, which is a run of steps of one lane, held in shared memory."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import jitable, traced
from ...jobs import is_last
from ...operators import Element, Maximum, Minimum, Operator, State, Values
from ...operators.base import UNNORMALIZED
from ...operators.words import WORD, from_bits, from_words, resized, to_bits
from .. import primitives as gpu
from ..states import load_words
from ..tiles import Tile, coordinates, inside, low_bits
from ..tiling import bits
from .operands import element_at, read_flags, store_entry
from .staging import as_stored, slot_offset
from .variant import Variant


class Segment(NamedTuple):
    """Where a segment lies in its tile."""

    slot: Values  # of its first step
    outer: Values
    step: Values
    column: Values
    length: Values  # inside the array, or less than 1 if it lies outside
    flags: tuple[Values, ...]  # for each of the variant's, a bit for each step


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
    size_bits, column = segment_bits(variant, tile), low_bits(number, tile.column_bits)
    slot = (number - column << size_bits) + column
    if variant.stretches:
        spread = bits(variant.tuning.threads * variant.batch) - tile.column_bits
        size = ((tile.part.extent.length - 1 >> spread) + 1) * variant.batch
        place = np.int32(0), (number >> tile.column_bits) * size, column
        is_inside = column < tile.part.extent.inner
    else:
        size, place, is_inside = 1 << size_bits, coordinates(tile, slot), inside(tile, slot)
    length = np.where(is_inside, np.minimum(tile.part.extent.length - place[1], size), 0)
    return Segment(slot, *place, length, read_flags(variant, tile, place, length))


@traced
def identity(variant: Variant) -> State:
    """Return the operator's identity."""
    return variant.operator.identity


@traced
def combine(variant: Variant, left: State, right: State) -> State:
    """Combine two states."""
    return variant.operator.combine(left, right)


@traced
def normalize(variant: Variant, state: State) -> State:
    """Settle a state."""
    return variant.operator.normalize(state)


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


@traced
def fold_segment(variant: Variant, tile: Tile, segment: Segment) -> State:
    """Return a segment's total. That of a lane's last segment may take in slots beyond its end."""

    def fold(way: Operator, batch: _Batch, total: State) -> State:
        return reduce(way.combine, map(way.lift, batch.elements), total)

    return normalize(variant, _sweep(variant, tile, segment, fold, identity(variant)))


@traced
def scan_segment(
    variant: Variant, tile: Tile, segment: Segment, prefixes: tuple[State, ...]
) -> None:
    """Replace a segment's elements by their results.

    `prefixes` go from the nearest (in the warp) to the furthest (before the tile), and are taken
    in one by one. Joining them first would round differently from the way that the next
    segment's prefixes were formed, and a sum of non-negative values could then step back.
    """
    operator, start = variant.operator, identity(variant)
    if operator.exactly_associative:
        start, prefixes = operator.normalize(reduce(operator.combine, reversed(prefixes))), ()

    def scan(way: Operator, batch: _Batch, local: State) -> State:
        states = list(accumulate(map(way.lift, batch.elements), way.combine, initial=local))
        shown = states[:-1] if variant.exclusive else states[1:]
        for prefix in prefixes:
            shown = [operator.combine(prefix, state) for state in shown]
        (_write_entries if variant.summarizes else _write)(variant, tile, segment, batch, shown)
        return states[-1]

    _sweep(variant, tile, segment, scan, start)


class _Batch(NamedTuple):
    """A few steps of a segment."""

    first: Values
    offsets: list[Values]  # of each chunk of their slots
    elements: list[Element]


def _sweep(
    variant: Variant,
    tile: Tile,
    segment: Segment,
    work: Callable[[Operator, _Batch, State], State],
    start: State,
) -> State:
    """Hand a state through a segment's batches, by the operator's shortcut where it takes them."""
    operator = variant.operator
    if type(operator) in (Minimum, Maximum) and start[0].dtype.itemsize < WORD.itemsize:
        # The compiler would widen both small integers anew for each comparison.
        operator, start = replace(operator, dtype=np.dtype(np.int32)), (start[0].astype(np.int32),)

    def take(current: tuple[Values, State]) -> tuple[Values, State]:
        first, state = current
        batch, stop = _read(variant, tile, segment, first), first + variant.batch
        if (shortcut := operator.shortcut) is None:
            return stop, work(operator, batch, state)
        fits = reduce(np.bitwise_or, map(shortcut.refuses, batch.elements)) == 0
        state = gpu.either(
            fits,
            lambda: work(shortcut.operator, batch, state),
            lambda: work(operator, batch, state),
        )
        if variant.longest <= UNNORMALIZED:
            return stop, state
        return stop, gpu.either(
            stop & UNNORMALIZED - 1 != 0, lambda: state, lambda: operator.normalize(state)
        )

    _, end = gpu.repeat(lambda current: current[0] < segment.length, take, (np.int32(0), start))
    return tuple(field.astype(own.dtype) for field, own in zip(end, identity(variant), strict=True))


def _offsets(variant: Variant, tile: Tile, segment: Segment, first: Values) -> list[Values]:
    """Locate the slots of a batch: each chunk of them if they are adjacent, or else each one."""
    if variant.form == "packed":
        stored, (_, length, inner) = as_stored(variant, tile), tile.part.extent
        start = (segment.outer * length + segment.step) * inner + segment.column
        # Steps beyond the end, whose slots are another lane's, stand on the last one.
        taken = (np.minimum(first + k, segment.length - 1) for k in range(variant.batch))
        return [slot_offset(variant, stored, start + step * inner) for step in taken]
    pitch = variant.slot.itemsize << tile.column_bits
    offset = slot_offset(variant, tile, segment.slot) ^ first * pitch
    steps = range(0, variant.batch, variant.chunk if variant.form == "along" else 1)
    return [offset ^ k * pitch for k in steps]


def _read(variant: Variant, tile: Tile, segment: Segment, first: Values) -> _Batch:
    offsets = _offsets(variant, tile, segment, first)
    width = variant.batch // len(offsets)
    slots = [slot for at in offsets for slot in gpu.load_shared(at, variant.slot, width)]
    flags = [(each >> first.astype(each.dtype)).astype(WORD) for each in segment.flags]
    elements = []
    for k, slot in enumerate(slots):
        at = segment.outer, segment.step + first + k, segment.column
        known = [each & 1 << k != 0 for each in flags]
        value, wanted = from_bits(slot, variant.source), first + k < segment.length
        elements.append(element_at(variant, tile, value, known, at, wanted))
    return _Batch(first, offsets, elements)


def _write(
    variant: Variant, tile: Tile, segment: Segment, batch: _Batch, shown: list[State]
) -> None:
    results = map(variant.operator.finish, shown, batch.elements)
    slots = [resized(to_bits(result), variant.slot.itemsize) for result in results]
    width = len(slots) // len(batch.offsets)
    for k, offset in reversed(list(enumerate(batch.offsets))):  # so that the last step's stays
        gpu.store_shared(offset, slots[k * width :][:width])


def _write_entries(
    variant: Variant, tile: Tile, segment: Segment, batch: _Batch, shown: list[State]
) -> None:
    at = segment.outer, 0, segment.column
    for k, (state, element) in enumerate(zip(shown, batch.elements, strict=True)):
        wanted = is_last(element) & (batch.first + k < segment.length)
        gpu.when(wanted, store_entry, variant, tile, at, element, state)
