"""Reduce the variables of an xarray object."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..._arrays import is_lazy
from ..._reductions.request import Request
from ..pandas import reductions as pandas_reductions
from . import attrs, links, trees, variables
from .variables import Dims, Host, Labelled, Pending


def reduce(request: Request, obj: Host, dim: Dims, keep_attrs: object) -> Any:
    """Return what xarray's own method would."""
    operation, known = request.operation, trees.dims_of(obj)
    dims, keep = variables.check_dims(dim, known), variables.keeps_attrs(keep_attrs)
    if dim is None:  # a flat position is a number, but there is no flat label
        by_dim = operation.result == "label" and len(dims) != 1
    else:
        by_dim = operation.locates and not variables.is_single(dim, known)
    if not isinstance(obj, xr.DataArray):
        if by_dim:
            variables.check_single(dims, operation.name)
        everything = dim is None or dim is ...
        return trees.each_node(
            obj,
            lambda node, _: variables.finished(
                _reduce_dataset(request, node, dims, everything), keep
            ),
        )
    obj = links.with_grid_mappings_off(dims, obj)

    def finished(result: xr.DataArray) -> Labelled:
        return variables.finished(links.without_dangling({"/": obj}, {"/": result})["/"], keep)

    if _is_for_xarray(request, obj.variable):
        return finished(_xarray_own(request, obj, dims))
    obj = _loaded(obj)

    def as_array(data: Any, along: Hashable) -> Labelled:
        coordinate = obj[along] if operation.result == "label" else None
        result = _labelled(request, obj, dims, data, coordinate)
        if coordinate is not None:
            result.name = along
        return finished(result)

    data = _prepare(request, obj.variable, dims)()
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


def _is_for_xarray(request: Request, variable: xr.Variable) -> bool:
    """Tell whether an extreme has no kernel. Strings, objects and complex have an order too."""
    operation, dtype = request.operation, variable.dtype
    return (
        operation.result == "value" and isinstance(dtype, np.dtype) and not operation.takes(dtype)
    )


def _xarray_own(request: Request, source: Any, dims: list[Hashable]) -> Any:
    method = getattr(source, request.operation.name)
    result = method(dims, skipna=request.skipna, keepdims=request.keepdims)
    return _described(request, source, result, None)


def _prepare(request: Request, variable: xr.Variable, dims: list[Hashable]) -> Any:
    if (series := variables.as_series(variable)) is not None:
        plain = request._replace(operation=request.operation.unlabelled)
        found = pandas_reductions.reduce(plain, series, 0, False)
        return partial(np.array, np.nan if found is pd.NA else found)
    if request.operation.locates:  # a flat position counts the dims in the order they were named
        variable = variable.transpose(..., *dims)
    axes = variable.get_axis_num(dims)
    request, data = request._replace(keepdims=False), variable.data
    if is_lazy(data):
        from ..._lazy.reductions import reduction

        return variables.ready(reduction(request, data, axes, flat=True))
    return request.prepare(data, axes, name="the data", flat=True)


def _labelled(
    request: Request, source: Any, dims: list[Hashable], data: Any, coordinate: xr.DataArray | None
) -> Any:
    """Return the reduced data of a DataArray or a Variable as one, by way of xarray's own rules.

    With a coordinate, the data are positions, and the result has its labels and attrs.
    """
    if coordinate is not None:
        data = variables.labels_at(coordinate, data, variables.may_skip(request, source))
    result = source.reduce(lambda *_, **__: data, dims, keepdims=request.keepdims)
    return _described(request, source, result, coordinate)


def _described(request: Request, source: Any, result: Any, coordinate: xr.DataArray | None) -> Any:
    """Give a new DataArray or Variable the attrs and the encoding that hold for it."""
    result.attrs = attrs.of_result(request.operation, source, coordinate)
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
    request: Request, dataset: xr.Dataset, dims: list[Hashable], everything: bool
) -> xr.Dataset:
    operation, dataset = request.operation, links.with_grid_mappings_off(dims, dataset)
    coordinate = (
        dataset[dims[0]] if operation.result == "label" and dims[0] in dataset.dims else None
    )

    def prepare(_: Hashable, variable: xr.Variable) -> Pending | None:
        own = [each for each in variable.dims if each in dims]
        wanted = own or (everything and operation.result != "label")
        if own and _is_for_xarray(request, variable):
            return partial(_xarray_own, request, variable, own)
        if wanted and variables.has_meaning(operation, variable):
            loaded = _loaded(variable)
            job = _prepare(request, loaded, own)
            return lambda: _labelled(request, loaded, own, job(), coordinate)
        return None if own else partial(variable.copy, deep=False)

    results = variables.each_variable(dataset, prepare)
    result = dataset.drop_vars(list(dataset)).drop_dims(dims, errors="ignore").assign(results)
    result.encoding = {}  # which may call a dim unlimited that is gone
    return result
