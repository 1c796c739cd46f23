"""The public running statistics of arrays."""

from typing import Any

from .._checks import Engine, Gaps
from .._docstrings import documented
from .._graphs import never_traced
from .._operations import COUNT, LOGSUMEXP, MEAN, STD, STREAK, VAR
from .._scans.given import Given
from .._scans.request import drawdown_for, request
from .routes import scan


@documented
@never_traced
def cumcount(
    x: Any,
    axis: int | None = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
    by: Any = None,
    reset: Any = None,
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the running count of the values that are not missing.

    Examples
    --------
    >>> ca.cumcount([5, np.nan, 7])
    array([1, 1, 2])
    """
    checked = request(COUNT, True, "fill", reverse, exclusive, engine)
    return scan(checked, x, axis, Given.of(None, by, reset), out)


@documented
@never_traced
def cummean(
    x: Any,
    axis: int | None = None,
    *,
    skipna: bool = False,
    gaps: Gaps = "fill",
    reverse: bool = False,
    exclusive: bool = False,
    by: Any = None,
    reset: Any = None,
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the running mean.

    Examples
    --------
    >>> ca.cummean([1, 3, 8])
    array([1., 2., 4.])
    """
    checked = request(MEAN, skipna, gaps, reverse, exclusive, engine)
    return scan(checked, x, axis, Given.of(None, by, reset), out)


@documented
@never_traced
def cumvar(
    x: Any,
    axis: int | None = None,
    *,
    skipna: bool = False,
    gaps: Gaps = "fill",
    reverse: bool = False,
    exclusive: bool = False,
    by: Any = None,
    reset: Any = None,
    ddof: int = 0,
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the running variance, which stays accurate however large the mean is.

    Examples
    --------
    >>> ca.cumvar([1e9, 1e9 + 3, 1e9 + 6])
    array([0.  , 2.25, 6.  ])
    """
    checked = request(VAR, skipna, gaps, reverse, exclusive, engine, ddof=ddof)
    return scan(checked, x, axis, Given.of(None, by, reset), out)


@documented
@never_traced
def cumstd(
    x: Any,
    axis: int | None = None,
    *,
    skipna: bool = False,
    gaps: Gaps = "fill",
    reverse: bool = False,
    exclusive: bool = False,
    by: Any = None,
    reset: Any = None,
    ddof: int = 0,
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the running standard deviation.

    Examples
    --------
    >>> ca.cumstd([1, 5])
    array([0., 2.])
    """
    checked = request(STD, skipna, gaps, reverse, exclusive, engine, ddof=ddof)
    return scan(checked, x, axis, Given.of(None, by, reset), out)


@documented
@never_traced
def logcumsumexp(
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
    """Return the running ``log(sum(exp(x)))``, which never overflows on the way.

    Examples
    --------
    >>> ca.logcumsumexp([0, 1000])
    array([   0., 1000.])
    """
    checked = request(LOGSUMEXP, skipna, gaps, reverse, exclusive, engine)
    return scan(checked, x, axis, Given.of(initial, by, reset), out)


@documented
@never_traced
def streak(
    x: Any,
    axis: int | None = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
    by: Any = None,
    reset: Any = None,
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return the length of the current run of true values. Missing is false.

    Examples
    --------
    >>> ca.streak([True, True, False, True])
    array([1, 2, 0, 1])
    """
    checked = request(STREAK, True, "fill", reverse, exclusive, engine)
    return scan(checked, x, axis, Given.of(None, by, reset), out)


@documented
@never_traced
def drawdown(
    x: Any,
    axis: int | None = None,
    *,
    skipna: bool = False,
    reverse: bool = False,
    initial: Any = None,
    by: Any = None,
    reset: Any = None,
    relative: bool = False,
    out: Any = None,
    engine: Engine | None = None,
) -> Any:
    """Return how far each value lies under the running maximum.

    Examples
    --------
    >>> ca.drawdown([4, 8, 6, 9])
    array([ 0,  0, -2,  0])
    """
    checked = request(drawdown_for(relative), skipna, "keep", reverse, False, engine)
    return scan(checked, x, axis, Given.of(initial, by, reset), out)
