"""Reduce the rows of a Series or a DataFrame by group or by period."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..._execution.keys.table import steps_by_row
from ..._execution.launches import of_nothing
from ..._operations import Operation
from ..._planning import Call
from .. import cells
from ..columns import Pending
from ..naming import in_time_order
from ..reductions import counting, min_count, own_keywords, picked
from . import blocks, frames, internals, reductions
from .blocks import Stack
from .dtypes import column_for
from .internals import Labelled
from .positions import labelled

_NULLABLE = pd.arrays.BooleanArray, pd.arrays.IntegerArray, pd.arrays.FloatingArray


def reduce(call: Call, obj: Labelled) -> Labelled:
    """Return what `groupby` or `resample` would."""
    index, places = cells.as_rows(call.inputs["by"])

    def reduced(call: Call) -> Labelled:
        if call.operation.infers_dtypes and places is not None:
            return blocks.mapped(obj, partial(_with_identity, call, obj, places), index=index)
        return spread(call.operation, of_groups(call, obj), index, places)

    result = reduced(call)
    if call.operation.result == "label":
        result = labelled(result, obj.index)
    if min_count(call):
        result = reductions.at_least(call, obj, result, reduced(counting(call)))
    return result.__finalize__(obj, method="groupby")


def reduce_in_order(call: Call, obj: Labelled, axis: int | None) -> Any:
    """Return the reduction of all rows, whose one group gives them an order."""
    order, ungrouped = call.inputs["by"].order, call.with_inputs(by=None)
    if order is None:
        return reductions.reduce(ungrouped, obj, axis)
    if call.operation.infers_dtypes:  # whose operands have to follow the rows
        reductions.check_one_axis(obj, axis)
        result = reduce(call, obj).iloc[0]
        return result if obj.ndim == 1 else result.rename(None)
    result = reductions.reduce(ungrouped, obj.take(order), axis)
    if call.operation.result != "position":
        return result
    positions = np.append(order, -1)
    return positions[result] if obj.ndim == 1 else result.map(positions.__getitem__)


def of_groups(call: Call, obj: Labelled) -> Labelled:
    """Return a row for each in the groups' table. Labels come as positions."""
    rows = pd.RangeIndex(len(call.inputs["by"].table.ends))
    return blocks.mapped(obj, partial(_prepare, call, obj), index=rows)


def _with_identity(call: Call, obj: Labelled, places: np.ndarray, stack: Stack) -> Any:
    """Add the empty periods to the work, since only its plan knows a user's result for those."""
    work = _prepare(call, obj, stack)
    fill = of_nothing(work.plan.main.one_run)
    return work.then(lambda found: [_taken(each, places, fill) for each in found])


def _prepare(call: Call, obj: Labelled, stack: Stack) -> Any:
    operation, call = call.operation, reductions.for_stack(call, obj, stack)
    if not operation.keeps_masks:
        work = reductions.without_dtype(call, stack).then(partial(stack.split, None))
        return work if operation.locates else work.then(partial(_as_counts, stack.arrays[0]))
    if column := column_for(stack.arrays[0], operation):
        work = Pending(column.adjusted(call), stack.numbers(column), -1)
        return work.then(partial(stack.split, column))
    if operation.moves_values:
        return [picked(call, each, each.ndim - 1) for each in stack.arrays]
    by = in_time_order(call.inputs["by"])  # in which strings are joined
    steps, rows = steps_by_row(by.table, by.factorized)
    return [_pandas_own(call, frames.as_labelled(each).iloc[steps], rows) for each in stack.arrays]


def _as_counts(values: Any, counts: list[np.ndarray]) -> list[Any]:
    """As in pandas, the counts of a nullable or an Arrow column are such a column too."""
    if isinstance(values.dtype, pd.ArrowDtype):
        return [pd.array(each, "int64[pyarrow]") for each in counts]
    return [pd.array(each, "Int64") for each in counts] if isinstance(values, _NULLABLE) else counts


def _pandas_own(call: Call, part: Labelled, rows: np.ndarray) -> Any:
    """Return the results for one block, as one."""
    reductions.own_method(call, part)
    result = getattr(part.groupby(rows), call.name)(**own_keywords(call))
    if not call.skipna:  # which pandas 2 does not take
        result = result.mask(part.isna().astype(bool).groupby(rows).any())
    is_object = frames.dtypes_of(part) == {np.dtype(object)}  # for which it goes column by column
    return result.to_numpy().T if is_object else frames.only_block(result)


def spread(
    operation: Operation,
    result: Labelled,
    index: pd.Index,
    places: np.ndarray | None,
    fill: Any = None,
) -> Labelled:
    """Give the results of the groups their labels, and add those of the empty periods.

    Those are the `fill`, if the operation does not tell.
    """
    arrays = internals.blocks(result)
    if places is not None:
        arrays = [
            _with_empty(operation, each, places) if fill is None else _taken(each, places, fill)
            for each in arrays
        ]
    return internals.with_blocks(result, arrays, index)


def _with_empty(operation: Operation, values: Any, places: np.ndarray) -> Any:
    fill: Any = None
    if operation.locates:
        fill = -1
    elif operation.neutral:
        fill = operation.ufunc.identity if operation.ufunc else 0
        if values.dtype.kind == "m":
            fill = pd.Timedelta(0)
        elif values.dtype != object and pd.api.types.is_string_dtype(values.dtype):
            fill = ""
    elif values.dtype == bool:
        values = values.astype(float)
    return _taken(values, places, fill)


def _taken(values: Any, places: np.ndarray, fill: Any) -> Any:
    if values.ndim == 1 and not isinstance(values, np.ndarray):
        return values.take(places, allow_fill=True, fill_value=fill)
    axis = values.ndim - 1
    return pd.api.extensions.take(values, places, axis, allow_fill=True, fill_value=fill)
