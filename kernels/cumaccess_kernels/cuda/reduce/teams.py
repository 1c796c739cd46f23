"""Merge a team's totals into its first thread: by shuffles within a warp, then across warps."""

import numpy as np

from ...compiler.tracing import jitable, traced
from ...operators import Values
from .. import primitives as gpu
from ..states import load_state, shuffle_state, store_state
from ..tiling import WARP_BITS
from .threads import Place, Totals
from .variant import CudaReduceVariant


@jitable
def merge_team(variant: CudaReduceVariant, place: Place, totals: Totals) -> Totals:
    """Return the team's totals, if this thread's rank is 0. The order of merging is fixed."""
    distance, span = place.stride, np.int32(place.stride * place.team)
    while distance < span and distance < _shuffle_range(variant):
        totals = _merge_from_warp(variant, totals, distance)
        distance = np.int32(2 * distance)
    if distance < span:
        _store_totals(variant, totals)
        gpu.barrier()
        ahead = distance
        while place.rank == 0 and ahead < span:
            totals = _merge_from_block(variant, totals, ahead)
            ahead = np.int32(ahead + distance)
    return totals


@traced
def _shuffle_range(variant: CudaReduceVariant) -> Values:
    return np.int32(0 if variant.form.packed else 1 << WARP_BITS)


@traced
def _merge_from_warp(variant: CudaReduceVariant, totals: Totals, distance: Values) -> Totals:
    operator, peer = variant.operator, gpu.thread_index() ^ distance
    return tuple(operator.merge(each, shuffle_state(operator, each, peer)) for each in totals)


@traced
def _store_totals(variant: CudaReduceVariant, totals: Totals) -> None:
    for lane, total in enumerate(totals):
        store_state(0, lane * variant.threads + gpu.thread_index(), total)


@traced
def _merge_from_block(variant: CudaReduceVariant, totals: Totals, ahead: Values) -> Totals:
    operator, peer = variant.operator, gpu.thread_index() + ahead
    return tuple(
        operator.merge(total, load_state(operator, 0, lane * variant.threads + peer))
        for lane, total in enumerate(totals)
    )
