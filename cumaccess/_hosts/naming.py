"""Hosts with names: from `by`, `reset` and times as users write them to groups and runs."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._chunked import Context
from .._execution import execute
from .._execution.keys import Groups, Key, Periods, several_keys
from .._execution.times import Times
from .._planning import Call
from . import periods
from .host import AllNames, Host, is_name, with_times


class Grouping(NamedTuple):
    """What `groupby` keeps. It stands for `by` in each of its calls."""

    groups: Groups
    names: list[Any]  # of the columns that are keys
    labels: pd.Index  # by which it notices that the rows have changed
    has_keys: bool  # or else there is only an order, and one group


class NamingHost(Host):
    """A host with labels along the axis, some of whose data can be named as inputs."""

    named: list[Any]  # the names that are inputs, and so are left out of the result
    times_may_descend = True  # under a rolling window, which then reaches ahead in time
    is_one_group = False  # whether `by` only gives the steps an order

    @property
    @abstractmethod
    def labels(self) -> pd.Index:
        """The labels along the axis."""

    @property
    @abstractmethod
    def nameable(self) -> str:
        """What can be named, in words."""

    @abstractmethod
    def has(self, key: Any) -> bool:
        """Tell whether an input is one of the names."""

    @abstractmethod
    def find(self, argument: str, name: Any) -> Any:
        """Return what one of the names stands for."""

    @abstractmethod
    def grouper_labels(self, argument: str, grouper: pd.Grouper) -> pd.Index:
        """Return the labels that a `pd.Grouper` names."""

    @abstractmethod
    def key_in_order(self, argument: str, key: Any) -> Key:
        """Return keys, which may be a name or have labels, in the order of the data."""

    def times_in_order(self, argument: str, times: Any) -> Any:
        """Return times in the order of the data. Their column or variable passes through."""
        raise TypeError(f"{self.kind} has no times")

    def has_rows_of(self, grouping: Grouping) -> bool:
        """Tell whether the rows are still those that were grouped."""
        return len(self.labels) == len(grouping.labels)

    def look_up(self, argument: str, name: Any) -> Any:
        """Return what an argument names, or raise."""
        if not self.has(name):
            raise ValueError(f"{argument} must name {self.nameable}, but there is no {name!r}")
        return self.find(argument, name)

    def take(self, argument: str, name: Any) -> Any:
        """Return what an argument names, and leave that out of the result."""
        found = self.look_up(argument, name)
        self.named.append(name)
        return found

    def grouping(self, by: Any, order_by: Any, dropna: bool) -> Grouping:
        """Factorize some keys, for any number of later calls."""
        length = len(self.labels)
        listed = [np.zeros(length, np.int8)] if by is None else self._listed(by, [])
        groups, names = Groups([self.key_for(key, dropna) for key in listed], length), [*self.named]
        listed = [] if order_by is None else self._listed(order_by, [])
        groups.keep([self.key_in_order("order_by", each).values for each in listed])
        return Grouping(groups, names, self.labels, by is not None)

    def resolve(self, call: Call) -> Call:
        """Look up the times, `by`, and a `reset` that is a name or a frequency."""
        if call.operation.family:
            call = with_times(
                call, self.times_in_order, self.labels, len(self.labels), self.context
            )
        by, reset = self._groups(call), call.inputs.get("reset")
        if call.span == "reduce":
            return call.with_inputs(by=self._groups_to_reduce(call, by, reset), reset=None)
        for times in call.inputs.values():
            is_known = isinstance(times, Times) and not (by and by.lazy)
            if is_known and times.values.dtype.kind in "mM":  # here, so that no column is blamed
                times.check(execute, by, may_descend=call.moves_a_window and self.times_may_descend)
        if self.has(reset):
            reset = self.take("reset", reset)
        elif reset is not None and periods.is_frequency(reset):
            key = self.period_key(reset)
            reset = periods.resets_for(reset, key, by, self.context)
            if by and call.reach and not self.context and isinstance(reset, Periods):
                # A window reads no periods. They run one way, so they may as well be a key.
                by, reset = by.with_key(key), None
            return call.with_inputs(by=by, reset=reset)
        if self._batch and len(self.labels):
            periods.keep_frequency(self._batch, None)
        return call.with_inputs(by=by, reset=reset)

    @property
    def _batch(self) -> Context | None:
        return self.context if self.context and self.context.is_batch else None

    def _groups(self, call: Call) -> Groups | None:
        by, batch = call.inputs.get("by"), self._batch
        if isinstance(by, Grouping):
            if not self.has_rows_of(by):
                raise ValueError("the rows have changed since groupby was called; call it again")
            self.named += by.names
            self.is_one_group = not by.has_keys
            return by.groups
        if by is None:
            return None
        listed = self._listed(by, batch.before.facts.get("by", []) if batch else [])
        groups = Groups(
            [self.key_for(key, call.hides_null_keys) for key in listed], len(self.labels)
        )
        if batch:
            _keep_keys(batch, [k if self.has(k) else periods.settings_of(k) for k in listed])
        return groups

    def _groups_to_reduce(self, call: Call, by: Groups | None, reset: Any) -> Groups | None:
        """Make periods the last key. As in `resample`, they go by time whatever the rows' order."""
        if reset is not None:
            if self.has(reset) or not periods.is_frequency(reset):
                raise TypeError(
                    'the reset of a reduction must be a frequency, such as "MS", or a pd.Grouper '
                    "with one. To reduce the runs of a mask, give its running sum as by"
                )
            key, length = self.period_key(reset), len(self.labels)
            if by is None or self.is_one_group:
                by = Groups([key], length, by.order if by else None)
            else:
                by = by.with_key(key)
            self.is_one_group = False
        return in_time_order(by) if by and call.operation.depends_on_order else by

    def period_key(self, reset: Any) -> Key:
        """Return the periods of a `reset` that is a frequency."""
        is_named = isinstance(reset, pd.Grouper)
        labels = self.grouper_labels("reset", reset) if is_named else self.labels
        return periods.reset_key(reset, labels, self.context, self.nameable)

    def _listed(self, by: Any, earlier: list[Any]) -> list[Any]:
        """Return the keys in `by`. As in pandas, a list may also be a single one."""
        if not isinstance(by, list):
            return list(by) if several_keys(by) else [by]
        if isinstance(by, AllNames):
            return by

        def is_key(key: Any) -> bool:
            was_name = is_name(key) and key in earlier
            return was_name or self.has(key) or isinstance(key, pd.Grouper) or several_keys([key])

        if len(by) == len(self.labels):
            return by if by and all(map(is_key, by)) else [by]
        if len(by) > 1 and all(np.isscalar(key) and not is_key(key) for key in by):
            raise ValueError(
                f"a list of keys must have one for each step, or else name {self.nameable}, but "
                f"there is no {by[0]!r}"
            )
        return by

    def key_for(self, key: Any, dropna: bool) -> Key:
        """Return one of those in `by`. Unless it is to `dropna`, a missing key is a group."""
        if isinstance(key, pd.Grouper):
            found = periods.grouper_key(key, self.grouper_labels("by", key), self.context)
        else:
            found = self.key_in_order("by", key)
        return found._replace(dropna=found.dropna and dropna)


def in_time_order(by: Groups) -> Groups:
    """Return groups that take their steps in the order of their times, unless they have another."""
    times = times_to_follow(by) if by.order is None else None
    return by if times is None or times.is_monotonic_increasing else by.ordered_by(times)


def times_to_follow(by: Groups) -> pd.Index | None:
    """Return the times in whose order a reduction takes its rows, if it is one that resamples."""
    grid = by.keys[-1].grid
    return grid.times if grid and (grid.resamples or len(by.keys) == 1) else None


def _keep_keys(context: Context, keys: list[Any]) -> None:
    """Raise if a batch's keys stand for other things than the first one's.

    Each is a name, the settings of a frequency, or None for an array.
    """
    first = context.fact("by", keys)
    for old, new in zip(first, keys, strict=False):  # their number is checked with their values
        if old == new:
            continue
        if isinstance(old, dict) or isinstance(new, dict):
            raise ValueError(f"by must have the same periods in every batch, {old}, not {new}")
        if new is not None and new in first:
            raise ValueError(
                f"by must have its keys in the first batch's order, {first}, not {keys}"
            )
