"""Reduce a Series or a DataFrame."""

from typing import Any

import numpy as np
import pandas as pd

from ..._checks import has_kernel
from ..._reductions.request import Request
from . import blocks
from .blocks import Labelled
from .positions import comparable, comparable_rows, labelled, labels_at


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
    if not (request.operation.locates or has_kernel(series.dtype)):
        return _pandas_own(request, series, 0)
    result = request.prepare(comparable(blocks.only_block(series)), 0)()
    if request.operation.result == "label":
        if result < 0:
            return pd.Series(labels_at(series.index, np.array([result]))).iloc[0]
        return series.index[result]
    return result


def _reduce_columns(request: Request, frame: pd.DataFrame) -> Any:
    """Return an array with a result for each column, in their common dtype."""

    def prepare(values: Any, _: Any) -> Any:
        if request.operation.locates or has_kernel(values.dtype):
            return request.prepare(np.atleast_2d(comparable(values)), -1)
        return _pandas_own(request, pd.DataFrame(blocks.as_labelled(values), copy=False), 0).array

    results = blocks.each_block(frame, prepare)
    order = np.concatenate(blocks.columns_by_block(frame)).argsort()
    kinds = {each.dtype.kind if isinstance(each, np.ndarray) else "O" for each in results}
    if kinds <= set("iuf"):  # which NumPy and pandas promote alike
        return np.concatenate(results)[order]
    return pd.concat([pd.Series(each, dtype=each.dtype) for each in results]).array[order]


def _reduce_across(request: Request, frame: pd.DataFrame, axis: int | None) -> Any:
    """Reduce each row, or with None everything, in the columns' common dtype."""
    if request.operation.locates:
        return request.prepare(comparable_rows(frame), axis)()
    if (common := blocks.common_dtype(frame, request.operation.result == "total")) is not None:
        return request.prepare(frame.to_numpy(common), axis)()
    result = _pandas_own(request, frame, axis)
    return result if axis is None else result.array


def _pandas_own(request: Request, obj: Labelled, axis: int | None) -> Any:
    method = blocks.own_method(obj, request.operation.name, engine=request.engine == "cuda")
    return method(axis=axis, skipna=request.skipna)
