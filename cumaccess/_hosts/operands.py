"""The arrays and scalars that a user's function takes together, without labels."""

import math
from itertools import zip_longest
from typing import Any

import numpy as np

from .._arrays import adapt, is_lazy, is_tensor, shape_of
from .._checks import fits
from .dispatch import as_input


def broadcast(values: tuple[Any, ...]) -> tuple[int, list[Any]]:
    """Return which of some values is to be the data, and them all. That one gets the whole shape.

    The result takes its kind, so a lazy array comes first, and then one that is not NumPy's.
    """
    found = [np.asarray(adapt(e, "x").array) if isinstance(e, list | tuple) else e for e in values]
    shapes = [_shape_of(each) for each in found]

    def rank(at: int) -> tuple[Any, ...]:
        value, is_array = found[at], bool(shapes[at])
        return (
            is_lazy(value),
            is_array,
            is_array and type(value) is not np.ndarray,
            math.prod(shapes[at]),
        )

    at = max(range(len(found)), key=rank)
    shape = shapes[at]
    if all(size == size for each in shapes for size in each):  # dask may not know some
        # NumPy's function would turn a trace's symbolic sizes into constants.
        axes = list(zip_longest(*(each[::-1] for each in shapes), fillvalue=1))[::-1]
        shape = tuple(next((size for size in sizes if size != 1), 1) for sizes in axes)
        if not all(fits(each, shape, broadcast=True) for each in shapes):
            raise ValueError(
                f"the operands must broadcast, but have the shapes {', '.join(map(str, shapes))}; "
                "for a value for each step of a leading axis, add axes as in a[:, None]"
            )
    # An input with one axis could pass for one along the scanned axis.
    found = [
        as_input(e)[None] if len(own) == 1 < len(shape) else e
        for e, own in zip(found, shapes, strict=True)
    ]
    if shapes[at] is not shape and shapes[at] != shape:
        found[at] = _broadcast_to(as_input(found[at]), shape)
    return at, found


def _shape_of(value: Any) -> tuple[int, ...]:
    return () if isinstance(value, int | float | np.generic) else shape_of(value, "x")


def _broadcast_to(value: Any, shape: tuple[int, ...]) -> Any:
    if np.ma.isMaskedArray(value):
        data, mask = (np.broadcast_to(each, shape) for each in (value.data, value.mask))
        return np.ma.MaskedArray(data, mask)
    if is_tensor(value):
        return value.broadcast_to(shape)
    library = value.__array_namespace__() if hasattr(value, "__array_namespace__") else np
    return library.broadcast_to(value, shape)
