"""From a scan's named and labelled arguments to plain arrays in the order of the data."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..._groups import Groups
from ..._scans.given import Given
from .. import periods
from ..labels import is_name, listed, positions_of, without_na
from .variables import Labelled, as_series

_NAMES = "a coordinate or a variable"


def with_names_resolved(obj: Labelled, dim: Hashable, given: Given) -> tuple[Labelled, Given]:
    """Look up `by`, and a `reset` that is a name or a frequency. Drop the variables named."""
    by, reset, named = given.by, given.reset, []
    if by is not None:
        named = listed(by, obj.sizes[dim], lambda key: _find(obj, key) is not None)
        by = Groups([_key(obj, dim, key) for key in named], obj.sizes[dim])
    if (found := _find(obj, reset)) is not None:
        named, reset = [*named, reset], found
    elif isinstance(reset, str | pd.offsets.BaseOffset):
        reset = periods.resets_for(reset, obj.get_index(dim), by, _NAMES)
    if isinstance(obj, xr.Dataset):
        names = (key.key if isinstance(key, pd.Grouper) else key for key in named)
        obj = obj.drop_vars([name for name in names if is_name(name) and name in obj.data_vars])
    return obj, given._replace(by=by, reset=reset)


def _find(obj: Labelled, name: Any) -> xr.DataArray | None:
    """Return what a name stands for. That may be a part of a date, as in "time.month"."""
    if not is_name(name):
        return None
    try:
        return obj[name] if isinstance(obj, xr.Dataset) else obj.coords[name]
    except (KeyError, AttributeError, TypeError):
        return None


def _key(obj: Labelled, dim: Hashable, key: Any) -> Any:
    if isinstance(key, pd.Grouper):
        name = next(each for each in (key.key, key.level, dim) if each is not None)
        values = _key(obj, dim, name)
        if key.freq is None:
            return values
        return periods.period_keys(xr.IndexVariable("time", values).to_index(), key, "by")
    if is_name(key):
        if (found := _find(obj, key)) is None:
            raise ValueError(f"by must name {_NAMES}, but there is no {key!r}")
        key = found
    key = _labelled(key, dim)
    if not isinstance(key, xr.DataArray):
        return key
    if key.dims != (dim,):
        raise ValueError(f"by must have the one dim {dim!r}, not {key.dims}")
    variable = _aligned("by", key, obj, [dim])
    return variable.data if (series := as_series(variable)) is None else series


def _labelled(values: Any, dim: Hashable) -> Any:
    """Return a Series as a DataArray along the dim."""
    if isinstance(values, pd.Series):
        return xr.DataArray(values.to_numpy(), {dim: values.index.rename(None)}, [dim])
    return values


def for_variable(
    given: Given, obj: Labelled, name: Hashable, variable: xr.Variable, dim: Hashable
) -> Given:
    """Return the arguments for one variable, as arrays that follow its dims."""
    for argument, gap in ("initial", None), ("reset", False), ("decay", np.nan):
        values = getattr(given, argument)
        if isinstance(values, Mapping) and isinstance(obj, xr.Dataset):
            if name not in values:
                raise ValueError(
                    f"{argument} must have an entry for every variable that is scanned"
                )
            values = values[name]
        dims = [each for each in variable.dims if each != dim or argument != "initial"]
        if isinstance(values := values if gap is None else _labelled(values, dim), xr.DataArray):
            values = _aligned(argument, values, obj, dims)
            if gap is not None and (as_series(values) is not None or values.dtype == object):
                values = xr.Variable(values.dims, without_na(values.data, gap))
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
