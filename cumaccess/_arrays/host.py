"""NumPy arrays."""

from ctypes import c_size_t
from functools import cache
from importlib import import_module
from types import ModuleType

import numpy as np

from cumaccess_kernels.forking import compiling
from cumaccess_kernels.jobs import Job, Operands

from .. import _options
from .base import Array


class HostArray(Array):
    """A NumPy array."""

    engine = "cpu"

    def __init__(self, array: np.ndarray) -> None:
        # In NumPy's C interface, the data pointer follows the object's header. Asking
        # `array.ctypes.data` for it takes longer than a small scan does.
        super().__init__(array, c_size_t.from_address(id(array) + object.__basicsize__).value)

    def is_writable(self) -> bool:
        return self.array.flags.writeable

    def allocate(self, shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype) -> Array:
        # NumPy asks for huge pages, which makes first writes much cheaper.
        array: np.ndarray = np.ndarray(shape, dtype, None, 0, strides)
        wrapped = array if type(self.array) is np.ndarray else self.array.__array_wrap__(array)
        return HostArray(wrapped if wrapped.shape == shape else array)  # a matrix is always 2-D

    def run(self, job: Job, operands: Operands) -> None:
        _cpu_engine().run(job, operands, _options.threads)


@cache
def _cpu_engine() -> ModuleType:
    with compiling:
        return import_module("cumaccess_kernels.cpu.engine")  # on first use: Numba is slow
