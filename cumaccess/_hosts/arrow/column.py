"""Arrow arrays of numbers, dates and times, read from their buffers."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from ..._arrays.bitmaps import unpacked
from ..._execution import Task
from ..._operations import Operation
from ..._planning import Call
from ..columns import Column, Numbers, with_nan_as


def arrow_column(kind: pa.DataType, wrap: Callable[[pa.Array], Any]) -> Column | None:
    """Return the way to the kernels for a type, if there is one. `wrap` makes the host's array."""
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return _Arrow(kind, wrap, np.dtype(kind.to_pandas_dtype()), encodes=False)
    if pa.types.is_duration(kind):
        return _Arrow(kind, wrap, np.dtype(f"m8[{kind.unit}]"), encodes=True)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_time(kind):
        return _Arrow(kind, wrap, np.dtype(f"i{kind.bit_width // 8}"), encodes=True)
    return None


class _Arrow(Column):
    """Takes Arrow's arrays, chunked or not, and whatever has `__arrow_array__`."""

    masked = True

    def __init__(
        self, kind: pa.DataType, wrap: Callable[[pa.Array], Any], dtype: np.dtype, encodes: bool
    ) -> None:
        super().__init__(dtype)
        self.kind, self.wrap, self.encodes = kind, wrap, encodes

    def for_operation(self, operation: Operation) -> Column:
        """Timestamps and dates are counts, unless their differences are wanted."""
        kind = self.kind
        if operation.measures != "amount" or not (
            pa.types.is_timestamp(kind) or pa.types.is_date(kind)
        ):
            return self
        unit = getattr(kind, "unit", "s" if pa.types.is_date32(kind) else "ms")
        return _Arrow(kind, self.wrap, np.dtype(f"M8[{unit}]"), encodes=True)

    def takes(self, operation: Operation) -> bool:
        if self.dtype == np.float16:  # of which Arrow has no such scans
            is_extreme = operation.result == "value" and operation.reads == "order"
            return operation.has_window or not (is_extreme or operation.result == "total")
        counts_time = self.encodes and self.dtype.kind == "i"
        return super().takes(operation) and (
            not counts_time or operation.reads in ("order", "validity")
        )

    def adjusted(self, call: Call) -> Call:
        """Follow Arrow: a running total keeps its dtype and never wraps; extremes ignore NaN."""
        if (result := call.result_dtype(self.dtype)).kind == "c":
            raise TypeError(f"dtype must be one that Arrow has, not {result}")
        call = with_nan_as(call, "value but no extreme")
        if call.operation.result != "total":
            return call
        if call.span == "scan":
            is_own = call.dtype is None and self.dtype.kind != "b"  # bools are counted
            dtype = self.dtype if is_own else call.result_dtype(self.dtype)
            if dtype.kind not in "biufm":
                raise TypeError(f"dtype must be one that Arrow has, not {dtype}")
            return call._replace(dtype=dtype, rules=call.rules._replace(overflow=pa.ArrowInvalid))
        wide: np.dtype | None = np.dtype(np.float64) if self.dtype.kind == "f" else None
        if self.dtype.kind == "b" and not call.is_segmented:  # as in Arrow, but not in `groupby`
            wide = np.dtype(np.uint64)
        return call._replace(dtype=wide)

    def numbers(self, values: Any) -> Numbers:
        if not (chunks := _chunks(values)):
            return np.empty(0, self.dtype), None
        whole = pa.concat_arrays(chunks) if len(chunks) > 1 else chunks[0]
        if not whole.null_count:
            return self._data(whole), None
        return self._data(whole), _bits(whole, 0, inverted=True)

    def is_copied(self, values: Any) -> bool:
        return len(_chunks(values)) > 1

    def _data(self, chunk: Any) -> np.ndarray:
        if pa.types.is_date32(self.kind) and self.dtype.kind == "M":  # Arrow has no days' durations
            chunk = chunk.cast(pa.timestamp("s"))
        if self.dtype.kind == "b":
            return _bits(chunk, 1)
        buffer = chunk.buffers()[1]
        return np.frombuffer(buffer, self.dtype, len(chunk), chunk.offset * self.dtype.itemsize)

    def place(self, task: Task) -> None:
        """Use Arrow's pool, as its own results do. It keeps its pages, and so saves faults."""
        task.place_in(pa.allocate_buffer(task.nbytes))

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> Any:
        same = data.dtype == self.dtype
        kind = self.kind if same else pa.from_numpy_dtype(data.dtype)
        valid = None if mask is None else pa.py_buffer(~_packed(mask))
        memory = pa.py_buffer(_packed(data) if data.dtype.kind == "b" else data.view(np.uint8))
        return self.wrap(pa.Array.from_buffers(kind, len(data), [valid, memory]))


def _chunks(values: Any) -> list[Any]:
    array = values.__arrow_array__() if hasattr(values, "__arrow_array__") else values
    return [chunk for chunk in getattr(array, "chunks", [array]) if len(chunk)]


def _bits(chunk: Any, buffer: int, inverted: bool = False) -> np.ndarray:
    octets = np.frombuffer(chunk.buffers()[buffer], np.uint8)
    return unpacked(octets, chunk.offset, len(chunk), inverted)


def _packed(flags: np.ndarray) -> np.ndarray:
    return np.packbits(flags, bitorder="little")
