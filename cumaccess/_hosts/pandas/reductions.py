"""Reduce a Series or a DataFrame along whole axes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..._checks import has_kernel
from ..._execution import execute
from ..._planning import Call
from ..columns import Column, Pending, unmasked
from ..reductions import counting, min_count, own_keywords, picked
from . import blocks, frames, internals
from .blocks import Stack
from .dtypes import column_for
from .internals import Labelled
from .positions import comparable_rows, labelled, labels_at
from .scans import stand_in, with_columns


def reduce(call: Call, obj: Labelled, axis: int | None) -> Any:
    """Return a scalar or a Series, as pandas would. An axis of None is both."""
    result = _reduce(call, obj, axis)
    if not min_count(call):
        return result
    return at_least(call, obj, result, _reduce(counting(call), obj, axis))


def at_least(call: Call, obj: Labelled, result: Any, counts: Any) -> Any:
    """Make the results for an object missing that have had fewer values than `min_count`."""
    if isinstance(result, Labelled):
        return result.where(counts.to_numpy(np.int64) >= min_count(call))
    if counts >= min_count(call):
        return result
    return getattr(obj.iloc[:0], call.name)(min_count=1) if obj.ndim == 1 else np.float64(np.nan)


def _reduce(call: Call, obj: Labelled, axis: int | None) -> Any:
    operation = call.operation
    axis = 0 if axis is None and (obj.ndim == 1 or operation.locates) else axis
    if operation.infers_dtypes:
        check_one_axis(obj, axis)
    elif obj.empty and operation.moves_values:
        obj = _with_a_gap(obj, axis)
    elif obj.empty and operation.result == "count":
        return np.int64(0) if obj.ndim == 1 or axis is None else obj.count(axis=axis)
    elif obj.empty and not operation.locates:  # nothing to compute, and pandas' own dtypes
        return getattr(obj, operation.name)(axis=axis, skipna=call.skipna)
    if obj.ndim == 1:
        return _reduce_series(call, obj)
    if axis is None and operation.moves_values:  # row by row
        return _reduce_series(call, _reduce(call, obj, 1))
    if axis is None:
        return _reduce_across(call, obj, None)
    if obj.shape[1 - axis] == 0 and not (axis and operation.infers_dtypes):
        result = np.empty(0, np.int64)
    else:
        result = _reduce_across(call, obj, 1) if axis else _reduce_columns(call, obj)
    result = obj._constructor_sliced(result, obj.axes[1 - axis].view(), result.dtype, copy=False)
    if operation.result == "label":
        result = labelled(result, obj.axes[axis])
    return result.__finalize__(obj, method=operation.name)


def check_one_axis(obj: Labelled, axis: int | None) -> None:
    """Raise if a user's operator is to take both axes, which have no order."""
    if axis is None and obj.ndim == 2:
        raise ValueError("axis must be 0 or 1 for an operator, not None")


def for_stack(call: Call, obj: Labelled, stack: Stack) -> Call:
    """Return a call with the operands for some of an object's columns."""
    if obj.ndim == 1 or not call.operation.infers_dtypes:
        return call
    columns = internals.columns_in(obj, stack.blocks)
    return with_columns(call, columns if stack.ndim == 2 else columns[0])


def transposed(call: Call) -> Call:
    """Return a call with a frame's operands transposed."""
    return with_columns(call, slice(None), down=False)


def _with_a_gap(obj: Labelled, axis: int | None) -> Labelled:
    """Give the empty axes among those that are reduced one missing value."""
    for each in range(obj.ndim):
        if axis in (None, each) and not obj.shape[each]:
            obj = obj.set_axis(pd.RangeIndex(0), axis=each).reindex([0], axis=each)
    return obj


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
    """Return the result for a Series as one of length 1, which keeps its dtype."""
    if work := _prepare(call, Stack([frames.only_block(series)])):
        return frames.as_labelled(work())
    return _pandas_own(call, series.to_frame(), 0)


def _prepare(call: Call, stack: Stack, axis: int | None = -1) -> Pending | None:
    """Return the work for a 1-D array of results, unless the dtype has no kernel."""
    call = call._replace(keepdims=True)
    if not call.operation.keeps_masks:
        return without_dtype(call, stack, axis).then(np.ravel)
    if (column := column_for(stack.arrays[0], call.operation)) is None:
        return None
    work = Pending(column.adjusted(call), stack.numbers(column), axis)
    return work.then(lambda result: column.restored(*unmasked(result.ravel())))


def without_dtype(call: Call, stack: Stack, axis: int | None = -1) -> Pending:
    """Return the work for positions or counts, which are int64 for data of any dtype."""
    if column := column_for(stack.arrays[0], call.operation):
        return Pending(column.adjusted(call), stack.numbers(column), axis)
    stand_ins = stack._replace(arrays=[stand_in(each, call) for each in stack.arrays])
    return Pending(call, stand_ins.numbers(Column(np.dtype(float))), axis)


def _reduce_columns(call: Call, frame: pd.DataFrame) -> Any:
    """Return an array with a result for each column, in their common dtype."""

    def prepare(stack: Stack) -> Any:
        if work := _prepare(for_stack(call, frame, stack), stack):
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
    if call.operation.result == "count":
        return execute(call, stand_in(frame, call), axis)
    if call.operation.moves_values:
        common = frames.exact_dtype(frame)
    else:
        common = frames.common_dtype(frame, call.operation.result != "value")
    if has_kernel(common) and common.kind not in "mM":
        rows = Stack([frame.to_numpy(common).T])
    elif common == np.dtype(object):
        rows = None
    else:
        alike = frames.dtypes_of(frame) == {common}
        rows = Stack(
            internals.column_arrays(frame if alike else frame.astype(common)), is_copy=True
        )
    if work := rows and _prepare(transposed(call), rows, None if axis is None else 0):
        return work() if axis else work()[0]
    result = _pandas_own(call, frame, axis)
    return result if axis is None else result.array


def _pandas_own(call: Call, obj: Labelled, axis: int | None) -> Any:
    if call.operation.moves_values:  # for which pandas has no method
        return _picked(call, obj, axis or 0)
    return own_method(call, obj)(axis=axis, skipna=call.skipna, **own_keywords(call))


def own_method(call: Call, obj: Labelled) -> Callable[..., Any]:
    """Return pandas' own reduction, for data without a kernel, or raise."""
    if call.operation.infers_dtypes:
        raise TypeError(
            f"{call.name} needs real numbers in NumPy, nullable or Arrow form, not "
            f"{frames.describe_dtypes(obj)}"
        )
    return frames.own_method(obj, call.name, engine=call.engine == "cuda")


def _picked(call: Call, obj: Labelled, axis: int) -> Any:
    if obj.ndim == 1:
        return picked(call, frames.only_block(obj), 0)[0]
    if axis:
        found = picked(call, obj.to_numpy(object), 1)[:, 0]
        return frames.as_labelled(found).astype(frames.exact_dtype(obj))
    found = [picked(call, each, 0) for each in internals.column_arrays(obj)]
    return pd.concat(map(frames.as_labelled, found))
