"""Reduce a Series or a DataFrame."""

from typing import Any

import numpy as np
import pandas as pd

from ..._checks import has_kernel
from ..._execution import execute
from ..._planning import Call
from ..columns import Pending
from . import blocks, frames, internals
from .blocks import Stack, unmasked
from .dtypes import column_for
from .internals import Labelled
from .positions import comparable_rows, labelled, labels_at, ranks


def reduce(call: Call, obj: Labelled, axis: int | None) -> Any:
    """Return a scalar or a Series, as pandas would. An axis of None is both."""
    operation = call.operation
    axis = 0 if axis is None and (obj.ndim == 1 or operation.locates) else axis
    if obj.empty and not operation.locates:  # nothing to compute, and pandas' own dtypes
        return getattr(obj, operation.name)(axis=axis, skipna=call.skipna)
    if obj.ndim == 1:
        return _reduce_series(call, obj)
    if axis is None:
        return _reduce_across(call, obj, None)
    if obj.shape[1 - axis] == 0:
        result = np.empty(0, np.int64)
    else:
        result = _reduce_across(call, obj, 1) if axis else _reduce_columns(call, obj)
    result = obj._constructor_sliced(result, obj.axes[1 - axis].view(), result.dtype, copy=False)
    if operation.result == "label":
        result = labelled(result, obj.axes[axis])
    return result.__finalize__(obj, method=operation.name)


def _reduce_series(call: Call, series: pd.Series) -> Any:
    work = _prepare(call, Stack([frames.only_block(series)]))
    if work is None:
        return _pandas_own(call, series, 0)
    result = work()[0]
    if call.operation.result == "label":
        if result < 0:
            return pd.Series(labels_at(series.index, np.array([result]))).iloc[0]
        return series.index[result]
    return result


def as_series(call: Call, series: pd.Series) -> pd.Series:
    """Return the total or the extreme of a Series as one of length 1, which keeps its dtype."""
    if work := _prepare(call, Stack([frames.only_block(series)])):
        return frames.as_labelled(work())
    return _pandas_own(call, series.to_frame(), 0)


def _prepare(call: Call, stack: Stack, axis: int | None = -1) -> Pending | None:
    """Return the work for a 1-D array of results, unless it is for pandas' own method."""
    call = call._replace(keepdims=True)
    column = column_for(stack.arrays[0], call.operation)
    if call.operation.locates:
        data = stack.numbers(column) if column else np.vstack(list(map(ranks, stack.arrays)))
        return Pending(call, data, axis).then(np.ravel)
    if column is None:
        return None
    work = Pending(column.adjusted(call), stack.numbers(column), axis)
    return work.then(lambda result: column.restored(*unmasked(result.ravel())))


def _reduce_columns(call: Call, frame: pd.DataFrame) -> Any:
    """Return an array with a result for each column, in their common dtype."""

    def prepare(stack: Stack) -> Any:
        if work := _prepare(call, stack):
            return work
        parts = pd.concat(map(frames.as_labelled, stack.arrays), axis=1)
        return _pandas_own(call, parts, 0).array

    stacks, results = blocks.each_stack(frame, prepare)
    order = internals.columns_in(frame, [n for stack in stacks for n in stack.blocks]).argsort()
    kinds = {each.dtype.kind if isinstance(each, np.ndarray) else "O" for each in results}
    if kinds <= set("iuf"):  # which NumPy and pandas promote alike
        return np.concatenate(results)[order]
    return pd.concat([pd.Series(each, dtype=each.dtype) for each in results]).array[order]


def _reduce_across(call: Call, frame: pd.DataFrame, axis: int | None) -> Any:
    """Reduce each row, or with None everything, in the columns' common dtype."""
    if call.operation.locates:
        return execute(call, comparable_rows(frame), axis)
    common = frames.common_dtype(frame, call.operation.result == "total")
    if has_kernel(common) and common.kind not in "mM":
        rows = Stack([frame.to_numpy(common).T])
    elif common == np.dtype(object):
        rows = None
    else:
        alike = frames.dtypes_of(frame) == {common}
        rows = Stack(
            internals.column_arrays(frame if alike else frame.astype(common)), is_copy=True
        )
    if work := rows and _prepare(call, rows, None if axis is None else 0):
        return work() if axis else work()[0]
    result = _pandas_own(call, frame, axis)
    return result if axis is None else result.array


def _pandas_own(call: Call, obj: Labelled, axis: int | None) -> Any:
    method = frames.own_method(obj, call.name, engine=call.engine == "cuda")
    return method(axis=axis, skipna=call.skipna)
