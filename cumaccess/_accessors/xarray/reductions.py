"""Reduce the variables of a DataArray or a Dataset."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ..._prepare import Prepared
from ..._reductions.request import Request
from . import variables
from .variables import Dims, Labelled, Pending


def reduce(request: Request, obj: Labelled, dim: Dims, keep_attrs: object) -> Any:
    """Return what xarray's own method would."""
    operation, known = request.operation, tuple(obj.dims)
    dims, keep = variables.check_dims(dim, known), variables.keeps_attrs(keep_attrs)
    if dim is None:  # a flat position is a number, but there is no flat label
        by_dim = operation.result == "label" and len(dims) != 1
    else:
        by_dim = operation.locates and not variables.is_single(dim, known)
    if isinstance(obj, xr.Dataset):
        if by_dim:
            variables.check_single(dims, operation.name)
        everything = dim is None or dim is ...
        return variables.finished(_reduce_dataset(request, obj, dims, everything), keep)

    def as_array(data: Any, along: Hashable) -> Labelled:
        coordinate = obj[along] if operation.result == "label" else None
        result = _labelled(request, obj, dims, data, coordinate)
        if coordinate is not None:
            result.name = along
        return variables.finished(result, keep)

    data = _prepare(request, obj.variable, dims)()
    if by_dim:
        return {each: as_array(at, each) for each, at in _unravel(data, obj, dims).items()}
    return as_array(data, dims[0] if dims else None)


def _prepare(request: Request, variable: xr.Variable, dims: list[Hashable]) -> Prepared:
    if request.operation.locates:  # a flat position counts the dims in the order they were named
        variable = variable.transpose(..., *dims)
    axes = variable.get_axis_num(dims)
    return request._replace(keepdims=False).prepare(variable.data, axes, name="the data", flat=True)


def _labelled(
    request: Request, source: Any, dims: list[Hashable], data: Any, coordinate: xr.DataArray | None
) -> Any:
    """Return the reduced data of a DataArray or a Variable as one, by way of xarray's own rules.

    With a coordinate, the data are positions, and the result has its labels and attrs.
    """
    if coordinate is not None:
        data = variables.labels_at(coordinate, data)
    result = source.reduce(lambda *_, **__: data, dims, keepdims=request.keepdims, keep_attrs=True)
    if coordinate is not None:
        result.attrs = coordinate.attrs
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
    operation = request.operation
    coordinate = dataset[dims[0]] if operation.result == "label" else None

    def prepare(_: Hashable, variable: xr.Variable) -> Pending | None:
        own, kind = [each for each in variable.dims if each in dims], variable.dtype.kind
        if kind in operation.kinds and (own or (everything and coordinate is None)):
            job = _prepare(request, variable, own)
            return lambda: _labelled(request, variable, own, job(), coordinate)
        if not own:
            return partial(variable.copy, deep=False)
        if operation.result == "value" and isinstance(variable.dtype, np.dtype):
            method = getattr(variable, operation.name)  # strings and objects have an order too
            return partial(
                method, own, skipna=request.skipna, keepdims=request.keepdims, keep_attrs=True
            )
        return None

    results = variables.each_variable(dataset, prepare)
    return dataset.drop_vars(list(dataset)).drop_dims(dims, errors="ignore").assign(results)
