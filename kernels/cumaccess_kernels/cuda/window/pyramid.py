"""The fold of any range of a lane, from a table of the folds of aligned blocks.

The blocks' sizes are powers of two. They form a binary tree, whose nodes lie in their order.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ...dtypes import bits_dtype
from ...jobs import Reach
from ...layout import divide
from ...operators import State, Values
from ...operators.words import from_words, packed_dtype
from .. import primitives as gpu
from ..states import load_words, store_words
from ..tiling import WIDEST
from .lanes import Lane
from .variant import Tiling

BATCH = 8  # the loads that a thread has in flight while it folds a stretch of elements
_WEIGHT_BITS = 2
_WEIGHT = 1 << _WEIGHT_BITS  # the elements that take as long as one block


class Pyramid(NamedTuple):
    """The table, which has a state for each node and lane."""

    address: Values
    node_stride: Values  # in states
    lane_stride: Values
    bits: Values  # the log2 of the smallest block
    largest: Values  # block, or 0 if there are none yet

    def at(self, lane: Lane, start: Values, size: Values) -> Values:
        """Return the address of a block's state."""
        node = (2 * start.astype(np.int64) + size >> self.bits) - 1
        entry = node * self.node_stride + lane.number * self.lane_stride
        return self.address + entry * packed_dtype(lane.operator).itemsize

    def fold(
        self, lane: Lane, start: Values, stop: Values, batch: int = 1, onto: State | None = None
    ) -> State:
        """Return the fold of a range of steps, taking the largest blocks that fit."""
        operator, index = lane.operator, lane.variant.index
        largest, smallest = self.largest.astype(index), (1 << self.bits).astype(index)

        def block(step: Values) -> tuple[Values, State]:
            size = np.minimum(_lowest_bit(step | largest), _highest_bit(stop - step))
            return step + size, from_words(
                operator, load_words(operator, self.at(lane, step, size))
            )

        def elements(step: Values) -> tuple[Values, State]:
            if batch == 1:
                return step + 1, lane.lift(step)
            end = np.minimum(np.minimum(step + batch, (step | smallest - 1) + 1), stop)

            def one_by_one() -> State:
                at = ((np.minimum(step + k, end - 1), step + k < end) for k in range(batch))
                return reduce(operator.combine, (lane.lift(*each) for each in at))

            if not lane.variant.folds_wide:
                return end, one_by_one()
            address = lane.piece.source.at(0, step, 0)
            is_wide = (end - step == batch) & (address & WIDEST - 1 == 0)
            return end, gpu.either(is_wide, lambda: _fold_wide(lane, step, batch), one_by_one)

        def take(current: tuple[Values, State]) -> tuple[Values, State]:
            step, total = current
            is_raw = (step & smallest - 1 != 0) | (stop - step < smallest) | (largest == 0)
            end, state = gpu.either(is_raw, lambda: elements(step), lambda: block(step))
            return end, lane.combine(total, state)

        return gpu.repeat(lambda current: current[0] < stop, take, (start, onto or operator.empty))[
            1
        ]

    def cut(self, lane: Lane, start: Values, stop: Values, share: Values, bits: Values) -> Values:
        """Cut a range into `2**bits` shares of like work, and return where one of them starts."""
        shift, index = self.bits.astype(lane.variant.index), lane.variant.index
        first = np.minimum(start + (1 << shift) - 1 >> shift << shift, stop)
        last = np.maximum(stop >> shift << shift, first)
        # Blocks grow up to the peak and then shrink, with at most one of each size on each side.
        peak = last & 0 - _highest_bit(np.maximum(first ^ last, 1))
        sizes = np.where(first < last, _log2(np.maximum(last - first >> shift, 1)) + 1, 0).astype(
            index
        )
        work = (first - start) + 2 * _WEIGHT * sizes + (stop - last)
        done = share * (work + (1 << bits) - 1 >> bits) - (first - start)
        taken = np.minimum(np.maximum(done, 0) >> _WEIGHT_BITS, 2 * sizes)
        size = 1 << shift + np.minimum(taken, 2 * sizes - taken)
        rising, falling = (
            np.minimum(first + size - 1 & 0 - size, peak),
            np.maximum(last & 0 - size, peak),
        )
        beyond = np.minimum(done, 0) + np.maximum(done - 2 * _WEIGHT * sizes, 0)
        return np.minimum(np.where(taken < sizes, rising, falling) + beyond, stop)


def _fold_wide(lane: Lane, step: Values, count: int) -> State:
    """Fold aligned elements. One by one, a warp's loads would each touch 16 cache lines."""
    size, address = lane.variant.source.itemsize, lane.piece.source.at(0, step, 0)
    starts = range(0, count * size, WIDEST)
    values = [v for at in starts for v in gpu.load(address + at, bits_dtype(size), WIDEST // size)]
    lifted = (lane.lift_bits(step + k, value, np.True_) for k, value in enumerate(values))
    return reduce(lane.operator.combine, lifted)


def _lowest_bit(number: Values) -> Values:
    return number & 0 - number


def _highest_bit(number: Values) -> Values:
    return 1 << _log2(number)


def _log2(number: Values) -> Values:
    return ((number.astype(np.float64).view(np.int64) >> 52) - 1023).astype(number.dtype)


def add_level(lane: Lane, tiling: Tiling, reach: Reach, pyramid: Pyramid) -> None:
    """Fold a tile, which is one block of the pyramid's next level."""
    variant = lane.variant
    start, steps = lane.rank * tiling.pitch, divide(tiling.pitch, tiling.rows)[0]
    first, last = (lane.clipped(start + (lane.row + each) * steps) for each in (0, 1))
    lane.share(0, pyramid.fold(lane, first, last, variant.batch))
    gpu.barrier()

    def finish() -> None:
        total = lane.fold(0, lane.rows, lane.operator.empty, lambda row: lane.shared_by(0, row))
        store_words(pyramid.at(lane, start, tiling.pitch), total)

    gpu.when((lane.row == 0) & (lane.length > 0), finish)
