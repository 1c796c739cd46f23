"""The few calls made to the CUDA driver. Handles and addresses are plain integers here."""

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
# A launch's list of options (the buffer, its size, the end), and that size. The buffer follows.
_OPTIONS, _NONE = array("q", (1, 0, 2, 0, 0, 0)), array("q")
_POOL_BYTES = 128 << 20


def _checked(result: tuple[Any, ...]) -> Any:
    if not (status := result[0]):  # success is 0, which is quicker to test than its name
        return result[-1]
    if status == api.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise MemoryError("the GPU is out of memory")
    raise RuntimeError(f"the CUDA driver reported {status.name}")


def start() -> None:
    """Initialise the driver. This raises if there is no GPU."""
    _checked(api.cuInit(0))


class Device(NamedTuple):
    """What the engine knows of a GPU."""

    name: str
    capability: tuple[int, int]
    processors: int


@cache
def describe(device: int) -> Device:
    """Describe a device."""
    major, minor, processors = (
        _checked(api.cuDeviceGetAttribute(attribute, device))
        for attribute in (
            _Attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
            _Attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            _Attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        )
    )
    name = _checked(api.cuDeviceGetName(256, device))
    return Device(name.partition(b"\0")[0].decode(), (major, minor), processors)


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


def is_current(device: int) -> bool:
    """Tell whether this thread is on a device, as inside `with stream:`, which takes longer."""
    return int(api.cuCtxGetCurrent()[1]) == int(_primary_context(device))


class Stream(NamedTuple):
    """A stream of a device. The calls below are made inside `with stream:`."""

    device: int
    handle: int

    def __enter__(self) -> None:
        _checked(api.cuCtxPushCurrent(_primary_context(self.device)))

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        _checked(api.cuCtxPopCurrent())


class Memory:
    """Device memory, freed with this object. Freeing waits for the work that is queued."""

    def __init__(self, stream: Stream, size: int) -> None:
        self.stream, self.address = stream, 0
        if size:
            with stream:
                self.address = int(_checked(api.cuMemAlloc(size)))

    def free(self) -> None:
        """Free it now, while its stream exists."""
        address, self.address = self.address, 0
        if address:
            with self.stream, ignoring_captures():
                synchronize(self.stream)
                _checked(api.cuMemFree(address))

    __del__ = free


class PooledMemory:
    """The same, but allocated and freed in the order of its stream, so that nothing waits."""

    def __init__(self, stream: Stream, size: int) -> None:
        self.stream, self.address = stream, 0
        if size:
            with stream:
                found = api.cuMemAllocFromPoolAsync(size, _pool(stream.device), stream.handle)
                self.address = int(_checked(found))

    def __del__(self) -> None:
        if self.address and not sys.is_finalizing():
            with self.stream:
                free(self.stream, self.address)


@cache
def _pool(device: int) -> Any:
    """Return a pool that keeps some memory. The device's own gives all back at each wait."""
    properties = api.CUmemPoolProps()
    properties.allocType = api.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
    properties.location.type = api.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    properties.location.id = device
    pool = _checked(api.cuMemPoolCreate(properties))
    threshold = api.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
    _checked(api.cuMemPoolSetAttribute(pool, threshold, api.cuuint64_t(_POOL_BYTES)))
    return pool


class PinnedMemory:
    """Page-locked host memory, for asynchronous copies to and from any GPU."""

    def __init__(self, stream: Stream, size: int) -> None:
        self.stream, self.address, self.size = stream, 0, size
        with stream:
            self.address = int(_checked(api.cuMemHostAlloc(size, api.CU_MEMHOSTALLOC_PORTABLE)))

    def __del__(self) -> None:
        if self.address and not sys.is_finalizing():
            with self.stream, ignoring_captures():
                _checked(api.cuMemFreeHost(self.address))


@contextmanager
def new_stream(device: int) -> Iterator[Stream]:
    """Create a non-blocking stream. On leaving, wait for its work and destroy it."""
    with Stream(device, 0):
        handle = _checked(api.cuStreamCreate(api.CUstream_flags.CU_STREAM_NON_BLOCKING))
        try:
            yield Stream(device, int(handle))
        finally:
            _checked(api.cuStreamSynchronize(handle))
            _checked(api.cuStreamDestroy(handle))


def is_capturing(stream: Stream) -> bool:
    """Tell whether a stream is being captured into a CUDA graph. This needs no `with stream:`."""
    if stream.handle in _LEGACY_STREAM:  # which cannot be captured
        return False
    with stream:
        status = _checked(api.cuStreamIsCapturing(stream.handle))
    return status != api.CUstreamCaptureStatus.CU_STREAM_CAPTURE_STATUS_NONE


@contextmanager
def ignoring_captures() -> Iterator[None]:
    """Let this thread free memory or query an event without breaking a capture under way."""
    relaxed = api.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
    before = _checked(api.cuThreadExchangeStreamCaptureMode(relaxed))
    try:
        yield
    finally:
        _checked(api.cuThreadExchangeStreamCaptureMode(before))


def allocate(stream: Stream, size: int) -> int:
    """Queue an allocation, and return its address. If that is captured, the graph owns it."""
    return int(_checked(api.cuMemAllocAsync(size, stream.handle)))


def free(stream: Stream, address: int) -> None:
    """Queue the freeing of such an allocation."""
    _checked(api.cuMemFreeAsync(address, stream.handle))


def copy(stream: Stream, target: int, source: int, size: int) -> None:
    """Queue a copy of bytes between the host and a device."""
    _checked(api.cuMemcpyAsync(target, source, size, stream.handle))


def zero(stream: Stream, address: int, size: int) -> None:
    """Queue the clearing of device memory."""
    _checked(api.cuMemsetD8Async(address, 0, size, stream.handle))


def synchronize(stream: Stream) -> None:
    """Wait for all that is queued."""
    _checked(api.cuStreamSynchronize(stream.handle))


def order(first: Stream, then: Stream) -> None:
    """Make one stream wait for what another has queued so far, without blocking the host."""
    if then.handle in _LEGACY_STREAM if is_capturing(first) else is_capturing(then):
        raise RuntimeError(
            "a CUDA graph cannot capture this call: all its arrays must be on the capturing "
            "stream, and none known only by DLPack or the CUDA array interface"
        )
    event = record_event(first)
    try:
        _checked(api.cuStreamWaitEvent(then.handle, event, 0))
    finally:
        _checked(api.cuEventDestroy(event))


def record_event(stream: Stream) -> Any:
    """Return an event that completes once all that is queued is done."""
    event = _checked(api.cuEventCreate(api.CUevent_flags.CU_EVENT_DISABLE_TIMING))
    _checked(api.cuEventRecord(event, stream.handle))
    return event


def destroy_if_done(event: Any) -> bool:
    """Destroy an event if it has completed, and tell whether it had."""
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


def launch(
    stream: Stream, kernel: Kernel, blocks: int, arguments: Iterable[int], first: array = _NONE
) -> None:
    """Queue a kernel whose arguments are all int64. The `first` ones are converted already.

    Numba's launcher would convert each argument in Python, and warn about small grids.
    """
    words = _OPTIONS + first
    words.extend(arguments)
    start, count = words.buffer_info()
    words[1], words[3], words[5] = start + 6 * 8, start + 5 * 8, (count - 6) * 8
    function, threads, shared = kernel
    _checked(
        api.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared, stream.handle, 0, start)
    )
