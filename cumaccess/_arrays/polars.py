"""A Series of polars' as NumPy data with a mask, and back. Only its own data get this imported.

`to_numpy` would turn nulls into NaN or, with `masked=True`, take half as long for the mask as a
scan does. So its buffers are read directly.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from cumaccess_kernels.cpu import pool
from cumaccess_kernels.dtypes import BOOL

from .. import _options
from .c_data import ArrowArray, Offer, Stream

if int(pl.__version__.partition(".")[0]) < 2:
    raise ImportError(f"cumaccess needs polars 2.0 or later, not {pl.__version__}")

_INTEGERS = pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64
NUMBERS = {
    kind: np.dtype(kind.__name__.lower())
    for kind in (*_INTEGERS, pl.Float16, pl.Float32, pl.Float64)
} | {pl.Boolean: BOOL}
_COUNTS = {pl.Date: np.dtype(np.int32), pl.Time: np.dtype(np.int64)}
_FEW = 1 << 13  # bools, which polars packs in less time than it takes to hand it a bitmap


def dtype_of(kind: pl.DataType) -> np.dtype | None:
    """Return the dtype in which values lie in memory, if NumPy has it."""
    if isinstance(kind, pl.Datetime | pl.Duration):
        return np.dtype(f"{'M' if isinstance(kind, pl.Datetime) else 'm'}8[{kind.time_unit}]")
    return NUMBERS.get(type(kind), _COUNTS.get(type(kind)))


def numbers_in(
    series: pl.Series, joined: np.dtype | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the data of such a dtype, and any nulls.

    A single chunk's data are read-only. Several are copied, into the dtype `joined` if given.
    """
    dtype = dtype_of(series.dtype)
    assert dtype is not None
    stream = Stream(series)
    chunks = [stream.chunk() for _ in range(series.n_chunks())]
    data = _joined(chunks, lambda chunk: chunk.values(dtype), joined or dtype)
    return data, _joined(chunks, ArrowArray.mask, BOOL) if series.null_count() else None


def _joined(
    chunks: list[ArrowArray], read: Callable[[ArrowArray], np.ndarray], dtype: np.dtype
) -> np.ndarray:
    if len(chunks) == 1:
        return read(chunks[0])
    starts = [*accumulate((each.length for each in chunks), initial=0)]
    whole = np.empty(starts[-1], dtype)

    def join(first: int, stop: int) -> None:
        for at in range(first, stop):
            whole[starts[at] : starts[at + 1]] = read(chunks[at])

    threads = pool.threads_for(_options.threads(), whole.shape)
    pool.run((partial(join, *share) for share in pool.ranges(len(chunks), threads)), threads)
    return whole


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
    series = _bools(data) if data.dtype.kind == "b" else pl.Series("", data)
    return series if mask is None else _null(series.dtype).zip_with(_bools(mask), series)


@cache
def _null(kind: pl.DataType) -> pl.Series:
    return pl.Series([None], dtype=kind)


def _bools(flags: np.ndarray) -> pl.Series:
    """Let NumPy pack them, which is up to 20 times as fast. Bytes have the buffers of bools."""
    if len(flags) < _FEW:
        return pl.Series("", flags)
    bitmap = Stream(pl.Series(np.packbits(flags, bitorder="little"))).chunk()
    bitmap.length = len(flags)
    return pl.Series(Offer(Stream(_null(pl.Boolean)).schema(), bitmap))
