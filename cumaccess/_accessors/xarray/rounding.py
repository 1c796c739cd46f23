"""Round the numbers in an xarray object."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from cumaccess_kernels.dtypes import kind_of

from ..._arrays import is_lazy
from ..._functions import routes
from ..._rounding import Request
from ..pandas import rounding as pandas_rounding
from . import attrs, trees, variables
from .variables import Host, Pending


def round_numbers(request: Request, obj: Host, keep_attrs: object) -> Any:
    """Return the rounded data, with the dims, coords and name of `obj`."""

    def prepare(_: Hashable, variable: xr.Variable) -> Pending | None:
        if variable.dtype == object and is_lazy(variable.data):
            return partial(_lazy_objects, request, variable)
        if not variables.holds_numbers(variable):
            return None
        job, kept = _prepare(request, variable), attrs.of_rounded(variable, request.decimals)
        return lambda: variables.with_data(variable, job(), kept)

    keep = variables.keeps_attrs(keep_attrs)
    return trees.each_node(obj, lambda node, _: variables.in_same_shape(node, prepare, keep))


def _prepare(request: Request, variable: xr.Variable) -> Any:
    if (series := variables.as_series(variable)) is not None:
        rounded = pandas_rounding.round_numbers(request, series)
        return variables.ready(rounded.array if variable.ndim else rounded.to_numpy()[0])
    data, kind = variable.data, kind_of(variable.dtype)
    if kind == "O":
        return variables.ready(_objects(data, request))
    if kind == "c" and request.mode == "half_even" and request.engine != "cuda":
        return partial(data.round, request.decimals)
    if is_lazy(data):
        return variables.ready(routes.rounded(request, data))
    return request.prepare(data, name="the data")


def _objects(data: np.ndarray, request: Request) -> np.ndarray:
    return pandas_rounding.rounded(request, np.asarray(data, object))


def _lazy_objects(request: Request, variable: xr.Variable) -> xr.Variable:
    """Round objects that are not known yet. They may be strings or dates, so the encoding stays."""
    data = variables.mapped(_objects, variable.data, request, object)
    kept = attrs.of_rounded(variable, request.decimals)
    return xr.Variable(variable.dims, data, kept, variable.encoding)
