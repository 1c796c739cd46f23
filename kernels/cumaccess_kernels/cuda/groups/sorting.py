"""The kernels for one digit of a stable radix sort. A block is one warp, which takes one tile.

The upsweep counts each tile's digits, and those counts are scanned down the tiles. The downsweep
sorts its tile in shared memory first, so that it writes runs, next to those of its neighbours.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import Static, traced
from ...operators import Sum, Values
from .. import primitives as gpu
from ..building import Resources
from ..states import shuffle_state
from ..tiling import WARP, WARP_BITS
from ..tuning import SortTuning

_COUNT = np.dtype(np.int32)


@dataclass(frozen=True)
class SortVariant(Static):
    """All that either kernel is compiled for."""

    code: np.dtype
    index: np.dtype  # holds every position
    tuning: SortTuning
    counts: bool  # whether it is the upsweep
    operands = ()

    @property
    def shared(self) -> list[int]:
        """The ends of the tables: each digit's count and offset, each slot's code and position."""
        digits, steps, index = 1 << self.tuning.digit_bits, self.tuning.steps, self.index.itemsize
        sizes = digits * _COUNT.itemsize, digits * index, steps * self.code.itemsize, steps * index
        return list(accumulate(sizes))

    @property
    def resources(self) -> Resources:
        """The launch bounds and shared memory."""
        return Resources(WARP, 16, self.shared[0 if self.counts else -1])


class Pass(NamedTuple):
    """The kernels' arguments. From `table` on they are addresses, of which the last 3 may be 0."""

    length: Values
    shift: Values  # of the digit in a code
    mask: Values
    table: Values  # a row of counts for each tile, and one more
    codes: Values
    sorted_codes: Values
    positions: Values  # without these, each code has its own
    sorted_positions: Values
    ranks: Values  # where each code has gone


def define(variant: SortVariant) -> Callable[[Pass], None]:
    """Return a kernel as a Python function."""
    sweep = _upsweep if variant.counts else _downsweep

    def sort_digit(sorting: Pass) -> None:
        sweep(variant, sorting)

    return sort_digit


def _digit(sorting: Pass, code: Values) -> Values:
    return (code >> sorting.shift.astype(code.dtype)).astype(np.int32) & sorting.mask.astype(_COUNT)


def _tile(variant: SortVariant, sorting: Pass) -> tuple[Values, Values]:
    """Return the first step of this block's tile, and how many it has."""
    start = gpu.block_index().astype(np.int64) * variant.tuning.steps
    return start, np.minimum(sorting.length - start, variant.tuning.steps).astype(np.int32)


def _in_rounds(variant: SortVariant, count: Values, take: Callable[[list[Values]], None]) -> None:
    """Call `take` with this thread's next few steps, of which some may lie beyond the count."""
    loads = variant.tuning.loads

    def take_round(first: Values) -> Values:
        take([first + gpu.thread_index() + WARP * load for load in range(loads)])
        return first + WARP * loads

    gpu.repeat(lambda first: first < count, take_round, np.int32(0))
    gpu.warp_barrier()


def _load(address: Values, dtype: np.dtype, start: Values, step: Values, count: Values) -> Values:
    address = address + start * dtype.itemsize
    return gpu.load(address + np.minimum(step, count - 1) * dtype.itemsize, dtype, 1)[0]


def _own_digits(variant: SortVariant) -> list[Values]:
    each = 1 << variant.tuning.digit_bits - WARP_BITS
    return [gpu.thread_index() * each + number for number in range(each)]


def _entry(variant: SortVariant, sorting: Pass, tile: Values, digit: Values) -> Values:
    row = tile.astype(np.int64) << variant.tuning.digit_bits
    return sorting.table + (row + digit) * variant.index.itemsize


@traced
def _upsweep(variant: SortVariant, sorting: Pass) -> None:
    start, count = _tile(variant, sorting)
    for digit in _own_digits(variant):
        gpu.store_shared(digit * _COUNT.itemsize, [np.int32(0)])
    gpu.warp_barrier()

    def take(steps: list[Values]) -> None:
        codes = [_load(sorting.codes, variant.code, start, step, count) for step in steps]
        for step, code in zip(steps, codes, strict=True):
            gpu.when(step < count, gpu.atomic_increment, _digit(sorting, code) * _COUNT.itemsize)

    _in_rounds(variant, count, take)
    for digit in _own_digits(variant):
        (found,) = gpu.load_shared(digit * _COUNT.itemsize, _COUNT, 1)
        gpu.store(_entry(variant, sorting, gpu.block_index(), digit), [found.astype(variant.index)])


