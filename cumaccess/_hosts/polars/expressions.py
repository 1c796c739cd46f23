"""A call as an expression, which gives `PolarsHost` each whole column, or each group's part.

polars is told that only rounding works element by element. So it moves no filter or slice ahead
of the rest, and its streaming engine gathers their columns first.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from ... import _options
from ..._execution.keys import several_keys
from ..._operations import Keyword, Role
from ..._planning import Call
from ..host import AllNames, Host, map_inputs
from .host import PolarsHost


class Keys(NamedTuple):
    """What `groupby` keeps of an expression, which has no rows to factorize yet."""

    by: Any
    order_by: Any
    dropna: bool


class _Slot(NamedTuple):
    """Stands for an input that is one of the function's columns."""

    number: int
    needs_rows: bool  # as data and keys do, where the kernels broadcast other scalars
    has_fields: bool  # whether it is a struct of several keys


class Query(Host):
    """An expression, which may expand to any number of columns."""

    kind = "expression"

    def __init__(self, expression: pl.Expr, numeric_only: object) -> None:
        self.expressions, self.numeric_only = [expression], numeric_only
        self.times: dict[str, int] = {}  # the columns that a `pd.Grouper` names

    def align(self, name: str, keyword: Keyword, value: Any) -> Any:
        if isinstance(value, Keys):
            return Keys(self._keys(value.by), self._keys(value.order_by), value.dropna)
        if keyword.role is Role.KEY:
            return self._keys(value)
        if isinstance(value, Mapping):
            return {k: self.align(name, keyword, v) for k, v in value.items()}
        is_text = isinstance(value, str) and keyword.role is Role.SCALAR
        return value if is_text else self._slot(value)

    def _keys(self, by: Any) -> Any:
        if by is None:
            return None
        given = by if isinstance(by, list | tuple) else [by]
        if not all(isinstance(e, str | pl.Expr | pd.Grouper) or several_keys([e]) for e in given):
            given = [np.fromiter(by, object) if given is by else by]
        return AllNames(self._slot(each, is_key=True) for each in given)

    def _slot(self, value: Any, is_key: bool = False) -> Any:
        if isinstance(value, pd.Grouper) and isinstance(value.key, str):
            self.times[value.key] = self._slot(value.key).number
        value = pl.col(value) if isinstance(value, str) else value
        if not isinstance(value, pl.Expr):
            return value
        has_fields = is_key and value.meta.has_multiple_outputs()  # which must not multiply results
        self.expressions.append(pl.struct(value) if has_fields else value)
        return _Slot(len(self.expressions) - 1, is_key, has_fields)

    def scan(self, call: Call) -> pl.Expr:
        work = _Work(call, self.numeric_only, self.times, _options.threads())
        return pl.pipe_with_dtype(self.expressions, work.planned)

    reduce = map = scan


class _Work(NamedTuple):
    """A call with slots for inputs. It holds no expressions, and can be pickled with its query."""

    call: Call
    numeric_only: object
    times: dict[str, int]
    threads: int  # since polars' own threads do not see the block of a `set_options`
    names: Sequence[str] = ()  # of the columns, which lose theirs inside groups
    scalars: Sequence[bool] = ()  # which of them are, and do not just happen to have one row

    def planned(self, inputs: list[tuple[pl.Expr, Any]]) -> pl.Expr:
        """Return the expression for one column. A call on no rows finds its dtype, or raises."""
        (expressions, kinds), call = zip(*inputs, strict=True), self.call
        names = [each.meta.output_name(raise_if_undetermined=False) or "" for each in expressions]
        work = self._replace(names=names, scalars=list(map(_is_scalar, expressions)))
        dry = work._replace(call=_substituted(call._replace(engine=None), _without_rows))
        by = call.inputs.get("by")
        has_groups = "reset" in call.inputs or (by.by if isinstance(by, Keys) else by) is not None
        return pl.map_batches(
            expressions,
            work,
            return_dtype=dry([pl.Series(dtype=each) for each in kinds]).dtype,
            is_elementwise=call.span == "map",
            returns_scalar=not has_groups if call.span == "reduce" else work._stays_scalar,
        )

    @property
    def _stays_scalar(self) -> bool:
        return self.call.span == "scan" and all(self.scalars)

    def __call__(self, columns: Sequence[pl.Series], return_dtype: Any = None) -> pl.Series:
        columns = [each.alias(name) for each, name in zip(columns, self.names, strict=True)]
        lengths = (len(e) for e, scalar in zip(columns, self.scalars, strict=True) if not scalar)
        filled = partial(self._filled, columns, next(lengths, len(columns[0])))
        call, data = _substituted(self.call, filled), filled(_Slot(0, True, False))
        table = PolarsHost(data, self.numeric_only, {k: columns[v] for k, v in self.times.items()})
        with _options.few_threads(self.threads):
            if isinstance(keys := call.inputs.get("by"), Keys):
                call = call.with_inputs(by=table.grouping(*keys))
            result = table.apply(call._replace(keepdims=call.span == "reduce"))
        return result if isinstance(result, pl.Series) else result.to_struct(data.name)

    def _filled(self, columns: Sequence[pl.Series], length: int, value: Any) -> Any:
        if not isinstance(value, _Slot):
            return value
        column = columns[value.number]
        if value.needs_rows and self.scalars[value.number] and len(column):
            column = column.new_from_index(0, length)
        return column.struct.unnest() if value.has_fields else column


def _is_scalar(expression: pl.Expr) -> bool:
    try:
        return expression.meta.is_scalar()
    except pl.exceptions.PolarsError:  # without a schema it cannot tell, as of our own expressions
        return False


def _substituted(call: Call, change: Callable[[Any], Any]) -> Call:
    """Change each input, and each of the keys in one."""

    def changed(value: Any) -> Any:
        if isinstance(value, Keys):
            return Keys(changed(value.by), changed(value.order_by), value.dropna)
        if isinstance(value, Mapping):
            return {name: change(each) for name, each in value.items()}
        return AllNames(map(change, value)) if isinstance(value, AllNames) else change(value)

    return map_inputs(call, lambda name, keyword, value: changed(value))


def _without_rows(value: Any) -> Any:
    return value[:0] if type(value) is tuple or several_keys([value]) else value
