"""Labelled inputs: first in the order of an object's labels, then as arrays for each variable."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
import xarray as xr

from ..._operations import Keyword, Role
from ..._planning import Call
from ..host import map_inputs
from ..labels import positions_of, without_na
from ..pandas.dtypes import exact, with_nan
from .variables import Labelled, as_series, mapped


def aligned(name: str, keyword: Keyword, value: Any, obj: Labelled, dim: Hashable) -> Any:
    """Return an input that has labels as a DataArray, with those in the order of the data's."""
    if keyword.role in (Role.PER_LANE, Role.PER_ELEMENT) and isinstance(value, pd.Series):
        value = value.iloc[positions_of(obj.get_index(dim), value.index, name)]
        return xr.DataArray(_plain(keyword, value), dims=[dim])
    return with_labels_of(obj, name, value) if isinstance(value, xr.DataArray) else value


def _plain(keyword: Keyword, values: pd.Series) -> Any:
    """Return pandas' values as NumPy's."""
    return with_nan(exact(values)) if keyword.is_typed else without_na(values, keyword.gap)


def with_labels_of(obj: Labelled, name: str, value: xr.DataArray) -> xr.DataArray:
    """Return a DataArray with its labels in the order of the data's."""
    for dim in value.dims:
        wanted, own = obj.indexes.get(dim), value.indexes.get(dim)
        if wanted is not None and own is not None:
            value = value.isel({dim: positions_of(wanted, own, name)})
        elif value.sizes[dim] != obj.sizes.get(dim, value.sizes[dim]):
            raise ValueError(f"{name} must have {obj.sizes[dim]} values along {dim!r}")
    return value


def for_variable(
    call: Call, obj: Labelled, key: Hashable, data: xr.Variable, dim: Hashable
) -> Call:
    """Return a call with the inputs for one variable, as arrays that follow its dims."""
    lanes = [each for each in data.dims if each != dim]
    dims_for = {Role.SCALAR: [], Role.PER_LANE: lanes, Role.PER_ELEMENT: list(data.dims)}

    def part(name: str, keyword: Keyword, value: Any) -> Any:
        role = keyword.role
        if isinstance(value, Mapping) and isinstance(obj, xr.Dataset) and role is not Role.SCALAR:
            if key not in value:
                raise ValueError(f"{name} must have an entry for every variable that is scanned")
            value = aligned(name, keyword, value[key], obj, dim)
        if not isinstance(value, xr.DataArray):
            return value
        is_stepwise = role is Role.PER_LANE and dim in value.dims
        value, dims = value.variable, dims_for[Role.PER_ELEMENT if is_stepwise else role]
        if others := [each for each in value.dims if each not in dims]:
            raise ValueError(f"{name} must have dims among {dims}, not {others[0]!r}")
        if (series := as_series(value)) is not None:
            value = xr.Variable(value.dims, _plain(keyword, series))
        elif (gap := keyword.gap) is not None and value.dtype == object:
            value = xr.Variable(value.dims, mapped(without_na, value.data, gap, type(gap)))
        return value.set_dims(dims).data

    return map_inputs(call, part)
