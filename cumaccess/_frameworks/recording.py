"""From a call as users make it to a node, whose inputs are a framework's arrays or numbers."""

from numbers import Real
from typing import Any

import numpy as np

from cumaccess_kernels.dtypes import kind_of

from .._checks import fits
from .._execution.arguments import numbers_in
from .._execution.elements import axes_for, per_element
from .._execution.inputs import bound_for
from .._execution.keys import Groups, keys_in
from .._execution.packed import check_shape, numbered, with_runs
from .._execution.scalars import check_initial, fitted_shape
from .._execution.times import Times
from .._execution.transfers import on_host, to_numpy
from .._operations import Role
from .._planning import Call, input_dtype, refuse_empty
from .library import Library
from .node import Node, is_discrete
from .spans import along, beyond


def record(library: Library, call: Call, x: Any, axis: object) -> Any:
    """Return the result of a call, which the framework can trace, batch and differentiate."""
    x = x if library.owns(x) else library.beside(on_host(np.asarray(x), "x"), None)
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
    if not call.inputs:
        return _bound(library, call, x, [axis])
    given, xp = dict(call.inputs), library.xp
    by, fill = given.pop("by", None), given.get("fill_value")
    inputs = {name: _input(library, call, name, each, x, axis) for name, each in given.items()}
    call, null_keys = call._replace(inputs=inputs), None
    if by is not None:
        call, null_keys = _with_keys(library, call, by, x, axis)
    if library.owns(fill):
        result = _filled(library, call, x, axis)
    else:
        result = _bound(library, call, x, [axis])
    if null_keys is None:
        return result
    if not call.operation.locates and kind_of(library.dtype_of(result)) not in "fc":
        result = library.wide(result)
    return xp.where(null_keys, -1 if call.operation.locates else np.nan, result)


def _input(library: Library, call: Call, name: str, value: Any, x: Any, axis: int) -> Any:
    """Return an input as a constant, or as an array with all the data's axes."""
    keyword, shape = call.keywords[name], tuple(x.shape)
    if keyword.role is Role.TIME:
        if isinstance(value, Times):
            return on_host(value.values, name)
        return library.beside(value, x)
    if not library.owns(value):
        if (
            keyword.role is Role.SCALAR
            or (value := _on_host(library, call, name, value, x, axis)) is None
        ):
            return call.inputs[name]
        if not isinstance(value, np.ndarray):
            return value
    array = library.beside(value, x)
    own = tuple(array.shape)
    if keyword.role is Role.SCALAR and own:
        raise ValueError(f"{name} must be a scalar, not of shape {own}")
    if keyword.role is Role.PER_LANE:
        fitted = fitted_shape(name, own, shape, axis)
        array = array if len(own) == len(shape) else array.reshape(fitted)
    elif len(own) != len(shape) or own != shape:
        sizes = dict(zip(axes_for(name, keyword, own, shape, axis), own, strict=True))
        array = array.reshape(tuple(sizes.get(each, 1) for each in range(len(shape))))
    if name == "reset":  # whose shifts need a flag for each step
        if (dtype := library.dtype_of(array)).kind != "b" and 0 not in own:
            raise TypeError(f"reset must be an array of bools, not of {dtype}")
        if array.shape[axis] != shape[axis]:
            steps = (*array.shape[:axis], shape[axis], *array.shape[axis + 1 :])
            array = library.xp.broadcast_to(array, steps)
    if not keyword.is_typed or call.operation.infers_dtypes:
        return array
    dtype, kind = input_dtype(call, library.dtype_of(x)), library.dtype_of(array).kind
    if kind == "c" != dtype.kind:
        raise TypeError(f"{name} must be a real number or an array of them, not complex")
    return library.cast(array, dtype) if kind_of(dtype) in "fc" else array


def _on_host(library: Library, call: Call, name: str, value: Any, x: Any, axis: int) -> Any:
    """Check an input that is not the framework's. Return a number, an array, or None to keep it."""
    keyword, shape = call.keywords[name], tuple(x.shape)
    if call.operation.infers_dtypes and name != "reset":
        found = np.asarray(to_numpy(array := numbers_in(name, value)[0])).reshape(array.array.shape)
        return found if found.ndim else None
    if not keyword.is_typed:
        if isinstance(value, Real) and keyword.gap is not False:
            return None
        array = per_element(name, keyword, value, shape, axis).values
        found = np.asarray(to_numpy(array)).reshape(array.array.shape)
    elif keyword.role is Role.PER_LANE:
        dtype = input_dtype(call, library.dtype_of(x))
        found = check_initial(value, dtype, shape, axis, masked=False).values
    else:
        found = bound_for(call, name, value, input_dtype(call, library.dtype_of(x)), shape, axis)
    is_number = found.size == 1 and found.dtype.kind != "c" and name != "reset"
    return found.item() if is_number and not (keyword.endless and found.ndim) else found


def _with_keys(library: Library, call: Call, by: Any, x: Any, axis: int) -> tuple[Call, Any]:
    """Return a call whose keys are integers along the axis, and where any key is missing."""
    keys, others, null_keys, shape = [], [], None, tuple(x.shape)
    if isinstance(by, list) and all(type(key) is list for key in by):
        with_runs(call._replace(inputs={"by": by}), x, axis)  # which refuses an ambiguous one
    for key in keys_in(by):
        if library.owns(key) and kind_of(dtype := library.dtype_of(key)) in "biu":
            keys.append(library.beside(key, x))
        elif library.owns(key) and not library.has_values(key):
            raise TypeError(f"by must be integers where it is traced, not {dtype}")
        elif len(getattr(key, "shape", ())) > 1:
            keys.append(
                library.beside(numbered([library.detached(key) if library.owns(key) else key]), x)
            )
        else:
            others.append(key)
    if others and (groups := Groups(others, int(shape[axis]))).length:
        found = groups.factorized
        keys.append(library.beside(found.from_zero()[0], x))
        if found.null_keys is not None:
            null_keys = along(library.beside(found.null_keys, x), axis, x.ndim)
    for key in keys:
        if key.ndim > 1:
            check_shape(tuple(key.shape), shape, axis)
        elif not fits(tuple(key.shape), (shape[axis],)):
            raise ValueError(
                f"by must have a key for each of the {shape[axis]} steps along the axis, not "
                f"shape {tuple(key.shape)}"
            )
    if all(key.ndim == 1 for key in keys):
        return call.with_inputs(by=keys or None), null_keys
    if null_keys is not None:
        raise ValueError("a by with several axes must have no missing key; give padding its own")
    packed = [key if key.ndim > 1 else along(key, axis, x.ndim) for key in keys]
    heads = beyond(library, call._replace(inputs={"by": packed}), x, axis, 1)
    reset = call.inputs.get("reset")
    return call.with_inputs(reset=heads if reset is None else heads | reset), None


def _filled(library: Library, call: Call, x: Any, axis: int) -> Any:
    """Shift or subtract with a `fill_value` that is an array, and may so want a gradient."""
    fill, is_beyond = (
        call.inputs["fill_value"],
        beyond(library, call, x, axis, call.parameters["periods"]),
    )
    result = _bound(library, call.with_inputs(fill_value=0), x, [axis])
    fill = library.cast(fill, library.dtype_of(result))
    return library.xp.where(
        is_beyond, fill if call.operation.moves_values else result - fill, result
    )
