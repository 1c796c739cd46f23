"""A Series or a DataFrame that is one chunk of a longer one: a partition, or a batch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._chunked import Context
from ..._planning import Call
from ..labels import check_labelled, order_of
from . import casts, frames
from .blocks import Stack
from .internals import Labelled

_BOOL, _FLOAT, _OBJECT = np.dtype(bool), np.dtype(float), np.dtype(object)


def like_first(call: Call, obj: Labelled, chosen: Labelled, context: Context) -> Labelled:
    """Return the columns that `numeric_only` has `chosen`, as the first chunk had them."""
    first = context.before.facts.get("columns") if context.is_batch else None
    if not (chosen is obj or obj.ndim == 1 or first is None or first.equals(chosen.columns)):
        # A blank column has no dtype to go by, so it goes as it did at first.
        is_blank, columns = obj.isna().all().to_numpy(), obj.columns
        chosen = obj.loc[:, np.where(is_blank, columns.isin(first), columns.isin(chosen.columns))]
    chosen = _in_first_order(chosen, context)
    return _in_first_dtypes(call, chosen, context) if call.operation.has_typed_states else chosen


def _in_first_order(obj: Labelled, context: Context) -> Labelled:
    """Return a chunk with its columns in the order of the first's. Raise unless it has the same."""
    columns = None if obj.ndim == 1 else obj.columns
    first = context.fact("columns", columns)
    if first is not None and columns is not None:
        if first.equals(columns):
            return obj
        if context.is_batch and (order := order_of(first, columns)) is not None:
            check_labelled(context)
            return obj.iloc[:, order]
    elif first is columns:
        return obj
    old, new = ("a Series" if each is None else each.tolist() for each in (first, columns))
    raise ValueError(
        f"the columns must stay the same, {old}, not become {new}. With numeric_only, so must "
        "those that hold numbers: give the reader a dtype for any that may start out blank"
    )


def _in_first_dtypes(call: Call, obj: Labelled, context: Context) -> Labelled:
    """Return a chunk in the dtypes of the first, or in those that its states can go on in."""
    own = [obj.dtype] if obj.ndim == 1 else obj.dtypes.tolist()
    is_unknown = context.is_batch and not len(obj)  # as `read_csv` leaves the dtypes of no rows
    dtypes = list(
        context.fact("dtypes", [_FLOAT if is_unknown and e == _OBJECT else e for e in own])
    )
    for number, dtype in enumerate(own):
        wanted = casts.wanted_dtype(dtypes[number], context.of(number))
        if call.operation.moves_values and wanted == _BOOL != dtype:
            wanted = _OBJECT  # as pandas holds bools with gaps
        if casts.goes_on(wanted, dtype):
            continue
        column = obj if obj.ndim == 1 else obj.iloc[:, number]
        subject = "the data" if obj.ndim == 1 else f"column {column.name!r}"
        cast = casts.like_earlier(call.operation, column, wanted, context.of(number), subject)
        if obj.ndim == 1:
            obj = cast.__finalize__(obj)
        else:
            obj = obj.copy(deep=False)
            obj.isetitem(number, cast)
        if context.is_batch:
            dtypes[number] = cast.dtype
            context.before.facts["dtypes"] = dtypes
    return obj


class LastResult(NamedTuple):
    """Stands for the states of a column that goes to pandas' own method: its last result."""

    values: pd.Series
    method: str
    skipna: bool

    @property
    def nbytes(self) -> int:
        """The size of the value."""
        return self.values.nbytes

    def scan(self, values: pd.Series) -> pd.Series:
        """Scan the values that follow."""
        joined = pd.concat([self.values, values], ignore_index=True) if self.values.size else values
        return getattr(joined, self.method)(skipna=self.skipna).iloc[self.values.size :]

    def after(self, results: pd.Series) -> "LastResult":
        """Return the last of these later results."""
        results = results.dropna() if self.skipna else results
        return self._replace(values=results.iloc[-1:].copy()) if results.size else self

    def then(self, later: Sequence["LastResult"], *_: object) -> "LastResult":
        """Take in later chunks."""
        last = self
        for each in later:
            last = last.after(last.scan(each.values)) if each.values.size else last
        return last


def by_pandas(call: Call, stack: Stack, context: Context) -> list[Any]:
    """Scan a stack that has no kernel by pandas' own method, from the last results so far."""

    def scan(values: Any, number: int) -> Any:
        series, own = frames.as_labelled(values), context.of(context.owners[number])
        nothing = LastResult(series.iloc[:0].copy(), call.name, call.skipna)
        if context.own is not None:
            own.record("main", nothing.after(nothing.scan(series)))
        (before,) = own.earlier() or [nothing]
        return frames.only_block(before.scan(series)) if context.writes_output else values

    return stack.map_columns(scan)
