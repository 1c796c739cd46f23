"""The running statistics of `.cum`."""

from typing import Any

from ..._checks import Engine, Gaps
from ..._docstrings import documented
from ..._operations import COUNT, LOGSUMEXP, MEAN, STD, STREAK, VAR
from ..._scans.given import Given
from ..._scans.request import Request, drawdown_for, request
from .scans import scan
from .variables import Dims, skips


class Statistics:
    """Those methods, which the accessor inherits."""

    def __init__(self, obj: Any) -> None:
        self._obj = obj

    def _scan(self, request: Request, dim: Dims, keep_attrs: object, given: Given) -> Any:
        return scan(request, self._obj, dim, keep_attrs, given)

    @documented
    def count(
        self,
        dim: Dims = None,
        *,
        reverse: bool = False,
        exclusive: bool = False,
        by: Any = None,
        reset: Any = None,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the running count of the values that are not missing.

        Examples
        --------
        >>> xr.DataArray([5, np.nan, 7], dims="time").cum.count("time").values
        array([1, 1, 2])
        """
        checked = request(COUNT, True, "fill", reverse, exclusive, engine)
        return self._scan(checked, dim, keep_attrs, Given.of(None, by, reset))

    @documented
    def mean(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        gaps: Gaps = "fill",
        reverse: bool = False,
        exclusive: bool = False,
        by: Any = None,
        reset: Any = None,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the running mean.

        Examples
        --------
        >>> xr.DataArray([1, 3, 8], dims="time").cum.mean("time").values
        array([1., 2., 4.])
        """
        checked = request(MEAN, skips(skipna), gaps, reverse, exclusive, engine)
        return self._scan(checked, dim, keep_attrs, Given.of(None, by, reset))

    @documented
    def var(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        gaps: Gaps = "fill",
        reverse: bool = False,
        exclusive: bool = False,
        by: Any = None,
        reset: Any = None,
        ddof: int = 0,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the running variance, which stays accurate however large the mean is.

        Examples
        --------
        >>> xr.DataArray([1e9, 1e9 + 3, 1e9 + 6], dims="time").cum.var("time").values
        array([0.  , 2.25, 6.  ])
        """
        checked = request(VAR, skips(skipna), gaps, reverse, exclusive, engine, ddof=ddof)
        return self._scan(checked, dim, keep_attrs, Given.of(None, by, reset))

    @documented
    def std(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        gaps: Gaps = "fill",
        reverse: bool = False,
        exclusive: bool = False,
        by: Any = None,
        reset: Any = None,
        ddof: int = 0,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the running standard deviation.

        Examples
        --------
        >>> xr.DataArray([1, 5], dims="time").cum.std("time").values
        array([0., 2.])
        """
        checked = request(STD, skips(skipna), gaps, reverse, exclusive, engine, ddof=ddof)
        return self._scan(checked, dim, keep_attrs, Given.of(None, by, reset))

    @documented
    def logsumexp(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        gaps: Gaps = "fill",
        reverse: bool = False,
        exclusive: bool = False,
        initial: Any = None,
        by: Any = None,
        reset: Any = None,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the running ``log(sum(exp(x)))``, which never overflows on the way.

        Examples
        --------
        >>> xr.DataArray([0, 1000], dims="time").cum.logsumexp("time").values
        array([   0., 1000.])
        """
        checked = request(LOGSUMEXP, skips(skipna), gaps, reverse, exclusive, engine)
        return self._scan(checked, dim, keep_attrs, Given.of(initial, by, reset))

    @documented
    def streak(
        self,
        dim: Dims = None,
        *,
        reverse: bool = False,
        exclusive: bool = False,
        by: Any = None,
        reset: Any = None,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the length of the current run of true values. Missing is false.

        Examples
        --------
        >>> xr.DataArray([True, True, False, True], dims="time").cum.streak("time").values
        array([1, 2, 0, 1])
        """
        checked = request(STREAK, True, "fill", reverse, exclusive, engine)
        return self._scan(checked, dim, keep_attrs, Given.of(None, by, reset))

    @documented
    def drawdown(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        reverse: bool = False,
        initial: Any = None,
        by: Any = None,
        reset: Any = None,
        relative: bool = False,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return how far each value lies under the running maximum.

        Examples
        --------
        >>> xr.DataArray([4, 8, 6, 9], dims="time").cum.drawdown("time").values
        array([ 0,  0, -2,  0])
        """
        checked = request(drawdown_for(relative), skips(skipna), "keep", reverse, False, engine)
        return self._scan(checked, dim, keep_attrs, Given.of(initial, by, reset))
