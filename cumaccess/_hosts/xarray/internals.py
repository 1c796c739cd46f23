"""All that is used of xarray's private API."""

from collections.abc import Hashable

import xarray as xr
from xarray.indexes import PandasIndex


def with_variables(dataset: xr.Dataset, variables: dict[Hashable, xr.Variable]) -> xr.Dataset:
    """Replace some variables by others of their shapes. `assign` would take long to align them."""
    result = dataset.copy()
    result._variables.update(variables)
    return result


def with_new_dims(
    array: xr.DataArray, variable: xr.Variable, old: Hashable, new: dict[Hashable, xr.Variable]
) -> xr.DataArray:
    """Return an array with the coordinates of some dims in place of those along another.

    The constructor would copy all the others, and take longer than a small reduction does.
    """
    coords = {k: v for k, v in array.coords.variables.items() if old not in v.dims}
    indexes = {k: v for k, v in array.xindexes.items() if k in coords}
    for name, labels in new.items():
        indexes[name] = PandasIndex.from_variables({name: labels}, options={})
        coords |= indexes[name].create_variables({name: labels})
    return array._replace(variable, coords, indexes=indexes)
