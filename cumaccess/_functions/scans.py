"""The public running totals, extremes and positions of arrays."""

from typing import Any

from numpy.typing import DTypeLike

from .._checks import Engine, Gaps, Ties
from .._docstrings import documented
from .._graphs import never_traced
from .._operations import ARGMAX, ARGMIN, MAX, MIN, PROD
from .._scans.given import Given
from .._scans.request import request, sum_for
from .routes import scan


@documented
@never_traced
def cumsum(
    x: Any,
    axis: int | None = None,
    *,
    skipna: bool = False,
    gaps: Gaps = "fill",
    reverse: bool = False,
    exclusive: bool = False,
    initial: Any = None,
    by: Any = None,
    reset: Any = None,
    dtype: DTypeLike | None = None,
    lower: Any = None,
    upper: Any = None,
    decay: Any = None,
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the running sum along an axis.

    Examples
    --------
    >>> ca.cumsum([[1, 2], [3, 4], [5, 6]], axis=0)
    array([[ 1,  2],
           [ 4,  6],
           [ 9, 12]])
    >>> ca.cumsum([np.nan, 2, np.nan, 1], skipna=True)
    array([0., 2., 2., 3.])
    >>> ca.cumsum([1, 2, 3, 4], by=["a", "b", "a", "b"])
    array([1, 2, 4, 6])
    >>> ca.cumsum([6, 6, -3, -20, 4], lower=0, upper=10)
    array([ 6, 10,  7,  0,  4])
    """
    given = Given.of(initial, by, reset, lower, upper, decay)
    checked = request(sum_for(given), skipna, gaps, reverse, exclusive, engine, dtype)
    return scan(checked, x, axis, given, out)


@documented
@never_traced
def cumprod(
    x: Any,
    axis: int | None = None,
    *,
    skipna: bool = False,
    gaps: Gaps = "fill",
    reverse: bool = False,
    exclusive: bool = False,
    initial: Any = None,
    by: Any = None,
    reset: Any = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the running product along an axis.

    Examples
    --------
    >>> ca.cumprod([2, 3, 4], exclusive=True)
    array([1, 2, 6])
    """
    checked = request(PROD, skipna, gaps, reverse, exclusive, engine, dtype)
    return scan(checked, x, axis, Given.of(initial, by, reset), out)


@documented
@never_traced
def cummin(
    x: Any,
    axis: int | None = None,
    *,
    skipna: bool = False,
    gaps: Gaps = "fill",
    reverse: bool = False,
    exclusive: bool = False,
    initial: Any = None,
    by: Any = None,
    reset: Any = None,
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the running minimum along an axis.

    Examples
    --------
    >>> ca.cummin([3, 1, 4, 1, 5])
    array([3, 1, 1, 1, 1])
    >>> ca.cummin([3, np.nan, 1], skipna=True)
    array([3., 3., 1.])
    """
    checked = request(MIN, skipna, gaps, reverse, exclusive, engine)
    return scan(checked, x, axis, Given.of(initial, by, reset), out)


@documented
@never_traced
def cummax(
    x: Any,
    axis: int | None = None,
    *,
    skipna: bool = False,
    gaps: Gaps = "fill",
    reverse: bool = False,
    exclusive: bool = False,
    initial: Any = None,
    by: Any = None,
    reset: Any = None,
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the running maximum along an axis.

    Examples
    --------
    >>> ca.cummax([3, 1, 5, 1, 4], reverse=True)
    array([5, 5, 5, 4, 4])
    """
    checked = request(MAX, skipna, gaps, reverse, exclusive, engine)
    return scan(checked, x, axis, Given.of(initial, by, reset), out)


@documented
@never_traced
def cumargmin(
    x: Any,
    axis: int | None = None,
    *,
    skipna: bool = False,
    gaps: Gaps = "fill",
    reverse: bool = False,
    exclusive: bool = False,
    ties: Ties = "first",
    by: Any = None,
    reset: Any = None,
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the position of the running minimum along an axis, or -1 where there is none.

    Examples
    --------
    >>> ca.cumargmin([3, 1, 1, 2])
    array([0, 1, 1, 1])
    >>> ca.cumargmin([3, 1, 1, 2], ties="last")
    array([0, 1, 2, 2])
    """
    checked = request(ARGMIN, skipna, gaps, reverse, exclusive, engine, ties=ties)
    return scan(checked, x, axis, Given.of(None, by, reset), out)


@documented
@never_traced
def cumargmax(
    x: Any,
    axis: int | None = None,
    *,
    skipna: bool = False,
    gaps: Gaps = "fill",
    reverse: bool = False,
    exclusive: bool = False,
    ties: Ties = "first",
    by: Any = None,
    reset: Any = None,
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the position of the running maximum along an axis, or -1 where there is none.

    Examples
    --------
    >>> ca.cumargmax([np.nan, 5, 8, 6, 9], skipna=True)
    array([-1,  1,  2,  2,  4])
    """
    checked = request(ARGMAX, skipna, gaps, reverse, exclusive, engine, ties=ties)
    return scan(checked, x, axis, Given.of(None, by, reset), out)
