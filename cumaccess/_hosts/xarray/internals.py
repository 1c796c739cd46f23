"""All that is used of xarray's private API."""

from collections.abc import Hashable

import xarray as xr


def with_variables(dataset: xr.Dataset, variables: dict[Hashable, xr.Variable]) -> xr.Dataset:
    """Replace some variables by others of their shapes. `assign` would take long to align them."""
    result = dataset.copy()
    result._variables.update(variables)
    return result
