"""What the reductions of all hosts have in common."""

from typing import Any

import numpy as np
import pandas as pd

from .._execution import execute
from .._operations.counts import COUNT
from .._planning import Call


def min_count(call: Call) -> int:
    """Return the fewest values that have a result."""
    return dict(call.own_options).get("min_count", 0)


def counting(call: Call) -> Call:
    """Return the call that counts the values which another reduces."""
    return call._replace(operation=COUNT, skipna=True, own_options=())


def own_keywords(call: Call) -> dict[str, Any]:
    """Return the options for a host's own method that are not every reduction's."""
    name = call.operation.too_few
    return {name: call.parameters[name]} if name else {}


def end_positions(call: Call, values: Any, axis: int) -> np.ndarray:
    """Return where the first or the last values of any dtype lie, or -1. The axis stays."""
    steps = np.arange(values.shape[axis]).reshape(-1, *[1] * (values.ndim - 1 - axis))
    skipped = np.asarray(pd.isna(values)) if call.skipna else np.ma.nomask
    steps = np.ma.MaskedArray(np.broadcast_to(steps, values.shape), skipped)
    return execute(call._replace(keepdims=True), steps, axis).filled(-1)


def picked(call: Call, values: Any, axis: int) -> Any:
    """Return the first or the last values of a NumPy array, or of one of pandas'."""
    found = end_positions(call, values, axis)
    if not isinstance(values, np.ndarray):
        return values.take(found, allow_fill=True)
    result = np.take_along_axis(values, found, axis)
    if (found < 0).any():  # which has picked the axis' last value, and that may be another group's
        result[found < 0] = None if values.dtype == object else np.nan
    return result
