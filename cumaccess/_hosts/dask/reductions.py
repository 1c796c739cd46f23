"""Reduce a dask Series or DataFrame, by merging what each partition makes of each column."""

import functools
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._chunked import graph
from ..._chunked.graph import Layer, task
from ..._execution.keys import Groups, Key
from ..._execution.keys.listing import appended
from ..._operations.ends import FIRST
from ..._planning import Call
from .. import periods
from ..pandas import reductions
from ..pandas.host import Frame, select
from ..pandas.scans import with_columns
from ..reductions import counting, min_count
from .internals import ReductionStep, planned, sample_of
from .reducers import again, reducer_for


class Part(NamedTuple):
    """What some partitions have been reduced to."""

    length: int  # their rows
    keys: list[Key]  # with a value for each of their groups
    results: list[Any]  # one from each reducer, unless there is no row or no group


class Reducers(NamedTuple):
    """One for each column and then, if there is a `min_count`, one more that counts its values."""

    each: list[Any]

    @classmethod
    def of(cls, call: Call, empty: Any) -> "Reducers":
        """Choose them by the dtypes of a frame."""
        calls = [call, counting(call)] if min_count(call) else [call]
        return cls([reducer_for(own, series) for own in calls for series in _columns(empty)])

    def part(self, call: Call, partition: Any) -> Part:
        """Reduce a partition, given a call with its own inputs."""
        by = call.inputs.get("by")
        if not len(by.table.ends if by else partition):
            return Part(len(partition), _keys_of(by), [])
        results = [
            each.of(series, **(call if partition.ndim == 1 else with_columns(call, number)).inputs)
            for each, (number, series) in zip(self.each, cycle(enumerate(_columns(partition))))
        ]
        return Part(len(partition), _keys_of(by), results)

    def merge(self, parts: list[Part]) -> Part:
        """Join the parts of neighbours."""
        by, edges = groups_in(parts), np.cumsum([0, *(each.length for each in parts)])
        starts = [start for start, each in zip(edges, parts, strict=False) if each.results]
        by_column = zip(*(each.results for each in parts if each.results), strict=True)
        pairs = zip(self.each, by_column, strict=False)
        results = [each.merge(list(found), by, starts) for each, found in pairs]
        return Part(int(edges[-1]), _keys_of(by), results)


def _columns(obj: Any) -> list[pd.Series]:
    return [obj] if obj.ndim == 1 else [series for _, series in obj.items()]


def _keys_of(by: Groups | None) -> list[Key]:
    """Return the keys of each group. Of the times, only those stay that decide the periods."""
    if by is None:
        return []
    return [
        key._replace(
            values=level.take(codes),
            grid=key.grid and key.grid._replace(times=periods.extremes_of(key.grid.times)),
        )
        for key, level, codes in zip(by.keys, by.table.levels, by.table.codes, strict=True)
    ]


def groups_in(parts: list[Part]) -> Groups | None:
    """Return the groups of some parts' entries, one part's after another's."""

    def join(one: Key, other: Key) -> Key:
        grid = one.grid and one.grid._replace(times=appended(one.grid.times, other.grid.times))
        return one._replace(values=appended(one.values, other.values), grid=grid)

    keys = [functools.reduce(join, each) for each in zip(*(p.keys for p in parts), strict=True)]
    return Groups(keys, len(keys[0].values)) if keys else None


def reduce(call: Call, frame: Any, axis: object, numeric_only: object) -> Any:
    """Return a lazy scalar or Series, for the rows or for both axes."""
    meta = Frame(sample_of(frame), axis, numeric_only).apply(call._replace(engine="cpu"))
    empty, operation = select(frame._meta, numeric_only), call.operation
    frame = frame if empty.shape == frame._meta.shape else frame[list(empty.columns)]
    needs_all = operation.moves_values or operation.result == "other"  # not each column's result
    if axis is None and needs_all and empty.ndim == 2 and empty.shape[1]:
        frame = frame.map_partitions(_row_by_row, meta=(empty := _row_by_row(empty)))
    meta = meta.iloc[:0] if isinstance(meta, pd.Series) else meta
    Reducers.of(call, empty)  # which may refuse a dtype
    settings = call, None if axis is None else 0, empty
    return planned(ReductionStep, frame, call.name, meta, _build, settings)


def _row_by_row(frame: pd.DataFrame) -> pd.Series:
    values = pd.concat(_columns(frame), ignore_index=True).rename(None)
    return values.take(np.arange(frame.size).reshape(frame.shape[::-1]).ravel("F"))


def _build(layer: Layer, partitions: list[graph.Key], settings: tuple[Call, Any, Any]) -> None:
    call, _, empty = settings
    reducers = Reducers.of(call, empty)
    found = [layer.add("part", key[1:], task(reducers.part, call), key) for key in partitions]
    found = layer.gathered((), found, task(reducers.merge))
    layer.add("", (0,), task(_result, *settings, reducers), found)


def _result(call: Call, axis: int | None, empty: Any, reducers: Reducers, parts: list[Part]) -> Any:
    if not (results := reducers.merge(parts).results):
        return reductions.reduce(call, empty, axis)
    return without_groups(call, axis, empty, reducers, results)


def without_groups(
    call: Call, axis: int | None, empty: Any, reducers: Reducers, results: list[Any]
) -> Any:
    """Return the scalar or the Series for what the reducers have made of all the rows."""
    pairs = zip(reducers.each, results, strict=True)
    found = [each.finish(own, lambda one, **_: one.reset_index(drop=True)) for each, own in pairs]
    width = len(_columns(empty))
    result = _joined(call, found[:width], axis, empty)
    if not min_count(call):
        return result
    return reductions.at_least(
        call, empty, result, _joined(counting(call), found[width:], axis, empty)
    )


def _joined(call: Call, found: list[pd.Series], axis: int | None, empty: Any) -> Any:
    """Return the columns' results as one, in the dtype that they would have had at once."""
    if empty.ndim == 1:
        return found[0].iloc[0]
    if call.operation.locates:
        return pd.concat(found).set_axis(empty.columns)
    call = again(call._replace(operation=FIRST) if call.operation.result == "other" else call)
    return reductions.reduce(call, pd.concat(found, axis=1).set_axis(empty.columns, axis=1), axis)
