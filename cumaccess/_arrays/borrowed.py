"""GPU arrays of libraries that are known only by DLPack or by the CUDA array interface."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.cuda import driver
from cumaccess_kernels.cuda.keeping import keep_until_done
from cumaccess_kernels.jobs import Buffers, Job
from cumaccess_kernels.views import Outline, c_strides

from .base import Array
from .device import DeviceArray, device_of, numba_array
from .dlpack import LEGACY_STREAM, ForeignLibrary, borrow

_NO_WAITING = -1  # as DLPack's `stream`


class Borrowed(DeviceArray):
    """An array that we work on in the default stream, once that has waited for its producer."""

    owner: object = None  # of the memory, which is kept until the work is done

    def __init__(
        self, outline: Outline, address: int, device: int, library: ForeignLibrary | None
    ) -> None:
        super().__init__(outline._replace(owner=None), address, driver.Stream(device, 0))
        self.owner, self.library = outline.owner, library
        self.after_write = partial(_wait_for, self.stream)

    def __del__(self) -> None:
        # Its library would use the memory again without waiting for our stream.
        if self.owner is not None:
            keep_until_done(self.stream, self.owner)

    def allocate(self, shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype) -> Array:
        if self.library is None:
            return numba_array(self.stream, shape, strides, dtype)
        return _Allocated(shape, strides, dtype, self.stream.device, self.library)

    def run(self, job: Job, buffers: Buffers) -> None:
        super().run(job, buffers)
        # For an `_Allocated` target, the host waits, or else its library does on taking it.
        if not isinstance(buffers.target, _Allocated):
            self.fence_owner()

    def ordered_on(self, stream: driver.Stream) -> AbstractContextManager[None]:
        ordered = super().ordered_on(stream)
        # Its library has no work yet on an array that we have allocated.
        return ordered if isinstance(self, _Allocated) else _followed_by(ordered, self.fence_owner)

    def fence_owner(self) -> None:
        """Keep its library from overwriting it before our queued work is done."""
        if self.library is None:
            _wait_for(self.stream)
        else:
            self.library.take(_Pending(self.library.empty((1,), np.dtype(np.uint8)), self.stream))


@contextmanager
def _followed_by(block: AbstractContextManager[None], step: Callable[[], None]) -> Iterator[None]:
    with block:
        yield
    step()


def _wait_for(stream: driver.Stream) -> None:
    with stream:  # since the library's stream, which could wait instead, is not known
        driver.synchronize(stream)


def _order(first: driver.Stream, then: driver.Stream) -> None:
    with first:
        driver.order(first, then)


class _OnNamedStream(Borrowed):
    """An array whose interface names its stream, which waits for our work in turn."""

    def __init__(self, outline: Outline, address: int, theirs: driver.Stream) -> None:
        super().__init__(outline, address, theirs.device, None)
        _order(theirs, self.stream)
        self.theirs, self.after_write = theirs, partial(_order, self.stream, theirs)

    def fence_owner(self) -> None:
        _order(self.stream, self.theirs)


def adapt_interface(x: Any, name: str) -> Array:
    """Return the adapter for an array with the CUDA array interface. Results are Numba's."""
    interface = x.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise TypeError(f"{name} must have no mask in its CUDA array interface")
    shape, dtype = tuple(interface["shape"]), np.dtype(interface["typestr"])
    strides = tuple(interface.get("strides") or c_strides(shape, dtype.itemsize))
    outline, (address, read_only) = Outline(shape, strides, dtype, x), interface["data"]
    device, handle = device_of(address), interface.get("stream")
    if handle is None:
        array = Borrowed(outline, address, device, None)
    else:
        array = _OnNamedStream(outline, address, driver.Stream(device, handle))
    array.read_only = read_only
    return array


class _Allocated(Borrowed):
    """A new array from the library's own pool."""

    library: ForeignLibrary

    def __init__(
        self,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        dtype: np.dtype,
        device: int,
        library: ForeignLibrary,
    ) -> None:
        self.order = list(range(len(shape)))
        usual = c_strides(shape, dtype.itemsize)
        if any(a != b and size > 1 for a, b, size in zip(strides, usual, shape, strict=True)):
            self.order.sort(key=lambda axis: -strides[axis])
        self.memory = library.empty(tuple(shape[axis] for axis in self.order), dtype)
        # Its capsule goes at once: XLA miscounts if two threads let go of one buffer's together.
        _, address, _ = borrow(self.memory, LEGACY_STREAM)
        super().__init__(Outline(shape, strides, dtype, self.memory), address, device, library)

    def container(self) -> Any:
        result = self.library.take(_Pending(self.memory, self.stream))
        self.owner = None  # its library waits for the work now
        if self.order == sorted(self.order):
            return result
        return self.library.namespace.permute_dims(result, tuple(np.argsort(self.order).tolist()))


class _Pending(NamedTuple):
    """A DLPack producer of an array that is ready once a stream's work so far is done."""

    memory: Any
    stream: driver.Stream

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.memory.__dlpack_device__()

    def __dlpack__(self, *, stream: int | None = None, **keywords: Any) -> Any:
        if stream != _NO_WAITING:
            _order(self.stream, self.stream._replace(handle=stream or 0))
        return self.memory.__dlpack__(stream=stream, **keywords)
