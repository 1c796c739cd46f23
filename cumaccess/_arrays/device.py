"""Arrays in GPU memory. Each kind allocates from its own library, whose pool is far quicker."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np

from cumaccess_kernels.cuda import driver, engine, toolchain
from cumaccess_kernels.cuda.groups import plan as groups
from cumaccess_kernels.cuda.tables import plan as tables
from cumaccess_kernels.jobs import Buffers, Job, Serial
from cumaccess_kernels.views import Outline, View, check_address

from .base import Array
from .host import HostArray

_BYTE = np.dtype(np.uint8)


class DeviceArray(Array):
    """An array on a GPU, with the stream on which its library would work."""

    engine = "cuda"

    def __init__(self, array: Any, address: int, stream: driver.Stream) -> None:
        super().__init__(array, address)
        self.stream = stream
        if not address:
            check_address(self, address)
        if math.gcd(address, *self.strides) % self.dtype.itemsize:  # would kill the CUDA context
            raise ValueError(f"a device array must be aligned to its dtype, {self.dtype}")

    @property
    def place(self) -> str:
        return f"the memory of GPU {self.stream.device}"

    def temporary(self, shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype) -> Array:
        if driver.is_capturing(self.stream):
            return _Captured(self.stream, shape, strides, dtype)
        return self.allocate(shape, strides, dtype)

    def run(self, job: Job, buffers: Buffers) -> None:
        temporaries: list[Array] = []

        def scratch(size: int) -> Array:
            temporaries.append(self.temporary((size,), (1,), _BYTE))
            return temporaries[-1]

        try:
            engine.run(job, buffers, self.stream, scratch)
        finally:
            for each in temporaries:
                each.close()

    def refuse_capture(self) -> None:
        """Raise if this array's stream is being captured, since the host is to wait for it."""
        if driver.is_capturing(self.stream):
            raise RuntimeError(
                "a CUDA graph cannot capture this call, which waits for the host: as do arguments "
                'in host memory, engine="cpu", sums of durations, idxmin, idxmax, and any by but '
                "PyTorch's integers"
            )

    def sorter(self, length: int) -> groups.Sorter[Array]:
        """Return what works on keys of some length on this device."""
        return groups.Sorter(
            length, self.stream, lambda n, dtype: self.allocate((n,), (dtype.itemsize,), dtype)
        )

    def takes_groups(self, job: Any) -> bool:
        """Tell whether a scan can follow groups that interleave without sorting them."""
        return not isinstance(job, Serial) and tables.suits(job, self.stream.device)

    def copy_bytes(self, source: View, target: View) -> None:
        """Copy between two dense views, of which one is this array's, and wait for it."""
        with self.stream:
            size = math.prod(source.shape) * source.dtype.itemsize
            driver.copy(self.stream, target.address, source.address, size)
            driver.synchronize(self.stream)

    def ordered_with(self, other: Array) -> AbstractContextManager[None]:
        return other.ordered_on(self.stream) if isinstance(other, DeviceArray) else nullcontext()

    def ordered_on(self, stream: driver.Stream) -> AbstractContextManager[None]:
        """Keep the work that this block puts on a stream in order with that on this array."""
        return nullcontext() if stream == self.stream else _fenced(stream, self.stream)


@contextmanager
def _fenced(ours: driver.Stream, theirs: driver.Stream) -> Iterator[None]:
    with ours:
        driver.order(first=theirs, then=ours)
        yield
        driver.order(first=ours, then=theirs)


class _Captured(DeviceArray):
    """A temporary that a CUDA graph owns. A pool would hand it out again, between replays."""

    def __init__(
        self,
        stream: driver.Stream,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        dtype: np.dtype,
    ) -> None:
        with stream:
            address = driver.allocate(stream, math.prod(shape) * dtype.itemsize)
        super().__init__(Outline(shape, strides, dtype, None), address, stream)

    def allocate(self, shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype) -> Array:
        return _Captured(self.stream, shape, strides, dtype)

    def close(self) -> None:
        with self.stream:
            driver.free(self.stream, self.address)


