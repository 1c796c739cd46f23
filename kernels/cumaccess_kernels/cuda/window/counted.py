"""The kernel for windows of so many steps, on a tile in shared memory."""

from functools import reduce

import numpy as np

from ...jobs import Reach
from ...layout import divide
from ...operators import State, Values
from .. import primitives as gpu
from . import middles
from .items import Cuts, Items
from .lanes import Lane
from .pyramid import Pyramid
from .staging import Stage
from .variant import Tiling


def counted_windows(lane: Lane, tiling: Tiling, reach: Reach, pyramid: Pyramid) -> None:
    """Compute the results of a thread's steps."""
    variant, items = lane.variant, lane.variant.items
    operator, index, origin = variant.operator, variant.index, lane.start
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

    cuts = Cuts.of(back, items) if variant.form == "short" else None
    work = Items(
        lane,
        lambda item: entering.lift(own + item),
        lambda item, wanted: leaving.lift(oldest + item, leaving is not entering, wanted),
        cuts,
    )
    prefixes = work.prefixes()
    if cuts:
        if items > variant.batch:  # or the compiler would keep all prefixes, not find them again
            gpu.barrier()
        middle = _fold(entering, oldest + items, own + cuts.last)
    elif variant.form == "near":
        rows = divide(own - oldest, np.int32(items), np.uint32)[0].astype(np.int32) - 1
        total = operator.normalize(prefixes[-1])
        middle = middles.of_rows_before(lane, total, np.minimum(rows, lane.rows))
        middle = lane.combine(_fold(entering, oldest + items, own - rows * items), middle)
    else:
        ends = lane.clipped(origin - back + own + items), lane.clipped(origin + own)
        left = reduce(operator.combine, (leaving.lift(own + item) for item in range(items)))
        totals = operator.normalize(left), operator.normalize(prefixes[-1])
        middle = middles.of_any_range(lane, pyramid, *ends, *totals)

    def results() -> tuple[Values, ...]:
        return tuple(work.results(origin - ahead + own, prefixes, middle))[::-1]

    first = tiling.overlap.astype(np.int32) * (0 if variant.length else items)
    nothing = (np.zeros((), operator.dtype)[()],) * items
    entering.store(gpu.either(own >= first, results, lambda: nothing), origin - ahead, first)


def _fold(stage: Stage, start: Values, stop: Values) -> State:
    """Fold a few slots."""
    first = np.maximum(start, np.maximum(0 - stage.origin, 0).astype(np.int32))
    return stage.lane.fold(first, stop, stage.lane.operator.empty, stage.lift)
