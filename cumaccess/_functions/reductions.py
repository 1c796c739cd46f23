"""The public reductions of arrays."""

from typing import Any

from .._checks import Engine, Ties
from .._docstrings import documented_reduction
from .._graphs import never_traced
from .._operations import ARGMAX, ARGMIN, MAX, MIN, PROD, SUM
from .._reductions.request import request
from .routes import reduce


@documented_reduction
@never_traced
def sum(
    x: Any,
    axis: int | tuple[int, ...] | None = None,
    *,
    skipna: bool = False,
    keepdims: bool = False,
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the sum over one axis, several or all.

    Examples
    --------
    >>> ca.sum([[1, 2], [3, 4]], axis=0)
    array([4, 6])
    """
    return reduce(request(SUM, skipna, keepdims, engine), x, axis, out)


@documented_reduction
@never_traced
def prod(
    x: Any,
    axis: int | tuple[int, ...] | None = None,
    *,
    skipna: bool = False,
    keepdims: bool = False,
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the product over one axis, several or all.

    Examples
    --------
    >>> ca.prod([2, np.nan, 3], skipna=True)
    np.float64(6.0)
    """
    return reduce(request(PROD, skipna, keepdims, engine), x, axis, out)


@documented_reduction
@never_traced
def min(
    x: Any,
    axis: int | tuple[int, ...] | None = None,
    *,
    skipna: bool = False,
    keepdims: bool = False,
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the minimum over one axis, several or all.

    Examples
    --------
    >>> ca.min([[3, np.nan], [np.nan, np.nan]], axis=1, skipna=True)
    array([ 3., nan])
    """
    return reduce(request(MIN, skipna, keepdims, engine), x, axis, out)


@documented_reduction
@never_traced
def max(
    x: Any,
    axis: int | tuple[int, ...] | None = None,
    *,
    skipna: bool = False,
    keepdims: bool = False,
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the maximum over one axis, several or all.

    Examples
    --------
    >>> ca.max([[3, 1], [4, 5]], axis=1, keepdims=True)
    array([[3],
           [5]])
    """
    return reduce(request(MAX, skipna, keepdims, engine), x, axis, out)


@documented_reduction
@never_traced
def argmin(
    x: Any,
    axis: int | None = None,
    *,
    skipna: bool = False,
    keepdims: bool = False,
    ties: Ties = "first",
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the position of the minimum along an axis or in the flattened array, or -1.

    Examples
    --------
    >>> ca.argmin([3, 1, 1, 2], ties="last")
    np.int64(2)
    """
    return reduce(request(ARGMIN, skipna, keepdims, engine, ties), x, axis, out)


@documented_reduction
@never_traced
def argmax(
    x: Any,
    axis: int | None = None,
    *,
    skipna: bool = False,
    keepdims: bool = False,
    ties: Ties = "first",
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the position of the maximum along an axis or in the flattened array, or -1.

    Examples
    --------
    >>> ca.argmax([[1, 2], [np.nan, np.nan]], axis=1, skipna=True)
    array([ 1, -1])
    """
    return reduce(request(ARGMAX, skipna, keepdims, engine, ties), x, axis, out)
