"""`.cum.reduce` on a Series or a DataFrame."""

from typing import Any

from ..._checks import Engine, Ties
from ..._docstrings import documented_reduction
from ..._operations import ARGMAX, ARGMIN, IDXMAX, IDXMIN, MAX, MIN, PROD, SUM
from ..._reductions.request import request
from .accessor import Accessor


class Reductions(Accessor):
    """Reductions, which return what pandas' own methods do."""

    @documented_reduction
    def sum(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        engine: Engine | None = None,
    ) -> Any:
        """Return the sum.

        Examples
        --------
        >>> pd.Series([3, None, 4, 2], list("abcd")).cum.reduce.sum()
        np.float64(9.0)
        """
        checked = request(SUM, skipna, False, engine)
        return self._reduce(checked, axis, numeric_only)

    @documented_reduction
    def prod(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        engine: Engine | None = None,
    ) -> Any:
        """Return the product.

        Examples
        --------
        >>> pd.Series([3, None, 4, 2], list("abcd")).cum.reduce.prod()
        np.float64(24.0)
        """
        checked = request(PROD, skipna, False, engine)
        return self._reduce(checked, axis, numeric_only)

    @documented_reduction
    def min(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        engine: Engine | None = None,
    ) -> Any:
        """Return the minimum.

        Examples
        --------
        >>> pd.Series([3, None, 4, 2], list("abcd")).cum.reduce.min()
        np.float64(2.0)
        """
        checked = request(MIN, skipna, False, engine)
        return self._reduce(checked, axis, numeric_only)

    @documented_reduction
    def max(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        engine: Engine | None = None,
    ) -> Any:
        """Return the maximum.

        Examples
        --------
        >>> pd.Series([3, None, 4, 2], list("abcd")).cum.reduce.max()
        np.float64(4.0)
        """
        checked = request(MAX, skipna, False, engine)
        return self._reduce(checked, axis, numeric_only)

    @documented_reduction
    def argmin(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        ties: Ties = "first",
        engine: Engine | None = None,
    ) -> Any:
        """Return the position of the minimum, or -1 if there is none.

        Examples
        --------
        >>> pd.Series([3, None, 4, 2], list("abcd")).cum.reduce.argmin()
        np.int64(3)
        """
        checked = request(ARGMIN, skipna, False, engine, ties)
        return self._reduce(checked, axis, numeric_only)

    @documented_reduction
    def argmax(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        ties: Ties = "first",
        engine: Engine | None = None,
    ) -> Any:
        """Return the position of the maximum, or -1 if there is none.

        Examples
        --------
        >>> pd.Series([3, None, 4, 2], list("abcd")).cum.reduce.argmax()
        np.int64(2)
        """
        checked = request(ARGMAX, skipna, False, engine, ties)
        return self._reduce(checked, axis, numeric_only)

    @documented_reduction
    def idxmin(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        ties: Ties = "first",
        engine: Engine | None = None,
    ) -> Any:
        """Return the label of the minimum, or missing if there is none.

        Examples
        --------
        >>> pd.Series([3, None, 4, 2], list("abcd")).cum.reduce.idxmin()
        'd'
        """
        checked = request(IDXMIN, skipna, False, engine, ties)
        return self._reduce(checked, axis, numeric_only)

    @documented_reduction
    def idxmax(
        self,
        axis: int | str | None = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        *,
        ties: Ties = "first",
        engine: Engine | None = None,
    ) -> Any:
        """Return the label of the maximum, or missing if there is none.

        Examples
        --------
        >>> pd.Series([3, None, 4, 2], list("abcd")).cum.reduce.idxmax()
        'c'
        """
        checked = request(IDXMAX, skipna, False, engine, ties)
        return self._reduce(checked, axis, numeric_only)
