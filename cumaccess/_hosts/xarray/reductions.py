"""Reduce the variables of an xarray object."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ..._planning import Call
from . import attrs, groups, inputs, links, results, variables
from .groups import NewDims
from .variables import Labelled, Work


def reduce(
    call: Call,
    obj: Labelled,
    dims: list[Hashable],
    keep: bool,
    is_whole: bool,
    by_dim: bool,
    new: NewDims | None = None,
) -> Any:
    """Return what xarray's own method would.

    It `is_whole` if no dim was named. With `by_dim`, a DataArray has a position along each dim.
    If the call has groups, they lie along `new` dims.
    """
    operation = call.operation
    if isinstance(obj, xr.Dataset):
        return variables.finished(_reduce_dataset(call, obj, dims, is_whole, new), keep)
    obj = links.with_grid_mappings_off(dims, obj)

    def finished(result: xr.DataArray) -> Labelled:
        return variables.finished(links.without_dangling({"/": obj}, {"/": result})["/"], keep)

    obj = _loaded(obj)

    def as_array(data: Any, along: Hashable) -> Labelled:
        coordinate = obj[along] if operation.result == "label" else None
        result = _labelled(call, obj, dims, data, coordinate, new)
        if coordinate is not None and not (new and new.coords):
            result.name = along
        return finished(result)

    data = _prepare(call, obj, obj.name, obj.variable, dims, new)()
    if by_dim:
        return {
            each: as_array(at, each)
            for each, at in _unravel(variables.for_numpy(data), obj, dims).items()
        }
    return as_array(data, dims[0] if dims else None)


def _prepare(
    call: Call,
    obj: Labelled,
    name: Hashable,
    variable: xr.Variable,
    dims: list[Hashable],
    new: NewDims | None,
) -> results.Deferred:
    call = inputs.for_variable(call, obj, name, variable, dims[0]) if call.inputs else call
    return results.prepare(call, variable, dims, new and new.cells)


def _loaded(source: Any) -> Any:
    """Read a DataArray or a Variable from its file, once and in the file's own order."""
    return (
        source.copy(deep=False, data=source.data) if isinstance(source.dtype, np.dtype) else source
    )


def _labelled(
    call: Call,
    source: Any,
    dims: list[Hashable],
    data: Any,
    coordinate: xr.DataArray | None,
    new: NewDims | None,
) -> Any:
    """Return the reduced data of a DataArray or a Variable as one, by way of xarray's own rules.

    With a coordinate, the data are positions, and the result has its labels and attrs.
    """
    if coordinate is not None:
        may_lack = variables.may_skip(call, source) or (new is not None and (new.cells < 0).any())
        data = variables.labels_at(coordinate, data, bool(may_lack))
    if new is None:
        result = source.reduce(lambda *_, **__: data, dims, keepdims=call.keepdims)
    else:
        result = groups.in_place_of(dims[0], new, source, data)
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
    call: Call, dataset: xr.Dataset, dims: list[Hashable], is_whole: bool, new: NewDims | None
) -> xr.Dataset:
    operation, dataset = call.operation, links.with_grid_mappings_off(dims, dataset)
    coordinate = (
        dataset[dims[0]] if operation.result == "label" and dims[0] in dataset.dims else None
    )

    def prepare(name: Hashable, variable: xr.Variable) -> Work | None:
        own = [each for each in variable.dims if each in dims]
        wanted = own or (is_whole and operation.result != "label")
        is_for_xarray = own and results.is_for_xarray(operation, variable.dtype, is_alone=False)
        if is_for_xarray or (wanted and variables.has_meaning(operation, variable)):
            loaded = _loaded(variable)
            job = _prepare(call, dataset, name, loaded, own, new)
            return lambda: _labelled(call, loaded, own, job(), coordinate, new)
        return None if own else partial(variable.copy, deep=False)

    if new:  # whose labels take the place of any variable of their name
        dataset = dataset.drop_vars(
            [name for name in new.coords if name not in dims], errors="ignore"
        )
    found = variables.each_variable(dataset, prepare)
    result = dataset.drop_vars(list(dataset)).drop_dims(dims, errors="ignore")
    result = (result.assign_coords(new.coords) if new else result).assign(found)
    result.encoding = {}  # which may call a dim unlimited that is gone
    return result
