"""GPU arrays of libraries that are known only by DLPack or by the CUDA array interface."""

from functools import partial
from typing import Any

import numpy as np

from cumaccess_kernels.cuda import driver
from cumaccess_kernels.cuda.keeping import keep_until_done
from cumaccess_kernels.jobs import Job, Operands
from cumaccess_kernels.views import Outline, c_strides

from .base import Array
from .device import DeviceArray, device_of, numba_array
from .dlpack import LEGACY_STREAM, Library, borrow

_NO_WAITING = -1  # as DLPack's `stream`


class Borrowed(DeviceArray):
    """An array that is worked on in the default stream, once that has waited for its values."""

    def __init__(
        self, outline: Outline, address: int, device: int, library: Library | None
    ) -> None:
        self.library = library
        super().__init__(outline, address, driver.Queue(device, 0))
        self.after_write = partial(_wait_for, self.queue)

    def __del__(self) -> None:
        # Its library would use the memory again without waiting for our stream.
        keep_until_done(self.queue, self.array)

    def allocate(self, shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype) -> Array:
        if self.library is None:
            return numba_array(self.queue, shape, strides, dtype)
        return _Allocated(shape, strides, dtype, self.queue.device, self.library)


def _wait_for(queue: driver.Queue) -> None:
    with queue:  # since the library's stream, which could wait instead, is not known
        driver.synchronize(queue)


def _order(first: driver.Queue, then: driver.Queue) -> None:
    with first:
        driver.order(first, then)


class _Streamed(Borrowed):
    """An array whose interface names its stream, which waits for our work in turn."""

    def __init__(self, outline: Outline, address: int, theirs: driver.Queue) -> None:
        super().__init__(outline, address, theirs.device, None)
        _order(theirs, self.queue)
        self.after_write = self.hand_back = partial(_order, self.queue, theirs)

    def run(self, job: Job, operands: Operands) -> None:
        super().run(job, operands)
        self.hand_back()


def adapt_interface(x: Any, name: str) -> Array:
    """Return the adapter for an array with the CUDA array interface. Results are Numba's."""
    interface = x.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise TypeError(f"{name} must have no mask in its CUDA array interface")
    shape, dtype = tuple(interface["shape"]), np.dtype(interface["typestr"])
    strides = tuple(interface.get("strides") or c_strides(shape, dtype.itemsize))
    outline, (address, read_only) = Outline(shape, strides, dtype, x), interface["data"]
    device, stream = device_of(address), interface.get("stream")
    if stream is None:
        array = Borrowed(outline, address, device, None)
    else:
        array = _Streamed(outline, address, driver.Queue(device, stream))
    array.read_only = read_only
    return array


class _Allocated(Borrowed):
    """A new array from the library's own pool. It is a DLPack producer too, for the way back."""

    library: Library

    def __init__(
        self,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        dtype: np.dtype,
        device: int,
        library: Library,
    ) -> None:
        self.order = list(range(len(shape)))
        usual = c_strides(shape, dtype.itemsize)
        if any(a != b and size > 1 for a, b, size in zip(strides, usual, shape, strict=True)):
            self.order.sort(key=lambda axis: -strides[axis])
        self.memory = library.empty(tuple(shape[axis] for axis in self.order), dtype)
        outline, address, _ = borrow(self.memory, LEGACY_STREAM)
        super().__init__(Outline(shape, strides, dtype, outline.owner), address, device, library)

    def container(self) -> Any:
        result = self.library.take(self)
        if self.order == sorted(self.order):
            return result
        return self.library.namespace.permute_dims(result, tuple(np.argsort(self.order).tolist()))

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.memory.__dlpack_device__()

    def __dlpack__(self, *, stream: int | None = None, **keywords: Any) -> Any:
        if stream != _NO_WAITING:
            _order(self.queue, self.queue._replace(stream=stream or 0))
        return self.memory.__dlpack__(stream=stream, **keywords)
