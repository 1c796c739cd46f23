"""Scan a Series or a DataFrame. The inputs have no names or labels any more."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..._chunked import Context
from ..._execution import execute, results
from ..._operations import Keyword, Role
from ..._operations.totals import SUM
from ..._planning import Call
from ..columns import Column, Pending, keeps_dtype, lacks_keys
from ..host import map_inputs
from ..labels import record_labels, without_na
from ..moves import Gather
from . import blocks, chunks, frames, internals
from .blocks import SMALL, Stack
from .dtypes import column_for, encoded
from .internals import Labelled
from .positions import comparable_rows, labelled, ranks

# So few short blocks of NumPy's are quicker to scan at once than to check and stack first.
_FEW, _PLAIN = 8, {np.ndarray}


def scan(call: Call, obj: Labelled, axis: int, context: Context | None) -> Labelled:
    """Return a scan with the labels, class and metadata of `obj`."""
    result = _scan_rows(call, obj) if axis else scan_columns(call, obj, context and context.of(0))
    if call.operation.result == "label":
        if context:
            record_labels(context, obj.index)
        if not context or context.writes_output:
            result = labelled(result, obj.axes[axis], context)
    return result.__finalize__(obj, method=call.name)


def scan_columns(call: Call, obj: Labelled, context: Context | None) -> Labelled:
    """Scan down the columns. Labels come as positions."""
    if not (call.inputs or context):
        values = internals.blocks(obj)
        is_plain = set(map(type, values)) == _PLAIN
        if call.operation.moves_values:
            is_plain = is_plain and all(each.dtype != bool for each in values)
        if is_plain and len(values) <= _FEW and len(obj.index) <= SMALL:
            with suppress(TypeError, ValueError):  # which the long way explains
                return internals.with_blocks(obj, [execute(call, each, -1) for each in values])
    return _scan_stacks(call, obj, context)


def _scan_stacks(call: Call, obj: Labelled, context: Context | None) -> Labelled:
    operation = call.operation

    def for_columns(columns: Any) -> tuple[Call, Context | None]:
        if obj.ndim == 1:
            return call, context
        # Each column has its own states, since chunks may differ in their blocks.
        owners, by_lane = np.atleast_1d(columns).tolist(), np.ndim(columns) == 1
        own = context and context._replace(owners=owners, by_lane=by_lane)
        return with_columns(call, columns), own

    def gather(columns: Any, values: Any, number: int) -> Any:
        own, place = for_columns(columns[number])
        return Gather(own, values, 0, place)()

    def prepare(stack: Stack) -> Any:
        own, place, column = call, context, column_for(stack.arrays[0], operation)
        dtype = stack.arrays[0].dtype
        if operation.moves_values and (column is None or _may_gain_gaps(dtype, call, context)):
            return stack.map_columns(partial(gather, internals.columns_in(obj, stack.blocks)))
        if call.inputs or context:
            columns = internals.columns_in(obj, stack.blocks)
            own, place = for_columns(columns if stack.ndim == 2 else columns[0])
        return (
            _prepare(own, stack, column, -1, place)
            if column
            else _without_kernel(own, stack, place)
        )

    def is_slow(stack: Stack) -> bool:
        """Tell whether there may be masks to unpack or chunks to join."""
        values = stack.arrays[0]
        return not isinstance(values, np.ndarray) and bool(column_for(values, operation))

    if context and not context.writes_output:
        blocks.each_stack(obj, prepare)
        return obj
    # Keys, contexts and further results are shared, and the current GPU is this thread's.
    is_apart = not (call.inputs or context or call.engine == "cuda" or results.are_several())
    return blocks.mapped(obj, prepare, is_slow if is_apart else None)


def _may_gain_gaps(dtype: Any, call: Call, context: Context | None = None) -> bool:
    """Tell whether bools may have to become objects, where the kernels would make floats."""
    lacks_fill = call.reach is not None and any(call.reach) and "fill_value" not in call.inputs
    return dtype == np.dtype(bool) and (context is not None or lacks_fill or lacks_keys(call))


def with_columns(call: Call, columns: Any, down: bool = True) -> Call:
    """Return a frame's inputs for one column, or with a row for each of some, as blocks have."""

    def part(name: str, keyword: Keyword, value: Any) -> Any:
        if keyword.role is Role.PER_LANE and down and value.ndim == 1:
            return value[np.atleast_1d(columns)]
        if keyword.role is Role.SCALAR or not isinstance(value, np.ndarray) or value.ndim < 2:
            return value
        if value.shape[1] > 1:
            return value.T[columns]
        return value[:, 0] if np.isscalar(columns) else value.T

    return map_inputs(call, part)


def _prepare(
    call: Call, stack: Stack, column: Column, axis: int, context: Context | None = None
) -> Pending:
    data = stack.numbers(column)
    call = column.adjusted(call)
    if not call.operation.keeps_masks:
        return Pending(call, data, axis, context).then(partial(stack.split, None))
    fits = stack.is_copied(column) and call.result_dtype(data.dtype) == data.dtype
    out = data if fits and keeps_dtype(call, column.masked) else None
    work = Pending(encoded(call, column, stack.arrays[0]), data, axis, context, out)
    if out is None:
        column.place(work.task)
    return work.then(partial(stack.split, column))


