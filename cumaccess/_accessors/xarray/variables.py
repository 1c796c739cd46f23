"""What every method does with the dims, the variables and the attrs of an xarray object."""

from collections.abc import Callable, Hashable, Iterable
from types import EllipsisType
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from ... import _engines
from ..._arrays import adapt
from ..._checks import blame, check_flag
from ..labels import with_missing

Labelled: TypeAlias = xr.DataArray | xr.Dataset
Dims: TypeAlias = Hashable | Iterable[Hashable] | EllipsisType | None
# Work that has passed every check. Calling it returns the result.
Pending: TypeAlias = Callable[[], xr.DataArray]


def skips(skipna: bool | None) -> bool:
    """Return the argument `skipna`. None is the default of xarray's own methods."""
    return True if skipna is None else skipna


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


def each_variable(
    dataset: xr.Dataset, prepare: Callable[[xr.DataArray], Pending | None]
) -> dict[Hashable, xr.Variable]:
    """Check all data variables, then return the results of those for which there is work."""
    pending = {}
    for name, array in dataset.data_vars.items():
        try:
            pending[name] = prepare(array)
        except (TypeError, ValueError) as error:
            blame(error, f"variable {name!r}")
            raise
    return {name: work().variable for name, work in pending.items() if work}


def with_data(array: xr.DataArray, data: Any) -> xr.DataArray:
    """Return new data with an array's labels."""
    if isinstance(array.variable, xr.IndexVariable):  # which cannot be written to
        return xr.DataArray(data, array.coords, array.dims, array.name, array.attrs)
    result = array.copy(deep=False, data=data)
    result.encoding = {}  # how the input was packed into a file does not suit new values
    return result


def finished(result: Labelled, keep_attrs: bool) -> Labelled:
    """Return a new object, with its own and its data variables' attrs cleared if need be."""
    if not keep_attrs:
        result.attrs = {}
        for name in result.data_vars if isinstance(result, xr.Dataset) else ():
            result[name].attrs = {}
    return result


def labels_at(coordinate: xr.DataArray, positions: Any) -> Any:
    """Return the labels at some positions. On a GPU, only numbers can stay beside them."""
    labels = with_missing(coordinate.values) if (positions < 0).any() else coordinate.values
    if np.isscalar(positions):
        positions = np.asarray(positions)
    elif labels.dtype.kind in "biuf":
        labels = np.asarray(labels, like=positions)
    else:
        positions = _engines.to_numpy(adapt(positions, "positions")).reshape(positions.shape)
    return labels[positions.ravel()].reshape(positions.shape)
