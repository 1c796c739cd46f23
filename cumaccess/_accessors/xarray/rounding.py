"""Round the numbers in a DataArray or a Dataset."""

import xarray as xr

from ..._rounding.request import Request
from . import variables
from .variables import Labelled, Pending


def round_numbers(request: Request, obj: Labelled, keep_attrs: object) -> Labelled:
    """Return the rounded data, with the dims, coords and name of `obj`."""

    def prepare(array: xr.DataArray) -> Pending | None:
        if array.dtype.kind not in "iufc":
            return None
        job = request.prepare(array.data, name="the data")
        return lambda: variables.with_data(array, job())

    keep = variables.keeps_attrs(keep_attrs)
    if isinstance(obj, xr.DataArray):
        return variables.finished((prepare(obj) or obj.copy)(), keep)
    return variables.finished(obj.assign(variables.each_variable(obj, prepare)), keep)
