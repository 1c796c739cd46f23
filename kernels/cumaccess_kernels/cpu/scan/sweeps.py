"""The two inner loops, which scan one block of a bundle of lanes.

Both show `combine(carry, local)`, where `local` starts afresh in each block, and both leave a whole
block's last `local` in `totals`. So a block's total does not depend on the blocks before it.
"""

from functools import reduce
from operator import or_

import numpy as np

from ...compiler.memory import prefetch
from ...compiler.tracing import jitable, traced
from ...compiler.values import either, repeat
from ...layout import Piece
from ...operators import Operator, State, Values
from ...operators.base import UNSETTLED, choose
from ...operators.words import to_bits
from ..rows import load_state, store_state
from ..vectors import WIDTH, cheapest, pick, scan_vector, spread
from . import segments
from .variant import Slots, Variant

_PAIR = 2 * WIDTH  # two vectors at once hide each other's latency


@jitable
def sweep_along(variant: Variant, block: Piece, carries: int, totals: int, slots: Slots) -> None:
    """Scan lane after lane, a vector of steps at a time."""
    length = block.extent.length
    stride = _stride(variant)
    whole = length & -stride
    for lane in range(block.extent.inner):
        carry, local = _begin_lane(variant, carries, lane)
        for step in range(0, whole, stride):
            local = _along_run(variant, block, lane, step, carry, local)
            if (step + stride) % UNSETTLED == 0:
                local = _settle(variant, local)
        if whole == length:
            _end_lane(variant, totals, lane, local)
            continue
        # Only a lane's last block gets here, and nothing asks for its total.
        for step in range(whole, length, WIDTH):
            local = _along_end(variant, block, lane, step, carry, local)


@jitable
def sweep_across(variant: Variant, block: Piece, carries: int, totals: int, slots: Slots) -> None:
    """Scan WIDTH lanes at a time: step after step or, if they are few, many steps in registers."""
    length, lanes = block.extent.length, block.extent.inner
    whole, depth = lanes & -WIDTH, _depth(variant)
    clear(variant, totals, lanes)
    for first in range(0, length, depth):
        stop = first + 1 if depth == 1 else min(first + depth, length)
        for lane in range(0, whole, WIDTH):
            _across(variant, block, lane, (first, stop), WIDTH, carries, totals)
        if whole < lanes:
            _across(variant, block, whole, (first, stop), lanes - whole, carries, totals)
        if stop % UNSETTLED == 0:
            for lane in range(0, lanes, WIDTH):
                _settle_row(variant, totals, lane)


@jitable
def clear(variant: Variant, row: int, slots: int) -> None:
    """Fill a row with the identity."""
    for slot in range(0, slots, WIDTH):
        _clear(variant, row, slot)


@traced
def _stride(variant: Variant) -> Values:
    return np.int64(segments.STEPS if variant.in_segments else _PAIR)


@traced
def _depth(variant: Variant) -> Values:
    return np.int64(UNSETTLED if variant.narrow else 1)


@traced
def _begin_lane(variant: Variant, carries: Values, lane: Values) -> tuple[State, State]:
    return spread(load_state(variant.operator, carries, lane)), spread(variant.operator.identity)


@traced
def _end_lane(variant: Variant, totals: Values, lane: Values, local: State) -> None:
    store_state(variant.operator, totals, lane, pick(local, 0))


@traced
def _settle(variant: Variant, state: State) -> State:
    return variant.operator.settle(state)


@traced
def _settle_row(variant: Variant, totals: Values, lane: Values) -> None:
    operator = variant.operator
    store_state(operator, totals, lane, operator.settle(load_state(operator, totals, lane, WIDTH)))


@traced
def _clear(variant: Variant, totals: Values, lane: Values) -> None:
    store_state(variant.operator, totals, lane, spread(variant.operator.identity))


@traced
def _along_run(
    variant: Variant, block: Piece, lane: Values, step: Values, carry: State, local: State
) -> State:
    if variant.in_segments:
        return segments.scan_segments(variant, block, lane, step, carry, local)
    return _along(variant, block, lane, step, carry, local, np.int64(_PAIR), _PAIR)


@traced
def _along_end(
    variant: Variant, block: Piece, lane: Values, step: Values, carry: State, local: State
) -> State:
    filled = np.minimum(block.extent.length - step, WIDTH)
    return _along(variant, block, lane, step, carry, local, filled, WIDTH)


def _along(
    variant: Variant,
    block: Piece,
    lane: Values,
    step: Values,
    carry: State,
    local: State,
    filled: Values,
    width: int,
) -> State:
    """Scan a vector of steps, and return the next `local`. It and `carry` are uniform vectors."""
    operator, places = variant.operator, np.arange(width)
    everywhere = (places % WIDTH).tolist()
    elements, target = variant.locate(block, lane, step, filled, width)

    def scan(way: Operator) -> State:
        states = scan_vector(way, spread(way.lift(elements), width))
        if variant.writes:
            before, start = (pick(each, everywhere) for each in (carry, local))
            shown = way.combine(start, states)
            if variant.exclusive:
                shown = choose(places == 0, start, pick(shown, [0, *range(width - 1)]))
            # A shortcut cannot take in what earlier vectors left.
            target.store(*variant.output(operator.combine(before, shown), elements))
        return way.combine(local, pick(states, [width - 1] * WIDTH))

    def stand_still() -> State:
        if variant.writes:
            shown = pick(operator.combine(carry, local), everywhere)
            target.store(*variant.output(shown, elements))
        return local

    if width == WIDTH or not operator.selects:
        return cheapest(operator, elements, scan)
    start = pick(local, everywhere)
    taken = operator.combine(start, spread(operator.lift(elements), width))
    moves = reduce(or_, (to_bits(a) != to_bits(b) for a, b in zip(start, taken, strict=True)))
    return either(moves.any() == 0, stand_still, lambda: scan(operator))


@traced
def _across(
    variant: Variant,
    block: Piece,
    lane: Values,
    steps: tuple[Values, Values],
    filled: Values,
    carries: Values,
    totals: Values,
) -> None:
    operator, (first, stop) = variant.operator, steps
    carry, start = (load_state(operator, row, lane, WIDTH) for row in (carries, totals))

    def take(current: tuple[Values, State]) -> tuple[Values, State]:
        step, before = current
        elements, target = variant.locate(block, lane, step, filled, WIDTH)
        if not variant.narrow:  # the processor's own prefetching loses track between rows
            prefetch(block.source.at(0, step + 1, lane))
            prefetch(block.target.at(0, step + 1, lane))
        after = cheapest(
            operator, elements, lambda way: spread(way.combine(before, way.lift(elements)))
        )
        if variant.writes:
            shown = operator.combine(carry, before if variant.exclusive else after)
            target.store(*variant.output(shown, elements))
        return step + 1, after

    _, total = repeat(lambda current: current[0] < stop, take, (first, start))
    store_state(operator, totals, lane, total)
