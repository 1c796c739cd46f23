"""Reduce a Series or a DataFrame."""

from typing import Any

import numpy as np
import pandas as pd

from ..._checks import has_kernel
from ..._prepare import Prepared
from ..._reductions.request import Request
from . import blocks
from .batches import Batch, unmasked
from .blocks import Labelled
from .dtypes import column_for
from .positions import comparable_rows, labelled, labels_at, ranks


def reduce(request: Request, obj: Labelled, axis: object, numeric_only: object) -> Any:
    """Return a scalar or a Series, as pandas would."""
    operation = request.operation
    everything = axis is None and obj.ndim == 2 and not operation.locates
    index = None if everything else blocks.axis_number(axis, obj.ndim)
    obj = blocks.select(obj, numeric_only)
    if obj.empty and not operation.locates:  # nothing to compute, and pandas' own dtypes
        return getattr(obj, operation.name)(axis=index, skipna=request.skipna)
    if obj.ndim == 1:
        return _reduce_series(request, obj)
    if index is None:
        return _reduce_across(request, obj, None)
    if obj.shape[1 - index] == 0:
        result = np.empty(0, np.int64)
    else:
        result = _reduce_across(request, obj, 1) if index else _reduce_columns(request, obj)
    result = obj._constructor_sliced(result, obj.axes[1 - index].view(), result.dtype, copy=False)
    if operation.result == "label":
        result = labelled(result, obj.axes[index])
    return result.__finalize__(obj, method=operation.name)


def _reduce_series(request: Request, series: pd.Series) -> Any:
    work = _prepare(request, Batch([blocks.only_block(series)]))
    if work is None:
        return _pandas_own(request, series, 0)
    result = work()[0]
    if request.operation.result == "label":
        if result < 0:
            return pd.Series(labels_at(series.index, np.array([result]))).iloc[0]
        return series.index[result]
    return result


def as_series(request: Request, series: pd.Series) -> pd.Series:
    """Return the total or the extreme of a Series as one of length 1, which keeps its dtype."""
    if work := _prepare(request, Batch([blocks.only_block(series)])):
        return blocks.as_labelled(work())
    return _pandas_own(request, series.to_frame(), 0)


def _prepare(request: Request, batch: Batch, axis: int | None = -1) -> Prepared | None:
    """Return the work for a 1-D array of results, unless it is for pandas' own method."""
    request = request._replace(keepdims=True)
    column = column_for(batch.arrays[0], request.operation)
    if request.operation.locates:
        data = batch.numbers(column) if column else np.vstack(list(map(ranks, batch.arrays)))
        return request.prepare(data, axis).then(np.ravel)
    if column is None:
        return None
    work = column.adjusted(request).prepare(batch.numbers(column), axis)
    return work.then(lambda result: column.restored(*unmasked(result.ravel())))


def _reduce_columns(request: Request, frame: pd.DataFrame) -> Any:
    """Return an array with a result for each column, in their common dtype."""

    def prepare(batch: Batch) -> Any:
        if work := _prepare(request, batch):
            return work
        parts = pd.concat(map(blocks.as_labelled, batch.arrays), axis=1)
        return _pandas_own(request, parts, 0).array

    batches, results = blocks.each_batch(frame, prepare)
    order = np.concatenate([batch.columns for batch in batches]).argsort()
    kinds = {each.dtype.kind if isinstance(each, np.ndarray) else "O" for each in results}
    if kinds <= set("iuf"):  # which NumPy and pandas promote alike
        return np.concatenate(results)[order]
    return pd.concat([pd.Series(each, dtype=each.dtype) for each in results]).array[order]


def _reduce_across(request: Request, frame: pd.DataFrame, axis: int | None) -> Any:
    """Reduce each row, or with None everything, in the columns' common dtype."""
    if request.operation.locates:
        return request.prepare(comparable_rows(frame), axis)()
    common = blocks.common_dtype(frame, request.operation.result == "total")
    if has_kernel(common) and common.kind not in "mM":
        rows = Batch([frame.to_numpy(common).T])
    elif common == np.dtype(object):
        rows = None
    else:
        alike = blocks.dtypes_of(frame) == {common}
        rows = Batch(blocks.column_arrays(frame if alike else frame.astype(common)), stacked=True)
    if work := rows and _prepare(request, rows, None if axis is None else 0):
        return work() if axis else work()[0]
    result = _pandas_own(request, frame, axis)
    return result if axis is None else result.array


def _pandas_own(request: Request, obj: Labelled, axis: int | None) -> Any:
    method = blocks.own_method(obj, request.operation.name, engine=request.engine == "cuda")
    return method(axis=axis, skipna=request.skipna)
