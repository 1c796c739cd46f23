"""The kernel for many lanes down a leading axis: a thread marches down each of them.

That takes no prefixes and no look-back, and one `combine` for each element where tiles take two or
more. So few threads cannot hide the memory's delays. Each has its next batch on the way to its
registers, and later rows on the way to the L2 cache.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import TypeAlias

import numpy as np

from ...compiler.tracing import Static, traced
from ...dtypes import bits_dtype
from ...jobs import ORDER, Operand, Scan, has, is_last
from ...layout import OPERANDS, SOURCE, Origins, Piece, Strided, divide
from ...operators import Element, Operator, State, Values
from ...operators.words import from_bits, to_bits, word_count
from .. import primitives as gpu
from ..building import Resources
from ..elements import read_element, store_entry, store_outputs
from ..states import load_seed
from ..tiles import read_operand
from ..tiling import WARP
from ..tuning import MarchingScanTuning
from .items import with_shortcut
from .tile_states import TileStates
from .variant import split_inputs, stageable

_Loaded: TypeAlias = tuple[tuple[Values, ...], ...]  # the bits of a batch, for each array and step


@dataclass(frozen=True)
class MarchingScanVariant(Static):
    """All that the kernel is compiled for."""

    operator: Operator
    source: np.dtype
    exclusive: bool
    operands: tuple[Operand, ...]
    summarizes: bool
    moving: tuple[int, ...]  # the indices of the operands that are loaded ahead, as the source is
    per_lane: tuple[int, ...]  # and of those that have one value along each lane
    batch: int
    tuning: MarchingScanTuning

    @property
    def loaded(self) -> dict[int, Operand]:
        """The source and those operands, by their index in `Piece.arrays`."""
        operands = {OPERANDS + index: self.operands[index] for index in self.moving}
        return {SOURCE: Operand("", self.source)} | operands

    @property
    def resources(self) -> Resources:
        """The launch bounds."""
        return Resources(self.tuning.threads, self.tuning.blocks, 0)


def variant_for(
    job: Scan, piece: Piece, rows: tuple[MarchingScanTuning, ...]
) -> MarchingScanVariant | None:
    """Fit the kernel to a piece whose lanes are closest in memory, if it suits that."""
    (outer, length, inner), words = piece.extent, word_count(job.operator)
    per_lane, others = split_inputs(job, piece)
    moving = tuple(each for each in others if not job.operands[each].dtype.shape)
    sizes = [job.dtype.itemsize, *(job.operands[each].dtype.itemsize for each in moving)]
    # What only an engine reads does not count, so that a summary takes its full scan's kernel.
    arrays = 1 + len(set(moving) & set(stageable(job, piece)))

    def fits(row: MarchingScanTuning) -> bool:
        is_for_job = row.words[0] <= words <= row.words[1] and arrays <= row.arrays
        is_for_shape = outer * inner >= row.lanes and row.steps <= length < 2**30
        return is_for_job and is_for_shape and job.dtype.itemsize <= row.itemsize

    is_narrow = inner < WARP or job.dtype.itemsize == job.operator.dtype.itemsize == 1
    if has(job.operands, ORDER) or is_narrow or not (tuning := next(filter(fits, rows), None)):
        return None
    batch = min(max(tuning.bytes // sum(max(each, 4) for each in sizes), 1), tuning.steps)
    work = job.operator, job.dtype, job.exclusive, job.operands, job.summarizes
    return MarchingScanVariant(*work, moving, per_lane, batch, tuning)


def define(variant: MarchingScanVariant) -> Callable[[Piece, Origins, TileStates], None]:
    """Return the kernel as a Python function. It needs no tile states."""

    def scan_lanes(piece: Piece, origins: Origins, states: TileStates) -> None:
        _scan_lane(variant, piece, origins)

    return scan_lanes


@traced
def _scan_lane(variant: MarchingScanVariant, piece: Piece, origins: Origins) -> None:
    operator, batch, (outer, _, inner) = variant.operator, variant.batch, piece.extent
    length = piece.extent.length.astype(np.int32)
    number = gpu.block_index().astype(np.int64) * variant.tuning.threads + gpu.thread_index()
    row, column = divide(np.minimum(number, outer * inner - 1), inner)
    lane = piece.placed(origins).part((row, 0, column), piece.extent)
    # Threads beyond the last lane take part in the barriers, but have no steps.
    end = np.where(number < outer * inner, length, 0)
    constants = {
        operand: read_operand(operand, array, (0, 0, 0), np.True_)
        for index, (operand, array) in enumerate(zip(variant.operands, lane.operands, strict=True))
        if index in variant.per_lane
    }

    def load(first: Values) -> _Loaded:
        here = lane.part((0, first, 0), lane.extent)
        read = variant.loaded.items()
        return tuple(_load(each, here.arrays[at], batch, end - first) for at, each in read)

    def take(current: tuple[Values, State, _Loaded]) -> tuple[Values, State, _Loaded]:
        first, state, loaded = current
        gpu.barrier()  # or warps would drift apart, and write a sector's halves at different times
        following, here = load(first + batch), lane.part((0, first, 0), lane.extent)
        _prefetch(variant, here, first, end - first)
        elements = [
            _element(variant, here, constants, step, bits, step < end - first)
            for step, bits in enumerate(zip(*loaded, strict=True))
        ]

        def scan(chosen: Operator) -> State:
            states = list(accumulate(map(chosen.lift, elements), operator.combine, initial=state))
            output = states[:-1] if variant.exclusive else states[1:]
            for step, pair in enumerate(zip(elements, output, strict=True)):
                _store(variant, here, step, *pair, step < end - first)
            return states[-1]

        after = operator.normalize(with_shortcut(operator, elements, batch, scan))
        return first + batch, after, following

    start = load_seed(operator, variant.exclusive, lane.seeds.address, lane.seeds.address == 0)
    gpu.repeat(lambda current: current[0] < length, take, (np.int32(0), start, load(np.int32(0))))


def _load(operand: Operand, array: Strided, count: int, left: Values) -> tuple[Values, ...]:
    """Return the bits of so many steps of an array, of which the lane has those that are `left`."""
    unsigned, found, address = bits_dtype(operand.dtype.itemsize), [], array.address
    for step in range(count):
        at = np.where(step + 1 < left, address + array.step, address) if operand.lags else address
        found += gpu.load(at, unsigned, 1, step < left)
        address = address + array.step
    return tuple(found)


def _prefetch(variant: MarchingScanVariant, here: Piece, first: Values, left: Values) -> None:
    """Once in as many steps as a warp has threads, have each of them fetch one later row."""
    step = variant.tuning.ahead + (gpu.thread_index() & WARP - 1)
    is_due = (first & WARP - 1 < variant.batch) & (step < left)
    for which in variant.loaded if variant.tuning.ahead else ():
        gpu.when(is_due, gpu.prefetch, here.arrays[which].at(0, step, 0))


def _element(
    variant: MarchingScanVariant,
    here: Piece,
    constants: dict[Operand, Values],
    step: int,
    bits: tuple[Values, ...],
    wanted: Values,
) -> Element:
    operands = variant.loaded.values()
    known = {each: from_bits(raw, each.dtype) for each, raw in zip(operands, bits, strict=True)}
    value, at = known.pop(variant.loaded[SOURCE]), (0, step, 0)
    return read_element(variant, here, value, constants | known, at, at, wanted)


def _store(
    variant: MarchingScanVariant,
    here: Piece,
    step: int,
    element: Element,
    state: State,
    wanted: Values,
) -> None:
    if variant.summarizes:
        gpu.when(wanted & is_last(element), store_entry, variant, here, (0, 0, 0), element, state)
        return
    result = to_bits(variant.operator.output(state, element))
    gpu.when(wanted, gpu.store, here.target.at(0, step, 0), [result])
    gpu.when(wanted, store_outputs, variant, here, (0, step, 0), element, state)
