"""Scan the variables of a DataArray or a Dataset."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from types import EllipsisType
from typing import Any, TypeAlias

import xarray as xr

from .._checks import blame, check_flag
from .._prepare import prepare
from .._request import Request
from .labels import positions_of

Labelled: TypeAlias = xr.DataArray | xr.Dataset
Dims: TypeAlias = Hashable | Iterable[Hashable] | EllipsisType | None


def scan(request: Request, obj: Labelled, dim: Dims, keep_attrs: object, initial: Any) -> Labelled:
    """Return a scan with the dims, coords and name of `obj`."""
    dims = _check_dims(dim, tuple(obj.dims))
    if keep_attrs is None:
        keep_attrs = xr.get_options()["keep_attrs"] is not False
    keep = check_flag("keep_attrs", keep_attrs)
    if initial is not None and len(dims) != 1:
        raise ValueError(f"initial needs a single dim, not {dims}")
    result: Labelled
    if isinstance(obj, xr.DataArray):
        result = _prepare_array(request, obj, dims, initial)()
    else:
        jobs = {}
        for name, array in obj.data_vars.items():
            own = [each for each in dims if each in array.dims]
            if own and array.dtype.kind in request.operation.kinds:
                try:
                    jobs[name] = _prepare_array(request, array, own, _entry(initial, name))
                except (TypeError, ValueError) as error:
                    blame(error, f"variable {name!r}")
                    raise
        result = obj.assign({name: job().variable for name, job in jobs.items()})
    if not keep:
        result.attrs = {}
        for name in result.data_vars if isinstance(result, xr.Dataset) else ():
            result[name].attrs = {}
    return result


def _check_dims(dim: Dims, known: tuple[Hashable, ...]) -> list[Hashable]:
    if dim is None or dim is ...:
        return list(known)
    single = (
        isinstance(dim, str)
        or not isinstance(dim, Iterable)
        or (isinstance(dim, tuple) and dim in known)
    )
    dims: list[Any] = [dim] if single else list(dim)  # type: ignore[arg-type]
    for each in dims:
        if each not in known:
            raise ValueError(f"dim must be among {known}, not {each!r}")
    if len(set(dims)) < len(dims):
        raise ValueError(f"dim must name each dimension once, not {dims}")
    return dims


def _entry(initial: Any, name: Hashable) -> Any:
    """Return one variable's `initial`, which a Dataset or a dict gives by name."""
    if not isinstance(initial, Mapping):
        return initial
    if name not in initial:
        raise ValueError("initial must have an entry for every variable that is scanned")
    return initial[name]


def _prepare_array(
    request: Request, array: xr.DataArray, dims: list[Hashable], initial: Any
) -> Callable[[], xr.DataArray]:
    if not dims:
        return array.copy
    if isinstance(array.variable, xr.IndexVariable):  # which cannot be written to
        array = xr.DataArray(array.values, array.coords, array.dims, array.name, array.attrs)
    first, *rest = array.get_axis_num(dims)
    if isinstance(initial, xr.DataArray):
        initial = _align(initial, array, dims[0])
    job = prepare(request, array.data, first, initial, name="the data")

    def run() -> xr.DataArray:
        data = job()
        for axis in rest:
            prepare(request, data, axis, out=data)()
        result = array.copy(deep=False, data=data)
        result.encoding = {}  # how the input was packed into a file does not suit its totals
        return result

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
