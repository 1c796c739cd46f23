"""Scan the variables of a DataArray or a Dataset."""

from collections.abc import Hashable, Mapping
from typing import Any

import xarray as xr

from ..._scans.request import Request
from ..labels import positions_of
from . import variables
from .variables import Dims, Labelled, Pending


def scan(request: Request, obj: Labelled, dim: Dims, keep_attrs: object, initial: Any) -> Labelled:
    """Return a scan with the dims, coords and name of `obj`."""
    dims, keep = variables.check_dims(dim, tuple(obj.dims)), variables.keeps_attrs(keep_attrs)
    if initial is not None or request.operation.locates:
        variables.check_single(dims, request.operation.name if initial is None else "initial")
    if isinstance(obj, xr.DataArray):
        return variables.finished(_prepare(request, obj, dims, initial)(), keep)

    def prepare(array: xr.DataArray) -> Pending | None:
        own = [each for each in dims if each in array.dims]
        if own and array.dtype.kind in request.operation.kinds:
            return _prepare(request, array, own, _entry(initial, array.name))
        return None

    return variables.finished(obj.assign(variables.each_variable(obj, prepare)), keep)


def _entry(initial: Any, name: Hashable) -> Any:
    """Return one variable's `initial`, which a Dataset or a dict gives by name."""
    if not isinstance(initial, Mapping):
        return initial
    if name not in initial:
        raise ValueError("initial must have an entry for every variable that is scanned")
    return initial[name]


def _prepare(request: Request, array: xr.DataArray, dims: list[Hashable], initial: Any) -> Pending:
    if not dims:
        return array.copy
    first, *rest = array.get_axis_num(dims)
    if isinstance(initial, xr.DataArray):
        initial = _align(initial, array, dims[0])
    job = request.prepare(array.data, first, initial, name="the data")

    def run() -> xr.DataArray:
        data = job()
        for axis in rest:
            request.prepare(data, axis, out=data)()
        if request.operation.result == "label":
            data = variables.labels_at(array[dims[0]], data)
        return variables.with_data(array, data)

    return run


def _align(initial: xr.DataArray, array: xr.DataArray, dim: Hashable) -> Any:
    """Return the values of `initial` in the order of the array's lanes."""
    lanes = [each for each in array.dims if each != dim]
    for each in initial.dims:
        if each not in lanes:
            raise ValueError(f"initial must have dims among {lanes}, not {each!r}")
        wanted, given = array.indexes.get(each), initial.indexes.get(each)
        if wanted is not None and given is not None:
            initial = initial.isel({each: positions_of(wanted, given, "initial")})
        elif initial.sizes[each] != array.sizes[each]:
            raise ValueError(f"initial must have {array.sizes[each]} values along {each!r}")
    return initial.variable.set_dims(lanes).data
