"""Run the real CUDA kernels in Numba's simulator, on host memory and small tiles.

The simulator has no shuffles or inline PTX, so every primitive and driver call has a twin here.
The twins also check alignment and bounds, and memory that nothing wrote holds junk. Blocks run
one after another, so races appear only on a GPU.
"""

import ctypes
import threading
import weakref
from collections import Counter, deque
from contextlib import nullcontext
from functools import cache
from inspect import signature
from types import SimpleNamespace

import numpy as np
from numba.cuda.simulator.kernel import BlockThread, FakeCUDAKernel
from numpy.lib.array_utils import byte_bounds

from cumaccess._execution.streaming import pipeline
from cumaccess_kernels.compiler.tracing import nested
from cumaccess_kernels.cuda import (
    building,
    driver,
    elementwise,
    primitives,
    routing,
    support,
    toolchain,
)
from cumaccess_kernels.cuda.groups import plan as groups
from cumaccess_kernels.cuda.reduce import plan as reduce
from cumaccess_kernels.cuda.scan import look_back
from cumaccess_kernels.cuda.scan import plan as scan
from cumaccess_kernels.cuda.serial import plan as serial
from cumaccess_kernels.cuda.tables import plan as tables
from cumaccess_kernels.cuda.tuning import (
    MapTuning,
    MarchTuning,
    ReduceTuning,
    ScanTuning,
    SerialTuning,
    SortTuning,
    TableTuning,
    Tuning,
    WindowTuning,
)
from cumaccess_kernels.cuda.window import plan as window

from .backends import Backend

# Two warps. A scan's tile is 2,048 elements of 4 bytes or 1,024 of 8.
_SCAN = ScanTuning(
    64, 128, strip=32, loads=4, narrow_loads=8, blocks=1, window=3, ahead=8192, polls=2
)
_WINDOW = WindowTuning(threads=32, blocks=1, items=5, searched_items=3, registers=15, team=8)
_MARCH = MarchTuning(threads=32, blocks=1, items=5, registers=9, shares=8, history=4096)
_SERIAL = SerialTuning(0, threads=32, blocks=1, steps=4, bytes=24, parts=40, tiles=48 << 10)
TUNING = Tuning(
    *[_SCAN] * 6,
    (_SCAN, _SCAN),
    ReduceTuning(threads=64, loads=4, rounds=2, blocks=4, width=8),
    MapTuning(threads=32, loads=4, narrow_loads=8),
    *[(_WINDOW, _WINDOW._replace(items=9))] * 2,
    *[_MARCH] * 3,
    TableTuning(
        1, 64 << 10, warps=3, waves=1, loads=2, words=4, steps_per_group=1, most_bytes=4096
    ),
    SortTuning(
        digit_bits=6,
        steps=128,
        loads=2,
        threads=32,
        surveys=2,
        ranked=12,
        routed=512,
        segment_bits=7,
    ),
    (_SERIAL, _SERIAL._replace(lanes=30, threads=64)),
    shared_bytes=64 << 10,
)

_regions = weakref.WeakSet()


class DeviceArray:
    """Looks like a Numba device array, and marks a NumPy array's memory as the device's."""

    __cuda_ndarray__ = True
    stream = 0

    def __init__(self, array):
        self.array = array
        self.shape, self.strides, self.dtype = array.shape, array.strides, array.dtype
        self.address = array.ctypes.data
        self.device_ctypes_pointer = SimpleNamespace(value=self.address)
        self.bounds = byte_bounds(array)
        _regions.add(self)

    def __getitem__(self, index):
        return DeviceArray(self.array[index])


def _allocate(shape, dtype, strides, stream=0):
    junk = np.full(int(np.prod(shape)) * dtype.itemsize, 0xA5, np.uint8)
    return DeviceArray(np.ndarray(shape, dtype, junk, strides=strides))


@cache
def _junk(dtype):
    return np.full(dtype.itemsize, 0xA5, np.uint8).view(dtype)[0]


