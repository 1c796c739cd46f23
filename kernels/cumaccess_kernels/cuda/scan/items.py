"""One thread's items: consecutive steps of one lane, held in shared memory."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...jobs import Operand, is_last
from ...layout import OPERANDS, SOURCE
from ...operators import Element, Maximum, Minimum, Operator, State, Values
from ...operators.base import UNNORMALIZED
from ...operators.missing import without_skip
from ...operators.words import WORD, from_bits, resized, to_bits, word_count
from .. import primitives as gpu
from ..elements import store_entry, store_outputs
from ..states import load_seed
from ..tiles import Tile
from .operands import element_at, read_beyond, read_per_lane, reordered
from .variant import CudaScanVariant, Plane


class ThreadItems(NamedTuple):
    """Where a thread's items lie in their tile."""

    outer: Values
    step: Values
    column: Values
    length: Values  # the items inside the array; less than 1 if there are none
    # Locates a plane's slots for the batch from an item on: each one, or each chunk of them.
    offsets: Callable[[Plane, Values], list[Values]]
    flags: tuple[Values, ...] = ()  # for each of the variant's flags, a bit for each item


def lane_start(variant: CudaScanVariant, tile: Tile, items: ThreadItems) -> State:
    """Return the state before the first element of the items' lane."""
    seeds = tile.part.seeds
    at, lacks = seeds.at(items.outer, 0, items.column), (seeds.address == 0) | (items.length <= 0)
    return load_seed(variant.operator, variant.exclusive, at, lacks)


def thread_reduce(variant: CudaScanVariant, tile: Tile, items: ThreadItems) -> State:
    """Return the items' total. That of a lane's last thread may include slots beyond its end."""

    def fold(chosen: Operator, batch: _Batch, total: State) -> State:
        return reduce(partial(_take, chosen), batch.elements, total)

    operator = variant.operator
    return operator.normalize(_sweep(variant, tile, items, fold, operator.identity))


def thread_scan(
    variant: CudaScanVariant, tile: Tile, items: ThreadItems, prefixes: tuple[State, ...]
) -> None:
    """Replace a thread's items by their results.

    `prefixes` go from the nearest (in the warp) to the furthest (before the tile), and are combined
    one by one. Joining them first would round differently from the way that the next thread's
    prefixes were formed, and a sum of non-negative values could then step back.
    """
    operator, start = variant.operator, variant.operator.identity
    if operator.joins_prefixes:
        start, prefixes = operator.normalize(reduce(operator.combine, reversed(prefixes))), ()
    # An operator's own way gives states that are fit only for its `finish`.
    prefixed = (Operator if variant.summarizes or variant.has_outputs else type(operator)).prefixed

    def scan(chosen: Operator, batch: _Batch, local: State) -> State:
        states = list(accumulate(batch.elements, partial(_take, chosen), initial=local))
        output = states[:-1] if variant.exclusive else states[1:]
        output = [prefixed(operator, prefixes, state) for state in output]
        (_write_entries if variant.summarizes else _write)(variant, tile, items, batch, output)
        return states[-1]

    _sweep(variant, tile, items, scan, start)


def _take(operator: Operator, state: State, element: Element) -> State:
    """Add an element to a state. To skip one, a branch is cheaper than selects of a wide state."""

    def take(chosen: Operator) -> State:
        return operator.combine(state, chosen.lift(element))

    plain = without_skip(operator)
    if plain == operator or word_count(operator) <= 4:
        return take(operator)
    return gpu.either(operator.lacks(element) == 0, lambda: take(plain), lambda: take(operator))


def with_shortcut(
    operator: Operator, elements: list[Element], span: int, work: Callable[[Operator], State]
) -> State:
    """Call `work` with the operator's shortcut if that takes all the elements, else with itself.

    `span` is the most elements that a state takes before it is normalized.
    """
    if (shortcut := operator.shortcut) is None:
        return work(operator)
    refused = reduce(np.bitwise_or, (shortcut.refuses(e.replace(span=span)) for e in elements))
    return gpu.either(refused == 0, lambda: work(shortcut.operator), lambda: work(operator))


class _Batch(NamedTuple):
    """A few consecutive items."""

    first: Values
    elements: list[Element]


