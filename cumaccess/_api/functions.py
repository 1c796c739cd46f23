"""The public functions of arrays. Editors take their keywords from the protocols here."""

from collections.abc import Callable
from typing import Any, ParamSpec, Protocol

from .._hosts.dispatch import apply, host_for
from .._operations import (
    Operation,
    counts,
    drawdowns,
    extremes,
    fills,
    logsumexp,
    moments,
    rounding,
    shifts,
    totals,
)
from .._operations.extremes import TieKeywords
from .._operations.keywords import ReduceKeywords
from .._planning import Call
from . import custom
from .public import Container
from .windows import WindowMethods

P = ParamSpec("P")

ARRAYS = Container(
    apply,
    "ca.{name}({data}, {arguments})",
    ("periods", "axis"),
    ("out",),
    has_x=True,
    has_labels=False,
)


def _windows_of(call: Call, x: Any, axis: object = None) -> Any:
    return host_for(x, axis).apply(call)


WINDOWS = WindowMethods(
    ARRAYS._replace(run=_windows_of, named=()),
    lambda family, arguments: f"ca.{family}({{data}}, {arguments})".replace(", )", ")"),
)


class _AlongAxis(Protocol[P]):
    def __call__(
        self, x: Any, axis: Any = None, out: Any = None, *_: P.args, **kw: P.kwargs
    ) -> Any: ...


class _Lagged(Protocol[P]):
    def __call__(
        self,
        x: Any,
        periods: int = 1,
        axis: Any = None,
        out: Any = None,
        *_: P.args,
        **kw: P.kwargs,
    ) -> Any: ...


class _ToDecimals(Protocol[P]):
    def __call__(
        self, x: Any, decimals: int = 0, out: Any = None, *_: P.args, **kw: P.kwargs
    ) -> Any: ...


def _scan(operation: Operation[P]) -> _AlongAxis[P]:
    return ARRAYS.public(operation)


def _lagged(operation: Operation, keywords: Callable[P, Any]) -> _Lagged[P]:
    return ARRAYS.public(operation)


def _reduction(operation: Operation, keywords: Callable[P, Any]) -> _AlongAxis[P]:
    return ARRAYS.public(operation, "reduce", keywords)


def _map(operation: Operation[P]) -> _ToDecimals[P]:
    return ARRAYS.public(operation, "map")


cumsum = _scan(totals.SUM)
cumprod = _scan(totals.PROD)
cummin = _scan(extremes.MIN)
cummax = _scan(extremes.MAX)
cumargmin = _scan(extremes.ARGMIN)
cumargmax = _scan(extremes.ARGMAX)
cumcount = _scan(counts.COUNT)
streak = _scan(counts.STREAK)
cummean = _scan(moments.MEAN)
cumvar = _scan(moments.VAR)
cumstd = _scan(moments.STD)
logcumsumexp = _scan(logsumexp.LOGSUMEXP)
drawdown = _scan(drawdowns.DRAWDOWN)
ffill = _scan(fills.FFILL)
bfill = _scan(fills.BFILL)
shift = _lagged(shifts.SHIFT, shifts.Filled)
diff = _lagged(shifts.DIFF, shifts.Filled)

scan = custom.method(ARRAYS)
recurrence = custom.method(ARRAYS, "step")

rolling = WINDOWS.opener("rolling", ["window", "axis"])
expanding = WINDOWS.opener("expanding", ["axis"])
ewm = WINDOWS.opener("ewm", ["axis"])

sum = _reduction(totals.SUM, ReduceKeywords)
prod = _reduction(totals.PROD, ReduceKeywords)
min = _reduction(extremes.MIN, ReduceKeywords)
max = _reduction(extremes.MAX, ReduceKeywords)
argmin = _reduction(extremes.ARGMIN, TieKeywords)
argmax = _reduction(extremes.ARGMAX, TieKeywords)

floor = _map(rounding.FLOOR)
ceil = _map(rounding.CEIL)
trunc = _map(rounding.TRUNC)
round = _map(rounding.ROUND)
