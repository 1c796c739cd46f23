"""The running statistics of `.cum`."""

from typing import Any

from ..._checks import Engine, Gaps
from ..._docstrings import documented
from ..._operations import COUNT, LOGSUMEXP, MEAN, STD, STREAK, VAR
from ..._scans.given import Given
from ..._scans.request import drawdown_for
from .accessor import Accessor, request
from .blocks import Labelled


class Statistics(Accessor):
    """Those methods, which the accessor inherits."""

    @documented
    def count(
        self,
        axis: int | str | None = 0,
        numeric_only: bool = False,
        *,
        reverse: bool = False,
        exclusive: bool = False,
        by: Any = None,
        reset: Any = None,
        engine: Engine | None = None,
    ) -> Labelled:
        """Return the running count of the values that are not missing.

        Examples
        --------
        >>> pd.Series([5, np.nan, 7]).cum.count().tolist()
        [1, 1, 2]
        """
        checked = request(COUNT, True, "fill", reverse, exclusive, engine)
        return self._scan(checked, axis, numeric_only, Given.of(None, by, reset))

    @documented
    def mean(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        gaps: Gaps | None = None,
        reverse: bool = False,
        exclusive: bool = False,
        by: Any = None,
        reset: Any = None,
        engine: Engine | None = None,
    ) -> Labelled:
        """Return the running mean.

        Examples
        --------
        >>> pd.Series([1, 3, 8]).cum.mean().tolist()
        [1.0, 2.0, 4.0]
        """
        checked = request(MEAN, skipna, gaps, reverse, exclusive, engine)
        return self._scan(checked, axis, numeric_only, Given.of(None, by, reset))

    @documented
    def var(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        gaps: Gaps | None = None,
        reverse: bool = False,
        exclusive: bool = False,
        by: Any = None,
        reset: Any = None,
        ddof: int = 1,
        engine: Engine | None = None,
    ) -> Labelled:
        """Return the running variance, which stays accurate however large the mean is.

        Examples
        --------
        >>> pd.Series([1e9, 1e9 + 3, 1e9 + 6]).cum.var().tolist()
        [nan, 4.5, 9.0]
        """
        checked = request(VAR, skipna, gaps, reverse, exclusive, engine, ddof=ddof)
        return self._scan(checked, axis, numeric_only, Given.of(None, by, reset))

    @documented
    def std(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        gaps: Gaps | None = None,
        reverse: bool = False,
        exclusive: bool = False,
        by: Any = None,
        reset: Any = None,
        ddof: int = 1,
        engine: Engine | None = None,
    ) -> Labelled:
        """Return the running standard deviation.

        Examples
        --------
        >>> pd.Series([1, 5]).cum.std(ddof=0).tolist()
        [0.0, 2.0]
        """
        checked = request(STD, skipna, gaps, reverse, exclusive, engine, ddof=ddof)
        return self._scan(checked, axis, numeric_only, Given.of(None, by, reset))

    @documented
    def logsumexp(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        gaps: Gaps | None = None,
        reverse: bool = False,
        exclusive: bool = False,
        initial: Any = None,
        by: Any = None,
        reset: Any = None,
        engine: Engine | None = None,
    ) -> Labelled:
        """Return the running ``log(sum(exp(x)))``, which never overflows on the way.

        Examples
        --------
        >>> pd.Series([0, 1000]).cum.logsumexp().tolist()
        [0.0, 1000.0]
        """
        checked = request(LOGSUMEXP, skipna, gaps, reverse, exclusive, engine)
        return self._scan(checked, axis, numeric_only, Given.of(initial, by, reset))

    @documented
    def streak(
        self,
        axis: int | str | None = 0,
        numeric_only: bool = False,
        *,
        reverse: bool = False,
        exclusive: bool = False,
        by: Any = None,
        reset: Any = None,
        engine: Engine | None = None,
    ) -> Labelled:
        """Return the length of the current run of true values. Missing is false.

        Examples
        --------
        >>> pd.Series([True, True, False, True]).cum.streak().tolist()
        [1, 2, 0, 1]
        """
        checked = request(STREAK, True, "fill", reverse, exclusive, engine)
        return self._scan(checked, axis, numeric_only, Given.of(None, by, reset))

    @documented
    def drawdown(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        reverse: bool = False,
        initial: Any = None,
        by: Any = None,
        reset: Any = None,
        relative: bool = False,
        engine: Engine | None = None,
    ) -> Labelled:
        """Return how far each value lies under the running maximum.

        Examples
        --------
        >>> pd.Series([4, 8, 6, 9]).cum.drawdown().tolist()
        [0, 0, -2, 0]
        """
        checked = request(drawdown_for(relative), skipna, "keep", reverse, False, engine)
        return self._scan(checked, axis, numeric_only, Given.of(initial, by, reset))
