"""All that is used of pandas' private API.

Its public one copies a frame of several blocks to show it as arrays, and costs more than a small
scan does.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.core.dtypes.cast import find_common_type as find_common_type

Labelled: TypeAlias = pd.Series | pd.DataFrame


def blocks(obj: Labelled) -> list[Any]:
    """Return the arrays that hold the data. The last axis of each is the index."""
    return [block.values for block in obj._mgr.blocks]


def columns_in(obj: Labelled, numbers: Sequence[int]) -> np.ndarray:
    """Return the number of each column in some of the blocks."""
    if obj.ndim == 1:
        return np.zeros(1, int)
    found = obj._mgr.blocks
    return np.concatenate([found[number].mgr_locs.as_array for number in numbers])


def with_blocks(obj: Labelled, arrays: list[Any], index: pd.Index | None = None) -> Labelled:
    """Return an object with the class and the labels of another, and new arrays in its blocks.

    They may have another length, if they come with an `index`.
    """
    old = obj._mgr
    if index is not None and obj.ndim == 1:  # whose block knows its length
        return obj._constructor(arrays[0], index, arrays[0].dtype, obj.name, copy=False)
    axes = old.axes if index is None else [obj.columns, index]
    new = [block.make_block(values) for block, values in zip(old.blocks, arrays, strict=True)]
    manager = old.from_blocks(new, [axis.view() for axis in axes])  # with names of their own
    return obj._constructor_from_mgr(manager, axes=manager.axes)


def column_arrays(frame: pd.DataFrame) -> list[Any]:
    """Return the values of each column."""
    return list(frame._iter_column_arrays())


def numeric_data(obj: Labelled) -> Labelled:
    """Return the columns that `numeric_only` keeps."""
    return obj._get_numeric_data()


def share_memory(one: pd.Series, other: pd.Series) -> bool:
    """Tell whether two Series are views of one block. Their values may still differ."""
    return one._mgr.references_same_values(other._mgr, 0)


def backing(times: Any) -> np.ndarray:
    """Return the NumPy array behind dates, durations or periods."""
    return times._ndarray


def from_backing(like: Any, data: np.ndarray) -> Any:
    """Return times or a categorical with the dtype of another, and no copy."""
    return like._from_backing_data(data)


def data_and_mask(nullable: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the two arrays behind a nullable one."""
    return nullable._data, nullable._mask


def from_parts(kind: Any, *parts: Any, **named: Any) -> Any:
    """Return an array of durations, or a nullable or sparse one, with no check and no copy."""
    return kind._simple_new(*parts, **named)
