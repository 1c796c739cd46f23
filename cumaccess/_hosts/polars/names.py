"""From the names and expressions among a call's inputs to Series, keys and times."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pandas as pd
import polars as pl

from ..._checks import is_missing
from ..._execution.keys import Key
from ..._execution.keys.polars import codes_of, order_of, times_in
from ..._operations import Keyword, Role
from ..._operations.spans import Labels
from ..._planning import Call
from ..host import AllNames, map_inputs
from ..naming import Grouping, NamingHost

_NO_INDEX = (
    'polars has no index, so a frequency needs its times, as in pd.Grouper(key="ts", freq="MS")'
)


class Names(NamingHost):
    """The part of the host that looks up inputs.

    If the data were chosen from a `source`, that has the names, and no column is left out.
    """

    times_may_descend = False  # polars' windows reach back in time, whatever the rows' order

    def __init__(self, obj: pl.Series | pl.DataFrame, source: Any) -> None:
        self.obj, self.is_series = obj, isinstance(obj, pl.Series)
        self.is_chosen = source is not None
        self.source: Any = source if self.is_chosen else {} if self.is_series else obj
        self.named = []
        self.passed: str | None = None  # the column of times

    def resolve(self, call: Call) -> Call:
        if not (call.inputs or self.context):
            return call
        call = map_inputs(call, self._evaluated)
        for name, value in call.inputs.items():
            role = call.keywords[name].role
            if role is Role.TIME:
                self._check_times(call, name, value)
            elif role is Role.SCALAR and isinstance(value, pl.Series) and len(value) <= 1:
                call = _with_scalar(call, name, value)
            elif name == "reset" and isinstance(value, str) and not self.has(value):
                raise ValueError(f"reset={value!r} must name {self.nameable}. {_NO_INDEX}")
        return super().resolve(call)

    def _check_times(self, call: Call, name: str, times: Any) -> None:
        """Raise now what would otherwise speak of labels, or wait until there are rows."""
        if times is Labels.MUST_BE_TIMES:
            raise ValueError(f"a span of time needs the argument {name}, which has the times")
        times = self.source[times] if self.has(times) else times
        needs_unit = isinstance(times, pl.Series) and call.parameters.get("needs_unit")
        if needs_unit and not (times.dtype.is_temporal() or times.dtype == pl.Null):
            raise TypeError(f"{name} must be dates or durations, not {times.dtype}")

    def grouping(self, by: Any, order_by: Any, dropna: bool) -> Grouping:
        return super().grouping(self._keys(by), self._keys(order_by), dropna)

    def _evaluated(self, name: str, keyword: Keyword, value: Any) -> Any:
        """Replace an expression by a column's name, or else by its values."""
        if keyword.role is Role.KEY:
            return self._keys(value)
        if isinstance(value, Mapping):
            return {k: self._evaluated(name, keyword, v) for k, v in value.items()}
        if not isinstance(value, pl.Expr):
            return value
        if self._is_name(value) and keyword.role is not Role.SCALAR:
            return value.meta.output_name()
        found = self._frame.select(value)
        return found.to_series() if found.width == 1 else found

    def _keys(self, by: Any) -> Any:
        given = by if isinstance(by, list) or type(by) is tuple else [by]
        if not any(isinstance(each, pl.Expr | pl.DataFrame) for each in given):
            return list(by) if type(by) is tuple else by
        return AllNames(key for each in given for key in self._expanded(each))

    def _expanded(self, key: Any) -> list[Any]:
        if isinstance(key, pl.DataFrame):
            return key.get_columns()
        if not isinstance(key, pl.Expr):
            return [key]
        found = self._frame.select(key)
        if key.meta.is_column_selection() and self._frame is self.source:
            return found.columns
        is_scalar = found.height == 1 == self._frame.clear().select(key).height
        return [each.new_from_index(0, len(self.obj)) if is_scalar else each for each in found]

    def _is_name(self, expression: pl.Expr) -> bool:
        return expression.meta.is_column() and self._frame is self.source

    @cached_property
    def _frame(self) -> pl.DataFrame:
        """The frame on which expressions are evaluated."""
        return self.source if isinstance(self.source, pl.DataFrame) else pl.DataFrame(self.obj)

    def align(self, name: str, keyword: Keyword, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {k: self.align(name, keyword, v) for k, v in value.items()}
        if keyword.role is Role.PER_LANE and isinstance(value, list | tuple) and not self.is_series:
            raise TypeError(f"{name} must be a dict for a value for each column, or a Series")
        is_name = isinstance(value, str) and keyword.role is not Role.SCALAR
        return self.take(name, value) if is_name else value

    @cached_property
    def labels(self) -> pd.Index:
        return pd.RangeIndex(len(self.obj))

    @property
    def nameable(self) -> str:
        if self.is_chosen or not self.is_series:
            return "a column"
        return 'a column (to name those of its frame, write df.cum["x"])'

    def has(self, key: Any) -> bool:
        return isinstance(key, str) and key in self.source

    def find(self, argument: str, name: Any) -> Any:
        return self.source[name]

    def key_in_order(self, argument: str, key: Any) -> Key:
        key = self.take(argument, key) if isinstance(key, str) else key
        is_order = argument == "order_by" and isinstance(key, pl.Series)
        return Key(order_of(key) if is_order else key, getattr(key, "name", None))

    def key_for(self, key: Any, dropna: bool) -> Key:
        """Only batches need the keys themselves, so that they can match each other's."""
        if isinstance(key, pd.Grouper) and key.freq is not None:
            return super().key_for(key, dropna)._replace(column=self.source[key.key])
        key = self.key_in_order("by", key.key if isinstance(key, pd.Grouper) else key).values
        if self.context or not isinstance(key, pl.Series):
            return super().key_for(key, dropna)
        return Key(codes_of(key, dropna), key.name, column=key.clone())

    def period_key(self, reset: Any) -> Key:
        if not isinstance(reset, pd.Grouper):
            raise ValueError(_NO_INDEX)
        return super().period_key(reset)._replace(column=self.source[reset.key])

    def times_in_order(self, argument: str, times: Any) -> Any:
        if not isinstance(times, str):
            return times
        self.passed = times
        return self.look_up(argument, times)

    def grouper_labels(self, argument: str, grouper: pd.Grouper) -> pd.Index:
        if grouper.key is None:
            raise ValueError(_NO_INDEX)
        return pd.Index(times_in(self.take(argument, grouper.key)), name=grouper.key, copy=False)


def _with_scalar(call: Call, name: str, value: pl.Series) -> Call:
    """Treat a scalar expression that turns out to be null or NaN as if that had been given."""
    if not (is_missing(item := value.item() if len(value) else None) and call.operation.implies):
        return call
    return call.with_options(**call.operation.implies({name: item})).with_inputs(**{name: None})
