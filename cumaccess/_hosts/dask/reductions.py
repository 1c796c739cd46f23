"""Reduce a dask Series or DataFrame, by merging what each partition makes of each column."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cumaccess_kernels.dtypes import kind_of

from ..._checks import Axes
from ..._chunked import reductions as parts
from ..._chunked.graph import Key, Layer, task
from ..._planning import Call
from ..columns import Column
from ..pandas import frames, reductions
from ..pandas.blocks import Stack, unmasked
from ..pandas.dtypes import column_for
from ..pandas.host import Frame, select
from ..pandas.positions import labelled
from .internals import ReductionStep, planned, sample_of


class _Values(NamedTuple):
    """Reduces a column to one value. Reducing several of those again gives the same as at once."""

    call: Call

    def of(self, series: pd.Series) -> pd.Series:
        return reductions.as_series(self.call, series)

    def merge(self, found: list[pd.Series], starts: Any) -> pd.Series:
        return reductions.as_series(_again(self.call), pd.concat(found))

    def finish(self, found: pd.Series) -> pd.Series:
        return found


class _Totals(NamedTuple):
    """The same by way of states, where a total in its own dtype would round or overflow."""

    call: Call
    column: Column
    dtype: Any

    def of(self, series: pd.Series) -> parts.Part:
        values = frames.only_block(series.astype(self.dtype))
        return parts.part_of(self.call, Stack([values]).numbers(self.column), Axes([0]))

    def merge(self, found: list[parts.Part], starts: Any) -> parts.Part:
        return parts.merged(self.call, found)

    def finish(self, found: parts.Part) -> pd.Series:
        result = self.column.restored(*unmasked(parts.finished(self.call, found)))
        return frames.as_labelled(result)


class _Positions(NamedTuple):
    """Reduces a column to the row of its extreme, if it has one, and the position of that."""

    call: Call

    def of(self, series: pd.Series) -> tuple[pd.Series, np.ndarray]:
        found = np.array([reductions.reduce(self.call, series, 0)] if len(series) else [], int)
        return series.take(found[found >= 0]), found[found >= 0]

    def merge(self, found: list[Any], starts: Any) -> tuple[pd.Series, np.ndarray]:
        rows, chosen = self.of(pd.concat([rows for rows, _ in found if len(rows)] or [found[0][0]]))
        positions = [own + start for (_, own), start in zip(found, starts, strict=False)]
        return rows, np.concatenate(positions)[chosen]

    def finish(self, found: Any) -> Any:
        return found


def _again(call: Call) -> Call:
    """Return the call for reducing results. A total that is missing is not to be skipped."""
    return call._replace(skipna=False) if call.operation.result == "total" else call


def _reducer(call: Call, values: Any) -> Any:
    if call.operation.locates:
        return _Positions(call._replace(operation=call.operation.unlabelled))
    column = column_for(values, call.operation)
    if column and call.operation.result == "total" and kind_of(column.dtype) in "fcm":
        return _Totals(column.adjusted(call), column, values.dtype)
    return _Values(call)


class _Reduction(NamedTuple):
    """What the tasks of one call share. A part is a count of rows, and each column's result."""

    call: Call
    axis: int | None
    empty: Any  # the frame, without its rows
    reducers: list[Any]

    def part(self, partition: Any) -> tuple[int, list[Any]]:
        pairs = zip(self.reducers, _columns(partition), strict=True)
        return len(partition), [each.of(series) for each, series in pairs if len(partition)]

    def merge(self, found: list[tuple[int, list[Any]]]) -> tuple[int, list[Any]]:
        starts = np.cumsum([0, *(rows for rows, _ in found if rows)])
        by_column = zip(*(results for rows, results in found if rows), strict=True)
        pairs = zip(self.reducers, by_column, strict=False)
        return int(starts[-1]), [each.merge(list(results), starts) for each, results in pairs]

    def result(self, found: list[tuple[int, list[Any]]]) -> Any:
        call, empty, (rows, results) = self.call, self.empty, self.merge(found)
        if not (rows and results):
            return reductions.reduce(call, empty, self.axis)
        results = [each.finish(own) for each, own in zip(self.reducers, results, strict=True)]
        if call.operation.locates:
            return self._located(results)
        if empty.ndim == 1:
            return results[0].iloc[0]
        row = pd.concat([each.reset_index(drop=True) for each in results], axis=1)
        return reductions.reduce(_again(call), row.set_axis(empty.columns, axis=1), self.axis)

    def _located(self, results: list[tuple[pd.Series, np.ndarray]]) -> Any:
        names = [None] if self.empty.ndim == 1 else self.empty.columns
        found = pd.Series([own[0] if len(own) else -1 for _, own in results], names, np.int64)
        if self.call.operation.result == "label":
            first, *rest = [rows.index for rows, _ in results if len(rows)] or [self.empty.index]
            found = labelled(((found >= 0).cumsum() - 1).where(found >= 0, -1), first.append(rest))
        return found.iloc[0] if self.empty.ndim == 1 else found


def _columns(obj: Any) -> list[pd.Series]:
    return [obj] if obj.ndim == 1 else [series for _, series in obj.items()]


def reduce(call: Call, frame: Any, axis: object, numeric_only: object) -> Any:
    """Return a lazy scalar or Series, for the rows or for both axes."""
    meta = Frame(sample_of(frame), axis, numeric_only).apply(call._replace(engine="cpu"))
    empty = select(frame._meta, numeric_only)
    frame = frame if empty.shape == frame._meta.shape else frame[list(empty.columns)]
    meta = meta.iloc[:0] if isinstance(meta, pd.Series) else meta
    return planned(
        ReductionStep, frame, call.name, meta, _build, (call, None if axis is None else 0, empty)
    )


def _build(layer: Layer, partitions: list[Key], settings: tuple[Call, int | None, Any]) -> None:
    call, axis, empty = settings
    reducers = [_reducer(call, frames.only_block(each)) for each in _columns(empty)]
    work = _Reduction(call, axis, empty, reducers)
    found = [layer.add("part", key[1:], task(work.part), key) for key in partitions]
    layer.add("", (0,), task(work.result), layer.gathered((), found, task(work.merge)))
