"""Double buffering: the host copies one slab while the GPU works on another."""

import math
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import accumulate, count
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cumaccess_kernels.cuda import driver, engine
from cumaccess_kernels.interrupts import uninterrupted
from cumaccess_kernels.jobs import Buffers, Job
from cumaccess_kernels.layout import ceil_div
from cumaccess_kernels.views import Outline, View, as_numpy, dense_strides

_DEPTH = 2  # slabs in flight: the host drains and fills one while the GPU has the other
_ALIGNMENT = 256
# Pinning memory takes longer than a transfer does, so it is kept for later calls.
_spare: deque[driver.PinnedMemory] = deque()


class StagedArray(NamedTuple):
    """The same dense array in pinned memory and on the GPU."""

    host: np.ndarray
    device: View


# A result's array, and what delivers it once it is on the host.
Download: TypeAlias = tuple[StagedArray, Callable[[], object]]


class ArraySpec(NamedTuple):
    """The shape and dtype of a staged array. Its axes lie in the order of the strides."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype


class _StagingArea:
    """The memory and the stream for one slab at a time."""

    def __init__(self, stream: driver.Stream) -> None:
        self.stream = stream
        self.size = 0
        self.pinned: Any = None
        self.memory: Any = None
        self.on_download: Callable[[], object] | None = None

    def drain(self) -> None:
        driver.synchronize(self.stream)
        if (deliver := self.on_download) is not None:
            self.on_download = None
            deliver()

    @uninterrupted()  # `close` must know of all memory
    def allocate(self, specs: list[ArraySpec]) -> list[StagedArray]:
        sizes = (math.prod(each.shape) * each.dtype.itemsize for each in specs)
        *offsets, end = accumulate((_ALIGNMENT * ceil_div(n, _ALIGNMENT) for n in sizes), initial=0)
        if end > self.size:
            self.size, self.memory = end, driver.Memory(self.stream, end)
            self.pinned = _pinned(self.stream, end)
        arrays = []
        for (shape, like, dtype), offset in zip(specs, offsets, strict=True):
            outline = Outline(shape, dense_strides(shape, like, dtype.itemsize), dtype, self.pinned)
            on_device = View(outline._replace(owner=self.memory), self.memory.address + offset)
            arrays.append(StagedArray(as_numpy(outline, self.pinned.address + offset), on_device))
        return arrays


def _pinned(stream: driver.Stream, size: int) -> driver.PinnedMemory:
    try:
        memory = _spare.pop()
    except IndexError:
        return driver.PinnedMemory(stream, size)
    return memory if memory.size >= size else driver.PinnedMemory(stream, size)


class Pipeline:
    """Jobs run in order on one stream. Each slab is copied in and out on a stream of its own."""

    def __init__(self, stream: driver.Stream, areas: list[_StagingArea]) -> None:
        self.stream = stream
        self._areas = deque(areas)
        self._scratch: dict[tuple[Hashable, int], View] = {}

    def allocate(self, specs: list[ArraySpec]) -> list[StagedArray]:
        """Return arrays for the next slab, once their memory's last contents are delivered."""
        self._areas.rotate(-1)
        self._areas[0].drain()
        return self._areas[0].allocate(specs)

    def run(
        self, job: Job, buffers: Buffers, inputs: list[StagedArray], download: Download | None
    ) -> None:
        """Queue that slab's upload, its job, and the download of any result."""
        area, numbers = self._areas[0], count()
        for host, device in inputs:
            driver.copy(area.stream, device.address, host.ctypes.data, host.nbytes)
        driver.order(first=area.stream, then=self.stream)
        engine.run(job, buffers, self.stream, lambda size: self._memory(next(numbers), size))
        driver.order(first=self.stream, then=area.stream)
        if download:
            (host, device), area.on_download = download
            driver.copy(area.stream, host.ctypes.data, device.address, host.nbytes)

    @uninterrupted()
    def _memory(self, name: Hashable, size: int) -> View:
        """Return device memory that stays to the end, since freeing it would wait for the GPU."""
        if (name, size) not in self._scratch:
            memory = driver.Memory(self.stream, size)
            outline = Outline((size,), (1,), np.dtype(np.uint8), memory)
            self._scratch[name, size] = View(outline, memory.address)
        return self._scratch[name, size]

    def upload(self, name: Hashable, array: np.ndarray) -> View:
        """Copy a small, dense array to the GPU, in order with the jobs. Names reuse memory."""
        on_device = self._memory(name, array.nbytes)
        driver.copy(self.stream, on_device.address, array.ctypes.data, array.nbytes)
        driver.synchronize(self.stream)
        return on_device

    def download(self, on_device: View, array: np.ndarray) -> None:
        """Copy it back."""
        driver.copy(self.stream, array.ctypes.data, on_device.address, array.nbytes)
        driver.synchronize(self.stream)

    def drain(self) -> None:
        """Wait for the slabs in flight, and deliver their results."""
        for _ in range(_DEPTH):
            self._areas.rotate(-1)
            self._areas[0].drain()

    @uninterrupted()
    def close(self) -> None:
        """Give the memory back while the streams still exist, also after an error."""
        for area in self._areas:
            driver.synchronize(area.stream)
        for area in self._areas:
            if area.pinned:
                _spare.append(area.pinned)
            if area.memory:
                area.memory.free()
        for view in self._scratch.values():
            view.array.owner.free()


@contextmanager
def open_pipeline() -> Iterator[Pipeline]:
    """Open a pipeline on this thread's device."""
    device = driver.current_device()
    with ExitStack() as stack:
        work, *others = (stack.enter_context(driver.new_stream(device)) for _ in range(1 + _DEPTH))
        pipeline = Pipeline(work, list(map(_StagingArea, others)))
        stack.callback(pipeline.close)
        yield pipeline
        pipeline.drain()
