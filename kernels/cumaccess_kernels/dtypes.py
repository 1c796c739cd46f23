"""What engines and operators need to know of a dtype, beyond what NumPy says."""

from typing import Any

import ml_dtypes
import numpy as np

BOOL = np.dtype(bool)
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
HALVES = (np.dtype(np.float16), BFLOAT16)
# Dates and durations of every unit are counts with a NaT, so they share this dtype's kernels.
TICKS = np.dtype("m8[ns]")
NAT = np.iinfo(np.int64).min


def kind_of(dtype: np.dtype) -> str:
    """Return `dtype.kind`, by which bfloat16 would not be a float."""
    return "f" if dtype.type is BFLOAT16.type else dtype.kind


def has_nan(dtype: np.dtype) -> bool:
    """Tell whether a dtype has a missing value, which is NaN or NaT."""
    return kind_of(dtype) in "fcmM"


def nan_of(dtype: np.dtype) -> Any:
    """Return a dtype's missing value."""
    return np.array("NaT" if dtype.kind in "mM" else np.nan, dtype)[()]


def native(dtype: np.dtype) -> np.dtype:
    """Return a dtype in this machine's byte order, and without metadata."""
    return BFLOAT16 if dtype.type is BFLOAT16.type else np.dtype(dtype.str).newbyteorder("=")


def for_kernels(dtype: np.dtype) -> np.dtype:
    """Return the dtype that kernels are compiled for: all dates and durations share one."""
    ticks = TICKS if dtype.isnative else TICKS.newbyteorder()
    return ticks if dtype.kind in "mM" else dtype


def computed_in(dtype: np.dtype) -> np.dtype:
    """Return the dtype itself or, since kernels only convert half precision, float32."""
    return np.dtype(np.float32) if dtype in HALVES else dtype


def part_of(dtype: np.dtype) -> np.dtype:
    """Return the dtype of a complex number's two parts."""
    return np.dtype(f"f{dtype.itemsize // 2}")


def bits_dtype(size: int) -> np.dtype:
    """Return the dtype for raw bits of this size in bytes. NumPy has no 16-byte integer."""
    return np.dtype(f"u{size}" if size <= 8 else np.complex128)
