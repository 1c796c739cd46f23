"""Keys and times that are polars' Series. polars itself encodes any that are not numbers."""

from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from cumaccess_kernels.dtypes import NAT

from ..._arrays.polars import dtype_of, numbers_in
from .listing import NAN_KEY

_FEW = 1 << 16  # keys, which are quick to sort


def codes_of(keys: pl.Series, dropna: bool) -> Any:
    """Return integers with the same groups. Unless it is to `dropna`, null is one more."""
    codes = _integers(keys)
    if codes.null_count() and not dropna:
        highest: Any = codes.max() or 0
        is_full = highest == pl.select(codes.dtype.max()).item()
        codes = _ranks(codes).fill_null(0) if is_full else codes.fill_null(highest + 1)
    data, mask = numbers_in(codes, _narrowest(codes) if codes.n_chunks() > 1 else None)
    return data if mask is None else pd.arrays.IntegerArray(data, mask)


def _narrowest(codes: pl.Series) -> np.dtype | None:
    """Return a dtype that holds them, to save memory where they have to be copied anyway."""
    ends = codes.to_frame().select(low=pl.first().min(), high=pl.first().max()).row(0)
    size = max(abs(each or 0) for each in ends)
    return np.min_scalar_type(-1 - size) if size < 2**31 else None


def _integers(keys: pl.Series) -> pl.Series:
    kind = keys.dtype
    if kind.is_integer() and dtype_of(kind):
        return keys
    if kind == pl.Boolean:
        return keys.cast(pl.UInt8)
    if kind == pl.String:  # in categories of their own, since the global ones would keep them
        encoded = pl.first().cast(pl.Categorical(pl.Categories.random()))
        keys = keys.to_frame().lazy().select(encoded).collect(engine="streaming").to_series()
    if isinstance(keys.dtype, pl.Categorical):
        return _renumbered(keys)
    return keys.to_physical() if kind.is_temporal() or kind == pl.Enum else _ranks(keys)


def _renumbered(keys: pl.Series) -> pl.Series:
    """Number categories by their text: threads race for polars' codes, and bits would follow."""
    if len(keys) < _FEW:  # of what may be a great many categories
        return _ranks(keys)
    return keys.dtype.categories.to_series().rank("dense").shrink_dtype().gather(keys.to_physical())


def _ranks(keys: pl.Series) -> pl.Series:
    if keys.dtype == pl.Object:
        raise TypeError("keys must be of a dtype that polars can compare, not Object")
    return keys.cast(pl.UInt32) if keys.dtype == pl.Null else keys.rank("dense")


def order_of(values: pl.Series) -> np.ndarray:
    """Return numbers that sort as some values do, with null last."""
    if dtype_of(values.dtype) and not values.null_count():
        return numbers_in(values)[0]
    return numbers_in(_ranks(values).fill_null(len(values) + 1))[0]


def labels_of(keys: pl.Series) -> Any:
    """Return keys as NumPy's or pandas' array, so that those of other batches can match them."""
    kind = keys.dtype
    if isinstance(kind, pl.Datetime | pl.Duration | pl.Time):
        return pd.array(times_in(keys), copy=False)
    if dtype_of(kind) and kind.is_integer():
        return codes_of(keys, dropna=True)
    if kind.is_float() and not keys.is_nan().any():
        return keys.to_numpy()
    # Only one key of each group becomes an object.
    codes, distinct = pd.factorize(codes_of(keys, dropna=True))
    places = np.empty(len(distinct) + 1, np.int64)
    places[codes] = np.arange(len(codes))
    found = np.fromiter(map(_hashable, keys.gather(places[:-1])), object, len(distinct))
    return pd.Categorical.from_codes(codes, pd.Index(found, object, tupleize_cols=False))


def _hashable(key: Any) -> Any:
    if isinstance(key, dict):
        return "struct", *((name, _hashable(key[name])) for name in sorted(key))
    if isinstance(key, list | pl.Series):
        return "list", *map(_hashable, key)
    return key if key == key else NAN_KEY


def times_in(times: pl.Series) -> Any:
    """Return dates and durations as NumPy's or, with a zone, pandas'. Others stay as keys are."""
    kind = times.dtype
    if not kind.is_temporal():
        return labels_of(times)
    data, mask = numbers_in(times)
    if data.dtype.kind == "i":
        data = data.astype("M8[D]" if kind == pl.Date else "m8[ns]")
    if mask is not None:
        data = np.where(mask, NAT, data.view(np.int64)).view(data.dtype)
    if zone := getattr(kind, "time_zone", None):
        dtype = pd.DatetimeTZDtype(np.datetime_data(data.dtype)[0], zone)
        return pd.DatetimeIndex(data.view(np.int64), dtype=dtype, copy=False)
    return data
