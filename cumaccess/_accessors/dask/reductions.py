"""Reduce a dask Series or DataFrame, by merging what each partition makes of each column."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cumaccess_kernels.dtypes import kind_of

from ..._lazy.graph import Key, Layer, task
from ..._reductions import parts
from ..._reductions.request import Request
from ..pandas import blocks, reductions
from ..pandas.batches import Batch, unmasked
from ..pandas.columns import Column
from ..pandas.dtypes import column_for
from ..pandas.positions import labelled
from .frames import ReductionStep, mapped, planned


class _Values(NamedTuple):
    """Reduces a column to one value. Reducing several of those again gives the same as at once."""

    request: Request

    def of(self, series: pd.Series) -> pd.Series:
        return reductions.as_series(self.request, series)

    def merge(self, found: list[pd.Series], starts: Any) -> pd.Series:
        return reductions.as_series(_again(self.request), pd.concat(found))

    def finish(self, found: pd.Series) -> pd.Series:
        return found


class _Totals(NamedTuple):
    """The same by way of states, where a total in its own dtype would round or overflow."""

    request: Request
    column: Column

    def of(self, series: pd.Series) -> parts.Part:
        values = blocks.only_block(series.astype(self.column.sample.dtype))
        return parts.part_of(self.request, Batch([values]).numbers(self.column), (0,))

    def merge(self, found: list[parts.Part], starts: Any) -> parts.Part:
        return parts.merged(self.request, found)

    def finish(self, found: parts.Part) -> pd.Series:
        result = self.column.restored(*unmasked(parts.finished(self.request, found)))
        return blocks.as_labelled(result)


class _Positions(NamedTuple):
    """Reduces a column to the row of its extreme, if it has one, and the position of that."""

    request: Request

    def of(self, series: pd.Series) -> tuple[pd.Series, np.ndarray]:
        found = np.array(
            [reductions.reduce(self.request, series, 0, False)] if len(series) else [], int
        )
        return series.take(found[found >= 0]), found[found >= 0]

    def merge(self, found: list[Any], starts: Any) -> tuple[pd.Series, np.ndarray]:
        rows, chosen = self.of(pd.concat([rows for rows, _ in found if len(rows)] or [found[0][0]]))
        positions = [own + start for (_, own), start in zip(found, starts, strict=False)]
        return rows, np.concatenate(positions)[chosen]

    def finish(self, found: Any) -> Any:
        return found


def _again(request: Request) -> Request:
    """Return the request for reducing results. A total that is missing is not to be skipped."""
    return request._replace(skipna=False) if request.operation.result == "total" else request


def _reducer(request: Request, values: Any) -> Any:
    if request.operation.locates:
        return _Positions(request._replace(operation=request.operation.unlabelled))
    column = column_for(values, request.operation)
    if column and request.operation.result == "total" and kind_of(column.dtype) in "fcm":
        return _Totals(column.adjusted(request), column)
    return _Values(request)


class _Work(NamedTuple):
    """What the tasks of one call share. A part is a count of rows, and each column's result."""

    request: Request
    axis: object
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
        request, empty, (rows, results) = self.request, self.empty, self.merge(found)
        if not (rows and results):
            return reductions.reduce(request, empty, self.axis, False)
        results = [each.finish(own) for each, own in zip(self.reducers, results, strict=True)]
        if request.operation.locates:
            return self._located(results)
        if empty.ndim == 1:
            return results[0].iloc[0]
        row = pd.concat([each.reset_index(drop=True) for each in results], axis=1)
        return reductions.reduce(
            _again(request), row.set_axis(empty.columns, axis=1), self.axis, False
        )

    def _located(self, results: list[tuple[pd.Series, np.ndarray]]) -> Any:
        names = [None] if self.empty.ndim == 1 else self.empty.columns
        found = pd.Series([own[0] if len(own) else -1 for _, own in results], names, np.int64)
        if self.request.operation.result == "label":
            first, *rest = [rows.index for rows, _ in results if len(rows)] or [self.empty.index]
            found = labelled(((found >= 0).cumsum() - 1).where(found >= 0, -1), first.append(rest))
        return found.iloc[0] if self.empty.ndim == 1 else found


def _columns(obj: Any) -> list[pd.Series]:
    return [obj] if obj.ndim == 1 else [series for _, series in obj.items()]


def reduce(request: Request, frame: Any, axis: object, numeric_only: object) -> Any:
    """Return a lazy scalar or Series."""
    if axis is not None and blocks.axis_number(axis, frame.ndim):
        return mapped(reductions.reduce, request, frame, axis, numeric_only)
    meta = reductions.reduce(
        request._replace(engine="cpu"), frame._meta_nonempty, axis, numeric_only
    )
    empty = blocks.select(frame._meta, numeric_only)
    frame = frame if empty.shape == frame._meta.shape else frame[list(empty.columns)]
    meta = meta.iloc[:0] if isinstance(meta, pd.Series) else meta
    name = request.operation.name
    return planned(ReductionStep, frame, name, meta, _build, (request, axis, empty))


def _build(layer: Layer, partitions: list[Key], settings: tuple[Request, object, Any]) -> None:
    request, axis, empty = settings
    reducers = [_reducer(request, blocks.only_block(each)) for each in _columns(empty)]
    work = _Work(request, axis, empty, reducers)
    found = [layer.add("part", key[1:], task(work.part), key) for key in partitions]
    layer.add("", (0,), task(work.result), layer.gathered((), found, task(work.merge)))
