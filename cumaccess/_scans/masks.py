"""Which results of a scan are masked. That depends on the masks and the keys alone."""

from typing import TYPE_CHECKING

import numpy as np

from .._arrays import Array
from .._operations import MAX, MIN, SUM
from .given import Given

if TYPE_CHECKING:
    from .request import Request


def result_mask(
    request: "Request", source: Array, axis: int, given: Given, absent: np.ndarray | None
) -> np.ndarray | None:
    """Return the mask of a result, or None if nothing is masked.

    `absent` tells where `initial` is masked, and is None without one.
    """
    keyless = None if given.by is None else given.by.on_host.keyless
    starts_missing = absent is None and request.exclusive and not request.operation.neutral
    masks_more = starts_missing or request.ddof or keyless is not None
    if source.mask is None and not masks_more and (absent is None or not absent.any()):
        return None
    mask = (
        np.zeros(source.shape, bool) if source.mask is None else source.mask.reshape(source.shape)
    )
    found = _by_gaps(request, mask, axis, given, absent)
    if request.ddof:
        found |= request.helper(SUM).run(~mask, axis, given.runs()) <= request.ddof
    if keyless is not None:
        found = np.zeros_like(mask) if found is None else found
        found |= keyless.reshape(-1, *[1] * (mask.ndim - 1 - axis))
    return found


def _by_gaps(
    request: "Request", mask: np.ndarray, axis: int, given: Given, absent: np.ndarray | None
) -> np.ndarray | None:
    neutral, exclusive = request.operation.neutral, request.exclusive

    def until_seen(mask: np.ndarray) -> np.ndarray:
        start = True if absent is None and exclusive else absent
        return request.helper(MIN).run(mask, axis, given.runs(start))

    if not request.skipna:
        start = False if absent is None and exclusive else absent
        spread = request.helper(MAX).run(mask, axis, given.runs(start))
        starts_missing = absent is None and exclusive and not neutral
        return spread | until_seen(np.zeros_like(mask)) if starts_missing else spread
    if request.gaps == "keep":
        return mask | until_seen(mask) if exclusive and not neutral else mask.copy("K")
    if neutral and (request.gaps == "fill" or exclusive):
        return None
    return until_seen(mask)
