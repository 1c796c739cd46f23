"""The few calls made to the CUDA driver. Streams and memory are plain integers here."""

import sys
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from types import TracebackType
from typing import Any, NamedTuple, TypeAlias

from cuda.bindings import driver as api

from ..views import View

# Allocates bytes that stay valid, once dropped, for the work that is already queued.
Scratch: TypeAlias = Callable[[int], View]

_Attribute = api.CUdevice_attribute
_LEGACY_STREAM = (0, 1)  # both mean the default one


def _checked(result: tuple[Any, ...]) -> Any:
    if not (status := result[0]):  # success is 0, and quicker to tell so than by its name
        return result[-1]
    if status == api.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise MemoryError("the GPU is out of memory")
    raise RuntimeError(f"the CUDA driver reported {status.name}")


def start() -> None:
    """Initialise the driver. This raises if there is no GPU."""
    _checked(api.cuInit(0))


class Card(NamedTuple):
    """What the engine knows of a GPU."""

    name: str
    capability: tuple[int, int]


@cache
def card(device: int) -> Card:
    """Describe a device."""
    major, minor = (
        _checked(api.cuDeviceGetAttribute(attribute, device))
        for attribute in (
            _Attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
            _Attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        )
    )
    name = _checked(api.cuDeviceGetName(256, device))
    return Card(name.partition(b"\0")[0].decode(), (major, minor))


def current_device() -> int:
    """Return the device that this thread has selected, or the first."""
    status, device = api.cuCtxGetDevice()
    return int(device) if status == api.CUresult.CUDA_SUCCESS else 0


def device_of(address: int) -> int:
    """Return the device that holds some memory."""
    ordinal = api.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    return int(_checked(api.cuPointerGetAttribute(ordinal, address)))


@cache
def _primary_context(device: int) -> Any:
    return _checked(api.cuDevicePrimaryCtxRetain(device))


class Queue(NamedTuple):
    """A stream of a device. The calls below are made inside `with queue:`."""

    device: int
    stream: int

    def __enter__(self) -> None:
        _checked(api.cuCtxPushCurrent(_primary_context(self.device)))

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        _checked(api.cuCtxPopCurrent())


class Memory:
    """Device memory, freed with this object. Freeing waits for the work that is queued."""

    def __init__(self, queue: Queue, size: int) -> None:
        self.queue, self.address = queue, 0
        if size:
            with queue:
                self.address = int(_checked(api.cuMemAlloc(size)))

    def free(self) -> None:
        """Free it now, while its stream exists."""
        address, self.address = self.address, 0
        if address:
            with self.queue:
                synchronize(self.queue)
                _checked(api.cuMemFree(address))

    __del__ = free


class PinnedMemory:
    """Host memory that any GPU can copy to and from while the host goes on."""

    def __init__(self, queue: Queue, size: int) -> None:
        self.queue, self.address, self.size = queue, 0, size
        with queue:
            self.address = int(_checked(api.cuMemHostAlloc(size, api.CU_MEMHOSTALLOC_PORTABLE)))

    def __del__(self) -> None:
        if self.address and not sys.is_finalizing():
            with self.queue:
                _checked(api.cuMemFreeHost(self.address))


@contextmanager
def new_queue(device: int) -> Iterator[Queue]:
    """Lend a stream that runs beside all others. On leaving, its work is waited for."""
    with Queue(device, 0):
        stream = _checked(api.cuStreamCreate(api.CUstream_flags.CU_STREAM_NON_BLOCKING))
        try:
            yield Queue(device, int(stream))
        finally:
            _checked(api.cuStreamSynchronize(stream))
            _checked(api.cuStreamDestroy(stream))


def is_capturing(queue: Queue) -> bool:
    """Tell whether a stream's work goes into a CUDA graph. It enters the queue by itself."""
    if queue.stream in _LEGACY_STREAM:  # which cannot be captured
        return False
    with queue:
        status = _checked(api.cuStreamIsCapturing(queue.stream))
    return status != api.CUstreamCaptureStatus.CU_STREAM_CAPTURE_STATUS_NONE


def ignore_captures() -> None:
    """Keep this thread's calls from breaking a capture that another thread has begun."""
    relaxed = api.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
    _checked(api.cuThreadExchangeStreamCaptureMode(relaxed))


def allocate(queue: Queue, size: int) -> int:
    """Queue an allocation, and return its address. If that is captured, the graph owns it."""
    return int(_checked(api.cuMemAllocAsync(size, queue.stream)))


def free(queue: Queue, address: int) -> None:
    """Queue the end of such an allocation."""
    _checked(api.cuMemFreeAsync(address, queue.stream))


def copy(queue: Queue, target: int, source: int, size: int) -> None:
    """Queue a copy of bytes between the host and a device."""
    _checked(api.cuMemcpyAsync(target, source, size, queue.stream))


def zero(queue: Queue, address: int, size: int) -> None:
    """Queue the clearing of device memory."""
    _checked(api.cuMemsetD8Async(address, 0, size, queue.stream))


def synchronize(queue: Queue) -> None:
    """Wait for all that is queued."""
    _checked(api.cuStreamSynchronize(queue.stream))


def order(first: Queue, then: Queue) -> None:
    """Make one stream wait for what another has queued so far, without stopping the host."""
    if then.stream in _LEGACY_STREAM if is_capturing(first) else is_capturing(then):
        raise RuntimeError(
            "a CUDA graph cannot capture this call: all its arrays must be on the capturing "
            "stream, and none known only by DLPack or the CUDA array interface"
        )
    event = mark(first)
    try:
        _checked(api.cuStreamWaitEvent(then.stream, event, 0))
    finally:
        _checked(api.cuEventDestroy(event))


def mark(queue: Queue) -> Any:
    """Return an event that happens when all that is queued is done."""
    event = _checked(api.cuEventCreate(api.CUevent_flags.CU_EVENT_DISABLE_TIMING))
    _checked(api.cuEventRecord(event, queue.stream))
    return event


def retire(event: Any) -> bool:
    """Destroy an event if it is not pending, and tell whether it was destroyed."""
    (status,) = api.cuEventQuery(event)
    if status == api.CUresult.CUDA_ERROR_NOT_READY:
        return False
    _checked(api.cuEventDestroy(event))
    return True


class Kernel(NamedTuple):
    """A kernel that is ready to launch."""

    function: Any
    threads: int
    shared_bytes: int


def prepare(device: int, handle: Any, threads: int, shared_bytes: int) -> Kernel:
    """Allow a loaded kernel its shared memory, which may be more than the default 48 KiB."""
    kernel = api.CUkernel(int(handle))
    limit = api.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    _checked(api.cuKernelSetAttribute(limit, shared_bytes, kernel, device))
    return Kernel(_checked(api.cuKernelGetFunction(kernel)), threads, shared_bytes)


def launch(queue: Queue, kernel: Kernel, blocks: int, arguments: Iterable[int]) -> None:
    """Queue a kernel whose arguments are all int64.

    Numba's launcher would convert each argument in Python, and warn about small grids.
    """
    # The driver's list of options (the buffer, its size, the end), that size, then the buffer.
    words = array("q", (1, 0, 2, 0, 0, 0, *arguments))
    start, count = words.buffer_info()
    words[1], words[3], words[5] = start + 6 * 8, start + 5 * 8, (count - 6) * 8
    function, threads, shared = kernel
    _checked(
        api.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared, queue.stream, 0, start)
    )
