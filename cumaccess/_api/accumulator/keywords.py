"""An accumulator's own inputs, which must hold for every batch."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..._execution.keys import several_keys
from ..._hosts.host import AllNames, BatchAxis, is_name, map_inputs
from ..._operations import Keyword, Role
from ..._operations.spans import Labels
from ..._planning import Call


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
