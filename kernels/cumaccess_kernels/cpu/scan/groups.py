"""The inner loops for groups that interleave. Each lane has a slot in the rows for every group.

As in `sweeps`, they show `combine(carry, local)` and leave the last `local` in `totals`.
"""

import numpy as np

from ...compiler.tracing import jitable, traced
from ...layout import Piece
from ...operators import State, Values
from ..rows import load_state, store_state
from ..vectors import WIDTH, pick, spread, stacked
from .sweeps import clear
from .variant import Slots, Variant


@jitable
def sweep_along(variant: Variant, block: Piece, carries: int, totals: int, slots: Slots) -> None:
    """Scan lane after lane. Only the work on the rows goes element by element."""
    clear(variant, totals, slots.used)
    length = block.extent.length
    whole = length & -WIDTH
    for lane in range(block.extent.inner):
        for step in range(0, whole, WIDTH):
            _along(variant, block, lane, step, WIDTH, carries, totals, slots)
        if whole < length:  # only a lane's last block gets here, and nothing asks for its totals
            _along(variant, block, lane, whole, length - whole, carries, totals, slots)


@jitable
def sweep_across(variant: Variant, block: Piece, carries: int, totals: int, slots: Slots) -> None:
    """Scan step after step, WIDTH lanes at a time."""
    clear(variant, totals, slots.used)
    lanes = block.extent.inner
    whole = lanes & -WIDTH
    for step in range(block.extent.length):
        for lane in range(0, whole, WIDTH):
            _across(variant, block, lane, step, WIDTH, carries, totals, slots)
        if whole < lanes:
            _across(variant, block, whole, step, lanes - whole, carries, totals, slots)


def _slot(slots: Slots, group: Values, lane: Values) -> Values:
    return (group.astype(np.int64) - slots.lowest) * slots.pitch + lane


def _take(variant: Variant, totals: Values, slot: Values, state: State) -> State:
    """Add a state, or a vector of them, to the totals, and return the `local` to show."""
    operator = variant.operator
    before = load_state(operator, totals, slot, state[0].count)
    after = operator.settle(operator.combine(before, state))
    store_state(operator, totals, slot, after)
    return before if variant.exclusive else after


@traced
def _along(
    variant: Variant,
    block: Piece,
    lane: Values,
    step: Values,
    filled: Values,
    carries: Values,
    totals: Values,
    slots: Slots,
) -> None:
    operator = variant.operator
    elements, target = variant.locate(block, lane, step, filled, WIDTH)
    lifted, groups = spread(operator.lift(elements)), spread((elements.group,))[0]
    places = [_slot(slots, groups[index], lane) for index in range(WIDTH)]
    local = [_take(variant, totals, slot, pick(lifted, index)) for index, slot in enumerate(places)]
    if variant.writes:
        carry = [load_state(operator, carries, slot & slots.carried) for slot in places]
        target.store(*variant.output(operator.combine(stacked(carry), stacked(local)), elements))


@traced
def _across(
    variant: Variant,
    block: Piece,
    lane: Values,
    step: Values,
    filled: Values,
    carries: Values,
    totals: Values,
    slots: Slots,
) -> None:
    operator = variant.operator
    elements, target = variant.locate(block, lane, step, filled, WIDTH)
    slot = _slot(slots, elements.group, lane)
    local = _take(variant, totals, slot, spread(operator.lift(elements)))
    if variant.writes:
        carry = load_state(operator, carries, slot & slots.carried, WIDTH)
        target.store(*variant.output(operator.combine(carry, local), elements))
