"""Cumulative operations near the speed of a memory copy, on the CPU and on CUDA.

Importing this package gives pandas, xarray and dask objects their `.cum` accessor.
"""

import typing as _typing

from . import _accessors  # noqa: F401
from ._functions.reductions import argmax, argmin, max, min, prod, sum
from ._functions.rounding import ceil, floor, round, trunc
from ._functions.scans import cumargmax, cumargmin, cummax, cummin, cumprod, cumsum
from ._functions.statistics import cumcount, cummean, cumstd, cumvar, drawdown, logcumsumexp, streak
from ._options import set_options
from ._version import __version__ as __version__

__all__ = [
    "Accumulator",
    "argmax",
    "argmin",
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
    "drawdown",
    "floor",
    "logcumsumexp",
    "max",
    "min",
    "prod",
    "round",
    "set_options",
    "streak",
    "sum",
    "trunc",
]

if _typing.TYPE_CHECKING:
    from ._accumulator import Accumulator
else:

    def __getattr__(name: str) -> object:
        """Import `Accumulator` on first use, since it needs xarray."""
        if name != "Accumulator":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ._accumulator import Accumulator

        return Accumulator

    def __dir__() -> list[str]:
        return [*globals(), "Accumulator"]
