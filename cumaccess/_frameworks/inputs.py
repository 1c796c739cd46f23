"""A call's inputs as a node takes them: constants, or arrays with all the data's axes."""

from numbers import Real
from typing import Any

import numpy as np

from cumaccess_kernels.dtypes import kind_of

from .._execution.arguments import numbers_in
from .._execution.elements import axes_for, per_element
from .._execution.inputs import bound_for
from .._execution.scalars import check_initial, fitted_shape
from .._execution.times import Times
from .._execution.transfers import on_host
from .._operations import Role
from .._planning import Call, input_dtype
from .library import Library


def for_node(library: Library, call: Call, name: str, x: Any, axis: int) -> Any:
    """Return any input but the keys. Those of other libraries are checked by their values now."""
    keyword, value = call.keywords[name], call.inputs[name]
    if keyword.role is Role.TIME:
        return on_host(value.values, name) if isinstance(value, Times) else library.beside(value, x)
    if not library.owns(value):
        value = _checked(call, name, library.dtype_of(x), tuple(x.shape), axis)
        if not isinstance(value, np.ndarray):
            return value
    array = _with_all_axes(library, call, name, library.beside(value, x), tuple(x.shape), axis)
    own = library.dtype_of(array)
    if name == "reset" and own.kind != "b" and 0 not in array.shape:
        raise TypeError(f"reset must be an array of bools, not of {own}")
    if not keyword.is_typed or call.operation.infers_dtypes:
        return array
    dtype = input_dtype(call, library.dtype_of(x))
    if own.kind == "c" != dtype.kind:
        raise TypeError(f"{name} must be a real number or an array of them, not of {own}")
    if kind_of(dtype) in "fc":
        return library.cast(array, dtype)
    if kind_of(own) == "f" and library.may_want_gradient(array):
        raise TypeError(f"{name} must be integers to fit {dtype}; for a gradient, make x floats")
    return array


def _checked(call: Call, name: str, source: np.dtype, shape: tuple[int, ...], axis: int) -> Any:
    """Return an input as a number or as NumPy's array."""
    keyword, value = call.keywords[name], call.inputs[name]
    if keyword.role is Role.SCALAR:
        return value[()] if isinstance(value, np.ndarray) else value
    if call.operation.infers_dtypes and name != "reset":
        found = on_host(numbers_in(name, value)[0], name)
        return found if found.ndim or not np.isscalar(value) else value  # which may be weak
    if not keyword.is_typed:
        if isinstance(value, Real) and name != "reset":
            return value
        return on_host(per_element(name, keyword, value, shape, axis).values, name)
    if keyword.role is Role.PER_LANE:
        found = check_initial(value, input_dtype(call, source), shape, axis, masked=False).values
        is_number = found.size == 1
    else:
        found = bound_for(call, name, value, input_dtype(call, source), shape, axis)
        is_number = not found.ndim
    return found.item() if is_number and found.dtype.kind != "c" else found


def _with_all_axes(
    library: Library, call: Call, name: str, array: Any, shape: tuple[int, ...], axis: int
) -> Any:
    keyword, own = call.keywords[name], tuple(array.shape)
    if keyword.role is Role.SCALAR and own:
        raise ValueError(f"{name} must be a scalar, not of shape {own}")
    if keyword.role is Role.PER_LANE:
        fitted = fitted_shape(name, own, shape, axis)
    else:
        sizes = dict(zip(axes_for(name, keyword, own, shape, axis), own, strict=True))
        fitted = tuple(sizes.get(each, 1) for each in range(len(shape)))
    array = array if len(own) == len(shape) else array.reshape(fitted)
    if name == "reset" and fitted[axis] != shape[axis]:  # whose shifts need a flag for each step
        return library.xp.broadcast_to(array, (*fitted[:axis], shape[axis], *fitted[axis + 1 :]))
    return array
