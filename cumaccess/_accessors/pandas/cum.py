"""`.cum` on a Series or a DataFrame."""

from typing import Any

import pandas as pd
from numpy.typing import DTypeLike

from ..._checks import Engine, Gaps, Mode, Ties
from ..._docstrings import documented, documented_rounding
from ..._operations import ARGMAX, ARGMIN, IDXMAX, IDXMIN, MAX, MIN, PROD
from ..._rounding import request as rounding_request
from ..._scans.given import Given
from ..._scans.request import sum_for
from ..uncached import uncache
from .accessor import request
from .blocks import Labelled
from .cum_reduce import Reductions
from .cum_statistics import Statistics


@pd.api.extensions.register_series_accessor("cum")
@pd.api.extensions.register_dataframe_accessor("cum")
class PandasAccessor(Statistics):
    """Scans and rounding, which keep the shape and the labels, and reductions under `reduce`."""

    @property
    def reduce(self) -> Reductions:
        """The reductions, as in ``obj.cum.reduce.max()``."""
        return Reductions(self._obj)

    @documented
    def sum(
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
        dtype: DTypeLike | None = None,
        lower: Any = None,
        upper: Any = None,
        decay: Any = None,
        engine: Engine | None = None,
    ) -> Labelled:
        """Return the running sum, with the same shape and labels.

        Examples
        --------
        >>> pd.Series([1, None, 2]).cum.sum().tolist()
        [1.0, nan, 3.0]
        """
        given = Given.of(initial, by, reset, lower, upper, decay)
        checked = request(sum_for(given), skipna, gaps, reverse, exclusive, engine, dtype)
        return self._scan(checked, axis, numeric_only, given)

    @documented
    def prod(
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
        dtype: DTypeLike | None = None,
        engine: Engine | None = None,
    ) -> Labelled:
        """Return the running product, with the same shape and labels.

        Examples
        --------
        >>> pd.Series([2, 3, 4]).cum.prod(initial=10).tolist()
        [20, 60, 240]
        """
        checked = request(PROD, skipna, gaps, reverse, exclusive, engine, dtype)
        return self._scan(checked, axis, numeric_only, Given.of(initial, by, reset))

    @documented
    def min(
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
        """Return the running minimum, with the same shape and labels.

        Examples
        --------
        >>> pd.DataFrame({"a": [3, 1, 2], "b": [0.5, None, 0.25]}).cum.min()
           a     b
        0  3  0.50
        1  1   NaN
        2  1  0.25
        """
        checked = request(MIN, skipna, gaps, reverse, exclusive, engine)
        return self._scan(checked, axis, numeric_only, Given.of(initial, by, reset))

    @documented
    def max(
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
        """Return the running maximum, with the same shape and labels.

        Examples
        --------
        >>> pd.Series([1, None, 2]).cum.max(gaps="carry").tolist()
        [1.0, 1.0, 2.0]
        """
        checked = request(MAX, skipna, gaps, reverse, exclusive, engine)
        return self._scan(checked, axis, numeric_only, Given.of(initial, by, reset))

    @documented
    def argmin(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        gaps: Gaps | None = None,
        reverse: bool = False,
        exclusive: bool = False,
        ties: Ties = "first",
        by: Any = None,
        reset: Any = None,
        engine: Engine | None = None,
    ) -> Labelled:
        """Return the position of the running minimum, or -1 where there is none.

        Examples
        --------
        >>> pd.Series([3, None, 1, 2]).cum.argmin().tolist()
        [0, -1, 2, 2]
        """
        checked = request(ARGMIN, skipna, gaps, reverse, exclusive, engine, ties=ties)
        return self._scan(checked, axis, numeric_only, Given.of(None, by, reset))

    @documented
    def argmax(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        gaps: Gaps | None = None,
        reverse: bool = False,
        exclusive: bool = False,
        ties: Ties = "first",
        by: Any = None,
        reset: Any = None,
        engine: Engine | None = None,
    ) -> Labelled:
        """Return the position of the running maximum, or -1 where there is none.

        Examples
        --------
        >>> pd.Series([5, 8, 8, 6]).cum.argmax(ties="last").tolist()
        [0, 1, 2, 2]
        """
        checked = request(ARGMAX, skipna, gaps, reverse, exclusive, engine, ties=ties)
        return self._scan(checked, axis, numeric_only, Given.of(None, by, reset))

    @documented
    def idxmin(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        gaps: Gaps | None = None,
        reverse: bool = False,
        exclusive: bool = False,
        ties: Ties = "first",
        by: Any = None,
        reset: Any = None,
        engine: Engine | None = None,
    ) -> Labelled:
        """Return the label of the running minimum, or missing where there is none.

        Examples
        --------
        >>> pd.Series([3, 1, 2], ["Mon", "Tue", "Wed"]).cum.idxmin().tolist()
        ['Mon', 'Tue', 'Tue']
        """
        checked = request(IDXMIN, skipna, gaps, reverse, exclusive, engine, ties=ties)
        return self._scan(checked, axis, numeric_only, Given.of(None, by, reset))

    @documented
    def idxmax(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        gaps: Gaps | None = None,
        reverse: bool = False,
        exclusive: bool = False,
        ties: Ties = "first",
        by: Any = None,
        reset: Any = None,
        engine: Engine | None = None,
    ) -> Labelled:
        """Return the label of the running maximum, or missing where there is none.

        Examples
        --------
        >>> pd.Series([5, 4, 8], [2020, 2021, 2022]).cum.idxmax().tolist()
        [2020, 2020, 2022]
        """
        checked = request(IDXMAX, skipna, gaps, reverse, exclusive, engine, ties=ties)
        return self._scan(checked, axis, numeric_only, Given.of(None, by, reset))

    @documented_rounding
    def floor(self, decimals: int = 0, *, engine: Engine | None = None) -> Labelled:
        """Round down. Columns that are not numbers pass through.

        Examples
        --------
        >>> pd.Series([0.29, 0.299]).cum.floor(2).tolist()
        [0.29, 0.29]
        """
        return self._round(rounding_request("floor", decimals, engine))

    @documented_rounding
    def ceil(self, decimals: int = 0, *, engine: Engine | None = None) -> Labelled:
        """Round up. Columns that are not numbers pass through.

        Examples
        --------
        >>> pd.Series([101, 200]).cum.ceil(-2).tolist()
        [200, 200]
        """
        return self._round(rounding_request("ceil", decimals, engine))

    @documented_rounding
    def trunc(self, decimals: int = 0, *, engine: Engine | None = None) -> Labelled:
        """Round towards zero. Columns that are not numbers pass through.

        Examples
        --------
        >>> pd.Series([1.9, -1.9]).cum.trunc().tolist()
        [1.0, -1.0]
        """
        return self._round(rounding_request("trunc", decimals, engine))

    @documented_rounding
    def round(
        self, decimals: int = 0, *, mode: Mode = "half_even", engine: Engine | None = None
    ) -> Labelled:
        """Round to the nearest value. Columns that are not numbers pass through.

        Examples
        --------
        >>> pd.DataFrame({"item": ["tea"], "price": [2.5]}).cum.round(mode="half_away")
          item  price
        0  tea    3.0
        """
        return self._round(rounding_request("round", decimals, engine, mode))


uncache(pd.Series, pd.DataFrame)
