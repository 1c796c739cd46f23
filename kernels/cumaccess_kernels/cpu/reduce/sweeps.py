"""The two inner loops, which reduce each lane of a box to a result or, unless `final`, a state."""

from dataclasses import dataclass

import numpy as np

from ...compiler.memory import prefetch
from ...compiler.tracing import Static, jitable, traced
from ...compiler.values import either
from ...layout import Piece
from ...operators import Operator, State, Values
from ...operators.base import choose
from ...operators.words import to_words
from ..rows import load_state, store_state
from ..vectors import UNSETTLED, WIDTH, Span, cheapest, fold_vector, spread


@dataclass(frozen=True)
class Variant(Static):
    """All that the kernel is compiled for."""

    operator: Operator
    source: np.dtype
    along: bool  # whether a vector holds steps of one lane, or else one step of several lanes
    width: int  # of a vector


@jitable
def sweep_along(variant: Variant, box: Piece, final: bool, row: int, depth: int) -> None:
    """Fold lane after lane, a vector of steps at a time, and then fold that vector."""
    length, width = box.extent.length, _width(variant)
    whole = length & -width
    for lane in range(box.extent.inner):
        long = _identity(variant)
        for first in range(0, whole, width * UNSETTLED):
            for step in range(first, min(first + width * UNSETTLED, whole), width):
                long = _take_long(variant, box, lane, step, long)
            long = _settle(variant, long)
        total = _shorten(variant, long)
        for step in range(whole, length, WIDTH):
            total = _take_end(variant, box, lane, step, total)
        _deliver_lane(variant, box, final, lane, total)


@jitable
def sweep_across(variant: Variant, box: Piece, final: bool, row: int, depth: int) -> None:
    """Fold `depth` steps of a vector of lanes at a time."""
    length, lanes, width = box.extent.length, box.extent.inner, _width(variant)
    filled = min(lanes, width)
    for first in range(0, length, depth):
        stop = min(first + depth, length)
        for slot in range(0, lanes, width):
            lane = min(slot, lanes - filled)  # the last vector overlaps the one before it
            total = _recall(variant, row, slot) if first else _identity(variant)
            for step in range(first, stop):
                _look_ahead(box, lane, step + depth)
                total = _take_across(variant, box, lane, step, filled, total)
            if stop < length:
                _remember(variant, row, slot, total)
            else:
                _deliver_lanes(variant, box, final, lane, filled, total)


@traced
def _width(variant: Variant) -> Values:
    return np.int64(variant.width)


@traced
def _identity(variant: Variant) -> State:
    return spread(variant.operator.identity, variant.width)


@traced
def _settle(variant: Variant, total: State) -> State:
    return variant.operator.settle(total)


@traced
def _shorten(variant: Variant, total: State) -> State:
    return fold_vector(variant.operator, total, WIDTH)


@traced
def _recall(variant: Variant, row: Values, lane: Values) -> State:
    return load_state(variant.operator, row, lane, variant.width)


@traced
def _remember(variant: Variant, row: Values, lane: Values, total: State) -> None:
    store_state(variant.operator, row, lane, variant.operator.settle(total))


def _count(variant: Variant, first: Values, stride: Values, width: int) -> Values:
    """Return the positions of a vector's elements, in no more bits than they need."""
    dtype = variant.operator.counter or np.int64
    return first.astype(dtype) + stride.astype(dtype) * np.arange(width, dtype=dtype)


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
    positions = _count(variant, box.positions.at(0, step, lane), box.positions.step, width)
    return _take(variant, span, positions, total)


@traced
def _take_long(variant: Variant, box: Piece, lane: Values, step: Values, total: State) -> State:
    return _take_steps(variant, box, lane, step, _width(variant), total)


@traced
def _take_end(variant: Variant, box: Piece, lane: Values, step: Values, total: State) -> State:
    filled = np.minimum(box.extent.length - step, WIDTH)
    taken = _take_steps(variant, box, lane, step, filled, total)
    return choose(filled > np.arange(WIDTH), taken, total)


@traced
def _take_across(
    variant: Variant, box: Piece, lane: Values, step: Values, filled: Values, total: State
) -> State:
    span = Span(box.source.at(0, step, lane), box.source.inner, filled, variant.width)
    positions = _count(variant, box.positions.at(0, step, lane), box.positions.inner, span.width)
    return _take(variant, span, positions, total)


@traced
def _look_ahead(box: Piece, lane: Values, step: Values) -> None:
    """The processor's own prefetching loses track of several short rows at once."""
    prefetch(box.source.at(0, step, lane))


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
def _deliver_lanes(
    variant: Variant, box: Piece, final: Values, lane: Values, filled: Values, total: State
) -> None:
    span = Span(box.target.at(0, 0, lane), box.target.inner, filled, variant.width)
    _deliver(variant.operator, span, final, total)
