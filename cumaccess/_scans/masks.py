"""Which results of a scan are masked. That depends on the masks alone."""

from typing import TYPE_CHECKING

import numpy as np

from .._arrays import Array
from .._operations import MAX, MIN

if TYPE_CHECKING:
    from .request import Request


def result_mask(
    request: "Request", source: Array, axis: int, absent: np.ndarray | None
) -> np.ndarray | None:
    """Return the mask of a total or an extreme, or None if nothing is masked.

    `absent` tells where `initial` is masked, and is None without one.
    """
    is_total, mask = request.operation.result == "total", source.mask
    starts_missing = absent is None and request.exclusive and not is_total
    if mask is None and not starts_missing and (absent is None or not absent.any()):
        return None
    mask = np.zeros(source.shape, bool) if mask is None else mask.reshape(source.shape)
    plain = type(request)(MIN, False, "fill", request.reverse, request.exclusive, request.engine)

    def until_seen(mask: np.ndarray) -> np.ndarray:
        start = True if absent is None and request.exclusive else absent
        return plain.prepare(mask, axis, start)()

    if not request.skipna:
        start = False if absent is None and request.exclusive else absent
        spread = plain._replace(operation=MAX).prepare(mask, axis, start)()
        return spread | until_seen(np.zeros_like(mask)) if starts_missing else spread
    if request.gaps == "keep":
        return mask | until_seen(mask) if request.exclusive and not is_total else mask.copy("K")
    if is_total and (request.gaps == "fill" or request.exclusive):
        return None
    return until_seen(mask)
