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

    def prepare(name: Hashable, variable: xr.Variable) -> Pending | None:
        own = [each for each in dims if each in variable.dims]
        if own and isinstance(obj, xr.DataArray):
            return _prepare(request, obj, variable, own, initial)
        if own and variable.dtype.kind in request.operation.kinds:
            return _prepare(request, obj, variable, own, _entry(initial, name))
        return None

    return variables.in_same_shape(obj, prepare, keep)


def _entry(initial: Any, name: Hashable) -> Any:
    """Return one variable's `initial`, which a Dataset or a dict gives by name."""
    if not isinstance(initial, Mapping):
        return initial
    if name not in initial:
        raise ValueError("initial must have an entry for every variable that is scanned")
    return initial[name]


def _prepare(
    request: Request, obj: Labelled, variable: xr.Variable, dims: list[Hashable], initial: Any
) -> Pending:
    first, *rest = variable.get_axis_num(dims)
    if isinstance(initial, xr.DataArray):
        initial = _align(initial, obj, [each for each in variable.dims if each != dims[0]])
    job = request.prepare(variable.data, first, initial, name="the data")

    def run() -> xr.Variable:
        data = job()
        for axis in rest:
            request.prepare(data, axis, out=data)()
        if request.operation.result == "label":
            data = variables.labels_at(obj[dims[0]], data)
        return variables.with_data(variable, data)

    return run


def _align(initial: xr.DataArray, obj: Labelled, lanes: list[Hashable]) -> Any:
    """Return the values of `initial` in the order of a variable's lanes."""
    for each in initial.dims:
        if each not in lanes:
            raise ValueError(f"initial must have dims among {lanes}, not {each!r}")
        wanted, given = obj.indexes.get(each), initial.indexes.get(each)
        if wanted is not None and given is not None:
            initial = initial.isel({each: positions_of(wanted, given, "initial")})
        elif initial.sizes[each] != obj.sizes[each]:
            raise ValueError(f"initial must have {obj.sizes[each]} values along {each!r}")
    return initial.variable.set_dims(lanes).data
