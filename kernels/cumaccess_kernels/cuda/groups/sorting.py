"""The kernel for one digit of a radix sort. A block is one warp, which takes a range of steps.

It runs twice. The upsweep counts the digits in each range. Those counts are then scanned into
offsets, from which the downsweep scatters the positions, keeping their order.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import traced
from ...operators import Values
from .. import primitives as gpu
from ..tiling import WARP_BITS
from .keys import Keys, KeysVariant, code_of, key_at, position_at

WARP = 1 << WARP_BITS
_LOADS = 4  # that each thread has in flight
ROUND = WARP * _LOADS


class Pass(NamedTuple):
    """The kernel's other arguments."""

    shift: Values  # of the digit in a code
    digits: Values
    steps: int  # the steps for each block, a multiple of `ROUND`
    blocks: Values
    table: Values  # the address of a count for each digit and block
    target: Values  # that of the new order, or 0 to count


def define(variant: KeysVariant) -> Callable[[Keys, Pass], None]:
    """Return the kernel as a Python function."""

    def sort_digit(keys: Keys, sorting: Pass) -> None:
        for digit in range(gpu.thread_index(), sorting.digits, WARP):
            _init_count(variant, sorting, digit)
        gpu.barrier()
        first = np.int64(gpu.block_index()) * sorting.steps
        stop = min(first + sorting.steps, keys.length)
        while first < stop:
            _take_round(variant, keys, sorting, first)
            first += ROUND
        if not sorting.target:
            for digit in range(gpu.thread_index(), sorting.digits, WARP):
                _store_count(variant, sorting, digit)

    return sort_digit


def _places(variant: KeysVariant, sorting: Pass, digit: Values) -> tuple[Values, Values]:
    """Locate a digit's count in shared memory and in the table."""
    size = variant.index.itemsize
    return digit * size, sorting.table + (digit * sorting.blocks + gpu.block_index()) * size


@traced
def _init_count(variant: KeysVariant, sorting: Pass, digit: Values) -> None:
    offset, address = _places(variant, sorting, digit)
    gpu.either(
        sorting.target != 0,
        lambda: gpu.store_shared(offset, gpu.load(address, variant.index, 1)),
        lambda: gpu.store_shared(offset, [variant.index.type(0)]),
    )


@traced
def _store_count(variant: KeysVariant, sorting: Pass, digit: Values) -> None:
    offset, address = _places(variant, sorting, digit)
    gpu.store(address, gpu.load_shared(offset, variant.index, 1))


@traced
def _take_round(variant: KeysVariant, keys: Keys, sorting: Pass, first: Values) -> None:
    thread, index = gpu.thread_index(), variant.index
    steps = [first + thread + load * WARP for load in range(_LOADS)]
    positions = [position_at(variant, keys, np.minimum(step, keys.length - 1)) for step in steps]
    codes = [code_of(variant, keys, key_at(variant, keys, position)) for position in positions]
    earlier = (np.uint32(1) << thread.astype(np.uint32)) - np.uint32(1)
    for step, position, code in zip(steps, positions, codes, strict=True):
        wanted = step < keys.length
        digit = (
            (code >> sorting.shift.astype(np.uint64)).astype(np.int64) & sorting.digits - 1
        ).astype(np.int32)
        matches = gpu.match_any(np.where(wanted, digit, np.int32(-1)))
        offset, rank = digit * index.itemsize, gpu.popcount(matches & earlier)
        (start,) = gpu.load_shared(offset, index, 1)
        gpu.warp_barrier()
        gpu.when(wanted & (rank == 0), gpu.store_shared, offset, [start + gpu.popcount(matches)])
        gpu.warp_barrier()
        address = sorting.target + (start + rank).astype(np.int64) * index.itemsize
        gpu.when(wanted & (sorting.target != 0), gpu.store, address, [position.astype(index)])
