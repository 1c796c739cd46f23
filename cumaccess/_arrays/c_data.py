"""Arrow's C data interface, by which a library shares its buffers without pyarrow."""

import ctypes
from typing import Any

import numpy as np

from cumaccess_kernels.views import Outline, as_numpy

from .bitmaps import unpacked
from .dlpack import capsule_pointer

_OCTET = np.dtype(np.uint8)
_RELEASE = ctypes.PYFUNCTYPE(None, ctypes.c_size_t)
_GETTER = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_size_t, ctypes.c_size_t)
_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class _Exported(ctypes.Structure):
    """Gives its memory back to the library when it is dropped, unless a consumer has taken it."""

    def __del__(self, addressof: Any = ctypes.addressof) -> None:  # globals may be gone at exit
        if self.release:
            self.release(addressof(self))


class ArrowSchema(_Exported):
    """A dtype, which only gets handed on."""

    _fields_ = (("unread", ctypes.c_int64 * 7), ("release", _RELEASE), ("own", ctypes.c_void_p))


class ArrowArray(_Exported):
    """One chunk of a dtype that has two buffers: a bitmap of what is not null, and the values."""

    _fields_ = (
        ("length", ctypes.c_int64),
        ("null_count", ctypes.c_int64),
        ("offset", ctypes.c_int64),
        ("n_buffers_and_children", ctypes.c_int64 * 2),
        ("buffers", ctypes.POINTER(ctypes.c_size_t)),
        ("children_and_dictionary", ctypes.c_void_p * 2),
        ("release", _RELEASE),
        ("own", ctypes.c_void_p),
    )

    def values(self, dtype: np.dtype) -> np.ndarray:
        """Return the chunk's own memory as read-only, or a copy of bools."""
        if dtype.kind == "b":
            return self._bits(1)
        outline = Outline((self.length,), (dtype.itemsize,), dtype, self)
        values = as_numpy(outline, self.buffers[1] + self.offset * dtype.itemsize)
        values.flags.writeable = False
        return values

    def mask(self) -> np.ndarray:
        """Return where it is null."""
        has_nulls = self.null_count and self.buffers[0]
        return self._bits(0, inverted=True) if has_nulls else np.zeros(self.length, bool)

    def _bits(self, buffer: int, inverted: bool = False) -> np.ndarray:
        outline = Outline(((self.offset + self.length + 7) // 8,), (1,), _OCTET, self)
        return unpacked(as_numpy(outline, self.buffers[buffer]), self.offset, self.length, inverted)


class Stream:
    """The dtype and the chunks of something that has `__arrow_c_stream__`."""

    def __init__(self, producer: Any) -> None:
        self._capsule = producer.__arrow_c_stream__()
        self._address = capsule_pointer(self._capsule, b"arrow_array_stream")
        self._get_schema, self._get_next = (_GETTER * 2).from_address(self._address)

    def schema(self) -> ArrowSchema:
        """Return the dtype."""
        return self._get(self._get_schema, ArrowSchema())

    def chunk(self) -> ArrowArray:
        """Return the next one."""
        return self._get(self._get_next, ArrowArray())

    def _get(self, getter: Any, found: Any) -> Any:
        if error := getter(self._address, ctypes.addressof(found)):
            raise OSError(error, "an Arrow stream could not be read")
        return found


class Offer:
    """A chunk and its dtype, for a library to take."""

    def __init__(self, schema: ArrowSchema, array: ArrowArray) -> None:
        self._parts = {b"arrow_schema": schema, b"arrow_array": array}

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, ...]:
        return tuple(_capsule(ctypes.addressof(v), k, None) for k, v in self._parts.items())
