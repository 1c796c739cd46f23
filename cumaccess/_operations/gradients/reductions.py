"""Gradients of reductions. They are found with a row for each result."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

from . import DATA, Tape


def _in_rows(of_rows: Callable[[Tape, Any, Any], Any]) -> Callable[[Tape, Any], Any]:
    @wraps(of_rows)
    def gradient(tape: Tape, grad: Any) -> Any:
        xp, axes, ndim = tape.library.xp, tape.axes, len(tape.shape)
        kept = [size for axis, size in enumerate(tape.shape) if axis not in axes]
        reduced, last = [tape.shape[axis] for axis in axes], tuple(range(len(kept), ndim))
        shape, rows = (*kept, math.prod(reduced)), tape.saved.get(DATA)
        if rows is not None:
            rows = xp.moveaxis(rows, axes, last).reshape(shape)
        found = xp.broadcast_to(of_rows(tape, rows, grad.reshape((*kept, 1))), shape)
        if tape.call.skipna:
            found = xp.where(xp.isnan(rows), 0.0, found)
        return xp.moveaxis(found.reshape((*kept, *reduced)), last, axes)

    return gradient


@_in_rows
def of_sum(tape: Tape, rows: Any, grad: Any) -> Any:
    """Give each value the whole gradient."""
    return grad


@_in_rows
def of_product(tape: Tape, rows: Any, grad: Any) -> Any:
    """Multiply by the other values, without dividing. Wide factors keep both sides in range."""
    library, along = tape.library, {"span": "scan", "exclusive": True, "axes": (rows.ndim - 1,)}
    factors = library.wide(library.xp.conj(rows) if library.conjugates else rows)
    for reverse in False, True:
        grad = grad * tape.run("", factors, reverse=reverse, keepdims=False, **along)
    return grad


@_in_rows
def of_extreme(tape: Tape, rows: Any, grad: Any) -> Any:
    """Give it to the first of the extremes."""
    library, locator = tape.library, tape.call.operation.locator.name
    found = tape.run(locator, library.detached(rows), keepdims=True, axes=(rows.ndim - 1,))
    return library.xp.where(library.arange(rows.shape[-1], rows) == found, grad, 0.0)
