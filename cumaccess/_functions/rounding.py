"""The public functions that round arrays."""

from typing import Any

from .._checks import Engine, Mode
from .._docstrings import documented_rounding
from .._graphs import never_traced
from .._rounding import request
from .routes import rounded


@documented_rounding
@never_traced
def floor(x: Any, decimals: int = 0, *, out: Any = None, engine: Engine | None = None) -> Any:
    """Round down, to a number of decimals.

    Examples
    --------
    >>> ca.floor([0.29, 0.299, -0.291], 2)
    array([ 0.29,  0.29, -0.3 ])
    """
    return rounded(request("floor", decimals, engine), x, out)


@documented_rounding
@never_traced
def ceil(x: Any, decimals: int = 0, *, out: Any = None, engine: Engine | None = None) -> Any:
    """Round up, to a number of decimals.

    Examples
    --------
    >>> ca.ceil([101, 200, -199], -2)
    array([ 200,  200, -100])
    """
    return rounded(request("ceil", decimals, engine), x, out)


@documented_rounding
@never_traced
def trunc(x: Any, decimals: int = 0, *, out: Any = None, engine: Engine | None = None) -> Any:
    """Round towards zero, to a number of decimals.

    Examples
    --------
    >>> ca.trunc([1.9, -1.9])
    array([ 1., -1.])
    """
    return rounded(request("trunc", decimals, engine), x, out)


@documented_rounding
@never_traced
def round(
    x: Any,
    decimals: int = 0,
    *,
    mode: Mode = "half_even",
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Round to the nearest value, to a number of decimals.

    Examples
    --------
    >>> ca.round([0.5, 1.5, 2.5, -2.5])
    array([ 0.,  2.,  2., -2.])
    >>> ca.round([0.5, 1.5, 2.5, -2.5], mode="half_away")
    array([ 1.,  2.,  3., -3.])
    """
    return rounded(request("round", decimals, engine, mode), x, out)
