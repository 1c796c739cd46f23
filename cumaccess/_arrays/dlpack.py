"""DLPack: how to borrow any library's memory, and to hand memory back to it."""

import ctypes
from typing import Any

import numpy as np

from cumaccess_kernels.views import Outline, c_strides

from .._checks import check_dtype_name

LEGACY_STREAM = 1  # CUDA's default stream, as DLPack and the driver both spell it
_CODES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_BOOL_CODE = 6


class ForeignLibrary:
    """Makes results of a producer's own kind, through its array API namespace."""

    def __init__(self, x: Any) -> None:
        self.namespace, self.device = x.__array_namespace__(), x.device

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Any:
        """Allocate an array in C order, on the input's device."""
        kind = getattr(self.namespace, dtype.name)
        return self.namespace.empty(shape, dtype=kind, device=self.device)

    def take(self, producer: Any) -> Any:
        """Return an array of this library with the same memory.

        On a GPU, the library's later work on the input waits for the producer too.
        """
        return self.namespace.from_dlpack(producer)


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("context_and_deleter", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def borrow(x: Any, stream: int | None) -> tuple[Outline, int, bool]:
    """Return a producer's outline, its address, and whether it must not be written to.

    `stream` is made to wait for the values. The outline's owner is the capsule, which is never
    marked as used, so that dropping it gives the memory back.
    """
    keywords = {} if stream is None else {"stream": stream}
    try:
        capsule = x.__dlpack__(**keywords, max_version=(1, 0))
    except (TypeError, NotImplementedError):  # a producer from before version 1
        capsule = x.__dlpack__(**keywords)
    name = _capsule_name(capsule)
    pointer = capsule_pointer(capsule, name)
    if name == b"dltensor":
        tensor, read_only = _Tensor.from_address(pointer), False
    else:
        versioned = _Versioned.from_address(pointer)
        tensor, read_only = versioned.tensor, bool(versioned.flags & 0b11)  # or just a copy
    dtype, shape = _dtype_of(tensor), tuple(tensor.shape[: tensor.ndim])
    if tensor.strides:
        strides = tuple(step * dtype.itemsize for step in tensor.strides[: tensor.ndim])
    else:
        strides = c_strides(shape, dtype.itemsize)
    address = tensor.data and tensor.data + tensor.offset  # null stays null
    return Outline(shape, strides, dtype, capsule), address, read_only


def address_in(x: Any) -> int:
    """Return just the address of a producer's data, which must outlive its capsule."""
    capsule = x.__dlpack__(max_version=(1, 0))
    tensor = _Versioned.from_address(capsule_pointer(capsule, b"dltensor_versioned")).tensor
    return tensor.data + tensor.offset


def _dtype_of(tensor: _Tensor) -> np.dtype:
    name = f"{_CODES.get(tensor.code, f'DLPack type {tensor.code}, of bits ')}{tensor.bits}"
    name = "bool" if tensor.code == _BOOL_CODE else name
    return check_dtype_name(name if tensor.lanes == 1 else f"{name} x {tensor.lanes}")
