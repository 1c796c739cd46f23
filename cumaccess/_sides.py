"""What a job reads beside its source: masks, keys, and numbers such as a bound."""

from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.jobs import Operand
from cumaccess_kernels.operators.words import to_bits
from cumaccess_kernels.views import View

from ._arrays import Array


class Bound(NamedTuple):
    """A side with its values."""

    operand: Operand
    values: View  # an `Array`, unless the side is a constant
    axes: tuple[int | None, ...]  # of the data, along which its own lie; None is for groups

    def strides(self, ndim: int) -> tuple[int, ...]:
        """Return its strides, broadcast to the data."""
        strides = [0] * ndim
        for axis, size, stride in zip(
            self.axes, self.values.shape, self.values.strides, strict=False
        ):
            if axis is not None and size > 1:
                strides[axis] = stride
        return tuple(strides)


def beside(name: str, array: Array, axes: Any) -> Bound:
    """Return an array as a side."""
    return Bound(Operand(name, array.dtype), array, tuple(axes))


def constant(name: str, value: np.generic) -> Bound:
    """Return a number as a side. Its value needs no kernel of its own."""
    bits = to_bits(value).astype(np.uint64).view(np.int64)
    return Bound(Operand(name, value.dtype, constant=True), View(value, int(bits)), ())


def mask_of(source: Array) -> tuple[Bound, ...]:
    """Return an array's mask, if it has one."""
    return (beside("masked", source.flags, range(len(source.shape))),) if source.flags else ()


def check_place(name: str, array: View, workspace: Array) -> None:
    """Raise if an argument is on another GPU than the work."""
    if (
        isinstance(array, Array)
        and array.engine == workspace.engine
        and array.place != workspace.place
    ):
        raise ValueError(
            f"{name} must be on the host or in {workspace.place}, not in {array.place}"
        )