def _without_kernel(call: Call, stack: Stack, context: Context | None) -> Any:
    operation = call.operation
    if context and operation.locates:
        raise TypeError(
            f"{call.name} across partitions or batches needs numbers, dates or ordered "
            f"categories, not {stack.arrays[0].dtype}"
        )
    if not operation.keeps_masks:
        stand_ins = stack._replace(arrays=[stand_in(each, call) for each in stack.arrays])
        return _prepare(call, stand_ins, Column(np.dtype(float)), -1, context)
    # pandas refuses a dtype only by trying, so this has to run before the kernels do.
    parts = list(map(frames.as_labelled, stack.arrays))
    if not context:
        return [frames.only_block(_pandas_own(call, part, 0)) for part in parts]
    _pandas_own(call, parts[0].iloc[:0], 0)
    return chunks.by_pandas(call, stack, context) if len(parts[0]) else stack.arrays


def stand_in(values: Any, call: Call) -> np.ndarray:
    """Return numbers that have all that an operation reads of some values without a kernel."""
    if call.operation.reads == "order":
        return ranks(values)
    if call.operation.reads == "validity":
        return np.where(pd.isna(values), np.float32(np.nan), np.float32(0))
    truths = without_na(values, False)
    call.operation.check_source(truths.dtype, call.name)
    return (truths != 0) & (truths == truths)


def _scan_rows(call: Call, frame: pd.DataFrame) -> pd.DataFrame:
    """Scan across the columns, in their common dtype."""
    operation, out = call.operation, None
    if call.dtype is not None and call.dtype.kind in "iu" and len(frames.dtypes_of(frame)) > 1:
        frame = _cast(call, frame)
    if operation.moves_values:
        common = frames.exact_dtype(frame)
        if _may_gain_gaps(common, call):
            frame, common = frame.astype(object), np.dtype(object)
    else:
        common = frames.common_dtype(frame, _beyond_pandas(call) or call.dtype is not None)
    if operation.locates:
        values = comparable_rows(frame)
    elif not operation.keeps_masks and not operation.takes(common):
        values = np.column_stack([stand_in(each, call) for each in internals.column_arrays(frame)])
    elif not operation.takes(common) or common.kind in "mM":
        return _scan_rows_by_column(call, frame, common)
    elif (
        len(internals.blocks(frame)) > 1
        and keeps_dtype(call)
        and np.can_cast(common, call.result_dtype(common))
    ):
        # Gathering makes the only copy.
        values = out = frame.to_numpy(call.result_dtype(common), copy=True)
    else:
        values = frame.to_numpy(common)
    values = execute(encoded(call, Column(values.dtype), values), values, 1, out)
    return frame._constructor(
        values, index=frame.index.view(), columns=frame.columns.view(), copy=False
    )


def _has_method(call: Call) -> bool:
    return call.operation.ufunc is not None and hasattr(pd.Series, call.name)


def _beyond_pandas(call: Call) -> bool:
    """Tell whether pandas has no such scan, so that its rules for mixed rows do not apply."""
    return not _has_method(call) or call.is_segmented


def _cast(call: Call, frame: pd.DataFrame) -> pd.DataFrame:
    """Apply `dtype` to each column, so that no integer passes through a common float."""
    total = call.operation if call.operation.ufunc else SUM
    alone = call._replace(operation=total, exclusive=False, inputs={})

    def cast(values: Any) -> Any:  # by a scan of one step
        return execute(alone, values[None], 0)[0] if call.operation.takes(values.dtype) else values

    return blocks.mapped(frame, lambda stack: list(map(cast, stack.arrays)))


def _scan_rows_by_column(call: Call, frame: pd.DataFrame, common: Any) -> pd.DataFrame:
    # Across different extension dtypes, pandas' own methods work on objects.
    alike = len(frames.dtypes_of(frame)) == 1
    if alike or _beyond_pandas(call) or (common.kind in "mM" and isinstance(common, np.dtype)):
        columns = internals.column_arrays(frame if alike else frame.astype(common))
        if column := column_for(columns[0], call.operation):
            rows, own = Stack(columns, is_copy=True), with_columns(call, slice(None), down=False)
            return frames.from_columns(frame, _prepare(own, rows, column, 0)())
    if call.operation.moves_values:
        values = Gather(call, frame.to_numpy(object), 1)()
        return frame._constructor(values, *frame.axes, dtype=object, copy=False).astype(common)
    return _pandas_own(call, frame, 1)


def _pandas_own(call: Call, obj: Labelled, axis: int) -> Labelled:
    if call.operation.has_window or not hasattr(pd.Series, call.name):
        dtypes, times = frames.describe_dtypes(obj), " or times" * ("M" in call.operation.kinds)
        raise TypeError(
            f"{call.name} needs real numbers{times} in NumPy, nullable or Arrow form, "
            f"not {dtypes}. {frames.LEAVE_OUT}"
        )
    method = frames.own_method(
        obj,
        call.name,
        exclusive=call.exclusive,
        gaps=call.skipna and call.gaps != "keep",
        reverse=call.reverse,
        dtype=call.dtype is not None,
        engine=call.engine == "cuda",
        **dict.fromkeys(call.inputs, True),
    )
    return method(axis=axis, skipna=call.skipna)