@traced
def _downsweep(variant: SortVariant, sorting: Pass) -> None:
    (start, count), code, index = _tile(variant, sorting), variant.code, variant.index
    offsets, codes, positions, _ = variant.shared
    earlier = (np.uint32(1) << gpu.thread_index().astype(np.uint32)) - np.uint32(1)
    _find_places(variant, sorting)

    def destination(digit: Values, slot: Values) -> Values:
        return gpu.load_shared(offsets + digit * index.itemsize, index, 1)[0] + slot

    def stage(step: Values, digit: Values, slot: Values, own: Values, position: Values) -> None:
        def store_rank() -> None:
            gpu.store(sorting.ranks + (start + step) * index.itemsize, [destination(digit, slot)])

        gpu.store_shared(codes + slot * code.itemsize, [own])
        gpu.store_shared(positions + slot * index.itemsize, [position])
        gpu.when(sorting.ranks != 0, store_rank)

    def rank(steps: list[Values]) -> None:
        found = [_load(sorting.codes, code, start, step, count) for step in steps]
        origins = gpu.either(
            sorting.positions != 0,
            lambda: tuple(_load(sorting.positions, index, start, step, count) for step in steps),
            lambda: tuple((start + step).astype(index) for step in steps),
        )
        digits = [_digit(sorting, each) for each in found]
        matches = [gpu.match_any(digit, variant.tuning.digit_bits) for digit in digits]
        # Threads beyond the end come after all others, so they take no slot that is needed.
        for step, digit, peers, *item in zip(steps, digits, matches, found, origins, strict=True):
            (first,) = gpu.load_shared(counter := digit * _COUNT.itemsize, _COUNT, 1)
            gpu.warp_barrier()
            gpu.when(peers & earlier == 0, gpu.store_shared, counter, [first + gpu.popcount(peers)])
            gpu.warp_barrier()
            gpu.when(step < count, stage, step, digit, first + gpu.popcount(peers & earlier), *item)

    def write(slots: list[Values]) -> None:
        slots = [np.minimum(slot, count - 1) for slot in slots]
        found = [gpu.load_shared(codes + slot * code.itemsize, code, 1)[0] for slot in slots]
        for slot, own in zip(slots, found, strict=True):
            place = destination(_digit(sorting, own), slot).astype(np.int64)
            position = gpu.load_shared(positions + slot * index.itemsize, index, 1)
            gpu.store(sorting.sorted_codes + place * code.itemsize, [own])
            address = sorting.sorted_positions + place * index.itemsize
            gpu.when(sorting.sorted_positions != 0, gpu.store, address, position)

    _in_rounds(variant, count, rank)
    _in_rounds(variant, count, write)


def _find_places(variant: SortVariant, sorting: Pass) -> None:
    """Note each digit's first slot, and how far its slots are from their places in the result."""
    digits, index, tile = _own_digits(variant), variant.index, gpu.block_index()
    last = (sorting.length + variant.tuning.steps - 1).astype(np.uint64) // variant.tuning.steps
    before, after, totals = (
        [gpu.load(_entry(variant, sorting, row, digit), index, 1)[0] for digit in digits]
        for row in (tile, tile + 1, last)
    )
    slots, starts = _sums_before(list(map(np.subtract, after, before))), _sums_before(totals)
    for digit, slot, start, others in zip(digits, slots, starts, before, strict=True):
        gpu.store_shared(digit * _COUNT.itemsize, [slot.astype(_COUNT)])
        gpu.store_shared(variant.shared[0] + digit * index.itemsize, [start + others - slot])
    gpu.warp_barrier()


def _sums_before(counts: list[Values]) -> list[Values]:
    """Scan the counts of a warp, of which each thread has some adjacent ones."""
    own, thread = list(accumulate(counts)), gpu.thread_index()
    so_far = own[-1]
    for distance in (1 << bit for bit in range(WARP_BITS)):
        (theirs,) = shuffle_state(Sum(so_far.dtype), (so_far,), thread - distance)
        so_far = np.where(thread >= distance, so_far + theirs, so_far)
    return [so_far - own[-1] + total - count for total, count in zip(own, counts, strict=True)]
