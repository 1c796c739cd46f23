"""What a partition makes of one column, and how several of those merge.

Each has an entry for every group, or just one if there are no groups. `merge` takes the groups of
all those entries, one partition's after another's.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cumaccess_kernels.dtypes import kind_of

from ..._checks import Axes
from ..._chunked import reductions as parts
from ..._execution.keys import Groups
from ..._execution.keys.listing import appended
from ..._execution.keys.table import rows_of, steps_by_row
from ..._execution.launches import of_nothing
from ..._operations.totals import SUM
from ..._planning import Call
from ..columns import Column, unmasked
from ..naming import times_to_follow
from ..pandas import frames, groups, reductions
from ..pandas.blocks import Stack
from ..pandas.dtypes import column_for, lacks_missing
from ..pandas.positions import labelled
from ..reductions import end_positions

Spread = Callable[..., pd.Series]  # adds the empty periods, perhaps with their `fill`


def reducer_for(call: Call, series: pd.Series) -> Any:
    """Return the reducer for the columns of a dtype."""
    operation, call = call.operation, call._replace(inputs={})
    if operation.has_positions:
        return _Positions(call)
    column = column_for(frames.only_block(series), operation)
    if column and operation.infers_dtypes:
        return _InOrder(_States(column.adjusted(call), column, series.dtype))
    is_total = operation.result == "total" and column and kind_of(column.dtype) in "fcm"
    if column and (is_total or operation.result == "other"):
        return _States(column.adjusted(call), column, series.dtype)
    if operation.result == "other":
        raise TypeError(
            f"{call.name} across partitions needs real numbers, but {series.name!r} has the "
            f"dtype {series.dtype}"
        )
    return _Values(call)


def _reduced(call: Call, series: pd.Series, by: Groups | None) -> pd.Series:
    if by is None:
        return reductions.as_series(call, series)
    return groups.of_groups(call.with_inputs(by=by), series)


def again(call: Call) -> Call:
    """Return the call for reducing results. A total that is missing is not to be skipped."""
    call = call._replace(own_options=())
    if call.operation.result == "count":
        return call._replace(operation=SUM)
    return call._replace(skipna=False) if call.operation.result == "total" else call


class _Values(NamedTuple):
    """Reduces a column to values. Reducing several of those again gives the same as at once."""

    call: Call

    def of(self, series: pd.Series, by: Groups | None = None) -> pd.Series:
        return _reduced(self.call, series, by)

    def merge(self, found: list[pd.Series], by: Groups | None, starts: Any) -> pd.Series:
        return _reduced(again(self.call), pd.concat(found), by)

    def finish(self, found: pd.Series, spread: Spread) -> pd.Series:
        return spread(found)


class _States(NamedTuple):
    """The same by way of states, for a moment, or a total that would round or overflow."""

    call: Call
    column: Column
    dtype: Any

    def of(
        self, series: pd.Series, by: Groups | None = None, **operands: Any
    ) -> tuple[int, parts.Part]:
        # What dask takes for integers may have become floats, to hold a NaN.
        if not (lacks_missing(self.dtype) and series.dtype == np.float64):
            series = series.astype(self.dtype)
        numbers = Stack([frames.only_block(series)]).numbers(self.column)
        part = parts.part_of(self.call.with_inputs(by=by, **operands), numbers, Axes([0]))
        return _count(by), part

    def merge(self, found: list[Any], by: Groups | None, starts: Any) -> tuple[int, parts.Part]:
        counts, each = zip(*found, strict=True)
        if by is None:
            return 1, parts.merged(self.call, each)
        rows = np.split(rows_of(by.table, by.factorized), np.cumsum(counts)[:-1])
        return _count(by), parts.merged_by_group(self.call, each, rows, _count(by), 0)

    def finish(self, found: tuple[int, parts.Part], spread: Spread) -> pd.Series:
        result = self.column.restored(*unmasked(parts.finished(self.call, found[1])))
        return spread(frames.as_labelled(result))


def _count(by: Groups | None) -> int:
    return len(by.table.ends) if by else 1


class _Reached(NamedTuple):
    states: tuple[int, parts.Part]
    times: tuple[pd.Index, ...]  # each group's first and last, if those decide the rows' order


class _InOrder(NamedTuple):
    """The same for a user's operator, whose states cannot take in rows from between their own."""

    states: _States

    def of(self, series: pd.Series, by: Groups | None = None, **operands: Any) -> _Reached:
        times = by and times_to_follow(by)
        ends = () if by is None or times is None else _ends(by, times, times)
        return _Reached(self.states.of(series, by, **operands), ends)

    def merge(self, found: list[_Reached], by: Groups | None, starts: Any) -> _Reached:
        times = [reduce(appended, each) for each in zip(*(e.times for e in found), strict=True)]
        ends = _ends(by, *times) if by and times else ()
        return _Reached(self.states.merge([each.states for each in found], by, starts), ends)

    def finish(self, found: _Reached, spread: Spread) -> pd.Series:
        operator, _ = found.states[1].states["main"]
        return self.states.finish(found.states, partial(spread, fill=of_nothing(operator)))


def _ends(by: Groups, first: pd.Index, last: pd.Index) -> tuple[pd.Index, ...]:
    """Return each group's first and last time, given those of its entries."""
    steps, rows = steps_by_row(by.table, by.factorized)
    goes_on = rows[1:] == rows[:-1]
    if (goes_on & (first[steps[1:]] < last[steps[:-1]])).any():
        raise ValueError(
            "an operator takes each period's rows in the order of their times, which must not go "
            "back from one partition to another; sort the frame by time first"
        )
    return first[steps[np.append(True, ~goes_on)]], last[by.table.ends]


class _Chosen(NamedTuple):
    rows: pd.Series  # any row of its group, where all are skipped
    positions: np.ndarray  # which are then -1
    times: pd.Index | None  # of the rows, if those decide their order


class _Positions(NamedTuple):
    """Reduces a column to the rows of its extremes, or to its first or last ones."""

    call: Call

    def of(self, series: pd.Series, by: Groups | None = None) -> _Chosen:
        return self._chosen(series, by, by and times_to_follow(by))

    def merge(self, found: list[_Chosen], by: Groups | None, starts: Any) -> _Chosen:
        times = None if found[0].times is None else reduce(appended, [e.times for e in found])
        by = by.ordered_by(times) if by and times is not None else by
        chosen = self._chosen(pd.concat([each.rows for each in found]), by, times)
        pairs = zip(found, starts, strict=False)
        positions = np.concatenate([*(each.positions + start for each, start in pairs), [-1]])
        return chosen._replace(positions=positions[chosen.positions])

    def finish(self, found: _Chosen, spread: Spread) -> pd.Series:
        rows, positions, _ = found
        if self.call.operation.moves_values:
            return spread(rows)
        if self.call.operation.result == "position":
            return spread(pd.Series(positions))
        places = np.where(positions < 0, -1, np.arange(len(rows)))
        return labelled(spread(pd.Series(places)), rows.index)

    def _chosen(self, series: pd.Series, by: Groups | None, times: pd.Index | None) -> _Chosen:
        call = self.call._replace(operation=self.call.operation.unlabelled)
        if call.operation.locates:
            found = _reduced(call, series, by).to_numpy()
        else:
            found = end_positions(call.with_inputs(by=by), frames.only_block(series), 0)
        rows = np.where(found < 0, by.table.ends if by else 0, found)
        return _Chosen(series.take(rows), found, None if times is None else times[rows])
