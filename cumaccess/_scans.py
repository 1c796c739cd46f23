"""The public scans of arrays."""

from typing import Any

from numpy.typing import DTypeLike

from ._checks import Engine, Gaps
from ._docstrings import documented
from ._prepare import prepare
from ._request import MAX, MIN, PROD, SUM, request


@documented
def cumsum(
    x: Any,
    axis: int | None = None,
    *,
    skipna: bool = False,
    gaps: Gaps = "fill",
    reverse: bool = False,
    exclusive: bool = False,
    initial: Any = None,
    dtype: DTypeLike | None = None,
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
    """
    checked = request(SUM, skipna, gaps, reverse, exclusive, engine, dtype)
    return prepare(checked, x, axis, initial, out)()


@documented
def cumprod(
    x: Any,
    axis: int | None = None,
    *,
    skipna: bool = False,
    gaps: Gaps = "fill",
    reverse: bool = False,
    exclusive: bool = False,
    initial: Any = None,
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
    return prepare(checked, x, axis, initial, out)()


@documented
def cummin(
    x: Any,
    axis: int | None = None,
    *,
    skipna: bool = False,
    gaps: Gaps = "fill",
    reverse: bool = False,
    exclusive: bool = False,
    initial: Any = None,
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
    return prepare(checked, x, axis, initial, out)()


@documented
def cummax(
    x: Any,
    axis: int | None = None,
    *,
    skipna: bool = False,
    gaps: Gaps = "fill",
    reverse: bool = False,
    exclusive: bool = False,
    initial: Any = None,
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
    return prepare(checked, x, axis, initial, out)()
