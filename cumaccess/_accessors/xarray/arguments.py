"""From a scan's named and labelled arguments to plain arrays in the order of the data."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..._chunks import Link
from ..._groups import Groups
from ..._scans.given import Given
from .. import periods
from ..labels import IN_PLACE_OF_NA, is_name, listed, positions_of, without_na
from .variables import Labelled, as_series, mapped

_NAMES = "a coordinate or a variable"
_BOUNDS = "lower", "upper"


def with_names_resolved(obj: Labelled, dim: Hashable, given: Given) -> tuple[Labelled, Given]:
    """Look up `by`, and a `reset` that is a name or a frequency. Drop the variables named."""
    by, reset, named = given.by, given.reset, []
    if by is not None:
        named = listed(by, obj.sizes[dim], lambda key: _find(obj, key) is not None)
        by = Groups([_key(obj, dim, key, given.link) for key in named], obj.sizes[dim])
    if (found := _find(obj, reset)) is not None:
        named, reset = [*named, reset], found
    given = given._replace(by=by, reset=reset)
    if isinstance(reset, str | pd.offsets.BaseOffset):
        given = periods.with_frequency(given, obj.get_index(dim), _NAMES)
    if isinstance(obj, xr.Dataset):
        names = (key.key if isinstance(key, pd.Grouper) else key for key in named)
        obj = obj.drop_vars([name for name in names if is_name(name) and name in obj.data_vars])
    return obj, given


def _find(obj: Labelled, name: Any) -> xr.DataArray | None:
    """Return what a name stands for. That may be a part of a date, as in "time.month"."""
    if not is_name(name):
        return None
    with suppress(KeyError, AttributeError, TypeError):
        return obj[name] if isinstance(obj, xr.Dataset) else obj.coords[name]
    dim, _, part = str(name).partition(".")  # xarray itself cannot, if dates have a time zone
    values = np.asarray(getattr(obj.indexes.get(dim), part, None))
    return xr.DataArray(values, dims=obj[dim].dims) if values.ndim == 1 else None


def _key(obj: Labelled, dim: Hashable, key: Any, link: Link | None) -> Any:
    if isinstance(key, pd.Grouper):
        name = next(each for each in (key.key, key.level, dim) if each is not None)
        return periods.grouper_keys(key, _along(obj, dim, name).to_index(), link)
    if isinstance(key, pd.Series):
        return key.iloc[positions_of(obj.get_index(dim), key.index, "by")]
    if not (is_name(key) or isinstance(key, xr.DataArray)):
        return key
    variable = _along(obj, dim, key)
    return variable.data if (series := as_series(variable)) is None else series


def _along(obj: Labelled, dim: Hashable, key: Any) -> xr.Variable:
    """Return keys that are given by name or as a DataArray."""
    found = key if isinstance(key, xr.DataArray) else _find(obj, key)
    if found is None:
        raise ValueError(f"by must name {_NAMES}, but there is no {key!r}")
    if found.dims != (dim,):
        raise ValueError(f"by must have the one dim {dim!r}, not {found.dims}")
    return _aligned("by", found, obj, [dim])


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
            values = without_na(values, IN_PLACE_OF_NA[argument])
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
