"""`.cum.reduce` on a DataArray, a Dataset or a DataTree."""

from typing import Any

from ..._checks import Engine, Ties
from ..._docstrings import documented_reduction
from ..._operations import ARGMAX, ARGMIN, IDXMAX, IDXMIN, MAX, MIN, PROD, SUM
from ..._reductions.request import request
from .reductions import reduce
from .variables import Dims, Host, skips


class Reductions:
    """Reductions, which return what xarray's own methods do."""

    def __init__(self, obj: Host) -> None:
        self._obj = obj

    @documented_reduction
    def sum(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        keepdims: bool = False,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the sum.

        Examples
        --------
        >>> xr.DataArray([3, np.nan, 4, 2], {"x": list("abcd")}).cum.reduce.sum().item()
        9.0
        """
        checked = request(SUM, skips(skipna), keepdims, engine)
        return reduce(checked, self._obj, dim, keep_attrs)

    @documented_reduction
    def prod(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        keepdims: bool = False,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the product.

        Examples
        --------
        >>> xr.DataArray([3, np.nan, 4, 2], {"x": list("abcd")}).cum.reduce.prod().item()
        24.0
        """
        checked = request(PROD, skips(skipna), keepdims, engine)
        return reduce(checked, self._obj, dim, keep_attrs)

    @documented_reduction
    def min(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        keepdims: bool = False,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the minimum.

        Examples
        --------
        >>> xr.DataArray([3, np.nan, 4, 2], {"x": list("abcd")}).cum.reduce.min().item()
        2.0
        """
        checked = request(MIN, skips(skipna), keepdims, engine)
        return reduce(checked, self._obj, dim, keep_attrs)

    @documented_reduction
    def max(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        keepdims: bool = False,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the maximum.

        Examples
        --------
        >>> xr.DataArray([3, np.nan, 4, 2], {"x": list("abcd")}).cum.reduce.max().item()
        4.0
        """
        checked = request(MAX, skips(skipna), keepdims, engine)
        return reduce(checked, self._obj, dim, keep_attrs)

    @documented_reduction
    def argmin(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        keepdims: bool = False,
        ties: Ties = "first",
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the position of the minimum, or -1 if there is none.

        Examples
        --------
        >>> xr.DataArray([3, np.nan, 4, 2], {"x": list("abcd")}).cum.reduce.argmin().item()
        3
        """
        checked = request(ARGMIN, skips(skipna), keepdims, engine, ties)
        return reduce(checked, self._obj, dim, keep_attrs)

    @documented_reduction
    def argmax(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        keepdims: bool = False,
        ties: Ties = "first",
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the position of the maximum, or -1 if there is none.

        Examples
        --------
        >>> xr.DataArray([3, np.nan, 4, 2], {"x": list("abcd")}).cum.reduce.argmax().item()
        2
        """
        checked = request(ARGMAX, skips(skipna), keepdims, engine, ties)
        return reduce(checked, self._obj, dim, keep_attrs)

    @documented_reduction
    def idxmin(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        keepdims: bool = False,
        ties: Ties = "first",
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the label of the minimum, or missing if there is none.

        Examples
        --------
        >>> xr.DataArray([3, np.nan, 4, 2], {"x": list("abcd")}).cum.reduce.idxmin().item()
        'd'
        """
        checked = request(IDXMIN, skips(skipna), keepdims, engine, ties)
        return reduce(checked, self._obj, dim, keep_attrs)

    @documented_reduction
    def idxmax(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        keepdims: bool = False,
        ties: Ties = "first",
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the label of the maximum, or missing if there is none.

        Examples
        --------
        >>> xr.DataArray([3, np.nan, 4, 2], {"x": list("abcd")}).cum.reduce.idxmax().item()
        'c'
        """
        checked = request(IDXMAX, skips(skipna), keepdims, engine, ties)
        return reduce(checked, self._obj, dim, keep_attrs)
