"""An accumulator's own inputs, which must hold for every batch, and those of one batch."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..._arrays import shape_of
from ..._checks import check_axis
from ..._chunked import Context
from ..._execution.keys import several_keys
from ..._execution.scalars import input_shape
from ..._hosts.host import AllNames, BatchAxis, is_name, map_inputs
from ..._hosts.pandas.inputs import has_labels
from ..._hosts.xarray.trees import dims_of
from ..._hosts.xarray.variables import check_dims
from ..._operations import Keyword, Role
from ..._operations.spans import Labels
from ..._planning import Call
from ..public import takes_names

# Each changes the form of a sum's states. With these values, it changes no result.
_NEUTRAL = {"decay": "1", "lower": "-np.inf", "upper": "np.inf"}


def with_initial(
    shared: dict[str, Any], own: dict[str, Any], initial: Any, batch: Any, facts: list[Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Add a batch's `initial` to its own keywords, or to those that all batches share.

    `facts` has what the first batch settled for each node of a tree, or for the whole.
    """
    if initial is None:
        return shared, own
    with_own = own | {"initial": initial}
    if any(each.get("stepwise") for each in facts):
        return shared, with_own
    if not has_steps(initial, batch, shared):
        return _settled(shared, initial, bool(facts)), own
    if _is_one_step(initial, batch, shared):  # so it serves in both ways, if it is the first
        return _settled(shared, initial, bool(facts)), own if facts else with_own
    return shared, with_own


def has_steps(value: Any, batch: Any, keywords: dict[str, Any]) -> bool:
    """Tell whether an input per lane has a value for each of a batch's steps."""
    if isinstance(value, Mapping):
        return any(has_steps(each, batch, keywords) for each in _parts(value))
    if isinstance(value, xr.DataArray):
        return isinstance(batch, xr.DataArray | Mapping) and _dim(batch, keywords) in value.dims
    if isinstance(value, pd.Series) and isinstance(batch, pd.DataFrame):
        if not len(batch):
            return not batch.columns.isin(value.index).any()
        return has_labels(value, batch.index) and not has_labels(value, batch.columns)
    if isinstance(value, pd.Series | pd.DataFrame) or (takes_names(batch) and _is_labelled(value)):
        return True
    own = input_shape("initial", value)
    return any(
        len(own) == ndim and own[axis] == size for ndim, axis, size in _axes(batch, keywords)
    )


def _is_labelled(value: Any) -> bool:
    """Tell whether an input is a host's own object or expression, or a name."""
    return hasattr(type(value), "cum") or isinstance(value, str)


def _is_one_step(value: Any, batch: Any, keywords: dict[str, Any]) -> bool:
    """Tell whether an array has a batch's shape only because that has a single step."""
    is_plain = not (_is_labelled(value) or isinstance(value, Mapping))
    return is_plain and all(size == 1 for *_, size in _axes(batch, keywords))


def _dim(batch: Any, keywords: dict[str, Any]) -> Any:
    return next(iter(check_dims(keywords.get("dim"), dims_of(batch))), None)


def _axes(batch: Any, keywords: dict[str, Any]) -> Iterator[tuple[int, int, int]]:
    """Yield each array's number of axes, the one that is scanned, and its size."""
    if isinstance(batch, xr.DataArray | Mapping):
        dim = _dim(batch, keywords)
        for each in (each for each in _parts(batch) if dim in each.dims):
            yield each.ndim, each.get_axis_num(dim), each.sizes[dim]
    elif hasattr(type(batch), "cum"):  # a polars frame's inputs all lie along its rows
        yield getattr(batch, "ndim", 1), 0, len(batch)
    else:
        shape = shape_of(batch, "batch") or (1,)
        yield len(shape), (axis := check_axis(keywords.get("axis", 0), len(shape))), shape[axis]


def _settled(shared: dict[str, Any], initial: Any, has_begun: bool) -> dict[str, Any]:
    """States do not include this `initial`, so another would move the runs that are under way."""
    if not has_begun:
        return shared | {"initial": copy.deepcopy(initial)}
    if (first := shared.get("initial")) is None or not _are_equal(first, initial):
        raise ValueError(
            "initial is where every group and run starts, so the first batch settles it, and that "
            f"had {'none' if first is None else 'another'}; leave it out of later ones"
        )
    return shared


def _are_equal(one: Any, other: Any) -> bool:
    one, other = (dict(e.items()) if isinstance(e, pd.Series) else e for e in (one, other))
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return set(one) == set(other) and all(_are_equal(one[key], other[key]) for key in one)
    if isinstance(one, xr.DataArray) and isinstance(other, xr.DataArray):
        return one.reset_coords(drop=True).broadcast_equals(other.reset_coords(drop=True))
    if any(isinstance(each, Mapping | xr.DataArray) for each in (one, other)):
        return False
    one, other = (
        pd.Series(np.ravel(np.array(each.tolist() if hasattr(each, "shape") else each, object)))
        for each in (one, other)
    )
    return one.equals(other)


def stepwise_as_first(
    context: Context,
    call: Call,
    batch: Any,
    axis: BatchAxis,
    shared: dict[str, Any],
    own: dict[str, Any],
) -> Call:
    """Return a call that is `stepwise` if the first batch's was, since that shapes the states."""
    given = {k: v for k, v in call.inputs.items() if call.keywords[k].role is Role.PER_LANE}
    is_stepwise = any(name in own for name in given)
    for name in given.keys() - own.keys():
        for each in _parts(given[name]):
            if has_steps(each, batch, shared) and not _is_one_step(each, batch, shared):
                if not _is_labelled(each) or _is_by_position(each, axis, context.start):
                    raise ValueError(_refusal(name) + "; give it to update")
                is_stepwise = True
    if call.operation.is_serial:  # whose states are the same either way
        return call
    first = context.before.facts.get("stepwise", is_stepwise and not context.start)
    if is_stepwise and not first:
        raise ValueError(
            "initial can have a value for each step only if the first batch's had; give that one "
            "an initial of its own shape"
        )
    if first and not given:
        raise ValueError(
            "every batch must have initial if the first had one for each step; a scalar will do"
        )
    return call._replace(stepwise=context.fact("stepwise", True)) if first else call


