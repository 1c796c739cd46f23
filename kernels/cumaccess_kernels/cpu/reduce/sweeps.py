"""The two inner loops, which reduce each lane of a box to a result or, unless `final`, a state."""

from dataclasses import dataclass

import numpy as np

from ...compiler.tracing import Static, jitable, traced
from ...compiler.values import either
from ...layout import Piece
from ...operators import Operator, State, Values
from ...operators.base import choose
from ...operators.words import to_words
from ..rows import load_state, store_state
from ..vectors import UNSETTLED, WIDTH, Span, cheapest, fold_vector, spread

LONG = 4 * WIDTH  # several vectors at once hide each other's latency


@dataclass(frozen=True)
class Variant(Static):
    """All that the kernel is compiled for."""

    operator: Operator
    source: np.dtype
    along: bool  # whether a vector holds steps of one lane, or else one step of several lanes


@jitable
def sweep_along(variant: Variant, box: Piece, final: bool, row: int, depth: int) -> None:
    """Fold lane after lane, a vector of steps at a time, and then fold that vector."""
    length = box.extent.length
    whole = length & -LONG
    for lane in range(box.extent.inner):
        long = _long_identity(variant)
        for first in range(0, whole, LONG * UNSETTLED):
            for step in range(first, min(first + LONG * UNSETTLED, whole), LONG):
                long = _take_long(variant, box, lane, step, long)
            long = _settle(variant, long)
        total = _shorten(variant, long)
        for step in range(whole, length, WIDTH):
            total = _take_end(variant, box, lane, step, total)
        _deliver_lane(variant, box, final, lane, total)


@jitable
def sweep_across(variant: Variant, box: Piece, final: bool, row: int, depth: int) -> None:
    """Fold `depth` steps of WIDTH lanes at a time."""
    length = box.extent.length
    for first in range(0, length, depth):
        stop = min(first + depth, length)
        for lane in range(0, box.extent.inner, WIDTH):
            total = _recall(variant, row, lane) if first else _identity(variant)
            for step in range(first, stop):
                total = _take_across(variant, box, lane, step, total)
            if stop < length:
                _remember(variant, row, lane, total)
            else:
                _deliver_lanes(variant, box, final, lane, total)


@traced
def _identity(variant: Variant) -> State:
    return spread(variant.operator.identity)


@traced
def _long_identity(variant: Variant) -> State:
    return spread(variant.operator.identity, LONG)


@traced
def _settle(variant: Variant, total: State) -> State:
    return variant.operator.settle(total)


@traced
def _shorten(variant: Variant, total: State) -> State:
    return fold_vector(variant.operator, total, WIDTH)


@traced
def _recall(variant: Variant, row: Values, lane: Values) -> State:
    return load_state(variant.operator, row, lane, WIDTH)


@traced
def _remember(variant: Variant, row: Values, lane: Values, total: State) -> None:
    store_state(variant.operator, row, lane, variant.operator.settle(total))


def _take(variant: Variant, span: Span, positions: Values, total: State) -> State:
    values = span.load(variant.source)

    def take(operator: Operator) -> State:
        return operator.combine(total, spread(operator.lift(values, positions), span.width))

    return cheapest(variant.operator, values, take)


def _take_steps(
    variant: Variant, box: Piece, lane: Values, step: Values, filled: Values, total: State
) -> State:
    width = total[0].count
    span = Span(box.source.at(0, step, lane), box.source.step, filled, width)
    positions = box.positions.at(0, step, lane) + box.positions.step * np.arange(width)
    return _take(variant, span, positions, total)


@traced
def _take_long(variant: Variant, box: Piece, lane: Values, step: Values, total: State) -> State:
    return _take_steps(variant, box, lane, step, np.int64(LONG), total)


@traced
def _take_end(variant: Variant, box: Piece, lane: Values, step: Values, total: State) -> State:
    filled = np.minimum(box.extent.length - step, WIDTH)
    taken = _take_steps(variant, box, lane, step, filled, total)
    return choose(filled > np.arange(WIDTH), taken, total)


@traced
def _take_across(variant: Variant, box: Piece, lane: Values, step: Values, total: State) -> State:
    filled = np.minimum(box.extent.inner - lane, WIDTH)
    span = Span(box.source.at(0, step, lane), box.source.inner, filled, WIDTH)
    positions = box.positions.at(0, step, lane) + box.positions.inner * np.arange(WIDTH)
    return _take(variant, span, positions, total)


def _deliver(operator: Operator, span: Span, final: Values, total: State) -> None:
    def store_words() -> None:
        for index, word in enumerate(to_words(total)):
            span.word(index).store(word)

    total = operator.settle(total)
    either(final, lambda: span.store(operator.finish(total, None)), store_words)


@traced
def _deliver_lane(variant: Variant, box: Piece, final: Values, lane: Values, total: State) -> None:
    operator = variant.operator
    span = Span(box.target.at(0, 0, lane), np.int64(0), np.int64(1), 1)
    _deliver(operator, span, final, fold_vector(operator, operator.settle(total), 1))


@traced
def _deliver_lanes(variant: Variant, box: Piece, final: Values, lane: Values, total: State) -> None:
    filled = np.minimum(box.extent.inner - lane, WIDTH)
    span = Span(box.target.at(0, 0, lane), box.target.inner, filled, WIDTH)
    _deliver(variant.operator, span, final, total)
