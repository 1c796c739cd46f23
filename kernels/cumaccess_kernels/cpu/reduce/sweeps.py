"""The two inner loops, which reduce each lane of a box to a result or, unless `final`, a state."""

from dataclasses import dataclass, replace

import numpy as np

from ...compiler.memory import prefetch
from ...compiler.tracing import Static, jitable, traced
from ...compiler.values import either
from ...jobs import Side, element_of
from ...layout import Piece
from ...operators import Element, Operator, Position, State, Values
from ...operators.base import UNSETTLED, choose
from ...operators.words import to_words
from ..rows import load_state, store_state
from ..vectors import WIDTH, Span, cheapest, fold_vector, read_side, spread


@dataclass(frozen=True)
class Variant(Static):
    """All that the kernel is compiled for."""

    operator: Operator
    source: np.dtype
    sides: tuple[Side, ...]
    along: bool  # whether a vector holds steps of one lane, or else one step of several lanes
    width: int  # of a vector
    dense: bool  # whether it runs along lanes whose steps are adjacent

    @property
    def in_runs(self) -> Operator:
        """The operator for a run. A position there is a turn, and no wider than an element."""
        if not isinstance(self.operator, Position):
            return self.operator
        return replace(self.operator, index=np.dtype(f"i{min(self.source.itemsize, 4)}"))


@jitable
def sweep_along(variant: Variant, box: Piece, final: bool, row: int, depth: int) -> None:
    """Fold lane after lane, a vector of steps at each turn, and then fold that vector."""
    length, width = box.extent.length, _width(variant)
    whole = length & -width
    for lane in range(box.extent.inner):
        long = _identity(variant)
        for first in range(0, whole, width * UNSETTLED):
            run = _begin_run(variant)
            for turn in range(min((whole - first) // width, UNSETTLED)):
                run = _take_turn(variant, box, lane, first, turn, run)
            long = _end_run(variant, box, lane, first, long, run)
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


def _load(
    variant: Variant, box: Piece, lane: Values, step: Values, filled: Values, width: int
) -> Element:
    spans, dtypes = [], (variant.source, *(side.dtype for side in variant.sides))
    for operand, dtype in zip((box.source, *box.sides), dtypes, strict=True):
        stride = operand.step if variant.along else operand.inner
        known = np.int64(dtype.itemsize) if variant.dense else stride
        first = operand._replace(step=known) if variant.along else operand
        spans.append(Span(first.at(0, step, lane), known, filled, width))
    found = map(read_side, variant.sides, spans[1:])
    return element_of(spans[0].load(variant.source), None, zip(variant.sides, found, strict=True))


def _take(operator: Operator, values: Element, positions: Values, total: State) -> State:
    elements = values._replace(position=positions)

    def take(chosen: Operator) -> State:
        return chosen.combine(total, spread(chosen.lift(elements), total[0].count))

    return cheapest(operator, elements, take)


@traced
def _begin_run(variant: Variant) -> State:
    return spread(variant.in_runs.identity, variant.width)


@traced
def _take_turn(
    variant: Variant, box: Piece, lane: Values, first: Values, turn: Values, run: State
) -> State:
    step = first + turn * variant.width
    values = _load(variant, box, lane, step, _width(variant), variant.width)
    if isinstance(variant.operator, Position):
        return _take(variant.in_runs, values, turn, run)
    positions = _count(variant, box.positions.at(0, step, lane), box.positions.step, variant.width)
    return _take(variant.operator, values, positions, run)


@traced
def _end_run(
    variant: Variant, box: Piece, lane: Values, first: Values, total: State, run: State
) -> State:
    operator, stride = variant.operator, box.positions.step
    if isinstance(operator, Position):
        best, turn = run
        start = _count(variant, box.positions.at(0, first, lane), stride, variant.width)
        run = best, start + turn * (stride * variant.width).astype(operator.index)
    return operator.settle(operator.combine(total, run))


@traced
def _take_end(variant: Variant, box: Piece, lane: Values, step: Values, total: State) -> State:
    filled = np.minimum(box.extent.length - step, WIDTH)
    values = _load(variant, box, lane, step, filled, WIDTH)
    positions = _count(variant, box.positions.at(0, step, lane), box.positions.step, WIDTH)
    return choose(
        filled > np.arange(WIDTH), _take(variant.operator, values, positions, total), total
    )


@traced
def _take_across(
    variant: Variant, box: Piece, lane: Values, step: Values, filled: Values, total: State
) -> State:
    values = _load(variant, box, lane, step, filled, variant.width)
    positions = _count(variant, box.positions.at(0, step, lane), box.positions.inner, variant.width)
    return _take(variant.operator, values, positions, total)


@traced
def _look_ahead(box: Piece, lane: Values, step: Values) -> None:
    """The processor's own prefetching loses track of several short rows at once."""
    prefetch(box.source.at(0, step, lane))


def _deliver(operator: Operator, span: Span, final: Values, total: State) -> None:
    def store_words() -> None:
        for index, word in enumerate(to_words(total)):
            span.word(index).store(word)

    total = operator.settle(total)
    either(final, lambda: span.store(operator.finish(total, Element())), store_words)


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
