"""A Series or a DataFrame as a host: its names, and the expressions among a call's inputs."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import pandas as pd
import polars as pl

from ..._checks import check_flag
from ..._execution.keys import Key
from ..._execution.keys.polars import codes_of, order_of, times_in
from ..._operations import Keyword, Role
from ..._operations.spans import Labels
from ..._planning import Call
from ..columns import Pending, blame, run_all
from ..host import AllNames, BatchAxis, map_inputs
from ..naming import Grouping, NamingHost
from ..reductions import counting, min_count
from . import batches, columns, reductions, rounding


class Table(NamingHost):
    """If the data were chosen from a `source`, that has the names, and no column is left out."""

    kind = "polars"

    def __init__(
        self, obj: pl.Series | pl.DataFrame, numeric_only: object = False, source: Any = None
    ) -> None:
        self.obj, self.is_series = obj, isinstance(obj, pl.Series)
        self.numeric_only = check_flag("numeric_only", numeric_only)
        self.is_chosen = source is not None
        self.source: Any = source if self.is_chosen else {} if self.is_series else obj
        self.named = []
        self.passed: str | None = None  # the column of times

    def scan(self, call: Call) -> Any:
        context, chosen = self.context, self._chosen()
        if context:
            batches.check_columns(None if self.is_series else [e.name for e in chosen], context)

        def prepare(values: pl.Series) -> Any:
            if values.name == self.passed and not self.is_series:
                return values
            if own := context and context.of("" if self.is_series else values.name):
                values = batches.like_earlier(call, values, own)
            return columns.prepare(call, values, own)

        return self._rebuilt(self._results(prepare, chosen))

    def reduce(self, call: Call) -> Any:
        chosen, by, keepdims = self._chosen(), call.inputs.get("by"), call.keepdims
        if self.is_one_group and not len(self.obj):
            call, by = call.with_inputs(by=None), None
        if by is None and not (call.operation.neutral or len(self.obj)):
            chosen = [each.clear(1) for each in chosen]  # since that gives null
        call = call._replace(keepdims=True)
        results = self._results(partial(columns.prepare, call), chosen)
        if min_count(call):
            counts = self._results(partial(columns.prepare, counting(call)), chosen)
            pairs = zip(results, counts, strict=True)
            results = [each.set(count < min_count(call), None) for each, count in pairs]
        if by is not None and not self.is_one_group:
            return reductions.with_keys(by, results)
        return results[0].item() if self.is_series and not keepdims else self._rebuilt(results)

    def map(self, call: Call) -> Any:
        return self._rebuilt(self._results(partial(rounding.prepare, call), self._chosen()))

    def batch_axis(self) -> BatchAxis:
        return BatchAxis(len(self.obj), {1}, self.labels)

    def _chosen(self) -> list[pl.Series]:
        """Return the columns of the result."""
        if isinstance(self.obj, pl.Series):
            if self.numeric_only and not _is_numeric(self.obj):
                raise TypeError(
                    f"numeric_only=True needs numbers, not {self.obj.dtype}; in a query, choose "
                    "them with polars.selectors.numeric()"
                )
            return [self.obj]
        keys = () if self.is_chosen else self.named
        return [
            each
            for each in self.obj.get_columns()
            if each.name == self.passed
            or (each.name not in keys and (not self.numeric_only or _is_numeric(each)))
        ]

    def _results(self, prepare: Callable[[pl.Series], Any], chosen: list[pl.Series]) -> list[Any]:
        """Return each column's, under its name. All are checked before any is computed."""
        if self.is_series:
            return [run_all([prepare(chosen[0])])[0].alias(chosen[0].name)]
        work = []
        for values in chosen:
            culprit = f"column {values.name!r}"
            try:
                work.append(each := prepare(values))
            except (TypeError, ValueError) as error:
                blame(error, culprit)
                raise
            if isinstance(each, Pending):
                each.culprit = culprit
        return [new.alias(old.name) for new, old in zip(run_all(work), chosen, strict=True)]

    def _rebuilt(self, results: list[pl.Series]) -> Any:
        return results[0] if self.is_series else pl.DataFrame(results)

    def resolve(self, call: Call) -> Call:
        if not (call.inputs or self.context):
            return call
        call = map_inputs(call, self._evaluated)
        for name, value in call.inputs.items():
            if value is Labels.MUST_BE_TIMES:
                raise ValueError(f"a span of time needs the argument {name}, which has the times")
            if name == "reset" and isinstance(value, str) and not self.has(value):
                self.grouper_labels(f"reset={value!r}", None)
            if call.keywords[name].role is Role.SCALAR and _is_null(value):
                implied = call.operation.implies({name: None})  # type: ignore[misc]
                call = call._replace(own_options=(*call.own_options, *implied.items()))
                call = call.with_inputs(**{name: None})
        return super().resolve(call)

    def grouping(self, by: Any, order_by: Any, dropna: bool) -> Grouping:
        return super().grouping(self._keys(by), self._keys(order_by), dropna)

    def _evaluated(self, name: str, keyword: Keyword, value: Any) -> Any:
        """Replace an expression by a column's name, or else by its values."""
        if keyword.role is Role.KEY:
            return self._keys(value)
        if not isinstance(value, pl.Expr):
            return value
        if value.meta.is_column() and keyword.role is not Role.SCALAR:
            return value.meta.output_name()
        found = self._select(value)
        return found.to_series() if found.width == 1 else found

    def _keys(self, by: Any) -> Any:
        given = by if isinstance(by, list | tuple) and not isinstance(by, Grouping) else [by]
        if not any(isinstance(each, pl.Expr | pl.DataFrame) for each in given):
            return list(by) if type(by) is tuple else by
        keys = AllNames()
        for each in given:
            found = self._select(each) if isinstance(each, pl.Expr) else each
            if not isinstance(found, pl.DataFrame):
                keys.append(found)
            elif (
                found is not each and each.meta.is_column_selection() and self.source is self._frame
            ):
                keys += found.columns
            else:
                keys += found.get_columns()
        return keys

    @cached_property
    def _frame(self) -> pl.DataFrame:
        return self.source if isinstance(self.source, pl.DataFrame) else pl.DataFrame(self.obj)

    def _select(self, expression: pl.Expr) -> pl.DataFrame:
        return self._frame.select(expression)

    def align(self, name: str, keyword: Keyword, value: Any) -> Any:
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

    def _series(self, argument: str, value: Any) -> Any:
        value = self.take(argument, value) if isinstance(value, str) else value
        is_scalar = isinstance(value, pl.Series) and len(value) == 1
        return value.new_from_index(0, len(self.obj)) if is_scalar else value

    def key_in_order(self, argument: str, key: Any) -> Key:
        key = self._series(argument, key)
        is_own = argument == "order_by" and isinstance(key, pl.Series)
        return Key(order_of(key) if is_own else key, getattr(key, "name", None))

    def key_for(self, key: Any, dropna: bool) -> Key:
        """Only batches need the keys themselves, so that they can match each other's."""
        if isinstance(key, pd.Grouper) and key.freq is not None:
            return super().key_for(key, dropna)._replace(column=self._times(key))
        key = self._series("by", self._times(key).name if isinstance(key, pd.Grouper) else key)
        if self.context or not isinstance(key, pl.Series):
            return super().key_for(key, dropna)
        return Key(codes_of(key, dropna), key.name, column=key.clone())

    def period_key(self, reset: Any) -> Key:
        return super().period_key(reset)._replace(column=self._times(reset))

    def times_in_order(self, argument: str, times: Any) -> Any:
        if isinstance(times, str):
            self.passed, times = times, self.look_up(argument, times)
        return self._series(argument, times)

    def _times(self, grouper: pd.Grouper) -> pl.Series:
        return self.look_up("a pd.Grouper's key", grouper.key).alias(grouper.key)

    def grouper_labels(self, argument: str, grouper: Any) -> pd.Index:
        if getattr(grouper, "key", None) is None:
            raise ValueError(
                f"{argument} must name {self.nameable}. polars has no index, so a frequency needs "
                'its times, as in pd.Grouper(key="ts", freq="MS")'
            )
        return pd.Index(times_in(self.take(argument, grouper.key)), name=grouper.key, copy=False)


def _is_numeric(values: pl.Series) -> bool:
    return values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null)


def _is_null(value: Any) -> bool:
    return isinstance(value, pl.Series) and value.null_count() == len(value) <= 1
