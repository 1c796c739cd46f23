"""Merge a team's totals into its first thread: by shuffles within a warp, then across warps."""

import numpy as np

from ...operators import Values
from .. import primitives as gpu
from ..states import load_state, shuffle_state, store_state
from ..tiling import WARP
from .threads import Place, Totals
from .variant import CudaReduceVariant


def merge_team(variant: CudaReduceVariant, place: Place, totals: Totals) -> Totals:
    """Return the team's totals, if this thread's rank is 0. The order of merging is fixed."""
    operator, thread, span = variant.operator, gpu.thread_index(), place.stride * place.team
    shuffled = np.minimum(span, 0 if variant.form.packed else WARP)

    def from_warp(current: tuple[Values, Totals]) -> tuple[Values, Totals]:
        distance, totals = current
        theirs = (shuffle_state(operator, each, thread ^ distance) for each in totals)
        return 2 * distance, tuple(map(operator.merge, totals, theirs))

    def from_block(current: tuple[Values, Totals]) -> tuple[Values, Totals]:
        ahead, totals = current
        theirs = (load_state(operator, 0, each + ahead) for each in entries)
        return ahead + distance, tuple(map(operator.merge, totals, theirs))

    def across_warps() -> Totals:
        for entry, total in zip(entries, totals, strict=True):
            store_state(0, entry, total)
        gpu.barrier()
        stop = np.where(place.rank == 0, span, 0)
        return gpu.repeat(lambda current: current[0] < stop, from_block, (distance, totals))[1]

    entries = [lane * variant.threads + thread for lane in range(len(totals))]
    distance, totals = gpu.repeat(
        lambda each: each[0] < shuffled, from_warp, (place.stride, totals)
    )
    return gpu.either(distance < span, across_warps, lambda: totals)
