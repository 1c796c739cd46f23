"""The kernel in which each thread reads its own steps, of one lane or of some runs in it."""

from collections.abc import Callable

import numpy as np

from ...compiler.tracing import traced
from ...dtypes import bits_dtype
from ...jobs import ORDER, recurrence_of
from ...layout import Origins, Piece, divide
from ...operators import Element, State, Values
from ...operators.base import choose
from ...operators.words import from_bits, to_bits
from .. import primitives as gpu
from ..elements import read_element, store_outputs
from ..tiles import read_operand
from .variant import CudaSerialVariant, Parts


def define(variant: CudaSerialVariant) -> Callable[[Piece, Parts, Origins], None]:
    """Return the kernel as a Python function."""

    def take_steps(piece: Piece, parts: Parts, origins: Origins) -> None:
        _take_part(variant, piece, parts, origins)

    return take_steps


@traced
def _take_part(variant: CudaSerialVariant, piece: Piece, parts: Parts, origins: Origins) -> None:
    number = gpu.block_index().astype(np.int64) * variant.resources.threads + gpu.thread_index()
    count = piece.extent.outer * parts.number * piece.extent.inner
    # Threads beyond the end take part in the barriers, but store nothing.
    row, column = divide(np.minimum(number, count - 1), piece.extent.inner)
    outer, part = divide(row, parts.number)
    lane = piece.placed(origins).part((outer, 0, column), piece.extent)
    start = part * parts.steps
    stop = np.minimum(start + parts.steps, piece.extent.length)
    _take_runs(variant, lane, start, stop, number < count)


def _take_runs(
    variant: CudaSerialVariant, lane: Piece, start: Values, stop: Values, is_own: Values
) -> None:
    """Take the runs that start in a range of steps, to their ends."""
    operator, length = recurrence_of(variant.operator), lane.extent.length
    known = variant.constants(lane)

    def read(step: Values) -> tuple[Element, tuple]:
        at = place = 0, step, 0
        for operand, array in zip(variant.operands, lane.operands, strict=True):
            if operand.name == ORDER.name:
                position = read_operand(operand, array, at, np.True_)
                place = 0, (position - lane.positions.address) * lane.positions.step, 0
        (bits,) = gpu.load(lane.source.at(*place), bits_dtype(variant.source.itemsize), 1)
        value = from_bits(bits, variant.source)
        return read_element(variant, lane, value, known, at, place, np.True_), place

    def is_inside(step: Values) -> Values:
        flagged, _ = read(np.minimum(np.maximum(step - int(operator.reverse), 0), length - 1))
        return (step > 0) & (step < stop) & (operator.is_head(flagged) == 0)

    def take_whole(current: tuple[Values, State]) -> tuple[Values, State]:
        step, state = current
        if variant.in_step:
            gpu.barrier()
        for element, place in [read(step + k) for k in range(variant.batch)]:
            state = variant.advance(state, element)
            gpu.when(is_own, _store, variant, lane, element, place, state)
        return step + variant.batch, state

    def take_some(current: tuple[Values, State], count: int) -> tuple[Values, State]:
        """Stop at the lane's end, or at the first run that starts in a later part."""
        (step, state), going = current, is_own
        for k, (element, place) in enumerate(
            [read(np.minimum(step + k, length - 1)) for k in range(count)]
        ):
            hands_over = operator.is_head(element) & (step + k + int(operator.reverse) >= stop)
            going = going & (step + k < length) & (operator.reverse | (hands_over == 0))
            state = choose(going, variant.advance(state, element), state)
            gpu.when(going, _store, variant, lane, element, place, state)
            going = going & (hands_over == 0)
        return np.where(going, step + count, length), state

    state, count = operator.identity, variant.batch if variant.has_runs else 1
    if variant.has_runs:
        start = gpu.repeat(is_inside, lambda step: step + 1, start)
        start = np.where(start < stop, start, length)
    else:
        state = variant.first_state(read(start)[0])
        last = length - variant.batch
        start, state = gpu.repeat(lambda current: current[0] <= last, take_whole, (start, state))
    gpu.repeat(lambda current: current[0] < length, lambda e: take_some(e, count), (start, state))


def _store(
    variant: CudaSerialVariant, lane: Piece, element: Element, place: tuple, state: State
) -> None:
    gpu.store(lane.target.at(*place), [to_bits(variant.operator.output(state, element))])
    store_outputs(variant, lane, place, element, state)
    variant.hand_on(lane, element, state)
