"""Reduce the variables of an xarray object."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..._checks import check_axes
from ..._planning import Call
from .. import arrays
from ..pandas import reductions as pandas_reductions
from . import attrs, links, variables
from .variables import Labelled, Work


def reduce(
    call: Call, obj: Labelled, dims: list[Hashable], keep: bool, is_whole: bool, by_dim: bool
) -> Any:
    """Return what xarray's own method would.

    It `is_whole` if no dim was named. With `by_dim`, a DataArray has a position along each dim.
    """
    operation = call.operation
    if isinstance(obj, xr.Dataset):
        return variables.finished(_reduce_dataset(call, obj, dims, is_whole), keep)
    obj = links.with_grid_mappings_off(dims, obj)

    def finished(result: xr.DataArray) -> Labelled:
        return variables.finished(links.without_dangling({"/": obj}, {"/": result})["/"], keep)

    if _is_for_xarray(call, obj.variable):
        return finished(_xarray_own(call, obj, dims))
    obj = _loaded(obj)

    def as_array(data: Any, along: Hashable) -> Labelled:
        coordinate = obj[along] if operation.result == "label" else None
        result = _labelled(call, obj, dims, data, coordinate)
        if coordinate is not None:
            result.name = along
        return finished(result)

    data = _prepare(call, obj.variable, dims)()
    if by_dim:
        return {
            each: as_array(at, each)
            for each, at in _unravel(variables.for_numpy(data), obj, dims).items()
        }
    return as_array(data, dims[0] if dims else None)


def _loaded(source: Any) -> Any:
    """Read a DataArray or a Variable from its file, once and in the file's own order."""
    return (
        source.copy(deep=False, data=source.data) if isinstance(source.dtype, np.dtype) else source
    )


def _is_for_xarray(call: Call, variable: xr.Variable) -> bool:
    """Tell whether an extreme has no kernel. Strings, objects and complex have an order too."""
    operation, dtype = call.operation, variable.dtype
    return (
        operation.result == "value" and isinstance(dtype, np.dtype) and not operation.takes(dtype)
    )


def _xarray_own(call: Call, source: Any, dims: list[Hashable]) -> Any:
    method = getattr(source, call.operation.name)
    result = method(dims, skipna=call.skipna, keepdims=call.keepdims)
    return _described(call, source, result, None)


def _prepare(call: Call, variable: xr.Variable, dims: list[Hashable]) -> Any:
    if (series := variables.as_series(variable)) is not None:
        plain = call._replace(operation=call.operation.unlabelled)
        found = pandas_reductions.reduce(plain, series, 0)
        return partial(np.array, np.nan if found is pd.NA else found)
    if call.operation.locates:  # a flat position counts the dims in the order they were named
        variable = variable.transpose(..., *dims)
    axes = check_axes(variable.get_axis_num(dims), variable.ndim, several=True)
    return arrays.defer(call._replace(keepdims=False), variable.data, axes)


def _labelled(
    call: Call, source: Any, dims: list[Hashable], data: Any, coordinate: xr.DataArray | None
) -> Any:
    """Return the reduced data of a DataArray or a Variable as one, by way of xarray's own rules.

    With a coordinate, the data are positions, and the result has its labels and attrs.
    """
    if coordinate is not None:
        data = variables.labels_at(coordinate, data, variables.may_skip(call, source))
    result = source.reduce(lambda *_, **__: data, dims, keepdims=call.keepdims)
    return _described(call, source, result, coordinate)


def _described(call: Call, source: Any, result: Any, coordinate: xr.DataArray | None) -> Any:
    """Give a new DataArray or Variable the attrs and the encoding that hold for it."""
    result.attrs = attrs.of_result(call.operation, source, coordinate)
    result.encoding = attrs.encoding_of(source)
    return result


def _unravel(flat: Any, array: xr.DataArray, dims: list[Hashable]) -> dict[Hashable, Any]:
    """Return a position along each dim, in the form that `isel` takes."""
    positions, rest = {}, flat
    for dim in reversed(dims):
        positions[dim] = np.where(flat < 0, flat, rest % array.sizes[dim])
        rest = rest // array.sizes[dim]
    return dict(reversed(positions.items()))


def _reduce_dataset(
    call: Call, dataset: xr.Dataset, dims: list[Hashable], is_whole: bool
) -> xr.Dataset:
    operation, dataset = call.operation, links.with_grid_mappings_off(dims, dataset)
    coordinate = (
        dataset[dims[0]] if operation.result == "label" and dims[0] in dataset.dims else None
    )

    def prepare(_: Hashable, variable: xr.Variable) -> Work | None:
        own = [each for each in variable.dims if each in dims]
        wanted = own or (is_whole and operation.result != "label")
        if own and _is_for_xarray(call, variable):
            return partial(_xarray_own, call, variable, own)
        if wanted and variables.has_meaning(operation, variable):
            loaded = _loaded(variable)
            job = _prepare(call, loaded, own)
            return lambda: _labelled(call, loaded, own, job(), coordinate)
        return None if own else partial(variable.copy, deep=False)

    results = variables.each_variable(dataset, prepare)
    result = dataset.drop_vars(list(dataset)).drop_dims(dims, errors="ignore").assign(results)
    result.encoding = {}  # which may call a dim unlimited that is gone
    return result
