"""The buffers and streams by which the host copies one slab while the GPU has another."""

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

_DEPTH = 2  # slabs under way: the host drains and fills one while the other travels
_ALIGNMENT = 256
# Pinning memory takes longer than a transfer does, so it is kept for later calls.
_spare: deque[driver.PinnedMemory] = deque()


class Buffer(NamedTuple):
    """The same dense array in pinned memory and on the GPU."""

    host: np.ndarray
    device: View


# A result's buffer, and what delivers it once it is back.
Arrival: TypeAlias = tuple[Buffer, Callable[[], object]]


class Model(NamedTuple):
    """What a buffer is to hold. Its axes lie in the order of the strides."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype


class _Berth:
    """The memory and the stream for one slab at a time."""

    def __init__(self, stream: driver.Stream) -> None:
        self.stream = stream
        self.size = 0
        self.pinned: Any = None
        self.memory: Any = None
        self.on_arrival: Callable[[], object] | None = None

    def drain(self) -> None:
        driver.synchronize(self.stream)
        if (deliver := self.on_arrival) is not None:
            self.on_arrival = None
            deliver()

    @uninterrupted()  # `close` must know of all memory
    def buffers(self, models: list[Model]) -> list[Buffer]:
        sizes = (math.prod(each.shape) * each.dtype.itemsize for each in models)
        *offsets, end = accumulate((_ALIGNMENT * ceil_div(n, _ALIGNMENT) for n in sizes), initial=0)
        if end > self.size:
            self.size, self.memory = end, driver.Memory(self.stream, end)
            self.pinned = _pinned(self.stream, end)
        buffers = []
        for (shape, like, dtype), offset in zip(models, offsets, strict=True):
            outline = Outline(shape, dense_strides(shape, like, dtype.itemsize), dtype, self.pinned)
            there = View(outline._replace(owner=self.memory), self.memory.address + offset)
            buffers.append(Buffer(as_numpy(outline, self.pinned.address + offset), there))
        return buffers


def _pinned(stream: driver.Stream, size: int) -> driver.PinnedMemory:
    try:
        memory = _spare.pop()
    except IndexError:
        return driver.PinnedMemory(stream, size)
    return memory if memory.size >= size else driver.PinnedMemory(stream, size)


class Pipeline:
    """Jobs run in order on one stream. Each slab comes and goes on a stream of its own."""

    def __init__(self, stream: driver.Stream, berths: list[_Berth]) -> None:
        self.stream = stream
        self._berths = deque(berths)
        self._scratch: dict[tuple[Hashable, int], View] = {}

    def buffers(self, models: list[Model]) -> list[Buffer]:
        """Return the buffers for the next slab, once their last contents are delivered."""
        self._berths.rotate(-1)
        self._berths[0].drain()
        return self._berths[0].buffers(models)

    def run(
        self, job: Job, buffers: Buffers, inputs: list[Buffer], arrival: Arrival | None
    ) -> None:
        """Queue that slab's way to the GPU, its job, and the way back of any result."""
        berth, numbers = self._berths[0], count()
        for host, device in inputs:
            driver.copy(berth.stream, device.address, host.ctypes.data, host.nbytes)
        driver.order(first=berth.stream, then=self.stream)
        engine.run(job, buffers, self.stream, lambda size: self._memory(next(numbers), size))
        driver.order(first=self.stream, then=berth.stream)
        if arrival:
            (host, device), berth.on_arrival = arrival
            driver.copy(berth.stream, host.ctypes.data, device.address, host.nbytes)

    @uninterrupted()
    def _memory(self, name: Hashable, size: int) -> View:
        """Return device memory that stays to the end, since freeing it would wait for the GPU."""
        if (name, size) not in self._scratch:
            memory = driver.Memory(self.stream, size)
            outline = Outline((size,), (1,), np.dtype(np.uint8), memory)
            self._scratch[name, size] = View(outline, memory.address)
        return self._scratch[name, size]

    def upload(self, name: Hashable, array: np.ndarray) -> View:
        """Copy a small, dense array to the GPU, in order with the jobs. A name has one place."""
        there = self._memory(name, array.nbytes)
        driver.copy(self.stream, there.address, array.ctypes.data, array.nbytes)
        driver.synchronize(self.stream)
        return there

    def download(self, there: View, array: np.ndarray) -> None:
        """Copy it back."""
        driver.copy(self.stream, array.ctypes.data, there.address, array.nbytes)
        driver.synchronize(self.stream)

    def drain(self) -> None:
        """Deliver all that is under way."""
        for _ in range(_DEPTH):
            self._berths.rotate(-1)
            self._berths[0].drain()

    @uninterrupted()
    def close(self) -> None:
        """Give the memory back while the streams still exist, also after an error."""
        for berth in self._berths:
            driver.synchronize(berth.stream)
        for berth in self._berths:
            if berth.pinned:
                _spare.append(berth.pinned)
            if berth.memory:
                berth.memory.free()
        for view in self._scratch.values():
            view.array.owner.free()


@contextmanager
def pipeline() -> Iterator[Pipeline]:
    """Lend a pipeline on this thread's device."""
    device = driver.current_device()
    with ExitStack() as stack:
        work, *others = (stack.enter_context(driver.new_stream(device)) for _ in range(1 + _DEPTH))
        line = Pipeline(work, list(map(_Berth, others)))
        stack.callback(line.close)
        yield line
        line.drain()
