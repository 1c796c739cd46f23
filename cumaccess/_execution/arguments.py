"""The inputs of a user's function, which keep their own dtypes."""

from numbers import Number
from typing import Any

import numpy as np

from cumaccess_kernels.dtypes import kind_of, native
from cumaccess_kernels.jobs import Bound

from .._arrays import Array, HostArray, adapt
from .._checks import has_kernel
from .._operations import Role
from .._planning import Call
from . import transfers
from .elements import axes_for, could_be_array
from .scalars import lane_axes

_NUMBERS = bool, int, float


def arguments_of(
    call: Call, source: Array, axes: tuple[int, ...]
) -> tuple[list[Bound], dict[str, Any]]:
    """Return a call's `arguments` as operands, and their kinds. A Python integer's is its value."""
    operands, kinds, shape = [], dict[str, Any](), source.shape
    for name, value in call.arguments.items():
        keyword, (array, is_weak) = call.keywords[name], numbers_in(name, value)
        is_constant = array.engine == "cpu" and not array.array.shape
        kinds[name] = native(array.dtype)
        if (is_weak or name in call.parameters.get("weak", ())) and array.dtype.kind != "b":
            whole = int(array.array) if is_constant else int
            kinds[name] = float if array.dtype.kind == "f" else whole
        if is_constant:
            operands.append(Bound.constant(name, array.array.astype(native(array.dtype))[()]))
            continue
        transfers.check_place(name, array, transfers.workspace(source, call.engine))
        own = array.array.shape
        if keyword.role is Role.PER_LANE:
            along = lane_axes(name, own, shape, axes[0])
        else:
            along = list(axes_for(name, keyword, own, shape, axes[0]))
        operands.append(Bound.of(name, array, along))
    return operands, kinds


def numbers_in(name: str, value: Any) -> tuple[Array, bool]:
    """Return an input with NaN for what is missing, and whether it is of Python's own numbers."""
    is_weak = type(value) in _NUMBERS
    if isinstance(value, np.ndarray) and value.dtype == object:  # as a host hands on a dict
        items = np.ma.filled(value, np.nan).ravel().tolist()
        is_weak = all(type(each) in _NUMBERS for each in items)
        value = np.array(items).reshape(value.shape)
    elif not (could_be_array(value) or isinstance(value, Number)):
        raise TypeError(
            f"{name} must be a real number or an array of them, not {value!r}. For a value for "
            "each group, give one for each row, as from df.key.map(values)"
        )
    array = adapt(value, name)
    if not has_kernel(array.dtype) or kind_of(array.dtype) not in "biuf":
        raise TypeError(f"{name} must be a real number or an array of them, not of {array.dtype}")
    if array.mask is not None and array.mask.any():
        array = HostArray(np.where(array.mask, np.nan, array.array))
    return array, is_weak
