"""Scan the variables of an xarray object."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import xarray as xr

from ..._arrays import adapt
from ..._prepare import Prepared
from ..._scans.request import Request
from ..labels import positions_of
from ..pandas import scans as pandas_scans
from . import trees, variables
from .variables import Dims, Host, Labelled, Pending


def scan(request: Request, obj: Host, dim: Dims, keep_attrs: object, initial: Any) -> Any:
    """Return a scan with the dims, coords and name of `obj`."""
    dims, keep = variables.check_dims(dim, trees.dims_of(obj)), variables.keeps_attrs(keep_attrs)
    if initial is not None or request.operation.locates:
        variables.check_single(dims, request.operation.name if initial is None else "initial")
    return trees.each_node(
        obj, lambda node, path: _scan(request, node, dims, keep, trees.node_at(initial, path))
    )


def _scan(
    request: Request, obj: Labelled, dims: list[Hashable], keep: bool, initial: Any
) -> Labelled:
    def prepare(name: Hashable, variable: xr.Variable) -> Pending | None:
        own = [each for each in dims if each in variable.dims]
        if own and isinstance(obj, xr.DataArray):
            return _prepare(request, obj, variable, own, initial)
        if own and variables.has_meaning(request.operation, variable):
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
    job: Prepared | partial
    if (series := variables.as_series(variable)) is None:
        job = request.prepare(variable.data, first, initial, name="the data")
    else:
        job = partial(_scan_series, request, series, initial)

    def run() -> xr.Variable:
        data = job()
        for axis in rest:
            out = data if adapt(data, "the data").is_writable() else None
            data = request.prepare(data, axis, out=out)()
        if request.operation.result != "label":
            return variables.with_data(variable, data)
        labels, attrs = variables.labels_at(obj[dims[0]], data), variable.attrs
        if labels.dtype.kind not in "biufc":  # xarray refuses to save dates with these
            attrs = {key: attrs[key] for key in attrs if key not in ("units", "calendar")}
        return xr.Variable(variable.dims, labels, attrs)

    return run


def _scan_series(request: Request, series: Any, initial: Any) -> Any:
    plain = request._replace(operation=request.operation.unlabelled)
    result = pandas_scans.scan(plain, series, 0, False, initial)
    return result.to_numpy() if request.operation.locates else result.array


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
