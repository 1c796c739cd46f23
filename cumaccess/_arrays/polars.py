"""A Series of polars' as NumPy data with a mask, and back. Only its own data get this imported.

Its buffers are read through Arrow's C stream interface, which needs no pyarrow. `to_numpy` would
turn nulls into NaN or, with `masked=True`, take as long for the mask as a scan does.
"""

import ctypes
from typing import Any

import numpy as np
import polars as pl

from cumaccess_kernels.views import Outline, as_numpy

from .bitmaps import unpacked
from .dlpack import capsule_pointer

if int(pl.__version__.partition(".")[0]) < 2:
    raise ImportError(f"cumaccess needs polars 2.0 or later, not {pl.__version__}")

_INTEGERS = pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64
NUMBERS = {
    kind: np.dtype(kind.__name__.lower())
    for kind in (*_INTEGERS, pl.Float16, pl.Float32, pl.Float64)
} | {pl.Boolean: np.dtype(bool)}
_COUNTS = {pl.Date: np.dtype(np.int32), pl.Time: np.dtype(np.int64)}
_OCTET = np.dtype(np.uint8)


class _ArrowArray(ctypes.Structure):
    _fields_ = (
        ("length", ctypes.c_int64),
        ("null_count", ctypes.c_int64),
        ("offset", ctypes.c_int64),
        ("n_buffers_and_children", ctypes.c_int64 * 2),
        ("buffers", ctypes.POINTER(ctypes.c_size_t)),
        ("children_and_dictionary", ctypes.c_void_p * 2),
        ("release", ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_int64))),
        ("private_data", ctypes.c_void_p),
    )

    def __del__(self, start: type = ctypes.c_int64) -> None:  # globals may be gone at exit
        if self.release:
            self.release(start.from_buffer(self))  # type: ignore[attr-defined]

    def values(self, dtype: np.dtype) -> np.ndarray:
        if dtype.kind == "b":
            return self.bits(1)
        outline = Outline((self.length,), (dtype.itemsize,), dtype, self)
        return as_numpy(outline, self.buffers[1] + self.offset * dtype.itemsize)

    def bits(self, buffer: int, inverted: bool = False) -> np.ndarray:
        outline = Outline(((self.offset + self.length + 7) // 8,), (1,), _OCTET, self)
        return unpacked(as_numpy(outline, self.buffers[buffer]), self.offset, self.length, inverted)

    def mask(self) -> np.ndarray:
        has_nulls = self.null_count and self.buffers[0]
        return self.bits(0, inverted=True) if has_nulls else np.zeros(self.length, bool)


class _ArrowArrayStream(ctypes.Structure):
    _fields_ = (
        ("get_schema", ctypes.c_void_p),
        ("get_next", ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_size_t, ctypes.POINTER(_ArrowArray))),
    )


def dtype_of(kind: pl.DataType) -> np.dtype | None:
    """Return the dtype in which values lie in memory, if NumPy has it."""
    if isinstance(kind, pl.Datetime | pl.Duration):
        return np.dtype(f"{'M' if isinstance(kind, pl.Datetime) else 'm'}8[{kind.time_unit}]")
    return NUMBERS.get(type(kind), _COUNTS.get(type(kind)))


def numbers_in(series: pl.Series) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the data of such a dtype, which are a single chunk's own memory, and any nulls."""
    dtype = dtype_of(series.dtype)
    assert dtype is not None
    capsule, chunks = series.__arrow_c_stream__(), []
    address = capsule_pointer(capsule, b"arrow_array_stream")
    get_next = _ArrowArrayStream.from_address(address).get_next
    for _ in range(series.n_chunks()):
        if error := get_next(address, chunk := _ArrowArray()):
            raise OSError(error, "polars could not export a Series")
        chunks.append(chunk)
    data = _joined([chunk.values(dtype) for chunk in chunks])
    return data, _joined([chunk.mask() for chunk in chunks]) if series.null_count() else None


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def nulls_in(series: pl.Series) -> np.ndarray | None:
    """Return where a Series of any dtype is null, unless that is nowhere."""
    return numbers_in(series.is_null())[0] if series.null_count() else None


def as_input(value: Any) -> Any:
    """Return numbers, bools and durations as NumPy's, with any nulls masked. The rest stays."""
    if not isinstance(value, pl.Series):
        return value
    value = value.cast(pl.Boolean) if (kind := value.dtype) == pl.Null else value
    if not (type(value.dtype) in NUMBERS or kind == pl.Duration):
        return value
    data, mask = numbers_in(value)
    return data if mask is None else np.ma.MaskedArray(data, mask)


def series_of(data: np.ndarray, mask: np.ndarray | None = None) -> pl.Series:
    """Return numbers or bools as a Series. Numbers keep their memory."""
    series = pl.Series(data)
    if mask is None:
        return series
    return pl.Series([None], dtype=series.dtype).zip_with(pl.Series(mask), series)
