"""A Series or a DataFrame as a host: the columns of a call, and of its result."""

from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl

from ..._checks import check_flag
from ..._planning import Call
from ..columns import Pending, blaming, run_all
from ..host import BatchAxis
from ..reductions import counting, min_count
from . import batches, columns, reductions, rounding
from .names import Names


class PolarsHost(Names):
    """A Series, or a DataFrame whose columns go one by one."""

    kind = "polars"

    def __init__(
        self, obj: pl.Series | pl.DataFrame, numeric_only: object = False, source: Any = None
    ) -> None:
        super().__init__(obj, source)
        self.numeric_only = check_flag("numeric_only", numeric_only)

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
            work.append(each := blaming(culprit, prepare, values))
            if isinstance(each, Pending):
                each.culprit = culprit
        return [new.alias(old.name) for new, old in zip(run_all(work), chosen, strict=True)]

    def _rebuilt(self, results: list[pl.Series]) -> Any:
        return results[0] if self.is_series else pl.DataFrame(results)


def _is_numeric(values: pl.Series) -> bool:
    return values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null)
