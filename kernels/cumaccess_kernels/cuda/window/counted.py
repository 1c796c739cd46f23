"""The kernel for windows of so many steps. With each step, one element enters and one leaves."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import traced
from ...jobs import Reach
from ...layout import Origins, Piece, divide
from ...operators import State, Values
from ...operators.base import choose
from .. import primitives as gpu
from . import middles
from .lanes import Lane
from .pyramid import Pyramid
from .staging import Stage
from .variant import CudaWindowVariant, Tiling


def define(variant: CudaWindowVariant) -> Callable[[Piece, Tiling, Reach, Pyramid, Origins], None]:
    """Return the kernel as a Python function."""

    def counted_windows(
        piece: Piece, tiling: Tiling, reach: Reach, pyramid: Pyramid, origins: Origins
    ) -> None:
        _tile(variant, piece, tiling, reach, pyramid, origins)

    return counted_windows


@traced
def _tile(
    variant: CudaWindowVariant,
    piece: Piece,
    tiling: Tiling,
    reach: Reach,
    pyramid: Pyramid,
    origins: Origins,
) -> None:
    lane, items = Lane.of_thread(variant, piece, origins, tiling), variant.items
    operator, index = variant.operator, variant.index
    origin = (tiling.first + lane.rank * tiling.pitch).astype(index)
    ahead, back = reach.ahead.astype(index), (reach.behind + reach.ahead).astype(index)
    own = lane.row * items
    entering = leaving = Stage(lane, 0, origin)
    entering.load()
    if variant.form == "far":
        leaving, oldest = Stage(lane, variant.stage_size, origin - back), own
        leaving.load()
    else:
        oldest = own - back.astype(np.int32)
    gpu.barrier()

    cuts, last = _cuts(own - oldest, items) if variant.form == "short" else (None, None)
    work = _Items(entering, leaving, own, oldest, cuts, back)
    starts = range(0, items, variant.batch)
    prefixes = work.prefixes(range(items), None) if variant.form != "short" or starts[1:] else []
    if variant.form == "far":
        ends = lane.clipped(origin - back + own + items), lane.clipped(origin + own)
        left = reduce(operator.combine, (leaving.lift(own + item) for item in range(items)))
        totals = operator.normalize(left), operator.normalize(prefixes[-1])
        middle = middles.of_any_range(lane, pyramid, *ends, *totals)
    elif variant.form == "near":
        rows = divide(own - oldest, np.int32(items), np.uint32)[0].astype(np.int32) - 1
        middle = middles.of_rows_before(
            lane, operator.normalize(prefixes[-1]), np.minimum(rows, lane.rows)
        )
        middle = lane.combine(_fold(entering, oldest + items, own - rows * items), middle)
    else:
        if prefixes:  # or the compiler would keep them all, in place of finding them again
            gpu.barrier()
        middle = _fold(entering, oldest + items, own + last)

    def results() -> tuple[Values, ...]:
        found, suffix = [], middle
        for start in reversed(starts):
            batch = range(start, min(start + variant.batch, items))
            before = prefixes[start - 1] if start else None
            for item, prefix in reversed(
                list(zip(batch, work.prefixes(batch, before), strict=True))
            ):
                suffix = operator.combine(work.leaves(item), suffix)
                element = lane.element(origin - ahead + own + item)
                found.append(operator.output(operator.combine(suffix, prefix), element))
                suffix = work.unless_cut(item, suffix)
        return tuple(reversed(found))

    first = tiling.overlap.astype(np.int32) * items
    nothing = (np.zeros((), operator.dtype)[()],) * items
    entering.store(gpu.either(own >= first, results, lambda: nothing), origin - ahead, first)


class _Items(NamedTuple):
    """A thread's steps. With each, one element enters the window, and another is its oldest."""

    entering: Stage
    leaving: Stage
    own: Values  # the first slot in the one
    oldest: Values  # and in the other
    cuts: Values  # for short windows
    back: Values

    def prefixes(self, items: range, state: State | None) -> list[State]:
        """Return the fold of the elements that have entered, at each of some items."""
        found = []
        for item in items:
            lifted, combine = (
                self.entering.lift(self.own + item),
                self.entering.lane.operator.combine,
            )
            found.append(
                state := combine(self.unless_cut(item, state), lifted) if state else lifted
            )
        return found

    def leaves(self, item: int) -> State:
        """Return the state of an item's oldest element, unless that is the one that enters."""
        wanted = np.True_ if self.cuts is None else self.back > 0
        return self.leaving.lift(self.oldest + item, self.leaving is not self.entering, wanted)

    def unless_cut(self, item: int, state: State) -> State:
        """Return a fold as it goes on across the start of an item."""
        empty = self.entering.lane.operator.empty
        return state if self.cuts is None else choose(self.cuts & 1 << item != 0, empty, state)


def _fold(stage: Stage, start: Values, stop: Values) -> State:
    """Fold a few slots."""
    operator = stage.lane.operator

    def take(current: tuple[Values, State]) -> tuple[Values, State]:
        return current[0] + 1, operator.combine(current[1], stage.lift(current[0]))

    first = np.maximum(start, np.maximum(0 - stage.origin, 0).astype(np.int32))
    return gpu.repeat(lambda current: current[0] < stop, take, (first, operator.empty))[1]


def _cuts(back: Values, items: int) -> tuple[Values, Values]:
    """Cut a thread's steps into stretches that are short enough for windows that reach so far.

    Return a bit for the first step of each, and the last such step.
    """
    size = np.maximum(back, 1)

    def take(current: tuple[Values, Values]) -> tuple[Values, Values]:
        return current[0] | 1 << current[1] + size, current[1] + size

    return gpu.repeat(lambda current: current[1] + size < items, take, (np.int32(1), np.int32(0)))
