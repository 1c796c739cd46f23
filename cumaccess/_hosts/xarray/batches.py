"""An xarray object that is one batch of a longer one, laid out as the first batch was."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..._chunked import Context
from ..._execution.keys import values_of
from ..._execution.keys.listing import as_index
from ..._planning import Call
from ..labels import among_labels, order_of
from ..pandas import casts
from .variables import Labelled, as_series, with_data


def in_first_order(obj: Labelled, context: Context) -> Labelled:
    """Return a batch with its dims and lanes in the first one's order, or else the batch itself."""
    facts = context.before.facts
    for name, variable in data_variables(obj).items():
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


def check_alike(obj: Labelled, dim: Hashable, context: Context) -> None:
    """Raise unless a batch has the first one's variables, with their dims, units and lanes."""
    found = {name: each for name, each in data_variables(obj).items() if dim in each.dims}
    _forget_metadata(obj, context)
    dims = {name: each.dims for name, each in found.items()}
    if (first := context.fact("dims", dims)) != dims:
        old, new = (each.get("", each) for each in (first, dims))
        raise ValueError(f"the variables and their dims must stay {old}, not become {new}")
    for name, variable in found.items():
        units = variable.attrs.get("units")
        if isinstance(units, str) and (first := context.fact(("units", name), units)) != units:
            raise ValueError(
                f"the units of {name or 'the data'} must stay {first!r}, not become {units!r}"
            )
    lanes = {each for own in dims.values() for each in own} - {dim}
    for lane in lanes:
        _check_same(context, ("labels", lane), obj.get_index(lane), f"the labels along {lane!r}")
    for name, each in obj.coords.variables.items():
        if each.dims and lanes.issuperset(each.dims) and name not in obj.indexes:
            _check_same(context, ("coordinate", name), _flat(each), f"the coordinate {name!r}")


def data_variables(obj: Labelled) -> dict[Hashable, xr.Variable]:
    """Return the variables that are data. A DataArray's has the name ""."""
    return dict(obj.data_vars.variables) if isinstance(obj, xr.Dataset) else {"": obj.variable}


def _flat(coordinate: xr.Variable) -> pd.Index:
    return as_index(coordinate.transpose(*sorted(coordinate.dims, key=str)).values.ravel())


def _check_same(context: Context, name: Hashable, labels: pd.Index, subject: str) -> None:
    first = context.fact(name, labels if name in context.before.facts else labels.copy(deep=True))
    if not (first.equals(labels) or first.tolist() == labels.tolist()):
        raise ValueError(f"{subject} must stay the same, or name each lane once in another order")


def _forget_metadata(obj: Labelled, context: Context) -> None:
    """Drop the states of CF metadata, such as bounds, which a stored accumulator may have."""
    if context.before.facts.pop("has metadata", False):
        before = context.before_all()
        dims = before.facts["dims"]
        before.facts["dims"] = {name: dims[name] for name in dims if name not in obj.coords}
        before.states = {k: v for k, v in before.states.items() if k[0] not in obj.coords}


def _claim_unnamed(context: Context) -> None:
    """Give a variable of pandas' dtypes its states, which had the owner 0 before format 3."""
    before, (owner,) = context.before_all(), context.owners
    if not before.facts["has unnamed states"]:
        raise ValueError("the stored accumulator had one state for all variables of pandas' dtypes")
    before.states = {(owner if k == 0 else k, step): v for (k, step), v in before.states.items()}
    before.facts["has unnamed states"] = False


def like_first(call: Call, variable: xr.Variable, context: Context) -> xr.Variable:
    """Return a variable in the dtype that it had at first, if that or its own is one of pandas'."""
    name, facts = ("dtype", *context.owners), context.before.facts
    is_pandas = not isinstance(facts.get(name, variable.dtype), np.dtype)
    if "has unnamed states" in facts and is_pandas and not context.earlier():
        _claim_unnamed(context)
    if not call.operation.has_typed_states:
        return variable
    wanted = casts.wanted_dtype(context.fact(name, variable.dtype), context)
    is_numpy = isinstance(wanted, np.dtype) and isinstance(variable.dtype, np.dtype)
    if is_numpy or variable.ndim != 1 or casts.goes_on(wanted, variable.dtype):
        return variable
    series = pd.Series(variable.values) if (own := as_series(variable)) is None else own
    series = casts.like_earlier(call.operation, series, wanted, context, "the data")
    context.before.facts[name] = series.dtype
    return with_data(variable, values_of(series), variable.attrs)


def labels_of(obj: Labelled, dim: Hashable, context: Context) -> pd.Index:
    """Return a batch's labels. With no coordinate, they count on from the earlier batches."""
    if dim in obj.coords:
        return obj[dim].to_index()
    return pd.RangeIndex(context.start, context.start + obj.sizes[dim])


def coordinate_for(
    obj: Labelled, dim: Hashable, positions: np.ndarray, context: Context
) -> tuple[xr.DataArray, Any]:
    """Return labels that include those of earlier batches, and the positions among them."""
    own = labels_of(obj, dim, context)
    positions, labels = among_labels(positions, own, context)
    if labels is own and dim in obj.coords:
        return obj[dim], positions
    kind = obj[dim].dtype.kind
    values = np.array(labels.tolist(), kind) if kind in "SU" else labels
    return xr.DataArray(values, dims=[dim]), positions
