"""`.cum` on polars' Series, DataFrame and Expr. The rest is imported on first use."""

from functools import wraps
from typing import Any, Self

import polars as pl

from .._planning import Call
from .accessor import Accessor, uncache
from .pandas import PANDAS


def _apply(call: Call, cum: Any, numeric_only: object = False) -> Any:
    from .._hosts.polars import PolarsHost, Query

    obj = cum._obj
    is_query = isinstance(obj, pl.Expr)
    host = Query(obj, numeric_only) if is_query else PolarsHost(obj, numeric_only, cum._source)
    return cum._run(host, cum._with_keys(call)._replace(hides_null_keys=False))


_POLARS = PANDAS._replace(
    run=_apply,
    example="pl.select(x=np.array({data})).fill_nan(None).cum{reduce}.{name}({arguments})",
    positional=("periods", "skipna", "numeric_only"),
    as_array='["x"].to_numpy()',
    has_labels=False,
    takes_names=True,
)


@pl.api.register_series_namespace("cum")
@pl.api.register_dataframe_namespace("cum")
@pl.api.register_expr_namespace("cum")
class PolarsAccessor(Accessor, container=_POLARS):
    """pandas' scans, windows, rounding and reductions. Arguments may be names or expressions."""

    @wraps(Accessor.groupby, ["__doc__"], [])
    def groupby(self, by: Any = None, *, order_by: Any = None, dropna: bool = False) -> Self:
        return super().groupby(by, order_by=order_by, dropna=dropna)

    del groupby.__wrapped__  # whose signature has the other default

    def _group(self, by: Any, order_by: Any, dropna: bool) -> Any:
        from .._hosts.polars import Keys, PolarsHost

        if isinstance(self._obj, pl.Expr):
            return Keys(by, order_by, dropna)
        return PolarsHost(self._obj, source=self._source).grouping(by, order_by, dropna)

    def _choose(self, key: Any) -> Any:
        if isinstance(key, str):
            return self._obj.get_column(key)
        if not all(isinstance(e, str | pl.Expr) for e in (key if isinstance(key, list) else [key])):
            raise TypeError(f"choose by names or expressions, not by {key!r}")
        return self._obj.select(key)

    @property
    def _has_columns(self) -> bool:
        return isinstance(self._obj, pl.DataFrame)


uncache(pl.Series, pl.DataFrame, pl.Expr)
