"""From a call as users make it to a node, whose inputs are a framework's arrays or numbers."""

from typing import Any

import numpy as np

from cumaccess_kernels.dtypes import kind_of

from .._arrays import MaskedArray, adapt
from .._execution.transfers import on_host
from .._planning import Call, refuse_empty
from .inputs import for_node
from .keys import with_keys
from .library import Library
from .node import Node, is_discrete
from .spans import beyond


def record_call(library: Library, call: Call, x: Any, axis: object) -> Any:
    """Return the result of a call, which the framework can trace, batch and differentiate."""
    if not library.owns(x):
        if isinstance(array := adapt(x, "x"), MaskedArray):
            raise TypeError("x must have no mask beside traced values: fill it with NaN")
        x = library.beside(on_host(array, "x"), None)
    ndim, source = x.ndim, library.dtype_of(x)
    x, axes = x if ndim else x.reshape(1), call.axes(axis, ndim)
    dtype = None if call.dtype is None else library.held_as(call.dtype)
    call = call._replace(dtype=dtype, substitutes=library.substitutes(source))
    if call.span == "scan":
        return _scan(library, call, x, *axes)
    if call.span == "reduce" and any(x.shape[each] == 0 for each in axes):
        refuse_empty(call.operation)
    result = _bound(library, call, x, axes)
    return result if ndim else result.reshape(())


def _bound(library: Library, call: Call, x: Any, axes: Any) -> Any:
    node, arrays = Node.of(library, call, x, axes)
    (plan,) = node.plans(library, arrays)
    if is_discrete(node, plan.dtype):
        arrays = list(map(library.detached, arrays))
    return library.bind(node, arrays)[0]


def _scan(library: Library, call: Call, x: Any, axis: int) -> Any:
    given = dict(call.inputs)
    by = given.pop("by", None)
    call = call._replace(inputs={name: for_node(library, call, name, x, axis) for name in given})
    call, null_keys = (call, None) if by is None else with_keys(library, call, by, x, axis)
    if library.owns(call.inputs.get("fill_value")):
        result = _filled(library, call, x, axis)
    else:
        result = _bound(library, call, x, [axis])
    if null_keys is None:
        return result
    if not call.operation.locates and kind_of(library.dtype_of(result)) not in "fc":
        result = library.wide(result)
    return library.xp.where(null_keys, -1 if call.operation.locates else np.nan, result)


def _filled(library: Library, call: Call, x: Any, axis: int) -> Any:
    """Shift or subtract with a `fill_value` that is an array, and may so want a gradient."""
    result, fill = (
        _bound(library, call.with_inputs(fill_value=0), x, [axis]),
        call.inputs["fill_value"],
    )
    dtype, own = library.dtype_of(result), library.dtype_of(fill)
    if kind_of(own) == "f" and kind_of(dtype) not in "fc":  # which no kernel is going to check
        raise TypeError(f"fill_value must be integers to fit {dtype}, not of {own}")
    fill = library.cast(fill, dtype)
    is_beyond = beyond(library, call, x, axis, call.parameters["periods"])
    return library.xp.where(
        is_beyond, fill if call.operation.moves_values else result - fill, result
    )
