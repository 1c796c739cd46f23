"""The `Column` for each of pandas' dtypes."""

from typing import Any

import numpy as np
import pandas as pd

from ..._checks import has_kernel
from ..._operations import COUNT, Operation
from ..._prepare import Rules
from .columns import Column, Numbers, Request

_NULLABLE = {
    "b": pd.arrays.BooleanArray,
    "i": pd.arrays.IntegerArray,
    "u": pd.arrays.IntegerArray,
    "f": pd.arrays.FloatingArray,
}
_TEMPORAL = pd.arrays.DatetimeArray, pd.arrays.TimedeltaArray, pd.arrays.PeriodArray


class _Temporal(Column):
    """Dates with or without a time zone, durations and periods. All have NumPy's NaT."""

    def __init__(self, sample: Any) -> None:
        own = sample._ndarray.dtype
        super().__init__(sample, own if own.kind in "mM" else np.dtype("M8[ns]"))
        self.encodes = not isinstance(sample.dtype, np.dtype)

    def takes(self, operation: Operation) -> bool:
        is_period = isinstance(self.sample, pd.arrays.PeriodArray)
        return super().takes(operation) and not (is_period and operation.result == "fall")

    def adjusted(self, request: Request) -> Request:
        return request._replace(rules=Rules(overflow=pd.errors.OutOfBoundsTimedelta))

    def numbers(self, values: Any) -> Numbers:
        return values._ndarray.view(self.dtype), None

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> Any:
        if data.dtype.kind != self.dtype.kind:  # the drawdown of dates
            return pd.arrays.TimedeltaArray._simple_new(data, dtype=data.dtype)
        return self.sample._from_backing_data(data.view(self.sample._ndarray.dtype))


class _Nullable(Column):
    """Int64, Float64, boolean and their kin. NA is missing, and a NaN among them is a value."""

    masked = True

    def adjusted(self, request: Request) -> Request:
        wanted = request.dtype
        if wanted is not None and (wanted.kind not in _NULLABLE or wanted == np.float16):
            raise TypeError(f"dtype must be one that pandas has a nullable form of, not {wanted}")
        return request._replace(rules=Rules(skips_nan=False))

    def numbers(self, values: Any) -> Numbers:
        return values._data, values._mask

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> Any:
        mask = np.zeros(data.shape, bool) if mask is None else mask
        return _NULLABLE[data.dtype.kind]._simple_new(data, mask)


class _Categories(Column):
    """An ordered categorical, whose codes are in the same order."""

    masked = encodes = True

    def takes(self, operation: Operation) -> bool:
        return operation.compares or operation == COUNT

    def numbers(self, values: Any) -> Numbers:
        return values.codes, values.codes < 0

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> Any:
        if mask is not None:
            data |= -mask.view(np.int8)  # makes the code -1
        return self.sample._from_backing_data(data)

    def _array(self, scalars: list[Any]) -> Any:
        return pd.Categorical.from_codes(
            self.sample.categories.get_indexer(scalars), dtype=self.sample.dtype
        )


def column_of(values: Any) -> Column | None:
    """Return the way to the kernels for an array, if there is one."""
    if isinstance(values, np.ndarray):
        return Column(values, values.dtype) if has_kernel(values.dtype) else None
    if type(values) in _NULLABLE.values():
        return _Nullable(values, values._data.dtype)
    if isinstance(values, _TEMPORAL):
        return _Temporal(values)
    if isinstance(values, pd.Categorical) and values.ordered:
        return _Categories(values, values.codes.dtype)
    if isinstance(values.dtype, pd.ArrowDtype):
        from .arrow import arrow_column

        return arrow_column(values)
    return None


def column_for(values: Any, operation: Operation) -> Column | None:
    """Return the way to the kernels for an array, if they do this operation on it."""
    column = column_of(values)
    return column if column and column.takes(operation) else None
