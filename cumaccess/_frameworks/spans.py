"""Nodes that find where a call's groups and runs start."""

from typing import Any

from cumaccess_kernels.dtypes import BOOL

from .._operations.shifts import SHIFT
from .._planning import Call
from .library import Library
from .node import Node


def along(array: Any, axis: int, ndim: int) -> Any:
    """Give an array with a value for each step all the data's axes."""
    return array.reshape(tuple(array.shape[0] if each == axis else 1 for each in range(ndim)))


def neighbours(library: Library, flags: Any, axis: int, periods: int, **cuts: Any) -> Any:
    """Shift flags within the groups and runs that `by` and `reset` make. True comes in."""
    options = ("periods", periods), ("is_filled", True)
    call = Call(SHIFT, own_options=options).with_inputs(fill_value=True, **cuts)
    return library.bind(*Node.of(library, call, flags, [axis]))[0]


def beyond(library: Library, call: Call, like: Any, axis: int, periods: int) -> Any:
    """Return true where a shift of an array would look beyond a group or run of a call."""
    by, reset = call.inputs.get("by"), call.inputs.get("reset")
    shape = [size if each == axis else 1 for each, size in enumerate(like.shape)]
    for array in (*(by or ()), reset):
        if array is not None and array.ndim > 1:
            shape = [b if b != 1 else a for a, b in zip(shape, array.shape, strict=True)]
    unset = library.full(shape, False, BOOL, like)
    return neighbours(library, unset, axis, periods, by=by, reset=reset)