class CupyArray(DeviceArray):
    """A CuPy array, on CuPy's current stream."""

    cupy_stream: Any  # is kept alive, since the arrays of a `groupby` outlast their call

    @classmethod
    def of(cls, array: Any) -> "CupyArray":
        """Return the adapter for an array."""
        import cupy

        memory = array.data
        current = cupy.cuda.get_current_stream(memory.device_id)
        adapted = cls(array, memory.ptr, driver.Stream(memory.device_id, current.ptr))
        adapted.cupy_stream = current
        return adapted

    def allocate(self, shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype) -> Array:
        import cupy

        if cupy.cuda.runtime.getDevice() != self.stream.device:
            with cupy.cuda.Device(self.stream.device):
                return self.allocate(shape, strides, dtype)
        memory = cupy.cuda.alloc(math.prod(shape) * dtype.itemsize)
        new = CupyArray(cupy.ndarray(shape, dtype, memory, strides), memory.ptr, self.stream)
        new.cupy_stream = self.cupy_stream
        return new


class CudaTensor(DeviceArray):
    """A PyTorch tensor, which is the outline's owner."""

    def allocate(self, shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype) -> Array:
        import torch

        steps, kind = [stride // dtype.itemsize for stride in strides], _torch_dtype(dtype)
        tensor = torch.empty_strided(shape, steps, dtype=kind, device=self.array.owner.device)
        return CudaTensor(Outline(shape, strides, dtype, tensor), tensor.data_ptr(), self.stream)

    temporary = allocate  # PyTorch's allocator keeps a pool for each graph

    def is_in_graph(self) -> bool:
        return driver.is_capturing(self.stream)

    def container(self) -> Any:
        return self.array.owner


@cache  # NumPy takes microseconds to spell a name
def _torch_dtype(dtype: np.dtype) -> Any:
    import torch

    return getattr(torch, dtype.name)


class NumbaArray(DeviceArray):
    """A Numba device array, on the stream that it is bound to."""

    def __init__(self, array: Any, address: int, numba_stream: Any) -> None:
        super().__init__(array, address, driver.Stream(device_of(address), int(numba_stream)))
        self.numba_stream = numba_stream

    def allocate(self, shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype) -> Array:
        return numba_array(self.stream, shape, strides, dtype, self.numba_stream)


def adapt_numba(x: Any) -> Array:
    """Return the adapter for an array of Numba's.

    Managed and mapped arrays are NumPy's too. All that NumPy derives from one has its class, but
    not its attributes: views, and also new arrays in plain host memory.
    """
    if not isinstance(x, np.ndarray):
        return NumbaArray(x, x.device_ctypes_pointer.value or 0, x.stream)
    whole: Any = x
    while not hasattr(whole, "gpu_data"):
        whole = whole.base
        if not isinstance(whole, np.ndarray):
            return HostArray(np.asarray(x))
    offset = View(x).address - View(whole).address
    array = NumbaArray(x, (whole.device_ctypes_pointer.value or 0) + offset, whole.stream)
    array.read_only = not x.flags.writeable
    return array


def numba_array(
    stream: driver.Stream,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    dtype: np.dtype,
    numba_stream: Any = 0,
) -> Array:
    """Allocate on a stream's device. `numba_stream` is Numba's object for that stream."""
    with stream:
        return adapt_numba(toolchain.cuda.device_array(shape, dtype, strides, stream=numba_stream))


def device_of(address: int) -> int:
    """Return the device that holds an array, which has no address if it is empty."""
    return driver.device_of(address) if address else driver.current_device()


class Lent(DeviceArray):
    """Memory that a compiler lends for one call on its stream. New arrays come from our pool."""

    def allocate(self, shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype) -> Array:
        memory = driver.PooledMemory(self.stream, math.prod(shape) * dtype.itemsize)
        return Lent(Outline(shape, strides, dtype, memory), memory.address, self.stream)

    def container(self) -> Any:
        return self


class Staging(DeviceArray):
    """A temporary copy of host data on a GPU."""

    def __init__(
        self,
        stream: driver.Stream,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        dtype: np.dtype,
    ) -> None:
        memory = driver.Memory(stream, math.prod(shape) * dtype.itemsize)
        super().__init__(Outline(shape, strides, dtype, memory), memory.address, stream)

    @classmethod
    def on_current_device(cls) -> "Staging":
        """Return an empty array on the default stream of this thread's device."""
        return cls(driver.Stream(driver.current_device(), 0), (0,), (1,), _BYTE)

    def allocate(self, shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype) -> Array:
        return Staging(self.stream, shape, strides, dtype)
