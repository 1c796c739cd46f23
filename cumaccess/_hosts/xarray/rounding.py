"""Round the numbers in an xarray object."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from cumaccess_kernels.dtypes import kind_of

from ..._arrays import is_lazy
from ..._planning import Call
from .. import arrays
from ..pandas import rounding as pandas_rounding
from . import attrs, variables
from .variables import Labelled, Work


def round_numbers(call: Call, obj: Labelled, keep_attrs: bool) -> Labelled:
    """Return the rounded data, with the dims, coords and name of `obj`."""

    def prepare(_: Hashable, variable: xr.Variable) -> Work | None:
        kept = attrs.of_rounded(variable, call.parameters["decimals"])
        if variable.dtype == object and is_lazy(variable.data):
            # These are not known yet, and may be strings or dates. So the encoding stays.
            data = variables.mapped(_objects, variable.data, call, object)
            return partial(xr.Variable, variable.dims, data, kept, variable.encoding)
        if not variables.holds_numbers(variable):
            return None
        job = _prepare(call, variable)
        return lambda: variables.with_data(variable, job(), kept)

    return variables.in_same_shape(obj, prepare, keep_attrs)


def _prepare(call: Call, variable: xr.Variable) -> Any:
    if (series := variables.as_series(variable)) is not None:
        rounded = pandas_rounding.round_numbers(call, series)
        return lambda: rounded.array if variable.ndim else rounded.to_numpy()[0]
    data, kind, own = variable.data, kind_of(variable.dtype), call.parameters
    if kind == "O":
        return partial(_objects, data, call)
    if kind == "c" and own["mode"] == "half_even" and call.engine != "cuda":
        return partial(data.round, own["decimals"])
    return arrays.defer(call, data, None)


def _objects(data: np.ndarray, call: Call) -> np.ndarray:
    return pandas_rounding.rounded(call, np.asarray(data, object))
