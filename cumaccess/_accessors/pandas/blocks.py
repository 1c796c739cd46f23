"""A Series or a DataFrame as arrays, block by block.

This module and `dtypes` use pandas' internals. Its public API copies a frame of several blocks to
show it as arrays, and costs more than a small scan does.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.exceptions import AxisError
from pandas.core.dtypes.cast import find_common_type

from ..._checks import blame, check_axis, check_flag, has_kernel
from ..._several import call_all, run_all
from .batches import Batch

Labelled: TypeAlias = pd.Series | pd.DataFrame

_AXIS_NAMES = {"index": 0, "rows": 0, "columns": 1}
_REFUSALS = (TypeError, ValueError, NotImplementedError)
_SMALL = 1 << 14  # a block of so few elements is quicker to copy than to make a call for

_Prepare: TypeAlias = Callable[[Batch], Any]
_IsFree: TypeAlias = Callable[[Batch], bool] | None


def axis_number(axis: object, ndim: int) -> int:
    """Return an axis that may be given by name."""
    if not isinstance(axis, str):
        return check_axis(0 if axis is None else axis, ndim)
    names = [name for name, index in _AXIS_NAMES.items() if index < ndim]
    if axis not in names:
        raise AxisError(f"axis must be an integer or one of {names}, not {axis!r}")
    return _AXIS_NAMES[axis]


def select(obj: Labelled, numeric_only: object) -> Labelled:
    """Apply the argument `numeric_only`."""
    if not check_flag("numeric_only", numeric_only):
        return obj
    if obj.ndim == 1 and not pd.api.types.is_numeric_dtype(obj.dtype):
        raise TypeError(f"numeric_only=True needs a Series of numbers, not of {obj.dtype}")
    return obj._get_numeric_data()


def _batches(obj: Labelled) -> list[Batch]:
    """Return the blocks in groups that are worth one call each."""
    blocks = obj._mgr.blocks
    if len(blocks) <= 2 or len(obj) > _SMALL:
        return [Batch([block.values], [block.mgr_locs]) for block in blocks]
    groups: dict[Any, list[Any]] = {}
    for block in blocks:
        values = block.values
        is_small = values.ndim == 1 or values.size <= _SMALL
        # Categories such as [0, 1] and [False, True] count as equal dtypes.
        joins = is_small and not isinstance(values, pd.Categorical)
        groups.setdefault(values.dtype if joins else id(block), []).append(block)
    return [
        Batch([each.values for each in group], [each.mgr_locs for each in group], len(group) > 1)
        for group in groups.values()
    ]


def each_batch(
    obj: Labelled, prepare: _Prepare, is_free: _IsFree = None
) -> tuple[list[Batch], list[Any]]:
    """Return the batches of blocks, and their results.

    `prepare` returns a `Prepared`, to be run once all have been checked, or else the result itself.
    """
    batches, parts = prepared(obj, prepare, is_free)
    return batches, run_all(parts)


def prepared(
    obj: Labelled, prepare: _Prepare, is_free: _IsFree = None
) -> tuple[list[Batch], list[Any]]:
    """Return the batches of blocks, and what `prepare` makes of each.

    `is_free` tells for which of them that takes long, and may be done on another thread.
    """
    batches = _batches(obj)
    if is_free and len(batches) > 1 and len(obj) > _SMALL:
        calls = [partial(prepare, batch) for batch in batches]
        sizes = [batch.arrays[0].size for batch in batches]
        with suppress(*_REFUSALS):  # of which the first is found again below
            return batches, call_all(calls, sizes, list(map(is_free, batches)))
    return batches, [_blaming(obj, batch, prepare) for batch in batches]


def _blaming(obj: Labelled, batch: Batch, prepare: _Prepare) -> Any:
    try:
        return prepare(batch)
    except _REFUSALS as error:
        if obj.ndim == 1:
            raise
        failure = error
    if batch.stacked:  # find the block at fault
        for array, place in zip(batch.arrays, batch.places, strict=True):
            _blaming(obj, Batch([array], [place]), prepare)
    names = ", ".join(map(repr, obj.columns[batch.columns[:5]]))
    blame(failure, f"column {names}{', ...' * (len(batch.columns) > 5)}")
    raise failure


def mapped(obj: Labelled, prepare: _Prepare, is_free: _IsFree = None) -> Labelled:
    """Return an object with the class and the labels of `obj`, and new values in its blocks.

    They are the results of `each_batch`: a list for each batch, with an array for each of its own.
    """
    new: dict[int, Any] = {}
    for batch, results in zip(*each_batch(obj, prepare, is_free), strict=True):
        new.update(zip(map(id, batch.places), results, strict=True))
    in_order = iter([new[id(block.mgr_locs)] for block in obj._mgr.blocks])
    manager = obj._mgr.apply(lambda _: next(in_order))
    if manager.axes[-1] is obj.index:  # before pandas 3, so that renaming one would rename both
        manager.axes = [axis.view() for axis in manager.axes]
    return obj._constructor_from_mgr(manager, axes=manager.axes)


def column_arrays(frame: pd.DataFrame) -> list[Any]:
    """Return the values of each column."""
    return list(frame._iter_column_arrays())


def from_columns(like: pd.DataFrame, arrays: list[Any]) -> pd.DataFrame:
    """Return a frame with the class and the labels of another."""
    frame = like._constructor(dict(enumerate(arrays)), index=like.index.view(), copy=False)
    frame.columns = like.columns.view()
    return frame


def as_labelled(values: Any) -> Labelled:
    """Return a block's values as a Series or a DataFrame."""
    holder = pd.Series if values.ndim == 1 else pd.DataFrame
    return holder(values.T, dtype=values.dtype, copy=False)


def only_block(obj: Labelled) -> Any:
    """Undo `as_labelled`."""
    (block,) = obj._mgr.blocks
    return block.values


def dtypes_of(frame: pd.DataFrame) -> set[Any]:
    """Return the different dtypes of the columns."""
    return {block.dtype for block in frame._mgr.blocks} or {np.dtype(float)}


def common_dtype(frame: pd.DataFrame, bool_is_number: bool) -> Any:
    """Return the dtype for working across the columns.

    To pandas, bool and numbers have only `object` in common.
    """
    dtypes = dtypes_of(frame)
    if bool_is_number and all(has_kernel(each) and each.kind in "biufc" for each in dtypes):
        return np.result_type(*dtypes)
    return find_common_type(list(dtypes))


def is_one_array(frame: pd.DataFrame) -> bool:
    """Tell whether `to_numpy` can give a view."""
    return len(frame._mgr.blocks) <= 1


def share_memory(one: pd.Series, other: pd.Series) -> bool:
    """Tell whether two Series are views of one block. Their values may still differ."""
    return one._mgr.references_same_values(other._mgr, 0)


def describe_dtypes(obj: Labelled) -> str:
    """List the different dtypes, for an error."""
    return " with ".join(sorted({str(block.dtype) for block in obj._mgr.blocks}))


def own_method(obj: Labelled, name: str, **beyond_pandas: bool) -> Callable[..., Any]:
    """Return pandas' own method, for data without a kernel, if no keyword is in use beyond it."""
    for keyword, used in beyond_pandas.items():
        if used:
            dtypes = describe_dtypes(obj)
            raise TypeError(
                f"data of dtype {dtypes} goes to pandas' own {name}, which has no {keyword}; "
                "convert it to one dtype of numbers or, for minima and maxima, of dates or "
                "ordered categories"
            )
    return getattr(obj, name)
