"""Recurrences: a thread for each lane or, where head flags cut lanes, for each run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..compiler.tracing import Static, traced
from ..dtypes import bits_dtype
from ..jobs import ORDER, Buffers, Operand, Serial, is_last, recurrence_of
from ..layout import Cut, Origins, Piece, ceil_div, cut_scan, divide
from ..operators import CARRY, Element, Operator, State, Values
from ..operators.base import choose
from ..operators.words import from_bits, to_bits
from ..planning import cached_plan
from . import building, driver
from . import primitives as gpu
from .building import Resources
from .elements import read_element, store_entry, store_outputs
from .tiles import read_operand
from .tuning import tuning_for


@dataclass(frozen=True)
class CudaSerialVariant(Static):
    """All that the kernel is compiled for."""

    operator: Operator
    source: np.dtype
    operands: tuple[Operand, ...]
    per_lane: tuple[bool, ...]  # for each operand, whether it is the same at every step
    has_runs: bool  # whether several threads share a lane
    batch: int  # the steps that a thread loads before it takes the first of them
    resources: Resources


class _Parts(NamedTuple):
    """A thread takes the runs that start in one part of a lane."""

    steps: Values
    count: Values  # in a lane


def run(job: Serial, buffers: Buffers, stream: driver.Stream, scratch: driver.Scratch) -> None:
    """Queue a recurrence."""
    pieces, kernel, blocks, arguments = _plan(job, stream.device)
    for origins in pieces.origins(buffers):
        driver.launch(stream, kernel, blocks, (*arguments, *origins))


@cached_plan
def _plan(job: Serial, device: int) -> tuple[Cut, driver.Kernel, int, tuple[int, ...]]:
    pieces, tuning = cut_scan(job), tuning_for(driver.describe(device).capability).serial
    piece = pieces.piece
    (outer, length, inner), has_runs = piece.extent, bool(job.heads)
    steps = ceil_div(outer * length * inner, tuning.parts) if has_runs else length
    parts = _Parts(steps, ceil_div(length, steps))
    per_lane = tuple(each.step == 0 for each in piece.operands)
    pairs = zip(job.operands, per_lane, strict=True)
    loaded = [job.dtype, *(each.dtype for each, stays in pairs if not (stays or each.writes))]
    batch = min(max(tuning.bytes // sum(max(e.itemsize, 4) for e in loaded), 1), tuning.steps)
    resources = Resources(tuning.threads, tuning.blocks, 0)
    variant = CudaSerialVariant(
        job.operator, job.dtype, job.operands, per_lane, has_runs, batch, resources
    )
    blocks = ceil_div(outer * parts.count * inner, tuning.threads)
    return pieces, building.build(define, variant, device), blocks, (*piece.numbers, *parts)


def define(variant: CudaSerialVariant) -> Callable[[Piece, _Parts, Origins], None]:
    """Return the kernel as a Python function."""

    def take_steps(piece: Piece, parts: _Parts, origins: Origins) -> None:
        _take_part(variant, piece, parts, origins)

    return take_steps


@traced
def _take_part(variant: CudaSerialVariant, piece: Piece, parts: _Parts, origins: Origins) -> None:
    number = gpu.block_index().astype(np.int64) * variant.resources.threads + gpu.thread_index()
    row, column = divide(number, piece.extent.inner)
    outer, part = divide(row, parts.count)
    lane = piece.placed(origins).part((outer, 0, column), piece.extent)
    start = part * parts.steps
    stop = np.minimum(start + parts.steps, piece.extent.length)
    gpu.when(outer < piece.extent.outer, _take_runs, variant, lane, start, stop)


def _take_runs(variant: CudaSerialVariant, lane: Piece, start: Values, stop: Values) -> None:
    """Take the runs that start in a range of steps, to their ends."""
    operator, length = recurrence_of(variant.operator), lane.extent.length
    described = zip(variant.operands, lane.operands, variant.per_lane, strict=True)
    known = {
        operand: read_operand(operand, array, (0, 0, 0), np.True_)
        for operand, array, stays in described
        if stays and not operand.writes and operand.name != CARRY.name
    }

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

    def advance(state: State, element: Element) -> State:
        return operator.advance(operator.begin(state, element) if operator.cuts else state, element)

    def take_whole(current: tuple[Values, State]) -> tuple[Values, State]:
        step, state = current
        for element, place in [read(step + k) for k in range(variant.batch)]:
            _store(variant, lane, element, place, state := advance(state, element))
        return step + variant.batch, state

    def take_some(current: tuple[Values, State], count: int) -> tuple[Values, State]:
        """Stop at the lane's end, or at the first run that starts in a later part."""
        (step, state), going = current, np.True_
        for k, (element, place) in enumerate(
            [read(np.minimum(step + k, length - 1)) for k in range(count)]
        ):
            hands_over = operator.is_head(element) & (step + k + int(operator.reverse) >= stop)
            going = going & (step + k < length) & (operator.reverse | (hands_over == 0))
            state = choose(going, advance(state, element), state)
            gpu.when(going, _store, variant, lane, element, place, state)
            going = going & (hands_over == 0)
        return np.where(going, step + count, length), state

    state, count = operator.identity, variant.batch if variant.has_runs else 1
    if variant.has_runs:
        start = gpu.repeat(is_inside, lambda step: step + 1, start)
        start = np.where(start < stop, start, length)
    else:
        state = state if operator.cuts else operator.begin(state, read(start)[0])
        last = length - variant.batch
        start, state = gpu.repeat(lambda current: current[0] <= last, take_whole, (start, state))
    gpu.repeat(lambda current: current[0] < length, lambda e: take_some(e, count), (start, state))


def _store(
    variant: CudaSerialVariant, lane: Piece, element: Element, place: tuple, state: State
) -> None:
    gpu.store(lane.target.at(*place), [to_bits(variant.operator.output(state, element))])
    store_outputs(variant, lane, place, element, state)
    if element[CARRY]:
        gpu.when(is_last(element), store_entry, variant, lane, (0, 0, 0), element, state)
