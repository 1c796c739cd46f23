"""The dims and the labels that the groups of a reduction have in xarray."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ..._execution.keys import Groups
from .. import cells
from . import attrs
from .internals import with_new_dims


class NewDims(NamedTuple):
    """The dims that take the place of the reduced one."""

    coords: dict[Hashable, xr.Variable]  # one for each key
    cells: np.ndarray  # with an axis for each, as in `cells.py`


def new_dims(
    groups: Groups, others: set[Hashable], find: Callable[[Hashable], xr.DataArray | None]
) -> NewDims:
    """Give each key a dim, beside some `others`. `find` looks a key up by its name."""
    levels, found = cells.as_product(groups)
    names = ["group" if each.name is None else each.name for each in levels]
    for name in names:
        if name in others or names.count(name) > 1:
            raise ValueError(
                f"each key becomes a dim of the result, so needs a name of its own, not {name!r}; "
                "give it as a DataArray with another name"
            )
    coords = {
        name: xr.Variable([name], _as_labels(level), attrs.of_groups(find(name)))
        for name, level in zip(names, levels, strict=True)
    }
    return NewDims(coords, found)


def in_place_of(dim: Hashable, new: NewDims, source: Any, data: Any) -> Any:
    """Return the reduced data of a DataArray, or of a Dataset's Variable, as one."""
    axis = source.get_axis_num(dim)
    result = xr.Variable((*source.dims[:axis], *new.coords, *source.dims[axis + 1 :]), data)
    if isinstance(source, xr.Variable):  # in xarray's own order
        return result.transpose(
            *((*new.coords, ...) if len(new.coords) < 2 else (..., *new.coords))
        )
    return with_new_dims(source, result, dim, new.coords)


def _as_labels(level: pd.Index) -> Any:
    """Text is NumPy's objects in xarray."""
    return level.astype(object) if isinstance(level.dtype, pd.StringDtype) else level
