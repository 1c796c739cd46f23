"""The two inner loops, which reduce each lane of a box to a result or, unless `final`, a state."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...compiler.memory import prefetch
from ...compiler.tracing import Static
from ...compiler.values import either
from ...jobs import Operand, element_of
from ...layout import Piece, divide
from ...operators import Element, Operator, Position, State, Values
from ...operators.base import UNNORMALIZED, choose
from ...operators.words import to_words
from ..loops import fold, loop, only_if
from ..rows import load_state, store_state
from ..vectors import WIDTH, Span, broadcast, fold_vector, read_operand, with_shortcut


@dataclass(frozen=True)
class CpuReduceVariant(Static):
    """All that the kernel is compiled for."""

    operator: Operator
    source: np.dtype
    operands: tuple[Operand, ...]
    along: bool  # whether a vector holds steps of one lane, or else one step of several lanes
    width: int  # of a vector
    dense: bool  # whether it runs along lanes whose steps are adjacent

    @property
    def in_runs(self) -> Operator:
        """The operator for `_take_run`, whose positions count vectors in an element's width."""
        if not isinstance(self.operator, Position):
            return self.operator
        return replace(self.operator, index=np.dtype(f"i{min(self.source.itemsize, 4)}"))


def sweep_along(
    variant: CpuReduceVariant, box: Piece, final: Values, row: Values, depth: Values
) -> None:
    """Fold lane after lane, a vector of steps at a time, and then fold that vector."""
    operator, width, length = variant.operator, variant.width, box.extent.length
    whole, identity = length & -width, broadcast(operator.identity, width)
    for lane in loop(0, box.extent.inner):
        long = fold(
            0, whole, width * UNNORMALIZED, partial(_take_run, variant, box, lane), identity
        )
        short = fold_vector(operator, long, WIDTH)
        total = fold(whole, length, WIDTH, partial(_take_end, variant, box, lane), short)
        span = Span(box.target.at(0, 0, lane), np.int64(0), np.int64(1), 1)
        _store_results(operator, span, final, fold_vector(operator, operator.normalize(total), 1))


def sweep_across(
    variant: CpuReduceVariant, box: Piece, final: Values, row: Values, depth: Values
) -> None:
    """Fold `depth` steps of a vector of lanes at a time."""
    for first in loop(0, box.extent.length, depth):
        for slot in loop(0, box.extent.inner, variant.width):
            _fold_lanes(variant, box, final, row, slot, first, depth)


def _fold_lanes(
    variant: CpuReduceVariant,
    box: Piece,
    final: Values,
    row: Values,
    slot: Values,
    first: Values,
    depth: Values,
) -> None:
    operator, width, (_, length, lanes) = variant.operator, variant.width, box.extent
    stop, filled = np.minimum(first + depth, length), np.minimum(lanes, width)
    lane = np.minimum(slot, lanes - filled)  # the last vector overlaps the one before it

    def take(step: Values, total: State) -> State:
        # The processor's own prefetching loses track of several short rows at once.
        prefetch(box.source.at(0, step + depth, lane))
        values = _load(variant, box, lane, step, filled, width)
        positions = _positions(variant, box.positions.at(0, step, lane), box.positions.inner, width)
        return _take(operator, values, positions, total)

    start = either(
        first > 0,
        lambda: load_state(operator, row, slot, width),
        lambda: broadcast(operator.identity, width),
    )
    total = fold(first, stop, 1, take, start)
    span = Span(box.target.at(0, 0, lane), box.target.inner, filled, width)
    with only_if(stop < length):
        store_state(operator, row, slot, operator.normalize(total))
    with only_if(stop == length):
        _store_results(operator, span, final, total)


def _positions(variant: CpuReduceVariant, first: Values, stride: Values, width: int) -> Values:
    """Return the positions of a vector's elements, in no more bits than they need."""
    dtype = variant.operator.counter or np.int64
    return first.astype(dtype) + stride.astype(dtype) * np.arange(width, dtype=dtype)


def _load(
    variant: CpuReduceVariant, box: Piece, lane: Values, step: Values, filled: Values, width: int
) -> Element:
    spans, dtypes = [], (variant.source, *(operand.dtype for operand in variant.operands))
    for array, dtype in zip((box.source, *box.operands), dtypes, strict=True):
        stride = array.step if variant.along else array.inner
        known = np.int64(dtype.itemsize) if variant.dense else stride
        first = array._replace(step=known) if variant.along else array
        spans.append(Span(first.at(0, step, lane), known, filled, width))
    found = map(read_operand, variant.operands, spans[1:])
    return element_of(
        spans[0].load(variant.source), None, zip(variant.operands, found, strict=True)
    )


def _take(operator: Operator, values: Element, positions: Values, total: State) -> State:
    elements = values.replace(position=positions)

    def take(chosen: Operator) -> State:
        return chosen.combine(total, broadcast(chosen.lift(elements), total[0].count))

    return with_shortcut(operator, elements, take)


def _take_run(
    variant: CpuReduceVariant, box: Piece, lane: Values, first: Values, total: State
) -> State:
    """Accumulate up to `UNNORMALIZED` whole vectors of steps."""
    operator, width, stride = variant.operator, variant.width, box.positions.step
    locates = isinstance(operator, Position)

    def positions(step: Values) -> Values:
        return _positions(variant, box.positions.at(0, step, lane), stride, width)

    def take(iteration: Values, run: State) -> State:
        step = first + iteration * width
        values = _load(variant, box, lane, step, np.int64(width), width)
        return _take(variant.in_runs, values, iteration if locates else positions(step), run)

    iterations = np.minimum(divide(box.extent.length - first, np.int64(width))[0], UNNORMALIZED)
    run = fold(0, iterations, 1, take, broadcast(variant.in_runs.identity, width))
    if locates:
        best, iteration = run
        run = best, positions(first) + iteration * (stride * width).astype(operator.counter)
    return operator.normalize(operator.combine(total, run))


def _take_end(
    variant: CpuReduceVariant, box: Piece, lane: Values, step: Values, total: State
) -> State:
    filled = np.minimum(box.extent.length - step, WIDTH)
    values = _load(variant, box, lane, step, filled, WIDTH)
    positions = _positions(variant, box.positions.at(0, step, lane), box.positions.step, WIDTH)
    return choose(
        filled > np.arange(WIDTH), _take(variant.operator, values, positions, total), total
    )


def _store_results(operator: Operator, span: Span, final: Values, total: State) -> None:
    def store_words() -> None:
        for index, word in enumerate(to_words(total)):
            span.word(index).store(word)

    total = operator.normalize(total)
    either(final, lambda: span.store(operator.output(total, Element())), store_words)
