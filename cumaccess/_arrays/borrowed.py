"""GPU arrays that come by DLPack, from a library whose stream is not known."""

from functools import partial
from typing import Any

import numpy as np

from cumaccess_kernels.cuda import driver
from cumaccess_kernels.cuda.keeping import keep_until_done
from cumaccess_kernels.views import Outline, c_strides

from .base import Array
from .device import DeviceArray, NumbaArray
from .dlpack import LEGACY_STREAM, Library, borrow


class Borrowed(DeviceArray):
    """An array that is worked on in the default stream, which DLPack orders with its own."""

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
            return NumbaArray.allocate_in(self.queue, shape, strides, dtype)
        return _Allocated(shape, strides, dtype, self.queue.device, self.library)


def _wait_for(queue: driver.Queue) -> None:
    with queue:  # DLPack has no way to make the library wait instead
        driver.synchronize(queue)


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
        with self.queue:
            driver.order(first=self.queue, then=self.queue._replace(stream=stream or 0))
        return self.memory.__dlpack__(stream=stream, **keywords)
