"""How each of pandas' dtypes meets the kernels: as NumPy data, and perhaps a mask."""

from functools import cache
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from ..._checks import has_kernel
from ..._operations import COUNT, SUM, Operation
from ..._prepare import Rules
from ..._reductions.request import Request as Reduction
from ..._scans.request import Request as Scan

Numbers: TypeAlias = tuple[np.ndarray, np.ndarray | None]  # data, and where they are missing
Request = TypeVar("Request", Scan, Reduction)

_NULLABLE = {
    "b": pd.arrays.BooleanArray,
    "i": pd.arrays.IntegerArray,
    "u": pd.arrays.IntegerArray,
    "f": pd.arrays.FloatingArray,
}
_TEMPORAL = pd.arrays.DatetimeArray, pd.arrays.TimedeltaArray, pd.arrays.PeriodArray


class Column:
    """A NumPy dtype, and the base of the others. `sample` is any array of the dtype."""

    masked = False
    encodes = False  # whether the data are codes or counts, and not the values that users see

    def __init__(self, sample: Any, dtype: np.dtype) -> None:
        self.sample = sample
        self.dtype = dtype  # of the data

    def takes(self, operation: Operation) -> bool:
        """Tell whether the kernels do this. If not, pandas' own method does, or refuses."""
        return operation.takes(self.dtype)

    def adjusted(self, request: Request) -> Request:
        """Return a request with pandas' result dtype and rules."""
        if isinstance(request, Reduction) and self.dtype == "f2" and request.operation == SUM:
            return request._replace(dtype=_sum_of_halves())
        return request

    def numbers(self, values: Any) -> Numbers:
        """Return an array's data and mask, which are its own memory if possible."""
        return values, None

    def is_copied(self, values: Any) -> bool:
        """Tell whether `numbers` has to copy the data."""
        return False

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> Any:
        """Return a result as pandas holds it."""
        return data

    def encoded(self, name: str, given: Any) -> Any:
        """Return `initial` or a bound in the terms of `numbers`."""
        if name != "initial" and isinstance(given, float) and np.isinf(given):  # which is no bound
            return given
        given = given if hasattr(given, "shape") else np.array(given, object)
        if not isinstance(given, np.ndarray | np.generic) or np.ma.isMaskedArray(given):
            return given
        missing = pd.isna(given)
        if self.encodes:
            given = self.numbers(self._converted(name, np.ravel(given)))[0].reshape(given.shape)
        return np.ma.MaskedArray(given, missing)

    def _converted(self, name: str, given: np.ndarray) -> Any:
        wanted = pd.Series(given, dtype=given.dtype).astype(object)
        present = wanted.dropna()
        try:
            converted = self._array(present.tolist())
            if list(converted) == present.tolist():
                return converted.take(
                    np.where(wanted.isna(), -1, wanted.notna().cumsum() - 1), allow_fill=True
                )
        except (TypeError, ValueError, NotImplementedError):
            pass
        raise ValueError(
            f"{name} must fit the result's dtype, {self.sample.dtype}, "
            f"which {present.tolist()[:5]} does not"
        )

    def _array(self, scalars: list[Any]) -> Any:
        return pd.array(scalars, self.sample.dtype)


@cache
def _sum_of_halves() -> np.dtype:
    return pd.Series(np.zeros(1, np.float16)).sum().dtype  # which differs between its versions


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
