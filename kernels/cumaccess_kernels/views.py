"""Arrays as addresses and strides, whichever library and device they belong to."""

from ctypes import POINTER, c_size_t, cast, sizeof
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

# In NumPy's C interface, the data pointer follows the object's header. Asking `array.ctypes.data`
# for it takes longer than a small scan does.
_AFTER_HEADERS: Any = cast(object.__basicsize__, POINTER(c_size_t))
_POINTER_SIZE = sizeof(c_size_t)


def address_of(array: np.ndarray) -> int:
    """Return where a NumPy array's data start."""
    return _AFTER_HEADERS[id(array) // _POINTER_SIZE]


class Outline(NamedTuple):
    """The shape, strides and dtype of an array that lacks NumPy's attributes for them."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    dtype: np.dtype
    owner: Any  # keeps the memory alive


class View:
    """The memory of an array, on the host or on a device. A 0-D one is seen as 1-D.

    Only a NumPy array may come without its address.
    """

    def __init__(self, array: Any, address: int | None = None) -> None:
        self.array = array  # keeps the memory alive
        self.address = address_of(array) if address is None else address
        self.shape: tuple[int, ...] = array.shape or (1,)
        self.strides: tuple[int, ...] = array.strides or (0,)  # in bytes
        self.dtype: np.dtype = array.dtype

    def lies_as(self, strides: tuple[int, ...]) -> bool:
        """Tell whether it has these strides, ignoring those of axes of size 1."""
        return strides == self.strides or all(
            a == b or n == 1 for a, b, n in zip(self.strides, strides, self.shape, strict=True)
        )

    def repeats_itself(self) -> bool:
        """Tell whether elements may share memory, as in a broadcast array or a sliding window."""
        return _repeats(self.shape, self.strides, self.dtype.itemsize)

    def coincides_with(self, other: "View") -> bool:
        """Tell whether two views are the same memory, element for element."""
        return (
            self.address == other.address
            and self.shape == other.shape
            and self.dtype.itemsize == other.dtype.itemsize
            and self.lies_as(other.strides)
        )

    def clashes_with(self, other: "View") -> bool:
        """Tell whether two views may overlap without coinciding."""
        start, stop = _extent(self.shape, self.strides, self.dtype.itemsize)
        their_start, their_stop = _extent(other.shape, other.strides, other.dtype.itemsize)
        may_meet = start - their_stop < other.address - self.address < stop - their_start
        if not may_meet or self.coincides_with(other):
            return False
        mine, theirs = (as_numpy(each, each.address) for each in (self, other))
        try:
            return np.shares_memory(mine, theirs, max_work=1000)
        except np.exceptions.TooHardError:
            return True


@lru_cache(maxsize=256)
def _repeats(shape: tuple[int, ...], strides: tuple[int, ...], span: int) -> bool:
    for stride, size in sorted(zip(map(abs, strides), shape, strict=True)):
        if size > 1 and stride < span:
            return 0 not in shape
        span += stride * (size - 1)
    return False


@lru_cache(maxsize=256)
def _extent(shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int) -> tuple[int, int]:
    """Return where an array's bytes start and stop, counted from its address."""
    reaches = [stride * (size - 1) for stride, size in zip(strides, shape, strict=True)]
    return sum(min(each, 0) for each in reaches), sum(max(each, 0) for each in reaches) + itemsize


def check_address(array: Outline | View, address: int) -> None:
    """Raise if an array has elements but no memory."""
    if not address and 0 not in array.shape:
        raise ValueError(
            f"an array of shape {array.shape} must have memory, not a null address: was it freed?"
        )


def as_numpy(array: Outline | View, address: int) -> np.ndarray:
    """Return some memory as a NumPy array. If it is on a GPU, that must not be read."""
    if 0 in array.shape:  # whose address may be null
        return np.empty(array.shape, array.dtype)
    check_address(array, address)
    interface = {"data": (address, False), "typestr": f"|V{array.dtype.itemsize}", "version": 3}
    interface |= {"shape": array.shape, "strides": array.strides}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array)).view(array.dtype)


def c_strides(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    """Return the strides of an array in C order."""
    return dense_strides(shape, (0,) * len(shape), itemsize)


def dense_strides(shape: tuple[int, ...], like: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    """Return strides for a new array, with its axes in the order of the strides `like`."""
    order = list(reversed(range(len(shape))))
    if all(stride or size == 1 for stride, size in zip(like, shape, strict=True)):
        order.sort(key=lambda axis: abs(like[axis]))  # a broadcast array has no order: it gets C's
    strides = [0] * len(shape)
    for axis in order:
        strides[axis] = itemsize
        itemsize *= max(shape[axis], 1)
    return tuple(strides)
