"""Run the real CUDA kernels in Numba's simulator, on host memory and small tiles.

The simulator has no shuffles or inline PTX, so every primitive and driver call has a twin here.
The twins also check alignment and bounds, and memory that nothing wrote holds junk. Blocks run
one after another, so races appear only on a GPU.
"""

import ctypes
import threading
import weakref
from collections import Counter, defaultdict, deque
from contextlib import nullcontext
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
from cumaccess_kernels.cuda.scan import plan as scan
from cumaccess_kernels.cuda.scan import tile_states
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
    None,
    (),
    ReduceTuning(threads=64, loads=4, rounds=2, blocks=4, width=8),
    MapTuning(threads=32, loads=4, narrow_loads=8),
    *[(_WINDOW, _WINDOW._replace(items=9))] * 2,
    *[(_MARCH, _MARCH)] * 2,
    _MARCH._replace(threads=64, history=32 << 10),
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
        self.shared, self.draws = bytearray(b"\xa5" * shared_bytes), 0
        self.bounds = [region.bounds for region in _regions]
        self.lock = threading.Lock()
        self.barrier = threading.Barrier(threads, timeout=30)
        self.warp_barriers = [threading.Barrier(32, timeout=30) for _ in range(threads // 32)]
        self.words = [[None] * threads, [None] * threads]
        self.shuffles = [0] * threads
        self.polls = Counter()
        self.named_barriers, self.mbarriers, self.bulk_stores = {}, {}, defaultdict(list)
        self.phase_ended, self.is_aborted = threading.Condition(), False

    def abort(self):
        for barrier in (self.barrier, *self.warp_barriers, *self.named_barriers.values()):
            barrier.abort()
        with self.phase_ended:
            self.is_aborted = True
            self.phase_ended.notify_all()

    def count(self, mbarrier, arrivals, size):
        with self.phase_ended:
            state = self.mbarriers[int(mbarrier)]
            state.arrivals, state.size = state.arrivals + arrivals, state.size + int(size)
            assert state.arrivals <= state.threads, "too many arrivals in one phase"
            if state.arrivals == state.threads and not state.size:
                state.arrivals, state.phase = 0, state.phase + 1
                self.phase_ended.notify_all()


_block = None
_in_transit = deque()


class Primitives:
    def thread_index():
        return np.int32(threading.current_thread().threadIdx.x)

    def block_index():
        return _block.index

    def barrier():
        _block.barrier.wait()

    def named_barrier(number, threads):
        with _block.lock:
            _block.named_barriers.setdefault(int(number), threading.Barrier(threads, timeout=30))
        _block.named_barriers[int(number)].wait()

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
        if value >> np.uint64(32) == tile_states.INCLUSIVE:
            _in_transit.append((cell, value))
        else:
            cell[0] = value

    # A pipeline's block finds the tiles used up after a few, so that the next one starts late.
    def atomic_add(address, amount):
        _block.draws += 1
        if _block.index and _block.draws > 5:
            return np.int32(2**30)
        counter = _memory(address, np.int32)
        counter += amount
        return counter[0] - amount

    def atomic_update(operation, address, value):
        with _block.lock:
            cell = _memory(address, np.uint64)
            cell[0] = {"or.b64": np.bitwise_or, "max.u64": np.maximum}[operation](cell[0], value)

    def atomic_increment(offset):
        with _block.lock:
            _shared(offset, np.int32)[0] += 1

    def load_shared(offset, dtype, count):
        return list(_shared(offset, dtype, count).copy())

    def store_shared(offset, values):
        _shared(offset, values[0].dtype, len(values))[:] = values

    def atomic_max(offset, value):
        with _block.lock:
            cell = _shared(offset, np.int32)
            cell[0] = max(cell[0], value)

    def mbarrier_init(offset, threads):
        _shared(offset, np.uint64)
        _block.mbarriers[int(offset)] = SimpleNamespace(
            threads=threads, phase=0, arrivals=0, size=0
        )

    def mbarrier_arrive(offset):
        _block.count(offset, 1, 0)

    def mbarrier_expect(offset, size):
        _block.count(offset, 1, size)

    def mbarrier_wait(offset, phase):
        state = _block.mbarriers[int(offset)]
        with _block.phase_ended:
            _block.phase_ended.wait_for(lambda: state.phase > phase or _block.is_aborted, 30)
        if state.phase <= phase:
            raise threading.BrokenBarrierError
        assert state.phase == phase + 1, "a GPU knows only the parity of a phase"

    def bulk_load(offset, address, size, mbarrier):
        for here, there in _in_bulk(offset, address, size):
            here[:] = there
        _block.count(mbarrier, 0, -size)

    # This reads its slots as late as it may, which shows if they are used again too soon.
    def bulk_store(address, offset, size):
        _block.bulk_stores[int(Primitives.thread_index())] += _in_bulk(offset, address, size)

    def bulk_wait():
        for here, there in _block.bulk_stores.pop(int(Primitives.thread_index()), ()):
            there[:] = here

    def bulk_fence():
        pass


def _shared(offset, dtype, count=1):
    size = count * np.dtype(dtype).itemsize
    assert offset % size == 0, "misaligned"
    assert 0 <= offset <= len(_block.shared) - size, "out of bounds"
    return np.frombuffer(_block.shared, dtype, count, offset)


def _in_bulk(offset, address, size):
    assert size > 0
    assert size % 16 == 0
    starts = range(0, size, 16)
    return [(_shared(offset + k, "u1", 16), _memory(address + k, "u1", 16)) for k in starts]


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
                "describe": lambda device: driver.Device("simulator", (0, 0), 2),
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
