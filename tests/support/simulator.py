"""Run the real CUDA kernels in Numba's simulator, on host memory and small tiles.

Every driver call has a twin here, and every primitive in `simulated_threads`.
"""

import ctypes
from collections import deque
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
from numba.cuda.simulator.kernel import BlockThread
from numpy.lib.array_utils import byte_bounds

from cumaccess._execution.streaming import pipeline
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
from .simulated_threads import Primitives, launch, regions

# Two warps. A scan's tile is 2,048 elements of 4 bytes or 1,024 of 8.
_SCAN = ScanTuning(
    64, 128, strip=32, loads=4, narrow_loads=8, blocks=1, window=3, ahead=8192, polls=2
)
_WINDOW = WindowTuning(threads=32, blocks=1, items=5, searched_items=3, registers=15, team=8)
_MARCH = MarchTuning(threads=32, blocks=1, items=5, registers=9, shares=8, history=4096)
_SERIAL = SerialTuning(0, threads=32, blocks=1, steps=4, bytes=24, parts=40, tiles=48 << 10)
TUNING = Tuning(
    *[_SCAN] * 7,
    (_SCAN, _SCAN),
    None,
    (),
    ReduceTuning(threads=64, loads=4, rounds=2, blocks=4, width=8),
    MapTuning(threads=32, loads=4, narrow_loads=8),
    (_WINDOW, _WINDOW._replace(items=9)),
    _WINDOW,
    (_WINDOW, _WINDOW._replace(items=9)),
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
        regions.add(self)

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
                "launch": launch,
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
