"""An xarray object that is one batch of a longer one, laid out as the first batch was."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..._chunks import Link
from ..._groups import values_of
from ..._groups.listing import as_index
from ..labels import order_of
from ..pandas import casts
from .variables import Labelled, as_series, with_data


def in_first_order(obj: Labelled, link: Link) -> Labelled:
    """Return a batch with its dims and lanes in the first one's order, or else the batch itself."""
    facts = link.before.facts
    for name, variable in _variables(obj).items():
        dims = facts.get("dims", {}).get(name, variable.dims)
        if dims != variable.dims and set(dims) == set(variable.dims):
            is_one = isinstance(obj, xr.DataArray)
            obj = obj.transpose(*dims) if is_one else obj.assign({name: variable.transpose(*dims)})
    for lane in obj.dims:
        if ("labels", lane) in facts and (order := _order_along(obj, lane, facts)) is not None:
            obj = obj.isel({lane: order})
    return obj


def _order_along(obj: Labelled, lane: Hashable, facts: dict[Hashable, Any]) -> np.ndarray | None:
    """Return where the first batch's lanes lie, by their index or else by their coordinates."""
    if lane in obj.indexes:
        return order_of(facts["labels", lane], obj.indexes[lane])
    own = obj.coords.variables
    names = [name for name in own if own[name].dims == (lane,) and ("coordinate", name) in facts]
    if not names:
        return None
    first = [facts["coordinate", name] for name in names]
    return order_of(*map(pd.MultiIndex.from_arrays, (first, [_flat(own[name]) for name in names])))


def check_alike(obj: Labelled, dim: Hashable, link: Link) -> None:
    """Raise unless a batch has the first one's variables, with their dims, units and lanes."""
    found = {name: each for name, each in _variables(obj).items() if dim in each.dims}
    _forget_metadata(obj, link)
    dims = {name: each.dims for name, each in found.items()}
    if (first := link.fact("dims", dims)) != dims:
        old, new = (each.get("", each) for each in (first, dims))
        raise ValueError(f"the variables and their dims must stay {old}, not become {new}")
    for name, variable in found.items():
        units = variable.attrs.get("units")
        if isinstance(units, str) and (first := link.fact(("units", name), units)) != units:
            raise ValueError(
                f"the units of {name or 'the data'} must stay {first!r}, not become {units!r}"
            )
    lanes = {each for own in dims.values() for each in own} - {dim}
    for lane in lanes:
        _check_same(link, ("labels", lane), obj.get_index(lane), f"the labels along {lane!r}")
    for name, each in obj.coords.variables.items():
        if each.dims and lanes.issuperset(each.dims) and name not in obj.indexes:
            _check_same(link, ("coordinate", name), _flat(each), f"the coordinate {name!r}")


def _variables(obj: Labelled) -> dict[Hashable, xr.Variable]:
    return dict(obj.data_vars.variables) if isinstance(obj, xr.Dataset) else {"": obj.variable}


def _flat(coordinate: xr.Variable) -> pd.Index:
    return as_index(coordinate.transpose(*sorted(coordinate.dims, key=str)).values.ravel())


def _check_same(link: Link, name: Hashable, labels: pd.Index, subject: str) -> None:
    first = link.fact(name, labels if name in link.before.facts else labels.copy(deep=True))
    if not (first.equals(labels) or first.tolist() == labels.tolist()):
        raise ValueError(f"{subject} must stay the same, or name each lane once in another order")


def _forget_metadata(obj: Labelled, link: Link) -> None:
    """Drop the states of CF metadata, such as bounds, which a stored accumulator may have."""
    before = link.before
    if before.facts.pop("has metadata", False):
        dims = before.facts["dims"]
        before.facts["dims"] = {name: dims[name] for name in dims if name not in obj.coords}
        before.states = {k: v for k, v in before.states.items() if k[0] not in obj.coords}


def in_first_dtype(variable: xr.Variable, link: Link) -> xr.Variable:
    """Return a variable in the dtype that it had at first, if that or its own is one of pandas'."""
    name = "dtype", *link.owners
    wanted = casts.wanted_dtype(link.fact(name, variable.dtype), link)
    is_numpy = isinstance(wanted, np.dtype) and isinstance(variable.dtype, np.dtype)
    if is_numpy or variable.ndim != 1 or casts.goes_on(wanted, variable.dtype):
        return variable
    series = pd.Series(variable.values) if (own := as_series(variable)) is None else own
    series = casts.like_earlier(series, wanted, link, "the data")
    link.before.facts[name] = series.dtype
    return with_data(variable, values_of(series), variable.attrs)
