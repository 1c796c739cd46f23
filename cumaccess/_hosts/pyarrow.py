"""An array of pyarrow's. It goes as pandas' column of it, but null alone is missing."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .._execution.keys import groups_of
from .._operations import Rules
from .._planning import Call
from .arrays import ArrayHost
from .columns import with_nulls
from .pandas import chunks, reductions, rounding, scans
from .pandas.dtypes import column_for, exact

_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


class ArrowHost(ArrayHost):
    """An array, which may be chunked. The result is so too."""

    kind = "Arrow"

    def __init__(self, x: Any, axis: object) -> None:
        super().__init__(x, axis)
        plain = _WITHOUT_VIEWS.get(x.type)
        self.series = _as_series(x if plain is None else x.cast(plain))

    def resolve(self, call: Call) -> Call:
        call = super().resolve(call)._replace(rules=Rules(pa.ArrowInvalid, only_nulls=True))
        by = call.inputs.get("by")
        return call if by is None else call.with_inputs(by=groups_of(by, len(self.x)))

    def scan(self, call: Call) -> Any:
        series, context, kind, operation = self.series, self.context, self.x.type, call.operation
        series = chunks.like_first(call, series, series, context) if context else series
        needs_kernel = operation.keeps_masks and not operation.moves_values
        if needs_kernel and not column_for(series.array, operation):
            raise TypeError(f"{call.name}{operation.qualifier} cannot be computed of {kind}")
        if call.dtype is None and operation.result == "total" and pa.types.is_integer(kind):
            call = call._replace(dtype=operation.dtype(series.dtype.numpy_dtype))  # 64 bits
        return self._like_x(call, scans.scan(call, series, 0, context))

    def reduce(self, call: Call) -> Any:
        is_blank = self.series.empty and not call.operation.neutral  # which gives null
        series = self.series.reindex([0]) if is_blank else self.series
        result = self._like_x(call, reductions.as_series(call, series))
        return result if call.keepdims else result[0]

    def map(self, call: Call) -> Any:
        return self._like_x(call, rounding.round_numbers(call, self.series))

    def _like_x(self, call: Call, result: pd.Series) -> Any:
        if call.operation.keeps_masks:
            chunked = result.array.__arrow_array__()
            chunked = chunked.cast(self.x.type) if self.x.type in _WITHOUT_VIEWS else chunked
        else:
            data, mask = with_nulls(call.operation, result.to_numpy())
            chunked = pa.chunked_array([pa.array(data, mask=mask)])
        if isinstance(self.x, pa.ChunkedArray):
            return chunked
        return chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks()


def _as_series(x: Any) -> pd.Series:
    return pd.Series(pd.arrays.ArrowExtensionArray(x), copy=False)


def as_input(value: Any) -> np.ndarray:
    """Return an array or a scalar as NumPy's, with a mask if it has nulls."""
    if isinstance(value, pa.Scalar):
        return as_input(pa.repeat(value, 1)).reshape(())
    series = _as_series(value)
    found = exact(series)
    return np.ma.MaskedArray(found, series.isna()) if found.dtype == object else found
