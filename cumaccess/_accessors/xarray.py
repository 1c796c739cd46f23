"""`.cum` on a DataArray or a Dataset."""

from typing import Any

import xarray as xr
from numpy.typing import DTypeLike

from .._checks import Engine, Gaps
from .._docstrings import documented
from .._request import MAX, MIN, PROD, SUM, request
from .variables import Dims, Labelled, scan


@xr.register_dataarray_accessor("cum")
@xr.register_dataset_accessor("cum")
class XarrayAccessor:
    """Running sums, products, minima and maxima."""

    def __init__(self, obj: Labelled) -> None:
        self._obj = obj

    @documented
    def sum(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        gaps: Gaps = "fill",
        reverse: bool = False,
        exclusive: bool = False,
        initial: Any = None,
        dtype: DTypeLike | None = None,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the running sum, with the same shape and labels.

        Examples
        --------
        >>> xr.DataArray([1, np.nan, 2], dims="time").cum.sum("time").values
        array([1., 1., 3.])
        """
        checked = request(SUM, _skips(skipna), gaps, reverse, exclusive, engine, dtype)
        return scan(checked, self._obj, dim, keep_attrs, initial)

    @documented
    def prod(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        gaps: Gaps = "fill",
        reverse: bool = False,
        exclusive: bool = False,
        initial: Any = None,
        dtype: DTypeLike | None = None,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the running product, with the same shape and labels.

        Examples
        --------
        >>> xr.DataArray([2, 3, 4], dims="time").cum.prod("time").values
        array([ 2,  6, 24])
        """
        checked = request(PROD, _skips(skipna), gaps, reverse, exclusive, engine, dtype)
        return scan(checked, self._obj, dim, keep_attrs, initial)

    @documented
    def min(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        gaps: Gaps = "fill",
        reverse: bool = False,
        exclusive: bool = False,
        initial: Any = None,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the running minimum, with the same shape and labels.

        Examples
        --------
        >>> xr.DataArray([3, 1, 2], dims="time").cum.min("time", reverse=True).values
        array([1, 1, 2])
        """
        checked = request(MIN, _skips(skipna), gaps, reverse, exclusive, engine)
        return scan(checked, self._obj, dim, keep_attrs, initial)

    @documented
    def max(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        gaps: Gaps = "fill",
        reverse: bool = False,
        exclusive: bool = False,
        initial: Any = None,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the running maximum, with the same shape and labels.

        Examples
        --------
        >>> xr.DataArray([np.nan, 2, 1], dims="time").cum.max("time").values
        array([nan,  2.,  2.])
        """
        checked = request(MAX, _skips(skipna), gaps, reverse, exclusive, engine)
        return scan(checked, self._obj, dim, keep_attrs, initial)


def _skips(skipna: bool | None) -> bool:
    return True if skipna is None else skipna  # None is the default of xarray's own methods