def in_context(
    context: Context, call: Call, shared: dict[str, Any], own: dict[str, Any], length: int
) -> Context:
    """Return a batch's context with what its own inputs mean there. Raise if they cannot go on."""
    always = [name for name in _NEUTRAL if shared.get(name) is not None]
    given = [name for name in _NEUTRAL if name in always or name in own]
    first = context.before.facts.get("recurrence", always if context.start else given)
    if differing := sorted({*first} ^ {*given}):
        raise ValueError(
            f"every batch must have {differing[0]} if the first had, and none if it had not; "
            f"give {differing[0]}={_NEUTRAL[differing[0]]} where it is to have no effect"
        )
    if given != always:
        context.fact("recurrence", given)
    turns = call.operation.turns
    if turns != context.before.facts.get("complex decay", turns and not context.start):
        raise TypeError(
            "decay must be complex in every batch or in none; write a real one as 0.5 + 0j"
        )
    if turns:
        context.fact("complex decay", True)
    names = (name for name in own if name in call.inputs)
    roles = Role.PER_LANE, Role.PER_ELEMENT
    per_element = (name for name in names if call.keywords[name].role in roles)
    return context._replace(
        by_position=[name for name in per_element if _differs_by_lane(own[name], length)]
    )


def _differs_by_lane(argument: Any, length: int) -> bool:
    """Tell whether an input may do so, and has no labels by which to move with its lanes."""
    shapes = (np.shape(each) for each in _parts(argument) if not hasattr(type(each), "cum"))
    return not is_name(argument) and any(each not in ((), (1,), (length,)) for each in shapes)


def for_batch(call: Call, shared: set[str], axis: BatchAxis, start: int) -> Call:
    """Raise if an input that all batches share has a value for each step by position."""

    def check(name: str, keyword: Keyword, value: Any) -> Any:
        if name in shared and keyword.role is Role.KEY:
            is_list = isinstance(value, list) or several_keys(value)
            keys = AllNames(value) if is_list else [value]
            if axis.labels is None or any(_is_by_position(key, axis, start) for key in keys):
                raise ValueError(_refusal(name) + "; give such keys to update")
            return keys if is_list else value
        is_times = keyword.role is Role.TIME and not isinstance(value, Labels)
        if name in shared and is_times and _is_by_position(value, axis, start):
            raise ValueError(_refusal(name) + "; give them to update as times")
        if name not in shared or keyword.role is not Role.PER_ELEMENT:
            return value
        if keyword.gap is not False:
            is_list = keyword.is_typed and isinstance(value, list | tuple)
            value = np.array(value, object) if is_list else value  # which keeps integers exact
            return _for_lanes(name, value, axis, start)
        if any(_is_by_position(each, axis, start) for each in _parts(value)):
            raise ValueError(_refusal(name) + "; give such a mask to update")
        return value

    return map_inputs(call, check)


def _for_lanes(name: str, numbers: Any, axis: BatchAxis, start: int) -> Any:
    """Return numbers in a shape whose meaning the length of a later batch cannot change."""
    if type(numbers) is dict:
        return {key: _for_lanes(name, each, axis, start) for key, each in numbers.items()}
    numbers = np.asarray(numbers) if isinstance(numbers, list | tuple | range) else numbers
    is_flat = not hasattr(type(numbers), "cum") and np.ndim(numbers) == 1
    if is_flat and min(axis.depths) > 1 and (start or len(numbers) != axis.length):
        numbers = numbers[None] if hasattr(numbers, "__dlpack__") else np.asarray(numbers)[None]
    if any(_is_by_position(each, axis, start) for each in _parts(numbers)):
        raise ValueError(
            f"{_refusal(name)}; label it as the data are or, for one {name} for each channel, "
            "give it a length of 1 along the axis, as in the shape (1, n)"
        )
    return numbers


def _refusal(name: str) -> str:
    return (
        f"an Accumulator's own {name} holds for every batch, so it cannot have a value for each "
        "step by position"
    )


def _parts(argument: Any) -> Iterator[Any]:
    if isinstance(argument, Mapping):  # as a Dataset and a tree are
        for each in argument.values():
            yield from _parts(each)
    else:
        yield argument


def _is_by_position(argument: Any, axis: BatchAxis, start: int) -> bool:
    if isinstance(argument, xr.DataArray):
        if axis.dim not in argument.dims:
            return False
        return axis.dim not in argument.indexes or _counts_again(axis, start)
    if isinstance(argument, pd.Series | pd.DataFrame):
        return _counts_again(axis, start)
    shape = () if is_name(argument) and axis.labels is not None else np.shape(argument)
    depths = {1} if len(shape) == 1 else axis.depths
    return any(len(shape) >= depth and shape[-depth] > 1 for depth in depths)


def _counts_again(axis: BatchAxis, start: int) -> bool:
    """Tell whether a later batch's labels are just its own positions."""
    labels = axis.labels
    return start > 0 and (labels is None or (isinstance(labels, pd.RangeIndex) and 0 in labels[:1]))