def _sweep(
    variant: CudaScanVariant,
    tile: Tile,
    items: ThreadItems,
    work: Callable[[Operator, _Batch, State], State],
    start: State,
) -> State:
    """Fold `work` over the items' batches, with the operator's shortcut for those that it takes."""
    operator = variant.operator
    is_small = type(operator) in (Minimum, Maximum) and start[0].dtype.itemsize < WORD.itemsize
    if is_small and not variant.has_outputs:
        # The compiler would widen both small integers anew for each comparison.
        operator, start = replace(operator, dtype=np.dtype(np.int32)), (start[0].astype(np.int32),)
    per_lane = read_per_lane(variant, tile, (items.outer, 0, items.column), items.length > 0)
    last = items.outer, items.step + items.length - 1, items.column
    beyond = read_beyond(variant, tile, last, items.length > 0)

    def take(current: tuple[Values, State]) -> tuple[Values, State]:
        first, state = current
        batch, stop = _read(variant, tile, items, first, per_lane, beyond), first + variant.batch
        span = min(variant.max_items, UNNORMALIZED)
        state = with_shortcut(operator, batch.elements, span, lambda e: work(e, batch, state))
        if variant.max_items <= UNNORMALIZED or not operator.shortcut:
            return stop, state
        return stop, gpu.either(
            stop & UNNORMALIZED - 1 != 0, lambda: state, lambda: operator.normalize(state)
        )

    _, end = gpu.repeat(lambda current: current[0] < items.length, take, (np.int32(0), start))
    return tuple(field.astype(own.dtype) for field, own in zip(end, operator.identity, strict=True))


def _read(
    variant: CudaScanVariant,
    tile: Tile,
    items: ThreadItems,
    first: Values,
    per_lane: dict[Operand, Values],
    beyond: Values,
) -> _Batch:
    staged = {}
    for plane in variant.planes:
        if plane.read:
            offsets = items.offsets(plane, first)
            width = variant.batch // len(offsets)
            slots = [slot for at in offsets for slot in gpu.load_shared(at, plane.slot, width)]
            which, values = plane.read.which, [from_bits(slot, plane.read.dtype) for slot in slots]
            lags = which >= OPERANDS and variant.operands[which - OPERANDS].lags
            own = variant, items, plane, first
            staged[which] = _lagged(*own, values, beyond) if lags else values
    flags = [(each >> first.astype(each.dtype)).astype(WORD) for each in items.flags]
    elements = []
    for k, value in enumerate(staged.pop(SOURCE)):
        known = per_lane | {variant.operands[at - OPERANDS]: each[k] for at, each in staged.items()}
        known |= zip(variant.flags, (each & 1 << k != 0 for each in flags), strict=True)
        at = items.outer, items.step + first + k, items.column
        elements.append(element_at(variant, tile, value, known, at, first + k < items.length))
    return _Batch(first, elements)


def _lagged(
    variant: CudaScanVariant,
    items: ThreadItems,
    plane: Plane,
    first: Values,
    values: list[Values],
    beyond: Values,
) -> list[Values]:
    """Move a batch's values back by one step. The next batch has not been written over yet."""
    later = np.where(first + variant.batch < items.length, first + variant.batch, first)
    (slot,) = gpu.load_shared(items.offsets(plane, later)[0], plane.slot, 1)
    moved = enumerate([*values[1:], from_bits(slot, beyond.dtype)], 1)
    return [np.where(first + k < items.length, value, beyond) for k, value in moved]


def _write(
    variant: CudaScanVariant, tile: Tile, items: ThreadItems, batch: _Batch, output: list[State]
) -> None:
    for plane in variant.planes:
        if plane.written and plane.written.writes:
            results = map(plane.written.writes.output, output, batch.elements)
            slots = [resized(to_bits(result), plane.slot.itemsize) for result in results]
            offsets = items.offsets(plane, batch.first)
            width = len(slots) // len(offsets)
            for k, offset in reversed(list(enumerate(offsets))):  # so that the true last step wins
                gpu.store_shared(offset, slots[k * width :][:width])
    if any(each.writes and at not in variant.staged for at, each in enumerate(variant.operands)):
        for k, (state, element) in enumerate(zip(output, batch.elements, strict=True)):
            at = items.outer, items.step + batch.first + k, items.column
            wanted = batch.first + k < items.length
            place = reordered(variant, tile, at, wanted)
            given = variant, tile.part, place, element, state, variant.staged
            gpu.when(wanted, store_outputs, *given)


def _write_entries(
    variant: CudaScanVariant, tile: Tile, items: ThreadItems, batch: _Batch, output: list[State]
) -> None:
    at = items.outer, 0, items.column
    for k, (state, element) in enumerate(zip(output, batch.elements, strict=True)):
        wanted = is_last(element) & (batch.first + k < items.length)
        gpu.when(wanted, store_entry, variant, tile.part, at, element, state)
