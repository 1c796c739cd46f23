"""An accumulator's own `by`, `reset` and `decay`, which must hold for every batch."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from .._accessors.names import AllNames, is_name
from .._groups import several_keys
from .._scans.given import Given


class Axis(NamedTuple):
    """A batch's scanned axis."""

    length: int
    depths: set[int]  # where it lies in each array, counting from 1 for the last
    labels: pd.Index | None = None
    dim: Hashable = None


def for_batch(given: Given, shared: set[str], axis: Axis, start: int) -> Given:
    """Raise if an argument that all batches share has a value for each step by position."""
    if "by" in shared and given.by is not None:
        is_list = isinstance(given.by, list) or several_keys(given.by)
        keys = AllNames(given.by) if is_list else [given.by]
        if axis.labels is None or any(_is_by_position(key, axis, start) for key in keys):
            raise ValueError(_refusal("by") + "; give such keys to update")
        given = given._replace(by=keys) if is_list else given
    if "reset" in shared and any(
        _is_by_position(each, axis, start) for each in _parts(given.reset)
    ):
        raise ValueError(_refusal("reset") + "; give such a mask to update")
    return given._replace(decay=_for_lanes(given.decay, axis, start))


def _for_lanes(decay: Any, axis: Axis, start: int) -> Any:
    """Return `decay` in a shape whose meaning the length of a later batch cannot change."""
    if type(decay) is dict:
        return {name: _for_lanes(each, axis, start) for name, each in decay.items()}
    decay = np.asarray(decay) if isinstance(decay, list | tuple | range) else decay
    is_flat = not hasattr(type(decay), "cum") and np.ndim(decay) == 1
    if is_flat and min(axis.depths) > 1 and (start or len(decay) != axis.length):
        decay = decay[None] if hasattr(decay, "__dlpack__") else np.asarray(decay)[None]
    if any(_is_by_position(each, axis, start) for each in _parts(decay)):
        raise ValueError(
            _refusal("decay") + "; label it as the data are or, for one decay for each channel, "
            "give it a length of 1 along the axis, as in the shape (1, n)"
        )
    return decay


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


def _is_by_position(argument: Any, axis: Axis, start: int) -> bool:
    if isinstance(argument, xr.DataArray):
        if axis.dim not in argument.dims:
            return False
        return axis.dim not in argument.indexes or _counts_again(axis, start)
    if isinstance(argument, pd.Series | pd.DataFrame):
        return _counts_again(axis, start)
    shape = () if is_name(argument) and axis.labels is not None else np.shape(argument)
    depths = {1} if len(shape) == 1 else axis.depths
    return any(len(shape) >= depth and shape[-depth] > 1 for depth in depths)


def _counts_again(axis: Axis, start: int) -> bool:
    """Tell whether a later batch's labels are just its own positions."""
    labels = axis.labels
    return start > 0 and (labels is None or (isinstance(labels, pd.RangeIndex) and 0 in labels[:1]))
