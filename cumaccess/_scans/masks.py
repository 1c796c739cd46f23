"""Which results of a scan are masked. That depends on the masks and the keys alone."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays import Array
from .._operations import MAX, MIN, SUM, Operation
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
    scans = {
        name: request.helper(operation).prepare(flags, axis, given.runs(start, name))
        for name, operation, flags, start in _helpers(request, mask, absent)
    }
    if not given.shows:
        return None
    found = [
        scan() <= request.ddof if name == "present" else scan() for name, scan in scans.items()
    ]
    if request.skipna and request.gaps == "keep":
        found.append(mask)
    if keyless is not None:
        found.append(keyless.reshape(-1, *[1] * (mask.ndim - 1 - axis)))
    if not found:
        return None
    union = found.pop(0) if scans else np.zeros_like(mask)
    for more in found:
        union |= more
    return union


def _helpers(
    request: "Request", mask: np.ndarray, absent: np.ndarray | None
) -> Iterator[tuple[str, Operation, np.ndarray, Any]]:
    """Yield the name, the operation, the data and `initial` of each scan that the mask needs."""
    neutral, exclusive = request.operation.neutral, request.exclusive
    starts_empty = absent is None and exclusive
    shows_start = exclusive or request.gaps != "keep"
    if not request.skipna:
        yield "spoiled", MAX, mask, False if starts_empty else absent
        if starts_empty and not neutral:
            yield "unseen", MIN, np.zeros_like(mask), True
    elif shows_start and not (neutral and (exclusive or request.gaps == "fill")):
        yield "unseen", MIN, mask, True if starts_empty else absent
    if request.ddof:
        yield "present", SUM, ~mask, None
