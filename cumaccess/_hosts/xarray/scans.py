"""Scan the variables of a DataArray or a Dataset."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ..._arrays import adapt, is_lazy
from ..._chunked import Context
from ..._execution.keys import values_of
from ..._execution.transfers import on_host
from ..._planning import Call
from .. import arrays, dispatch
from ..labels import record_labels
from ..pandas import scans as pandas_scans
from . import attrs, batches, inputs, variables
from .variables import Labelled, Work


def scan(
    call: Call,
    obj: Labelled,
    dims: list[Hashable],
    keep_attrs: bool,
    context: Context | None,
    passed: set[Hashable],
) -> Labelled:
    """Return a scan with the dims, coords and name of `obj`. Several dims are scanned in turn.

    The variables that are `passed` stay as they are.
    """
    is_dataset = isinstance(obj, xr.Dataset)

    def prepare(name: Hashable, variable: xr.Variable) -> Work | None:
        own = [each for each in dims if each in variable.dims]
        if not own or (is_dataset and (name in passed or not _is_wanted(call, variable))):
            return None
        place = context.of(name) if context and is_dataset else context
        aligned = inputs.for_variable(call, obj, name, variable, own[0]) if call.inputs else call
        return _prepare(aligned, obj, variable, own, place)

    result = variables.in_same_shape(obj, prepare, keep_attrs)
    if context and call.operation.result == "label":
        record_labels(context, batches.labels_of(obj, dims[0], context))
    return result


def _is_wanted(call: Call, variable: xr.Variable) -> bool:
    """Tell whether a Dataset's variable is to be scanned or refused, rather than passed through."""
    if variables.has_meaning(call.operation, variable):
        return True
    # Numbers among objects or as decimals would pass for results. Categories are only labels.
    is_opaque = variable.dtype.kind == "O" and variable.dtype.name != "category"
    return is_opaque and variables.holds_numbers(variable)


def _prepare(
    call: Call, obj: Labelled, variable: xr.Variable, dims: list[Hashable], context: Context | None
) -> Work:
    operation, (first, *rest) = call.operation, variable.get_axis_num(dims)
    variable = batches.like_first(call, variable, context) if context else variable
    job: Any
    if (series := variables.as_series(variable)) is not None:
        job = partial(_scan_series, call, series, context)
    else:
        data = variable.data
        if operation.reads == "validity" and not (
            operation.keeps_masks or operation.takes(data.dtype)
        ):
            data = variables.mapped(pandas_scans.stand_in, data, call, np.float32)
        job = arrays.defer(call, data, first, context)

    def run() -> xr.Variable:
        data = job()
        for axis in rest:
            in_place = not is_lazy(data) and adapt(data, "the data").is_writable()
            data = dispatch.apply(call, data, axis, out=data if in_place else None)
        if operation.result != "label":
            return variables.with_data(variable, data, attrs.of_result(operation, variable))
        coordinate = obj[dims[0]]
        kept = attrs.of_result(operation, variable, coordinate)
        if context:
            coordinate, data = batches.coordinate_for(obj, dims[0], on_host(data, "x"), context)
        may_lack = call.exclusive or "by" in call.inputs or variables.may_skip(call, variable)
        may_lack = may_lack or operation.has_window
        labels = variables.labels_at(coordinate, data, may_lack)
        return xr.Variable(variable.dims, labels, kept, attrs.encoding_of(variable))

    return run


def _scan_series(call: Call, series: Any, context: Context | None) -> Any:
    return values_of(pandas_scans.scan_columns(call, series, context))
