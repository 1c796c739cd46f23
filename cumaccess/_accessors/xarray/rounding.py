"""Round the numbers in an xarray object."""

from collections.abc import Hashable
from typing import Any

import xarray as xr

from cumaccess_kernels.dtypes import kind_of

from ..._arrays import is_lazy
from ..._functions import routes
from ..._rounding import Request
from ..pandas import rounding as pandas_rounding
from . import trees, variables
from .variables import Host, Pending


def round_numbers(request: Request, obj: Host, keep_attrs: object) -> Any:
    """Return the rounded data, with the dims, coords and name of `obj`."""

    def prepare(_: Hashable, variable: xr.Variable) -> Pending | None:
        if kind_of(variable.dtype) not in "iufc":
            return None
        if (series := variables.as_series(variable)) is not None:
            rounded = pandas_rounding.round_numbers(request, series)
            data = rounded.array if variable.ndim else rounded.to_numpy()[0]
            return lambda: variables.with_data(variable, data)
        if variable.dtype.kind == "c" and request.mode == "half_even" and request.engine != "cuda":
            return lambda: variables.with_data(variable, variable.data.round(request.decimals))
        if is_lazy(variable.data):
            job = variables.ready(routes.rounded(request, variable.data))
        else:
            job = request.prepare(variable.data, name="the data")
        return lambda: variables.with_data(variable, job())

    keep = variables.keeps_attrs(keep_attrs)
    return trees.each_node(obj, lambda node, _: variables.in_same_shape(node, prepare, keep))
