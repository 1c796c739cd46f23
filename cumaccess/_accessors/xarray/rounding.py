"""Round the numbers in a DataArray or a Dataset."""

from collections.abc import Hashable

import xarray as xr

from ..._rounding.request import Request
from . import variables
from .variables import Labelled, Pending


def round_numbers(request: Request, obj: Labelled, keep_attrs: object) -> Labelled:
    """Return the rounded data, with the dims, coords and name of `obj`."""

    def prepare(_: Hashable, variable: xr.Variable) -> Pending | None:
        if variable.dtype.kind not in "iufc":
            return None
        job = request.prepare(variable.data, name="the data")
        return lambda: variables.with_data(variable, job())

    return variables.in_same_shape(obj, prepare, variables.keeps_attrs(keep_attrs))