class _Memory:
    def __init__(self, stream, size):
        self.array, self.size = _allocate((size,), np.dtype("u1"), (1,)), size
        self.address = self.array.address

    def free(self):
        self.array.array[:] = 0xA5


def _memory(address, dtype, count=1):
    address, size = int(address), count * np.dtype(dtype).itemsize
    assert address % size == 0, "misaligned"
    assert any(low <= address <= high - size for low, high in _block.bounds), "out of bounds"
    return np.frombuffer((ctypes.c_char * size).from_address(address), dtype)


class _Block:
    """What the threads of the running block share."""

    def __init__(self, threads, shared_bytes):
        self.shared, self.shared_bytes = {}, shared_bytes
        self.bounds = [region.bounds for region in _regions]
        self.lock = threading.Lock()
        self.barrier = threading.Barrier(threads, timeout=30)
        self.warp_barriers = [threading.Barrier(32, timeout=30) for _ in range(threads // 32)]
        self.words = [[None] * threads, [None] * threads]
        self.shuffles = [0] * threads
        self.polls = Counter()

    def abort(self):
        for barrier in (self.barrier, *self.warp_barriers):
            barrier.abort()


_block = None
_in_transit = deque()


class Primitives:
    def thread_index():
        return np.int32(threading.current_thread().threadIdx.x)

    def block_index():
        return _block.index

    def barrier():
        _block.barrier.wait()

    def when(condition, action, *args):
        if condition:
            action(*args)

    def either(condition, then, otherwise):
        return (then if condition else otherwise)()

    def repeat(going, body, current):
        while going(current):
            current = body(current)
        return current

    def prefetch(address):
        _memory(address, np.uint8)

    def _exchange(word):
        thread = Primitives.thread_index()
        _block.shuffles[thread] += 1
        words = _block.words[_block.shuffles[thread] % 2]  # so that one barrier is enough
        words[thread] = word
        Primitives.warp_barrier()
        return words[thread // 32 * 32 :][:32]

    def shuffle(word, lane_id):
        return Primitives._exchange(word)[lane_id % 32]

    def ballot(condition):
        votes = Primitives._exchange(condition)
        return np.uint32(sum(1 << lane_id for lane_id, vote in enumerate(votes) if vote))

    def match_any(number, bits):
        numbers = Primitives._exchange(own := number % (1 << bits))
        return np.uint32(sum(1 << lane_id for lane_id, each in enumerate(numbers) if each == own))

    def highest_bit(word):
        return np.int32(int(word).bit_length() - 1)

    def warp_barrier():
        _block.warp_barriers[Primitives.thread_index() // 32].wait()

    def popcount(word):
        return np.int32(int(word).bit_count())

    def load(address, dtype, count, wanted=True):
        return list(_memory(address, dtype, count) if wanted else np.zeros(count, dtype))

    def store(address, values):
        _memory(address, values[0].dtype, len(values))[:] = values

    # Earlier blocks have always finished here. To make later ones wait, fold several totals and
    # meet half-written entries, as on a GPU, an inclusive prefix arrives only while polled.
    def load_relaxed(address, wanted):
        if not wanted:
            return np.uint64(0)
        with _block.lock:
            _block.polls[address] += 1
            assert _block.polls[address] < 1000, "waiting for what will never be published"
            if _block.polls[address] > 1 and _in_transit:
                cell, value = _in_transit.popleft()
                cell[0] = value
        return _memory(address, np.uint64)[0]

    def store_relaxed(address, value):
        cell = _memory(address, np.uint64)
        if value >> np.uint64(32) == look_back.INCLUSIVE:
            _in_transit.append((cell, value))
        else:
            cell[0] = value

    def atomic_add(address, amount):
        counter = _memory(address, np.int32)
        counter += amount
        return counter[0] - amount

    def atomic_update(operation, address, value):
        with _block.lock:
            cell = _memory(address, np.uint64)
            cell[0] = {"or.b64": np.bitwise_or, "max.u64": np.maximum}[operation](cell[0], value)

    def atomic_increment(offset):
        with _block.lock:
            _block.shared[int(offset)] += np.int32(1)

    def load_shared(offset, dtype, count):
        assert offset % (count * dtype.itemsize) == 0, "misaligned"
        junk = _junk(dtype)
        assert 0 <= offset <= _block.shared_bytes - count * dtype.itemsize, "out of bounds"
        values = [_block.shared.get(int(offset) + k * dtype.itemsize, junk) for k in range(count)]
        assert all(value.dtype == dtype for value in values)
        return values

    def store_shared(offset, values):
        size = values[0].dtype.itemsize
        assert offset % (len(values) * size) == 0, "misaligned"
        assert 0 <= offset <= _block.shared_bytes - len(values) * size, "out of bounds"
        for k, value in enumerate(values):
            _block.shared[int(offset) + k * size] = value[()]

    def atomic_max(offset, value):
        with _block.lock:
            _block.shared[int(offset)] = max(_block.shared[int(offset)], value)


def _launch(stream, kernel, blocks, arguments, first=()):
    global _block
    numbers = map(np.int64, (*first, *arguments))
    body, variant = kernel
    threads, _, shared_bytes = variant.resources
    arguments, failures = (
        [
            nested(each.annotation, numbers, len(variant.operands))
            for each in signature(body).parameters.values()
        ],
        [],
    )
    assert next(numbers, None) is None

    def thread():
        try:
            with np.errstate(all="ignore"):
                body(*arguments)
        except threading.BrokenBarrierError:
            failures.append(AssertionError("not all threads reached a barrier"))
        except Exception as error:
            failures.insert(0, error)
            _block.abort()

    _in_transit.clear()
    for index in range(blocks):
        _block = _Block(threads, shared_bytes)
        _block.index = np.int32(blocks - 1 - index)  # a GPU may start blocks in any order
        FakeCUDAKernel(thread, device=False)[1, threads]()
        if failures:
            raise failures[0]


class Simulator(Backend):
    def __init__(self, monkeypatch):
        super().__init__()
        twins = {
            primitives: {k: v for k, v in vars(Primitives).items() if not k.startswith("_")},
            # The simulator polls its threads in a loop, which would starve them of the GIL.
            BlockThread: {"is_alive": BlockThread.join},
            support: {"_problem": lambda: None},
            toolchain.cuda: {"device_array": _allocate},
            **{
                planner: {"_plan": planner._plan.__wrapped__, "tuning_for": lambda _: TUNING}
                for planner in (scan, reduce, elementwise, window, tables, serial)
            },
            pipeline: {"_spare": deque()},
            **{each: {"tuning_for": lambda _: TUNING} for each in (groups, routing)},
            building: {"build": lambda define, variant, _: (define(variant), variant)},
            driver.Stream: {"__enter__": lambda self: None, "__exit__": lambda *_: None},
            driver: {
                "describe": lambda device: driver.Device("simulator", (0, 0)),
                "current_device": lambda: 0,
                "device_of": lambda address: 0,
                "Memory": _Memory,
                "PinnedMemory": _Memory,
                "new_stream": lambda device: nullcontext(driver.Stream(device, 0)),
                "is_current": lambda device: True,
                "is_capturing": lambda stream: False,
                "order": lambda first, then: None,
                "copy": lambda stream, *args: ctypes.memmove(*args),
                "zero": lambda stream, address, size: ctypes.memset(address, 0, size),
                "synchronize": lambda stream: None,
                "launch": _launch,
            },
        }
        twins[tables]["suits"] = tables.suits.__wrapped__
        for owner, replacements in twins.items():
            for name, twin in replacements.items():
                monkeypatch.setattr(owner, name, twin)

    def put(self, array):
        return DeviceArray(array.copy())

    def get(self, array):
        return array.array

    def view(self, array):
        return DeviceArray(array)
