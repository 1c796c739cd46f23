"""Cumulative operations near the speed of a memory copy, on the CPU and on CUDA.

Importing this package gives pandas, polars, xarray and dask objects their `.cum` accessor.
"""

import typing as _typing

from ._api.custom import Operator
from ._api.functions import (
    argmax,
    argmin,
    bfill,
    ceil,
    cumargmax,
    cumargmin,
    cumcount,
    cummax,
    cummean,
    cummin,
    cumprod,
    cumstd,
    cumsum,
    cumvar,
    diff,
    drawdown,
    ewm,
    expanding,
    ffill,
    floor,
    logcumsumexp,
    max,
    min,
    prod,
    recurrence,
    rolling,
    round,
    scan,
    shift,
    streak,
    sum,
    trunc,
)
from ._options import set_options
from ._version import __version__ as __version__

__all__ = [
    "Accumulator",
    "Operator",
    "argmax",
    "argmin",
    "bfill",
    "ceil",
    "cumargmax",
    "cumargmin",
    "cumcount",
    "cummax",
    "cummean",
    "cummin",
    "cumprod",
    "cumstd",
    "cumsum",
    "cumvar",
    "diff",
    "drawdown",
    "ewm",
    "expanding",
    "ffill",
    "floor",
    "logcumsumexp",
    "max",
    "min",
    "prod",
    "recurrence",
    "rolling",
    "round",
    "scan",
    "set_options",
    "shift",
    "streak",
    "sum",
    "trunc",
]

if _typing.TYPE_CHECKING:
    from ._api.accumulator import Accumulator
else:

    def __getattr__(name: str) -> object:
        """Import `Accumulator` on first use, since it needs xarray."""
        if name != "Accumulator":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ._api.accumulator import Accumulator

        return Accumulator

    def __dir__() -> list[str]:
        return [*globals(), "Accumulator"]
