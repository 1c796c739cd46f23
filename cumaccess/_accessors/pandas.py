"""`.cum` on a Series or a DataFrame."""

from typing import Any

import pandas as pd
from numpy.typing import DTypeLike

from .._checks import Engine, Gaps
from .._docstrings import documented
from .._request import MAX, MIN, PROD, SUM, request
from .frames import Labelled, scan


@pd.api.extensions.register_series_accessor("cum")
@pd.api.extensions.register_dataframe_accessor("cum")
class PandasAccessor:
    """Running sums, products, minima and maxima."""

    def __init__(self, obj: Labelled) -> None:
        self._obj = obj

    @documented
    def sum(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        gaps: Gaps = "keep",
        reverse: bool = False,
        exclusive: bool = False,
        initial: Any = None,
        dtype: DTypeLike | None = None,
        engine: Engine | None = None,
    ) -> Labelled:
        """Return the running sum, with the same shape and labels.

        Examples
        --------
        >>> pd.Series([1, None, 2]).cum.sum().tolist()
        [1.0, nan, 3.0]
        """
        checked = request(SUM, skipna, gaps, reverse, exclusive, engine, dtype)
        return scan(checked, self._obj, axis, numeric_only, initial)

    @documented
    def prod(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        gaps: Gaps = "keep",
        reverse: bool = False,
        exclusive: bool = False,
        initial: Any = None,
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
        return scan(checked, self._obj, axis, numeric_only, initial)

    @documented
    def min(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        gaps: Gaps = "keep",
        reverse: bool = False,
        exclusive: bool = False,
        initial: Any = None,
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
        return scan(checked, self._obj, axis, numeric_only, initial)

    @documented
    def max(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        gaps: Gaps = "keep",
        reverse: bool = False,
        exclusive: bool = False,
        initial: Any = None,
        engine: Engine | None = None,
    ) -> Labelled:
        """Return the running maximum, with the same shape and labels.

        Examples
        --------
        >>> pd.Series([1, None, 2]).cum.max(gaps="carry").tolist()
        [1.0, 1.0, 2.0]
        """
        checked = request(MAX, skipna, gaps, reverse, exclusive, engine)
        return scan(checked, self._obj, axis, numeric_only, initial)
