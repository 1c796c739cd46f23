"""The two inner loops, which scan one block of a bundle of lanes.

Both show `combine(carry, local)`, where `local` starts afresh in each block, and both leave a whole
block's last `local` in `totals`. So a block's total does not depend on the blocks before it.
"""

from dataclasses import dataclass

import numpy as np

from ...compiler.tracing import Static, jitable, traced
from ...dtypes import BOOL
from ...layout import Piece
from ...operators import Operator, State, Values
from ...operators.base import choose
from ..rows import load_state, store_state
from ..vectors import UNSETTLED, WIDTH, Span, cheapest, load_elements, pick, scan_vector, spread

_PAIR = 2 * WIDTH  # two vectors at once hide each other's latency


@dataclass(frozen=True)
class Variant(Static):
    """All that the kernel is compiled for."""

    operator: Operator
    source: np.dtype
    exclusive: bool
    along: bool  # whether a vector holds steps of one lane, or else one step of several lanes
    dense: bool  # whether the elements of a vector are adjacent in every operand
    writes: bool  # whether it writes results, or else only finds each block's total


@jitable
def sweep_along(variant: Variant, block: Piece, carries: int, totals: int) -> None:
    """Scan lane after lane, a vector of steps at a time."""
    length = block.extent.length
    paired = length & -_PAIR
    for lane in range(block.extent.inner):
        carry, local = _begin_lane(variant, carries, lane)
        for step in range(0, paired, _PAIR):
            local = _along_pair(variant, block, lane, step, carry, local)
            if (step + _PAIR) % UNSETTLED == 0:
                local = _settle(variant, local)
        if paired == length:
            _end_lane(variant, totals, lane, local)
            continue
        # Only a lane's last block gets here, and nothing asks for its total.
        if length - paired > WIDTH:
            local = _along_end(variant, block, lane, paired, carry, local)
        _along_end(variant, block, lane, length - 1 & -WIDTH, carry, local)


@jitable
def sweep_across(variant: Variant, block: Piece, carries: int, totals: int) -> None:
    """Scan step after step, WIDTH lanes at a time."""
    lanes = block.extent.inner
    whole = lanes & -WIDTH
    for lane in range(0, lanes, WIDTH):
        _clear(variant, totals, lane)
    for step in range(block.extent.length):
        for lane in range(0, whole, WIDTH):
            _across(variant, block, lane, step, WIDTH, carries, totals)
        if whole < lanes:
            _across(variant, block, whole, step, lanes - whole, carries, totals)
        if (step + 1) % UNSETTLED == 0:
            for lane in range(0, lanes, WIDTH):
                _settle_row(variant, totals, lane)


def _spans(
    variant: Variant, block: Piece, lane: Values, step: Values, filled: Values, width: int
) -> list[Span]:
    """Locate a vector in the source, the flags and the target."""
    spans, dtypes = [], (variant.source, BOOL, variant.operator.dtype)
    for operand, dtype in zip((block.source, block.flags, block.target), dtypes, strict=True):
        stride = operand.step if variant.along else operand.inner
        # A constant stride lets LLVM drop the other ways to move a vector.
        known = np.int64(dtype.itemsize) if variant.dense else stride
        spans.append(Span(operand.at(0, step, lane), known, filled, width))
    return spans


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
def _along_pair(
    variant: Variant, block: Piece, lane: Values, step: Values, carry: State, local: State
) -> State:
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
    elements = np.arange(width)
    source, flags, target = _spans(variant, block, lane, step, filled, width)
    values = load_elements(variant.operator, variant.source, source, flags)

    def scan(operator: Operator) -> State:
        lifted = operator.lift(values, block.positions.at(0, step + elements, lane))
        states = scan_vector(operator, spread(lifted, width))
        if variant.writes:
            before, start = (pick(each, (elements % WIDTH).tolist()) for each in (carry, local))
            shown = operator.combine(start, states)
            if variant.exclusive:
                shown = choose(elements == 0, start, pick(shown, [0, *range(width - 1)]))
            target.store(operator.finish(operator.combine(before, shown), values))
        return operator.combine(local, pick(states, [width - 1] * WIDTH))

    return cheapest(variant.operator, values, scan)


@traced
def _across(
    variant: Variant,
    block: Piece,
    lane: Values,
    step: Values,
    filled: Values,
    carries: Values,
    totals: Values,
) -> None:
    source, flags, target = _spans(variant, block, lane, step, filled, WIDTH)
    values = load_elements(variant.operator, variant.source, source, flags)

    def scan(operator: Operator) -> None:
        before = load_state(operator, totals, lane, WIDTH)
        after = operator.combine(before, operator.lift(values, block.positions.at(0, step, lane)))
        store_state(operator, totals, lane, spread(after))
        if variant.writes:
            carry = load_state(operator, carries, lane, WIDTH)
            shown = operator.combine(carry, before if variant.exclusive else after)
            target.store(operator.finish(shown, values))

    cheapest(variant.operator, values, scan)
