"""The `Column` for each of polars' dtypes."""

from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from ..._arrays.polars import NUMBERS, dtype_of, nulls_in, numbers_in, series_of
from ..._operations import Operation, Rules
from ..._planning import Call
from ..columns import Column, Numbers

_RULES = Rules(ValueError, "value but no extreme", only_nulls=True)
_KINDS = {dtype: kind for kind, dtype in NUMBERS.items()}
_INT64 = np.dtype(np.int64)


class Nullable(Column):
    """Bools, and numbers that NumPy has too. The other columns are changes to this."""

    masked = True

    def __init__(self, kind: Any, dtype: np.dtype) -> None:
        super().__init__(dtype)
        self.kind = kind

    def adjusted(self, call: Call) -> Call:
        """Follow polars: NaN is a value, and a running total has its dtype. But none wraps."""
        operation, dtype = call.operation, call.dtype
        if (result := call.result_dtype(self.dtype)).kind not in "mM" and result not in _KINDS:
            raise TypeError(f"the result must have a dtype that polars has, not {result}")
        if dtype is None and call.span == "scan" and operation.result == "total":
            dtype = _total_of(self.dtype, operation.name)
        return call._replace(dtype=dtype, rules=_RULES)

    def stored(self, values: pl.Series) -> pl.Series:
        """Return a Series whose memory has the data."""
        return values

    def numbers(self, values: pl.Series) -> Numbers:
        return numbers_in(self.stored(values))

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> pl.Series:
        return series_of(data, mask)


@cache
def _total_of(dtype: np.dtype, name: str) -> np.dtype:
    if dtype.kind not in "biu":
        return dtype
    return NUMBERS[type(getattr(pl.Series(dtype=_KINDS[dtype]), f"cum_{name}")().dtype)]


class _Blank(Nullable):
    """The dtype of a column in which a reader has found only nulls."""

    def stored(self, values: pl.Series) -> pl.Series:
        return values.cast(pl.Int64)


class _Times(Nullable):
    """Datetimes and durations, and the dates and times of day whose differences are wanted."""

    encodes = True

    def stored(self, values: pl.Series) -> pl.Series:
        return values.cast(pl.Datetime("us")) if self.kind == pl.Date else values

    def numbers(self, values: pl.Series) -> Numbers:
        data, mask = super().numbers(values)
        return data.view(self.dtype), mask

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> pl.Series:
        unit: Any = np.datetime_data(data.dtype)[0]
        zone = getattr(self.kind, "time_zone", None)
        kind = pl.Duration(unit) if data.dtype.kind == "m" else pl.Datetime(unit, zone)
        return series_of(data.view(_INT64), mask).cast(kind)


class _Codes(Nullable):
    """Dates, times of day and enums, whose codes are in the same order."""

    encodes = True

    def for_operation(self, operation: Operation) -> Column:
        """Differences of dates and times are durations, in the units that polars' have."""
        if operation.measures != "amount" or self.kind == pl.Enum:
            return self
        return _Times(self.kind, np.dtype("M8[us]" if self.kind == pl.Date else "M8[ns]"))

    def takes(self, operation: Operation) -> bool:
        return operation.reads in ("order", "validity")

    def stored(self, values: pl.Series) -> pl.Series:
        return values.to_physical()

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> pl.Series:
        codes = series_of(data, mask)
        return codes.cat.to(self.kind) if self.kind == pl.Enum else codes.cast(self.kind)


class _Wide(Nullable):
    """Integers of 128 bits, as far as they fit 64."""

    def takes(self, operation: Operation) -> bool:
        return operation.reads != "validity"  # for which values of any size are picked

    def stored(self, values: pl.Series) -> pl.Series:
        narrow = values.to_physical().cast(pl.Int64, strict=False)
        if narrow.null_count() > values.null_count():
            misfit = values.filter(narrow.is_null()).drop_nulls()[0]
            raise ValueError(
                f"{self.kind} is computed exactly in 64 bits, which {misfit} does not fit; cast it "
                f"to Float64{' or to a lower scale' * self.encodes}"
            )
        return narrow

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> pl.Series:
        result = series_of(data, mask)
        return self._fitted(result) if data.dtype == _INT64 else result

    def _fitted(self, result: pl.Series) -> pl.Series:
        if (cast := result.cast(self.kind, strict=False)).null_count() > result.null_count():
            raise ValueError(f"overflow: a result does not fit {self.kind}")
        return cast


