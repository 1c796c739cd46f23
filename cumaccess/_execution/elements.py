"""Inputs with a value for each element: their kinds, and the axes along which they lie."""

from numbers import Complex, Real
from typing import Any

import numpy as np

from cumaccess_kernels.dtypes import kind_of
from cumaccess_kernels.jobs import Bound

from .._arrays import Array, HostArray, adapt
from .._checks import fits, has_kernel
from .._operations import Keyword


def per_element(
    name: str, keyword: Keyword, value: Any, shape: tuple[int, ...], axis: int
) -> Bound:
    """Return flags or numbers as an operand. Where they are masked, they are the keyword's gap."""
    if keyword.gap is False:
        array = _flags(name, value)
    elif isinstance(value, Real) and not isinstance(value, np.timedelta64):
        return Bound.constant(name, np.float64(value))
    else:
        array = _numbers(name, value, keyword.kinds)
    if array.mask is not None:
        array = HostArray(np.where(array.mask, keyword.gap, array.array))
    return Bound.of(name, array, axes_for(name, keyword, array.shape, shape, axis))


def _flags(name: str, value: Any) -> Array:
    if not could_be_array(value):
        raise TypeError(
            f"{name} must be an array of bools, not {value!r}; accessors take names and frequencies"
        )
    array = adapt(value, name)
    if array.dtype.kind != "b" and 0 not in array.shape:
        raise TypeError(f"{name} must be an array of bools, not of {array.dtype}")
    return array


def _numbers(name: str, value: Any, kinds: str) -> Array:
    is_complex = isinstance(value, Complex) and not isinstance(value, Real)
    array = adapt(value if could_be_array(value) else np.array(value if is_complex else None), name)
    if not has_kernel(array.dtype) or kind_of(array.dtype) not in kinds:
        found = f"of {array.dtype}" if hasattr(value, "dtype") else type(value).__name__
        sort = "a number" if "c" in kinds else "a real number"
        raise TypeError(f"{name} must be {sort} or an array of them, not {found}")
    return array


def could_be_array(value: Any) -> bool:
    """Tell whether an input is of a kind that `adapt` takes."""
    protocols = "shape", "__dlpack__", "__cuda_array_interface__"
    return isinstance(value, (np.ndarray, list, tuple, range, bool)) or any(
        hasattr(value, each) for each in protocols
    )


def axes_for(
    name: str, keyword: Keyword, own: tuple[int, ...], shape: tuple[int, ...], axis: int
) -> range:
    """Return the axes of the data along which an input of the shape `own` lies."""
    if fits(own, (shape[axis],)):
        # Flags that are constant along the axis are of no use, so only numbers have two readings.
        if keyword.gap is not False and axis < len(shape) - 1 and own[0] == shape[-1] > 1:
            raise ambiguous(name, own[0], len(shape), axis)
        return range(axis, axis + 1)
    if not fits(own, shape, broadcast=True):
        raise ValueError(
            f"{name} must have a value for each of the {shape[axis]} steps along the axis, or "
            f"broadcast to the data's shape {shape}, not have shape {own}"
        )
    return range(len(shape) - len(own), len(shape))


def with_all_axes(
    name: str, keyword: Keyword, values: np.ndarray, shape: tuple[int, ...], axis: int
) -> np.ndarray:
    """Return an input per element with an axis for each of the data's, unless it is a scalar."""
    axes = axes_for(name, keyword, values.shape, shape, axis)
    others = tuple(each for each in range(len(shape)) if each not in axes)
    return np.expand_dims(values, others) if values.ndim else values


def ambiguous(name: str, size: int, ndim: int, axis: int) -> ValueError:
    """Return the error for a 1-D input that is as long as the scanned axis and as the last."""
    steps, lanes = (tuple(size if a == own else 1 for a in range(ndim)) for own in (axis, ndim - 1))
    return ValueError(
        f"{name} of shape ({size},) could be meant in two ways: reshape it to {steps} for one "
        f"{name} for each step, or to {lanes} for one for each channel"
    )
