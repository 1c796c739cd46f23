"""A Series or a DataFrame that is one chunk of a longer one: a partition, or a batch."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.core.dtypes.cast import find_common_type

from ..._chunks import Link
from ..._chunks.states import LastValue, States, widens
from ..._scans.request import Request
from . import blocks
from .batches import Batch
from .blocks import Labelled
from .dtypes import column_of


def conformed(request: Request, obj: Labelled, link: Link) -> Labelled:
    """Return a chunk in the dtypes of the first. Raise unless it has the same columns."""
    columns = None if obj.ndim == 1 else obj.columns
    first = link.fact("columns", columns)
    if (first is None) != (columns is None) or not (first is None or first.equals(columns)):
        old, new = ("a Series" if each is None else each.tolist() for each in (first, columns))
        raise ValueError(f"the columns must stay the same, {old}, not become {new}")
    if request.operation.result == "count":  # whose states are alike for all data
        return obj
    own = [obj.dtype] if obj.ndim == 1 else obj.dtypes.tolist()
    for number, (dtype, wanted) in enumerate(zip(own, link.fact("dtypes", own), strict=True)):
        states = link.before.states.get((number, "main"))
        if isinstance(states, States) and widens(wanted, states.dtype):
            wanted = states.dtype
        if _alike(dtype, wanted) or widens(wanted, dtype):
            continue
        if obj.ndim == 1:
            return _cast(obj, wanted, "the data")
        obj = obj.copy(deep=False)
        obj.isetitem(number, _cast(obj.iloc[:, number], wanted, f"column {obj.columns[number]!r}"))
    return obj


def _alike(one: Any, other: Any) -> bool:
    if isinstance(one, pd.CategoricalDtype) or isinstance(other, pd.CategoricalDtype):
        return type(one) is type(other) and one == other
    return one == other or not any(column_of(_no_values(each)) for each in (one, other))


def _no_values(dtype: Any) -> Any:
    return blocks.only_block(pd.Series([], dtype=dtype))


def _cast(values: pd.Series, dtype: Any, subject: str) -> pd.Series:
    if values.size and not _holds(dtype, values.dtype):
        raise TypeError(f"{subject} must stay {dtype!r} throughout, not turn into {values.dtype!r}")
    return values.astype(dtype)


def _holds(dtype: Any, other: Any) -> bool:
    return not isinstance(dtype, pd.CategoricalDtype) and find_common_type([dtype, other]) == dtype


def for_batch(link: Link, batch: Batch) -> Link:
    """Return the link for some columns. Each has its own states, since chunks differ in blocks."""
    by_lane = batch.stacked or batch.arrays[0].ndim == 2
    return link._replace(owners=batch.columns.tolist(), by_lane=by_lane)


def by_pandas(request: Request, batch: Batch, link: Link) -> list[Any]:
    """Scan a batch that has no kernel by pandas' own method, from the last results so far."""
    owners, results = iter(link.owners), []

    def scan(values: Any) -> Any:
        series, own = blocks.as_labelled(values), link.of(next(owners))
        nothing = LastValue(series.iloc[:0].copy(), request.name, request.skipna)
        if link.own is not None:
            own.record(nothing.after(nothing.scan(series)))
        (before,) = own.earlier() or [nothing]
        return blocks.only_block(before.scan(series)) if link.shows else values

    for values in batch.arrays:
        results.append(scan(values) if values.ndim == 1 else np.stack(list(map(scan, values))))
    return results
