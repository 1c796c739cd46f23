"""Scan a Series or a DataFrame."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..._checks import has_kernel
from ..._prepare import Prepared
from ..._scans.request import Request
from ..labels import positions_of
from . import blocks
from .batches import Batch
from .blocks import Labelled
from .columns import Column, column_for
from .positions import comparable_rows, labelled, ranks


def scan(
    request: Request, obj: Labelled, axis: object, numeric_only: object, initial: Any
) -> Labelled:
    """Return a scan with the labels, class and metadata of `obj`."""
    index = blocks.axis_number(axis, obj.ndim)
    obj = blocks.select(obj, numeric_only)
    if obj.ndim == 2 and initial is not None:
        initial = _align(initial, obj.axes[1 - index])
    result = _scan_rows(request, obj, initial) if index else _scan_columns(request, obj, initial)
    if request.operation.result == "label":
        result = labelled(result, obj.axes[index])
    return result.__finalize__(obj, method=request.name)


def _align(initial: Any, lanes: pd.Index) -> Any:
    """Return `initial` as a scalar, or with one value for each of `lanes`."""
    if isinstance(initial, Mapping):
        initial = pd.Series(initial, dtype=object)  # so that no integer passes through a float
    if isinstance(initial, pd.Series):
        initial = initial.iloc[positions_of(lanes, initial.index, "initial")]
    if isinstance(initial, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        initial = initial.to_numpy(None if has_kernel(initial.dtype) else object)
    elif not hasattr(initial, "shape"):
        initial = np.array(initial, object)
    if initial.shape not in ((), lanes.shape):
        raise ValueError(
            f"initial must be a scalar, a Series, a dict or {len(lanes)} values, "
            f"not of shape {initial.shape}"
        )
    return initial


def _scan_columns(request: Request, obj: Labelled, initial: Any) -> Labelled:
    per_column = obj.ndim == 2 and initial is not None and initial.ndim > 0

    def prepare(batch: Batch) -> Any:
        own = initial[batch.columns] if per_column else initial
        if column := column_for(batch.arrays[0], request.operation):
            return _prepare(request, batch, column, -1, own)
        if request.operation.locates:
            return [request.run(ranks(values), -1) for values in batch.arrays]
        # pandas refuses a dtype only by trying, so this has to run before the kernels do.
        parts = map(blocks.as_labelled, batch.arrays)
        return [blocks.only_block(_pandas_own(request, part, 0, own)) for part in parts]

    return blocks.mapped(obj, prepare)


def _prepare(request: Request, batch: Batch, column: Column, axis: int, initial: Any) -> Prepared:
    data = batch.numbers(column)
    if request.operation.locates:
        return request.prepare(data, axis).then(partial(batch.split, None))
    request = column.adjusted(request)
    fits = batch.is_copied(column) and request.result_dtype(data.dtype) == data.dtype
    start = None if initial is None else column.initial(initial)
    return request.prepare(data, axis, start, data if fits else None).then(
        partial(batch.split, column)
    )


def _scan_rows(request: Request, frame: pd.DataFrame, initial: Any) -> pd.DataFrame:
    """Scan across the columns, in their common dtype."""
    operation, out = request.operation, None
    if (
        request.dtype is not None
        and request.dtype.kind in "iu"
        and len(blocks.dtypes_of(frame)) > 1
    ):
        frame = _cast(request, frame)
    common = blocks.common_dtype(frame, request.dtype is not None)
    if operation.locates:
        values = comparable_rows(frame)
    elif not operation.takes(common) or common.kind in "mM":
        return _scan_rows_by_column(request, frame, common, initial)
    elif not blocks.is_one_array(frame) and np.can_cast(common, request.result_dtype(common)):
        # Gathering makes the only copy.
        values = out = frame.to_numpy(request.result_dtype(common), copy=True)
    else:
        values = frame.to_numpy(common)
    start = None if initial is None else Column(values, values.dtype).initial(initial)
    values = request.prepare(values, 1, start, out)()
    return frame._constructor(
        values, index=frame.index.view(), columns=frame.columns.view(), copy=False
    )


def _cast(request: Request, frame: pd.DataFrame) -> pd.DataFrame:
    """Apply `dtype` to each column, so that no integer passes through a common float."""
    alone = request._replace(exclusive=False)

    def cast(values: Any) -> Any:  # by a scan of one step
        return alone.run(values[None], 0)[0] if request.operation.takes(values.dtype) else values

    return blocks.mapped(frame, lambda batch: list(map(cast, batch.arrays)))


def _scan_rows_by_column(
    request: Request, frame: pd.DataFrame, common: Any, initial: Any
) -> pd.DataFrame:
    # Across different extension dtypes, pandas works on objects.
    alike = len(blocks.dtypes_of(frame)) == 1
    if alike or (common.kind in "mM" and isinstance(common, np.dtype)):
        arrays = blocks.column_arrays(frame if alike else frame.astype(common))
        if column := column_for(arrays[0], request.operation):
            rows = Batch(arrays, stacked=True)
            return blocks.from_columns(frame, _prepare(request, rows, column, 0, initial)())
    return _pandas_own(request, frame, 1, initial)


def _pandas_own(request: Request, obj: Labelled, axis: int, initial: Any) -> Labelled:
    method = blocks.own_method(
        obj,
        request.name,
        gaps=request.skipna and request.gaps != "keep",
        reverse=request.reverse,
        exclusive=request.exclusive,
        initial=initial is not None,
        dtype=request.dtype is not None,
        engine=request.engine == "cuda",
    )
    return method(axis=axis, skipna=request.skipna)
