"""From a scan's named and labelled arguments to plain arrays in the order of the data."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..._scans.given import Given
from ..labels import IN_PLACE_OF_NA, positions_of, without_na
from ..names import Names, is_name
from .variables import Labelled, as_series, mapped

_BOUNDS = "lower", "upper"


def with_names_resolved(obj: Labelled, dim: Hashable, given: Given) -> tuple[Labelled, Given]:
    """Look up `by`, and a `reset` that is a name or a frequency. Drop the variables named."""
    names = _Names(obj, dim)
    given = names.resolved(given)
    if isinstance(obj, xr.Dataset):
        obj = obj.drop_vars([name for name in names.taken if name in obj.data_vars])
    return obj, given


class _Names(Names):
    """The coordinates and the variables that lie along a dim."""

    sorts = "a coordinate or a variable"

    def __init__(self, obj: Labelled, dim: Hashable) -> None:
        self.obj, self.dim, self.length = obj, dim, obj.sizes[dim]
        self.taken: list[Hashable] = []
        self._find = cache(partial(_find, obj))  # a part of a date takes long

    def labels(self) -> pd.Index:
        return self.obj.get_index(self.dim)

    def has(self, key: Any) -> bool:
        return is_name(key) and self._find(key) is not None

    def _take(self, argument: str, name: Any) -> Any:
        self.taken.append(name)
        return self._find(name)

    def _grouped(self, grouper: pd.Grouper) -> pd.Index:
        name = next(each for each in (grouper.key, grouper.level, self.dim) if each is not None)
        stays = grouper.key is None and self.has(name)  # in the result, as a level does
        return self._along(self._find(name) if stays else name).to_index()

    def _aligned(self, key: Any) -> Any:
        if isinstance(key, pd.Series):
            return key.iloc[positions_of(self.labels(), key.index, "by")]
        if not (is_name(key) or isinstance(key, xr.DataArray)):
            return key
        variable = self._along(key)
        return variable.data if (series := as_series(variable)) is None else series

    def _along(self, key: Any) -> xr.Variable:
        """Return keys that are given by name or as a DataArray."""
        found = key if isinstance(key, xr.DataArray) else self._named(key)
        if found.dims != (self.dim,):
            raise ValueError(f"by must have the one dim {self.dim!r}, not {found.dims}")
        return _aligned("by", found, self.obj, [self.dim])


def _find(obj: Labelled, name: Any) -> xr.DataArray | None:
    """Return what a name stands for. That may be a part of a date, as in "time.month"."""
    with suppress(KeyError, AttributeError, TypeError):
        return obj[name] if isinstance(obj, xr.Dataset) else obj.coords[name]
    dim, _, part = str(name).partition(".")  # xarray itself cannot, if dates have a time zone
    values = np.asarray(getattr(obj.indexes.get(dim), part, None))
    return xr.DataArray(values, dims=obj[dim].dims) if values.ndim == 1 else None


def for_variable(
    given: Given, obj: Labelled, name: Hashable, variable: xr.Variable, dim: Hashable
) -> Given:
    """Return the arguments for one variable, as arrays that follow its dims."""
    lanes = [each for each in variable.dims if each != dim]
    for argument in ("initial", "reset", "decay", *_BOUNDS):
        values = getattr(given, argument)
        if isinstance(values, Mapping) and isinstance(obj, xr.Dataset) and argument not in _BOUNDS:
            if name not in values:
                raise ValueError(
                    f"{argument} must have an entry for every variable that is scanned"
                )
            values = values[name]
        if argument in IN_PLACE_OF_NA and isinstance(values, pd.Series):
            values = values.iloc[positions_of(obj.get_index(dim), values.index, argument)]
            values = xr.DataArray(without_na(values, IN_PLACE_OF_NA[argument]), dims=[dim])
        if isinstance(values, xr.DataArray):
            dims = (
                [] if argument in _BOUNDS else lanes if argument == "initial" else [*variable.dims]
            )
            values = _aligned(argument, values, obj, dims)
            if argument in IN_PLACE_OF_NA and (
                as_series(values) is not None or values.dtype == object
            ):
                gap = IN_PLACE_OF_NA[argument]
                values = xr.Variable(values.dims, mapped(without_na, values.data, gap, type(gap)))
            values = values.set_dims(dims).data
        given = given._replace(**{argument: values})
    return given


def _aligned(name: str, values: xr.DataArray, obj: Labelled, dims: list[Hashable]) -> xr.Variable:
    """Return an argument with its labels in the order of the data's."""
    for each in values.dims:
        if each not in dims:
            raise ValueError(f"{name} must have dims among {dims}, not {each!r}")
        wanted, own = obj.indexes.get(each), values.indexes.get(each)
        if wanted is not None and own is not None:
            values = values.isel({each: positions_of(wanted, own, name)})
        elif values.sizes[each] != obj.sizes[each]:
            raise ValueError(f"{name} must have {obj.sizes[each]} values along {each!r}")
    return values.variable
