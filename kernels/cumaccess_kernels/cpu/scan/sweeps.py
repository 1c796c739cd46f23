"""The two inner loops, which scan one block of a bundle of lanes.

Both output `combine(carry, local)`, where `local` restarts in each block, and both leave a whole
block's last `local` in `totals`. So a block's total does not depend on the blocks before it.
If the variant `runs_on`, the carry is the `local` instead, and the totals stay blank.
"""

from functools import reduce
from operator import or_

import numpy as np

from ...compiler.memory import prefetch
from ...compiler.values import either
from ...layout import Piece
from ...operators import Operator, State, Values
from ...operators.base import UNNORMALIZED
from ...operators.words import to_bits
from ..loops import fold, loop, only_if, vectors
from ..pages import Turns
from ..rows import fill_row, load_state, store_state
from ..vectors import WIDTH, broadcast, last_of_scan, pick, scan_vector, shifted, with_shortcut
from . import raking
from .variant import CpuScanVariant, Slots, carried

_PAIR = 2 * WIDTH  # two vectors at once hide each other's latency


def sweep_along(
    variant: CpuScanVariant, block: Piece, carries: Values, totals: Values, slots: Slots
) -> None:
    """Scan lane after lane, a vector of steps at a time."""
    for lane in loop(0, block.extent.inner):
        _scan_lane(variant, block, lane, carries, totals)


def sweep_across(
    variant: CpuScanVariant,
    block: Piece,
    carries: Values,
    totals: Values,
    slots: Slots,
    turns: Turns,
) -> None:
    """Scan WIDTH lanes at a time: step after step or, if `narrow`, many steps in registers."""
    operator, (_, length, lanes) = variant.operator, block.extent
    depth = UNNORMALIZED if variant.narrow else 1
    if not variant.is_whole:
        fill_row(operator, totals, lanes, operator.identity)
    row = carries if variant.runs_on else totals
    for first in loop(0, length, depth):
        stop = np.minimum(first + depth, length) if variant.narrow else first + 1
        if variant.stores and not variant.narrow:
            turns.touch_ahead(block, variant.operands, first)
        for lane, filled in vectors(lanes):
            _across(variant, block, lane, (first, stop), filled, carries, row)
        with only_if(_must_normalize(stop)):
            for lane in loop(0, lanes, WIDTH):
                local = load_state(operator, row, lane, WIDTH)
                store_state(operator, row, lane, operator.normalize(local))


def _must_normalize(steps: Values) -> Values:
    """Tell whether a state must be normalized after so many steps."""
    return steps & UNNORMALIZED - 1 == 0


def _scan_lane(
    variant: CpuScanVariant, block: Piece, lane: Values, carries: Values, totals: Values
) -> None:
    operator, length = variant.operator, block.extent.length
    stride = raking.steps_for(operator) if variant.rakes else _PAIR
    whole, carry = length & -stride, broadcast(load_state(operator, carries, lane))
    first, carry = (carry, ()) if variant.runs_on else (broadcast(operator.identity), carry)

    def take_run(step: Values, local: State) -> State:
        variant.prefetch(block, lane, step, stride)
        if variant.rakes:
            after = raking.raking_scan(variant, block, lane, step, carry, local)
        else:
            after = _along(variant, block, lane, step, carry, local, np.int64(_PAIR), _PAIR)
        return either(
            _must_normalize(step + stride) == 0, lambda: after, lambda: operator.normalize(after)
        )

    def take_end(step: Values, local: State) -> State:
        filled = np.minimum(length - step, WIDTH)
        return _along(variant, block, lane, step, carry, local, filled, WIDTH)

    local = fold(0, whole, stride, take_run, first)
    with only_if(whole < length):  # in a lane's last block, whose total is never read
        fold(whole, length, WIDTH, take_end, local)
    if not variant.is_whole:
        store_state(operator, totals, lane, operator.identity)
        store_state(operator, carries if variant.runs_on else totals, lane, pick(local, 0))


def _along(
    variant: CpuScanVariant,
    block: Piece,
    lane: Values,
    step: Values,
    carry: State,
    local: State,
    filled: Values,
    width: int,
) -> State:
    """Scan a vector of steps, and return the next `local`. It and `carry` are uniform vectors."""
    operator, everywhere = variant.operator, [place % WIDTH for place in range(width)]
    elements, target = variant.locate(block, lane, step, filled, width)

    def scan(chosen: Operator) -> State:
        lifted = broadcast(chosen.lift(elements), width)
        if not variant.writes:
            return chosen.combine(local, pick(last_of_scan(chosen, lifted), [0] * WIDTH))
        states, start = scan_vector(chosen, lifted), pick(local, everywhere)
        output = chosen.combine(start, states)
        output = shifted(start, output) if variant.exclusive else output
        # A shortcut's `combine` is not valid for the states of earlier vectors.
        target.store(*variant.output(carried(operator, pick(carry, everywhere), output), elements))
        return chosen.combine(local, pick(states, [width - 1] * WIDTH))

    def keep_state() -> State:
        if variant.writes:
            output = pick(carried(operator, carry, local), everywhere)
            target.store(*variant.output(output, elements))
        return local

    if width == WIDTH or not operator.selects:
        return with_shortcut(operator, elements, scan)
    start = pick(local, everywhere)
    taken = operator.combine(start, broadcast(operator.lift(elements), width))
    changes = reduce(or_, (to_bits(a) != to_bits(b) for a, b in zip(start, taken, strict=True)))
    return either(changes.any() == 0, keep_state, lambda: scan(operator))


def _across(
    variant: CpuScanVariant,
    block: Piece,
    lane: Values,
    steps: tuple[Values, Values],
    filled: Values,
    carries: Values,
    totals: Values,
) -> None:
    operator, (first, stop) = variant.operator, steps
    start = load_state(operator, totals, lane, WIDTH)
    carry = () if variant.runs_on else load_state(operator, carries, lane, WIDTH)

    def take(step: Values, before: State) -> State:
        elements, target = variant.locate(block, lane, step, filled, WIDTH)
        if not variant.narrow:  # the processor's own prefetching loses track between rows
            prefetch(block.source.at(0, step + 1, lane))
            prefetch(block.target.at(0, step + 1, lane))
        after = with_shortcut(
            operator,
            elements,
            lambda chosen: broadcast(chosen.combine(before, chosen.lift(elements))),
        )
        if variant.writes:
            output = carried(operator, carry, before if variant.exclusive else after)
            target.store(*variant.output(output, elements))
        return after

    store_state(operator, totals, lane, fold(first, stop, 1, take, start))
