"""Arrays in host memory."""

import math
from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from cumaccess_kernels.forking import compiling
from cumaccess_kernels.jobs import Buffers, Job

from .. import _options
from .base import Array


class HostArray(Array):
    """A NumPy array."""

    engine = "cpu"

    def written(self) -> None:
        if not self.dtype.isnative:  # kernels write in this machine's order
            np.asarray(self.array).byteswap(inplace=True)
        super().written()

    def is_writable(self) -> bool:
        return self.array.flags.writeable and not self.read_only

    def container(self) -> Any:
        return self.array if self.array.ndim else self.array[()]

    def allocate(self, shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype) -> Array:
        # NumPy asks for huge pages, which makes first writes much cheaper.
        array: np.ndarray = np.ndarray(shape, dtype, None, 0, strides)
        if type(self.array) is np.ndarray:
            return HostArray(array)
        wrapped = self.array.__array_wrap__(array)
        return HostArray(wrapped if wrapped.shape == shape else array)  # a matrix is always 2-D

    def part(self, axis: int, start: int, stop: int) -> Array:
        index = (slice(None),) * axis + (slice(start, stop),)
        return HostArray(np.atleast_1d(np.asarray(self.array))[index])

    def flipped(self, axis: int) -> Array:
        return HostArray(np.flip(self.array, axis))

    def run(self, job: Job, buffers: Buffers) -> None:
        engine = cpu_module("engine")
        # Looking up the limit would slow small jobs down.
        engine.run(job, buffers, _options.threads() if engine.useful_threads(job) > 1 else 1)


class ForeignArray(HostArray):
    """Another library's array. Results are allocated by NumPy, and `wrap` hands them over."""

    _ALIGNMENT = 64  # JAX would copy an array with less

    def __init__(self, array: np.ndarray, wrap: Callable[[np.ndarray], Any]) -> None:
        super().__init__(array)
        self.wrap = wrap

    def allocate(self, shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype) -> Array:
        memory = HostArray(np.empty(math.prod(shape) * dtype.itemsize + self._ALIGNMENT, np.uint8))
        offset = -memory.address % self._ALIGNMENT
        return ForeignArray(np.ndarray(shape, dtype, memory.array, offset, strides), self.wrap)

    def container(self) -> Any:
        return self.wrap(self.array)


@cache
def cpu_module(name: str) -> ModuleType:
    """Import a part of the CPU engine on first use, since Numba is slow to import."""
    with compiling():
        return import_module(f"cumaccess_kernels.cpu.{name}")
