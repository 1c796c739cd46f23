"""What every method does with the dims, the variables and the attrs of an xarray object."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from types import EllipsisType
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from cumaccess_kernels.dtypes import has_nan, kind_of

from ..._arrays import is_lazy
from ..._checks import check_flag
from ..._execution.keys import values_of
from ..._execution.transfers import on_host
from ..._operations import Operation
from ..._planning import Call
from ..columns import blaming
from ..labels import fit_floats, with_missing
from ..pandas import rounding as pandas_rounding
from ..pandas.dtypes import column_for
from .attrs import Attrs, encoding_of
from .internals import with_variables

Labelled: TypeAlias = xr.DataArray | xr.Dataset
Dims: TypeAlias = Hashable | Iterable[Hashable] | EllipsisType | None
Work: TypeAlias = Callable[[], xr.Variable]  # which has passed every check
# Takes a variable with its name, and returns the work on it, if any.
Prepare: TypeAlias = Callable[[Hashable, xr.Variable], Work | None]


def keeps_attrs(keep_attrs: object) -> bool:
    """Return the argument `keep_attrs`."""
    if keep_attrs is None:
        return xr.get_options()["keep_attrs"] is not False
    return check_flag("keep_attrs", keep_attrs)


def is_single(dim: Dims, known: tuple[Hashable, ...]) -> bool:
    """Tell whether the argument `dim` is one name."""
    if dim is None or dim is ...:
        return False
    return (
        isinstance(dim, str)
        or not isinstance(dim, Iterable)
        or (isinstance(dim, tuple) and dim in known)
    )


def check_dims(dim: Any, known: tuple[Hashable, ...]) -> list[Hashable]:
    """Return the names that the argument `dim` stands for."""
    if dim is None or dim is ...:
        return list(known)
    dims = [dim] if is_single(dim, known) else list(dim)
    for each in dims:
        if each not in known:
            raise ValueError(f"dim must be among {known}, not {each!r}")
    if len(set(dims)) < len(dims):
        raise ValueError(f"dim must name each dimension once, not {dims}")
    return dims


def check_single(dims: list[Hashable], asker: str) -> None:
    """Raise unless there is exactly one dimension."""
    if len(dims) != 1:
        raise ValueError(f"{asker} needs a single dim, not {dims}")


def each_variable(dataset: xr.Dataset, prepare: Prepare) -> dict[Hashable, xr.Variable]:
    """Check all data variables, then return the results of those for which there is work."""
    found = dataset.data_vars.variables.items()  # a DataArray each would be slow
    pending = {name: blaming(f"variable {name!r}", prepare, name, each) for name, each in found}
    return {name: blaming(f"variable {name!r}", work) for name, work in pending.items() if work}


def with_data(variable: xr.Variable, data: Any, attrs: Attrs) -> xr.Variable:
    """Return a result with the dims of the variable that it came from."""
    if isinstance(data, pd.arrays.DatetimeArray):  # which keeps its time zone only as an index
        data = pd.DatetimeIndex(data)
    return xr.Variable(variable.dims, data, attrs, encoding_of(variable))


def as_series(variable: xr.Variable) -> pd.Series | None:
    """Return a variable that holds one of pandas' own arrays, such as Int64, as a Series."""
    if isinstance(variable.dtype, np.dtype) or variable.ndim > 1:
        return None
    if variable.ndim == 0:  # xarray makes such an array without an axis, which pandas cannot read
        return pd.Series(variable.values.reshape(1))
    return pd.Series(getattr(variable.data, "array", variable.data), copy=False)


def has_meaning(operation: Operation, variable: xr.Variable) -> bool:
    """Tell whether an operation is for a variable's sort of values."""
    if operation.reads == "validity":
        return True
    if (series := as_series(variable)) is not None:
        return column_for(series.array, operation) is not None or series.dtype.kind in "biuf"
    return kind_of(variable.dtype) in operation.kinds


