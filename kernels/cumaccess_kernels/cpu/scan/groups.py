"""The inner loops for groups that interleave. Each lane has a slot in the rows for every group.

As in `sweeps`, they output `combine(carry, local)` and leave the last `local` in `totals`.
"""

import numpy as np

from ...jobs import GROUP
from ...layout import Piece
from ...operators import Element, State, Values
from ..loops import loop, only_if, vectors
from ..pages import Turns
from ..rows import fill_row, load_state, prefetch_state, store_state
from ..vectors import WIDTH, broadcast, pick, stacked
from .variant import CpuScanVariant, Slots

_CACHED = 1 << 16  # slots, whose states stay near a core
_AHEAD = 2 * WIDTH  # steps, whose states are on their way into the cache


def sweep_along(
    variant: CpuScanVariant, block: Piece, carries: Values, totals: Values, slots: Slots
) -> None:
    """Scan lane after lane. Only the work on the rows goes element by element."""
    operator = variant.operator
    # Unlike `variant.runs_on`, not for any whole lane: that has no row of carries to run on in.
    runs_on = variant.writes and operator.exactly_associative
    fill_row(operator, totals, slots.used, operator.identity)
    row = np.where(slots.carried != 0, carries, totals) if runs_on else totals
    for lane in loop(0, block.extent.inner):
        # Only a lane's last block has a ragged end, and its totals are never read.
        for step, filled in vectors(block.extent.length):
            with only_if((slots.used > _CACHED) & (step + _AHEAD + WIDTH <= block.extent.length)):
                later, _ = variant.locate(block, lane, step + _AHEAD, np.int64(WIDTH), WIDTH)
                for at in _places(slots, later, lane):
                    prefetch_state(operator, row, at)
                    if variant.writes and not runs_on:
                        prefetch_state(operator, carries, at & slots.carried)
            elements, target = variant.locate(block, lane, step, filled, WIDTH)
            lifted, places = broadcast(operator.lift(elements)), _places(slots, elements, lane)
            local = [_take(variant, row, at, pick(lifted, i)) for i, at in enumerate(places)]
            if runs_on:
                target.store(*variant.output(stacked(local), elements))
            elif variant.writes:
                carry = [load_state(operator, carries, at & slots.carried) for at in places]
                output = operator.combine(stacked(carry), stacked(local))
                target.store(*variant.output(output, elements))


def sweep_across(
    variant: CpuScanVariant,
    block: Piece,
    carries: Values,
    totals: Values,
    slots: Slots,
    turns: Turns,
) -> None:
    """Scan step after step, WIDTH lanes at a time."""
    operator = variant.operator
    fill_row(operator, totals, slots.used, operator.identity)
    for step in loop(0, block.extent.length):
        if variant.stores and not variant.narrow:
            turns.touch_ahead(block, variant.operands, step)
        for lane, filled in vectors(block.extent.inner):
            elements, target = variant.locate(block, lane, step, filled, WIDTH)
            slot = _slot(slots, elements[GROUP], lane)
            local = _take(variant, totals, slot, broadcast(operator.lift(elements)))
            if variant.writes:
                carry = load_state(operator, carries, slot & slots.carried, WIDTH)
                target.store(*variant.output(operator.combine(carry, local), elements))


def _places(slots: Slots, elements: Element, lane: Values) -> list[Values]:
    (groups,) = broadcast((elements[GROUP],))
    return [_slot(slots, groups[index], lane) for index in range(WIDTH)]


def _slot(slots: Slots, group: Values, lane: Values) -> Values:
    return (group.astype(np.int64) - slots.lowest) * slots.pitch + lane


def _take(variant: CpuScanVariant, totals: Values, slot: Values, state: State) -> State:
    """Add a state, or a vector of them, to the totals, and return the `local` to output."""
    operator = variant.operator
    before = load_state(operator, totals, slot, state[0].count)
    after = operator.normalize(operator.combine(before, state))
    store_state(operator, totals, slot, after)
    return before if variant.exclusive else after
