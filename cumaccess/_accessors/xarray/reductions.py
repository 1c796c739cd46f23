"""Reduce the variables of a DataArray or a Dataset."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ..._reductions.request import Request
from . import variables
from .variables import Dims, Labelled, Pending


def reduce(request: Request, obj: Labelled, dim: Dims, keep_attrs: object) -> Any:
    """Return what xarray's own method would."""
    operation, known = request.operation, tuple(obj.dims)
    dims, keep = variables.check_dims(dim, known), variables.keeps_attrs(keep_attrs)
    is_list = dim is not None and not variables.is_single(dim, known)
    by_dim = is_list and operation.result == "position"
    if operation.result == "label" or (by_dim and isinstance(obj, xr.Dataset)):
        variables.check_single(dims, operation.name)
    if isinstance(obj, xr.Dataset):
        return variables.finished(_reduce_dataset(request, obj, dims), keep)
    result = _prepare(request, obj, dims)()
    variables.finished(result, keep)
    return _unravel(result, {each: obj.sizes[each] for each in dims}) if by_dim else result


def _reduce_dataset(request: Request, dataset: xr.Dataset, dims: list[Hashable]) -> xr.Dataset:
    operation = request.operation

    def prepare(array: xr.DataArray) -> Pending | None:
        own = [each for each in array.dims if each in dims]
        if not own:
            return partial(array.copy, deep=False)
        if array.dtype.kind in operation.kinds:
            return _prepare(request, array, own)
        if operation.result == "value":  # strings and objects have an order
            keywords = {"skipna": request.skipna, "keepdims": request.keepdims, "keep_attrs": True}
            return partial(getattr(array, operation.name), own, **keywords)
        return None

    results = variables.each_variable(dataset, prepare)
    return dataset.drop_vars(list(dataset)).drop_dims(dims, errors="ignore").assign(results)


def _prepare(request: Request, array: xr.DataArray, dims: list[Hashable]) -> Pending:
    operation = request.operation
    # A flat position counts the dims in the order that they were named in.
    source = array.variable.transpose(..., *dims) if operation.locates else array.variable
    axes = source.get_axis_num(dims)
    job = request._replace(keepdims=False).prepare(source.data, axes, name="the data", flat=True)

    def run() -> xr.DataArray:
        data = job()
        if operation.result == "label":
            data = variables.labels_at(array[dims[0]], data)
        # xarray itself decides what becomes of the coordinates.
        result = array.reduce(
            lambda *_, **__: data, dims, keepdims=request.keepdims, keep_attrs=True
        )
        if operation.result == "label":
            result.name, result.attrs = dims[0], array[dims[0]].attrs
        return result

    return run


def _unravel(flat: xr.DataArray, sizes: dict[Hashable, int]) -> dict[Hashable, xr.DataArray]:
    """Return a position along each dim, in the form that `isel` takes."""
    positions, rest = {}, flat.data
    for dim, size in reversed(sizes.items()):
        positions[dim] = flat.copy(data=np.where(flat.data < 0, flat.data, rest % size))
        rest = rest // size
    return dict(reversed(positions.items()))
