"""The data of one variable's reduction, which are lazy or on a device if its own are."""

import math
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from cumaccess_kernels.dtypes import has_nan, nan_of

from ..._arrays import is_lazy
from ..._checks import check_axes
from ..._execution.keys import values_of
from ..._execution.keys.table import steps_by_row
from ..._operations import Operation
from ..._planning import Call
from .. import arrays
from ..pandas import groups as pandas_groups
from ..pandas import reductions as pandas_reductions
from ..pandas.scans import stand_in
from ..reductions import counting, min_count, own_keywords, picked
from . import variables

Deferred: TypeAlias = Callable[[], Any]  # work that has passed every check


def prepare(call: Call, variable: xr.Variable, dims: list[Hashable], cells: Any = None) -> Deferred:
    """Check a reduction. If it has groups, the axes of their `cells` replace the one dim."""
    call = call._replace(keepdims=False)
    if (series := variables.as_series(variable)) is not None:
        call = call._replace(operation=call.operation.unlabelled)
        return partial(_of_series, call, series, cells)
    job = _prepare(call, variable, dims, cells)
    if not (fewest := min_count(call)):
        return job
    if not has_nan(variable.dtype):  # so the sizes will do, and lazy integers may stay integers
        shape = [size if dim in dims else 1 for dim, size in variable.sizes.items()]
        variable = xr.Variable(variable.dims, np.broadcast_to(False, shape))
        call = call._replace(engine="cpu")
    counts = _prepare(counting(call), variable, dims, cells)
    return lambda: _without(job(), ~(counts() >= fewest))


def is_for_xarray(operation: Operation, dtype: Any, is_alone: bool) -> bool:
    """Tell whether a variable has no kernel, but may have a meaning to xarray's own method.

    Strings, objects and complex numbers have an order too, and dates a mean. Whether objects have
    one is only found by trying, so in a Dataset they are dropped.
    """
    if not isinstance(dtype, np.dtype) or operation.takes(dtype) or operation.reads == "validity":
        return False
    if operation.result != "other" or operation.infers_dtypes:
        return operation.result == "value"
    if dtype.kind in "mM":
        return operation.measures == "level"
    return dtype.kind == "c" or (dtype.kind == "O" and is_alone)


def _prepare(call: Call, variable: xr.Variable, dims: list[Hashable], cells: Any) -> Deferred:
    operation, axes = call.operation, variable.get_axis_num(dims)
    job: Deferred
    if is_for_xarray(operation, variable.dtype, is_alone=True):
        job = partial(_xarray_own, call, variable, dims)
    elif operation.moves_values and not operation.takes(variable.dtype):
        job = partial(_picked, call, variable, dims)
    else:
        if operation.has_positions and len(dims) > 1:  # which count the dims as they were named
            variable = variable.transpose(..., *dims)
        data, axes = variable.data, variable.get_axis_num(dims)
        if operation.result == "count" and not operation.takes(data.dtype):
            data = variables.mapped(stand_in, data, call, np.float32)
        if cells is not None and is_lazy(data):
            return _lazily(call, data, axes[0], cells)
        if cells is None and operation.infers_dtypes:  # which makes one group of the axis
            call, cells = call._replace(keepdims=True), np.array(0)
        job = arrays.defer(call, data, check_axes(axes, variable.ndim, several=True))
    return job if cells is None else lambda: _spread(operation, job(), cells, axes[0])


def _lazily(call: Call, data: Any, axis: int, cells: np.ndarray) -> Deferred:
    from ..._chunked.dask import blocks, groups

    blocks.check_data(data, None)
    result = groups.by_groups(call, data, axis, cells, partial(_spread, call.operation))
    return lambda: result


def _of_series(call: Call, series: pd.Series, cells: Any) -> Any:
    if cells is None:
        found = pandas_reductions.reduce(call, series, 0)
        return np.array(np.nan if found is pd.NA else found)
    result = pandas_groups.of_groups(call, series)
    if min_count(call):
        counts = pandas_groups.of_groups(counting(call), series)
        result = pandas_reductions.at_least(call, series, result, counts)
    values = values_of(result) if call.operation.keeps_masks else result.to_numpy(np.int64)
    if cells.ndim == 1 and not isinstance(values, np.ndarray):
        values = values.take(cells, allow_fill=True)
        return pd.DatetimeIndex(values) if isinstance(values, pd.arrays.DatetimeArray) else values
    return _spread(call.operation, np.asarray(values), cells, 0)  # pandas' arrays have one axis


def _xarray_own(call: Call, variable: xr.Variable, dims: list[Hashable]) -> Any:
    def reduced(part: xr.Variable) -> xr.Variable:
        method = getattr(xr.DataArray(part), call.name)
        return method(dims, skipna=call.skipna, **own_keywords(call)).variable

    if (by := call.inputs.get("by")) is None:
        return reduced(variable).data
    steps, rows = steps_by_row(by.table, by.factorized)
    if not len(steps):
        return variable.isel({dims[0]: steps}).data
    each = np.split(steps, np.flatnonzero(np.diff(rows)) + 1)
    found = [reduced(variable.isel({dims[0]: own})) for own in each]
    return xr.Variable.concat(found, dims[0]).transpose(*variable.dims).data


def _picked(call: Call, variable: xr.Variable, dims: list[Hashable]) -> Any:
    """Return the first or the last values of a dtype that has no kernel."""
    data, by = variable.transpose(..., *dims).data, call.inputs.get("by")
    lanes = data.shape[: data.ndim - len(dims)]
    data = data.reshape(*lanes, math.prod(data.shape[len(lanes) :]))
    pick = partial(picked, call, axis=len(lanes))
    if is_lazy(data):
        data = data.rechunk({len(lanes): -1})
        chunks = (*data.chunks[:-1], (len(by.table.ends) if by else 1,))
        data = data.map_blocks(pick, chunks=chunks, meta=data._meta)
    else:
        data = pick(data)
    return np.moveaxis(data, -1, variable.get_axis_num(dims[0])) if by else data[..., 0]


def _spread(operation: Operation, data: Any, cells: np.ndarray, axis: int) -> Any:
    """Put the results of groups in their cells. As in xarray, even an empty one's sum is NaN."""
    shape = (*data.shape[:axis], *cells.shape, *data.shape[axis + 1 :])
    if data.shape[axis] != cells.size or (cells.ravel() != np.arange(cells.size)).any():
        if not data.shape[axis]:
            data = np.zeros_like(data, shape=(*data.shape[:axis], 1, *data.shape[axis + 1 :]))
        data = data[(slice(None),) * axis + (cells.ravel().clip(0),)]
        empty = cells.reshape(-1, *[1] * (data.ndim - 1 - axis)) < 0
        data = _without(data, empty, -1 if operation.locates else None)
    return data.reshape(shape)


def _without(data: Any, unwanted: Any, fill: Any = None) -> Any:
    """Make some results missing, in a dtype that can be."""
    if not (is_lazy(unwanted) or unwanted.any()):
        return data
    if fill is None:
        if not has_nan(data.dtype):
            data = data.astype(np.float64 if data.dtype.kind in "biu" else object)
        fill = nan_of(data.dtype)
    if not hasattr(data, "__array_function__"):  # as JAX's have not
        return data.__array_namespace__().where(unwanted, fill, data)
    if not is_lazy(unwanted):
        unwanted = np.asarray(unwanted, like=data._meta if is_lazy(data) else data)
    return np.where(unwanted, fill, data)
