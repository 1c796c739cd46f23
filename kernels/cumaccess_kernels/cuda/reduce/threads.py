"""One thread's work: fold its chunks of a tile, straight from global memory."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from ...dtypes import bits_dtype
from ...jobs import element_of
from ...operators import Element, State, Values
from ...operators.base import choose
from ...operators.words import from_bits, to_bits
from .. import primitives as gpu
from ..states import load_words, store_words
from ..tiles import Tile, low_bits, read_operand
from ..tiling import bits
from .variant import CudaReduceVariant

Totals: TypeAlias = tuple[State, ...]  # one for each of a thread's lanes


class Place(NamedTuple):
    """A thread's position in its block and its team."""

    outer: Values  # of its first row
    rows_apart: Values
    rank: Values  # in its team
    team: Values  # the number of threads in it
    column: Values  # of its first lane
    stride: Values  # from one thread of a team to the next


def find_place(variant: CudaReduceVariant, tile: Tile, team_bits: Values) -> Place:
    """Return this thread's place."""
    thread, columns = gpu.thread_index(), variant.form.columns
    if variant.form.packed:  # the threads left over get ranks beyond the team's
        width = tile.part.extent.inner
        rank, team = (_quotient(each, width) for each in (thread, np.int32(variant.threads)))
        return Place(np.int32(0), np.int32(1), rank, team, thread - rank * width, width)
    width_bits, team_bits = tile.column_bits - bits(columns), team_bits.astype(np.int32)
    return Place(
        thread >> width_bits + team_bits,
        variant.threads >> width_bits + team_bits,
        low_bits(thread >> width_bits, team_bits),
        1 << team_bits,
        low_bits(thread, width_bits) * columns,
        1 << width_bits,
    )


def _quotient(dividend: Values, divisor: Values) -> Values:
    return (dividend.astype(np.uint32) // divisor.astype(np.uint32)).astype(np.int32)


def fold_chunks(variant: CudaReduceVariant, tile: Tile, place: Place, aligned: Values) -> Totals:
    """Return the totals of this thread's chunks."""
    (_, length, inner), form = tile.part.extent, variant.form

    def fold(width: int) -> Totals:
        def take(current: tuple[Values, Totals]) -> tuple[Values, Totals]:
            return _fold(variant, tile, place, *current, width)

        start = place.rank * form.steps, (variant.operator.identity,) * variant.lanes
        return gpu.repeat(lambda current: current[0] < length, take, start)[1]

    if variant.source.shape:  # states are read word by word
        return fold(1)
    is_wide = (aligned != 0) & (length & form.steps - 1 | inner & form.columns - 1 == 0)
    return gpu.either(is_wide, lambda: fold(form.steps * form.columns), lambda: fold(1))


def _fold(
    variant: CudaReduceVariant, tile: Tile, place: Place, first: Values, totals: Totals, width: int
) -> tuple[Values, Totals]:
    """Accumulate one round of loads, of `width` elements each. The width does not affect order."""
    operator, part, form = variant.operator, tile.part, variant.form
    elements, apart = list(_round(variant, place, first)), place.team * form.steps
    reads = []
    for index in range(0, len(elements), width):  # every load starts before one is waited for
        _, at = elements[index]
        wanted = _inside(tile, *at)
        values = _load(variant, np.where(wanted, part.source.at(*at), part.source.address), width)
        reads += [(wanted, value) for value in values]
    states = list(totals)
    for (lane, at), (wanted, value) in zip(elements, reads, strict=True):
        pairs = zip(variant.operands, part.operands, strict=True)
        found = [(operand, read_operand(operand, array, at, wanted)) for operand, array in pairs]
        element = element_of(value, part.positions.at(*at), found)
        taken = operator.combine(states[lane], operator.lift(element))
        states[lane] = choose(wanted, taken, states[lane])
    return first + form.loads * apart, tuple(map(operator.normalize, states))


def _lanes(variant: CudaReduceVariant, place: Place) -> list[tuple[Values, Values]]:
    """Return the outer index and the column of each of this thread's lanes."""
    return [
        (place.outer + row * place.rows_apart, place.column + column)
        for row in range(variant.form.rows)
        for column in range(variant.form.columns)
    ]


def _round(variant: CudaReduceVariant, place: Place, first: Values) -> Iterator[tuple[int, tuple]]:
    """Yield the lane and the coordinates of each element in a round, chunk by chunk."""
    form, lanes = variant.form, _lanes(variant, place)
    for load in range(form.loads):
        start = first + load * form.steps * place.team
        for lane, (outer, column) in enumerate(lanes):
            for step in range(form.steps):
                yield lane, (outer, start + step, column)


def _inside(tile: Tile, outer: Values, step: Values, column: Values) -> Values:
    extent = tile.part.extent
    return (outer < extent.outer) & (step < extent.length) & (column < extent.inner)


def _load(variant: CudaReduceVariant, address: Values, count: int) -> list[Values]:
    dtype = variant.source
    if dtype.shape:
        return [load_words(variant.operator, address)]
    chunk = gpu.load(address, bits_dtype(dtype.itemsize), count)
    return [from_bits(each, dtype) for each in chunk]


def store_results(
    variant: CudaReduceVariant, tile: Tile, place: Place, totals: Totals, part_stride: Values
) -> None:
    """Write the results or, if there is a `part_stride`, the states."""
    operator = variant.operator
    for (outer, column), total in zip(_lanes(variant, place), totals, strict=True):
        address = tile.part.target.at(outer, 0, column) + tile.rank * part_stride
        wanted, total = _inside(tile, outer, 0, column), operator.normalize(total)
        result = to_bits(operator.output(total, Element()))
        gpu.when(wanted & (part_stride == 0), gpu.store, address, [result])
        gpu.when(wanted & (part_stride != 0), store_words, address, total)
