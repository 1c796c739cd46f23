"""The `Column` for each of pandas' dtypes."""

from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ..._checks import has_kernel
from ..._operations import Keyword, Operation, Rules
from ..._planning import Call
from ..columns import Column, Numbers, with_nan_as
from ..host import map_inputs
from . import internals

_NULLABLE = {
    "b": pd.arrays.BooleanArray,
    "i": pd.arrays.IntegerArray,
    "u": pd.arrays.IntegerArray,
    "f": pd.arrays.FloatingArray,
}
_TEMPORAL = pd.arrays.DatetimeArray, pd.arrays.TimedeltaArray, pd.arrays.PeriodArray


class _Halves(Column):
    """NumPy's float16."""

    def adjusted(self, call: Call) -> Call:
        is_sum = call.span == "reduce" and call.operation.ufunc is np.add
        return call._replace(dtype=_sum_of_halves()) if is_sum else call


@cache
def _sum_of_halves() -> np.dtype:
    return pd.Series(np.zeros(1, np.float16)).sum().dtype  # which differs between its versions


class _Temporal(Column):
    """Dates with or without a time zone, durations and periods. All have NumPy's NaT."""

    def __init__(self, sample: Any) -> None:
        self.sample, self.stored = sample, internals.backing(sample).dtype
        super().__init__(self.stored if self.stored.kind in "mM" else np.dtype("M8[ns]"))
        self.encodes = not isinstance(sample.dtype, np.dtype)

    def takes(self, operation: Operation) -> bool:
        is_period = isinstance(self.sample, pd.arrays.PeriodArray)
        return super().takes(operation) and not (is_period and operation.measures == "amount")

    def adjusted(self, call: Call) -> Call:
        return call._replace(rules=Rules(overflow=pd.errors.OutOfBoundsTimedelta))

    def numbers(self, values: Any) -> Numbers:
        return internals.backing(values).view(self.dtype), None

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> Any:
        if data.dtype.kind != self.dtype.kind:  # differences of dates
            return internals.from_parts(pd.arrays.TimedeltaArray, data, dtype=data.dtype)
        return internals.from_backing(self.sample, data.view(self.stored))


class _Nullable(Column):
    """Int64, Float64, boolean and their kin. NA is missing, and a NaN among them is a value."""

    masked = True

    def adjusted(self, call: Call) -> Call:
        is_complex = call.result_dtype(self.dtype).kind == "c"
        wanted = call.result_dtype(self.dtype) if is_complex else call.dtype
        if wanted is not None and (wanted.kind not in _NULLABLE or wanted == np.float16):
            raise TypeError(f"dtype must be one that pandas has a nullable form of, not {wanted}")
        return with_nan_as(call, "value")

    def numbers(self, values: Any) -> Numbers:
        return internals.data_and_mask(values)

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> Any:
        mask = np.zeros(data.shape, bool) if mask is None else mask
        return internals.from_parts(_NULLABLE[data.dtype.kind], data, mask)


class _Categories(Column):
    """An ordered categorical, whose codes are in the same order."""

    masked = encodes = True

    def __init__(self, sample: pd.Categorical) -> None:
        super().__init__(sample.codes.dtype)
        self.sample = sample

    def takes(self, operation: Operation) -> bool:
        return operation.reads in ("order", "validity")

    def numbers(self, values: Any) -> Numbers:
        return values.codes, values.codes < 0

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> Any:
        if mask is not None:
            data |= -mask.view(np.int8)  # makes the code -1
        return internals.from_backing(self.sample, data)


def lacks_missing(dtype: Any) -> bool:
    """Tell whether a dtype has no missing value, as NumPy's bools and integers have none."""
    return isinstance(dtype, np.dtype) and dtype.kind in "biu"


def column_of(values: Any) -> Column | None:
    """Return the way to the kernels for an array, if there is one."""
    dtype = values.dtype
    if isinstance(values, np.ndarray):
        return (_Halves if dtype.char == "e" else Column)(dtype) if has_kernel(dtype) else None
    if type(values) in _NULLABLE.values():
        return _Nullable(dtype.numpy_dtype)
    if isinstance(values, _TEMPORAL):
        return _Temporal(values)
    if isinstance(values, pd.Categorical) and values.ordered:
        return _Categories(values)
    if isinstance(dtype, pd.ArrowDtype):
        from ..arrow.column import arrow_column

        return arrow_column(dtype.pyarrow_dtype, pd.arrays.ArrowExtensionArray)
    return None


def column_for(values: Any, operation: Operation) -> Column | None:
    """Return the way to the kernels for an array, if they do this operation on it."""
    column = (column := column_of(values)) and column.for_operation(operation)
    return column if column and column.takes(operation) else None


def exact(values: Any) -> np.ndarray:
    """Return an input as NumPy's, and perhaps masked, with no integer passing through a float."""
    if isinstance(values, pd.DataFrame):
        dtypes = values.dtypes.unique()
        return values.to_numpy(None if len(dtypes) == 1 and has_kernel(dtypes[0]) else object)
    if has_kernel(values.dtype):
        return values.to_numpy()
    array = getattr(values, "array", values)
    if (column := column_of(array)) is None or column.encodes:
        return values.to_numpy(object)
    data, mask = column.numbers(array)
    return data if mask is None or not mask.any() else np.ma.MaskedArray(data, mask)


def with_nan(values: np.ndarray) -> np.ndarray:
    """Return a masked array as objects with NaN for its mask, and any other as it is."""
    is_masked = isinstance(values, np.ma.MaskedArray)
    return np.ma.filled(values.astype(object), np.nan) if is_masked else values


def encoded(call: Call, column: Column, sample: Any) -> Call:
    """Return a call with `initial`, bounds and scalars in the terms of a column's `numbers`."""

    def encode(name: str, keyword: Keyword, value: Any) -> Any:
        if not keyword.is_typed:
            return value
        value = value if hasattr(value, "shape") else np.array(value, object)
        value = with_nan(value) if column.encodes else value
        if not isinstance(value, np.ndarray | np.generic) or np.ma.isMaskedArray(value):
            return value
        missing = pd.isna(value)
        if column.encodes:
            converted = _converted(name, np.ravel(value), sample.dtype)
            value = column.numbers(converted)[0].reshape(value.shape)
        return np.ma.MaskedArray(value, missing)

    return call if call.operation.infers_dtypes else map_inputs(call, encode)


def _converted(name: str, given: np.ndarray, dtype: Any) -> Any:
    """Return some values as an array of pandas', if that changes none."""
    wanted = pd.Series(given, dtype=given.dtype).astype(object)
    present = wanted.dropna().tolist()
    with suppress(TypeError, ValueError, NotImplementedError):
        if isinstance(dtype, pd.CategoricalDtype):
            array = pd.Categorical.from_codes(dtype.categories.get_indexer(present), dtype=dtype)
        else:
            array = pd.array(present, dtype)
        if list(array) == present:
            places = np.where(wanted.isna(), -1, wanted.notna().cumsum() - 1)
            return array.take(places, allow_fill=True)
    raise ValueError(f"{name} must fit the result's dtype, {dtype}, which {present[:5]} does not")