class _Decimals(_Wide):
    """Decimals, as counts of their last digit. They have only the results that are exact."""

    encodes = True

    def for_operation(self, operation: Operation) -> Column:
        """Sums and differences get the most digits, as in polars."""
        is_amount = operation.measures == "amount"
        return _Decimals(pl.Decimal(38, self.kind.scale), _INT64) if is_amount else self

    def takes(self, operation: Operation) -> bool:
        is_whole = operation.dtype(_INT64) == _INT64 and not operation.infers_dtypes
        has_units = operation.measures != "other" or not operation.keeps_masks
        return is_whole and has_units and super().takes(operation)

    def adjusted(self, call: Call) -> Call:
        if call.dtype is not None:
            raise TypeError("dtype must be left out for decimals; cast the column instead")
        return super().adjusted(call)

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> pl.Series:
        digit = pl.Series([Decimal(1).scaleb(-self.kind.scale)])
        return self._fitted(series_of(data, mask).cast(pl.Decimal(38, 0)) * digit)


class Picked(Nullable):
    """Any other dtype. Numbers stand for its values, and then pick them from a pool."""

    encodes = True

    def __init__(self, pool: pl.Series, is_ordered: bool) -> None:
        super().__init__(pool.dtype, _INT64)
        self.pool, self.taken = pool, 0
        self.codes = np.arange(len(pool))
        if is_ordered:
            self.codes = numbers_in(pool.rank("dense").fill_null(0).cast(pl.Int64))[0]
        self.codes.flags.writeable = False  # or else a result could take their place

    def numbers(self, values: pl.Series) -> Numbers:
        """Return the codes and the nulls of the pool's next part."""
        start, self.taken = self.taken, self.taken + len(values)
        return self.codes[start : self.taken], nulls_in(values)

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> pl.Series:
        places = np.zeros(len(self.codes) + 1, np.int64)
        places[self.codes] = np.arange(len(self.codes))
        return self.pool.gather(series_of(places.take(data, mode="clip"), mask))


def column_for(kind: Any, operation: Operation) -> Any:
    """Return the way to the kernels for a dtype, if they do this operation on its values."""
    column = (column := column_of(kind)) and column.for_operation(operation)
    return column if column and column.takes(operation) else None


def column_of(kind: Any) -> Any:
    """Return the way to the kernels for a dtype, if there is one."""
    if (dtype := dtype_of(kind)) is None:
        if kind == pl.Enum:
            return _Codes(kind, NUMBERS[type(pl.Series(dtype=kind).to_physical().dtype)])
        is_wide = kind.is_integer()
        made = _Wide if is_wide else {pl.Decimal: _Decimals, pl.Null: _Blank}.get(type(kind))
        return made(kind, _INT64) if made else None
    if not kind.is_temporal():
        return Nullable(kind, dtype)
    return (_Codes if dtype.kind == "i" else _Times)(kind, dtype)


def cast_exactly(values: pl.Series, kind: Any) -> pl.Series | None:
    """Return a Series in a dtype, if that changes neither a value nor what it means."""
    if values.dtype == kind:
        return values
    if values.null_count() == len(values):
        return pl.Series(values.name, dtype=kind).clear(len(values))
    if _sort(values.dtype) == _sort(kind):
        with suppress(pl.exceptions.PolarsError):
            if (cast := values.cast(kind)).cast(values.dtype).equals(values):
                return cast
    return None


def _sort(kind: Any) -> Any:
    if kind in (pl.Date, pl.Datetime):
        return "dates", getattr(kind, "time_zone", None) is None
    if isinstance(kind, pl.String | pl.Categorical | pl.Enum):
        return "text"
    return "numbers" if kind.is_numeric() else type(kind)
