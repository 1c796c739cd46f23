"""Arrow columns of numbers, dates and times, read from their buffers."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..._operations import COUNT, Operation
from ..._prepare import Prepared, Rules
from ..._scans.request import Request as Scan
from .columns import Column, Numbers, Request


def arrow_column(values: Any) -> Column | None:
    """Return the way to the kernels for an Arrow array, if there is one."""
    kind = values.dtype.pyarrow_dtype
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return _Arrow(values, np.dtype(kind.to_pandas_dtype()), encodes=False)
    if pa.types.is_duration(kind):
        return _Arrow(values, np.dtype(f"m8[{kind.unit}]"), encodes=True)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_time(kind):
        return _Arrow(values, np.dtype(f"i{kind.bit_width // 8}"), encodes=True)
    return None


class _Arrow(Column):
    masked = True

    def __init__(self, sample: Any, dtype: np.dtype, encodes: bool) -> None:
        super().__init__(sample, dtype)
        self.encodes = encodes

    def takes(self, operation: Operation) -> bool:
        if self.dtype.kind == "b" or self.dtype == np.float16:  # Arrow has no scans of these
            return operation.result not in ("total", "value")
        counts_time = self.encodes and self.dtype.kind == "i"
        return super().takes(operation) and (
            not counts_time or operation.compares or operation == COUNT
        )

    def adjusted(self, request: Request) -> Request:
        """Follow Arrow: a running total keeps its dtype and never wraps; extremes ignore NaN."""
        if request.operation.result != "total":
            has_extreme = request.operation.compares or request.operation.name == "drawdown"
            return request._replace(rules=Rules(skips_nan=has_extreme))
        if isinstance(request, Scan):
            dtype = self.dtype if request.dtype is None else request.dtype
            if dtype.kind not in "biufm":
                raise TypeError(f"dtype must be one that Arrow has, not {dtype}")
            return request._replace(dtype=dtype, rules=Rules(pa.ArrowInvalid, skips_nan=False))
        wide = np.dtype(np.float64) if self.dtype.kind == "f" else None
        return request._replace(dtype=wide, rules=Rules(skips_nan=False))

    def numbers(self, values: Any) -> Numbers:
        if not (chunks := _chunks(values)):
            return np.empty(0, self.dtype), None
        whole = pa.concat_arrays(chunks) if len(chunks) > 1 else chunks[0]
        nulls = (
            _unpacked(~_bytes_of(whole, whole.buffers()[0]), whole) if whole.null_count else None
        )
        return self._data(whole), nulls

    def is_copied(self, values: Any) -> bool:
        return len(_chunks(values)) > 1

    def _data(self, chunk: Any) -> np.ndarray:
        buffer = chunk.buffers()[1]
        if self.dtype.kind == "b":
            return _unpacked(_bytes_of(chunk, buffer), chunk)
        return np.frombuffer(buffer, self.dtype, len(chunk), chunk.offset * self.dtype.itemsize)

    def place(self, work: Prepared) -> None:
        """Use Arrow's pool, as its own results do. It keeps its pages, and so saves faults."""
        work.place_in(pa.allocate_buffer(work.nbytes))

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> Any:
        same = data.dtype == self.dtype
        kind = self.sample.dtype.pyarrow_dtype if same else pa.from_numpy_dtype(data.dtype)
        valid = None if mask is None else pa.py_buffer(~_packed(mask))
        memory = pa.py_buffer(_packed(data) if data.dtype.kind == "b" else data.view(np.uint8))
        return pd.arrays.ArrowExtensionArray(
            pa.Array.from_buffers(kind, len(data), [valid, memory])
        )


def _chunks(values: Any) -> list[Any]:
    return [chunk for chunk in values.__arrow_array__().chunks if len(chunk)]


def _bytes_of(chunk: Any, bitmap: Any) -> np.ndarray:
    """Return the bytes of a bitmap that have bits of a slice."""
    return np.frombuffer(bitmap, np.uint8)[chunk.offset // 8 : (chunk.offset + len(chunk) + 7) // 8]


def _unpacked(octets: np.ndarray, chunk: Any) -> np.ndarray:
    return np.unpackbits(octets, bitorder="little")[chunk.offset % 8 :][: len(chunk)].view(bool)


def _packed(flags: np.ndarray) -> np.ndarray:
    return np.packbits(flags, bitorder="little")