def holds_numbers(variable: xr.Variable) -> bool:
    """Tell whether a variable is known to hold numbers, in whatever form."""
    if (series := as_series(variable)) is not None:
        return pandas_rounding.holds_numbers(values_of(series))
    if variable.dtype == object:
        return not is_lazy(variable.data) and pandas_rounding.holds_numbers(variable.values)
    return kind_of(variable.dtype) in "iufc"


def in_same_shape(obj: Labelled, prepare: Prepare, keep_attrs: bool) -> Labelled:
    """Return `obj` with new values in the variables for which there is work."""
    if isinstance(obj, xr.Dataset):
        return finished(with_variables(obj, each_variable(obj, prepare)), keep_attrs)
    work = prepare(obj.name, obj.variable)
    if work is None:
        return finished(obj.copy(), keep_attrs)
    new = work()
    if isinstance(obj.variable, xr.IndexVariable) or not isinstance(new.dtype, np.dtype):
        result = xr.DataArray(new, obj.coords, name=obj.name)
    else:
        result = obj.copy(deep=False, data=new.data)  # unlike the constructor, it shares the coords
    result.attrs, result.encoding = new.attrs, new.encoding
    return finished(result, keep_attrs)


def finished(result: Labelled, keep_attrs: bool) -> Labelled:
    """Return a new object, with its own and its data variables' attrs cleared if need be."""
    if not keep_attrs:
        result.attrs = {}
        for variable in (
            result.data_vars.variables.values() if isinstance(result, xr.Dataset) else ()
        ):
            variable.attrs = {}
    return result


def for_numpy(positions: Any) -> Any:
    """Return positions as an array that NumPy's functions take. JAX's would cut them to 32 bits."""
    return positions if hasattr(positions, "__array_function__") else np.asarray(positions)


def mapped(function: Callable[[Any, Any], Any], data: Any, constant: Any, dtype: Any) -> Any:
    """Return `function(data, constant)`, which is on the host, and lazy if the data are."""
    if not is_lazy(data):
        return function(data, constant)
    from ..._chunked.dask import maps

    return maps.mapped(function, data, constant, np.empty((0,) * data.ndim, dtype))


def may_skip(call: Call, variable: xr.Variable) -> bool:
    """Tell whether a lane may have nothing but skipped values."""
    return call.skipna and isinstance(variable.dtype, np.dtype) and has_nan(variable.dtype)


def labels_at(coordinate: xr.DataArray, positions: Any, may_lack: bool) -> Any:
    """Return the labels at some positions. On a GPU, only numbers can stay beside them.

    Lazy labels need their dtype before the positions are known, so ask if they `may_lack` one.
    """
    is_numpy = isinstance(coordinate.dtype, np.dtype)
    labels = coordinate.values if is_numpy else coordinate.to_index().array
    positions = for_numpy(positions)
    take: Callable[[Any, Any], Any] = _take
    if may_lack if is_lazy(positions) else (positions < 0).any():
        if is_numpy and not fit_floats(labels):
            take = partial(_take_present, coordinate.dims[0])
        else:
            labels = with_missing(labels)
    if not is_numpy and (positions.ndim != 1 or is_lazy(positions)):  # pandas' have one axis
        labels = np.asarray(labels, object)
    if not is_lazy(positions):
        return take(positions, labels)
    from ..._chunked.dask import maps

    return maps.mapped(take, positions, labels, _take(np.zeros_like(positions._meta), labels))


def _take_present(dim: Hashable, positions: Any, labels: np.ndarray) -> Any:
    """Take integer labels that cannot become floats, and so cannot be missing."""
    if (positions < 0).any():
        raise ValueError(
            f"a label along {dim!r} is missing, which takes float64, and that cannot hold these "
            "integers exactly; use argmin or argmax, or cast the coordinate to object"
        )
    return _take(positions, labels)


def _take(positions: Any, labels: Any) -> Any:
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "biuf":
        labels = np.asarray(labels, like=for_numpy(positions))
    else:
        positions = on_host(positions, "positions")
    found = labels[positions.ravel()]
    return found if positions.ndim == 1 else found.reshape(positions.shape)
