"""`.cum` on a DataArray, a Dataset or a DataTree."""

from typing import Any

import xarray as xr
from numpy.typing import DTypeLike

from ..._checks import Engine, Gaps, Mode, Ties
from ..._docstrings import documented, documented_rounding
from ..._operations import ARGMAX, ARGMIN, IDXMAX, IDXMIN, MAX, MIN, PROD
from ..._rounding import request as rounding_request
from ..._scans.given import Given
from ..._scans.request import request, sum_for
from ..uncached import uncache
from .cum_reduce import Reductions
from .cum_statistics import Statistics
from .rounding import round_numbers
from .variables import Dims, skips


@xr.register_dataarray_accessor("cum")
@xr.register_dataset_accessor("cum")
@xr.register_datatree_accessor("cum")
class XarrayAccessor(Statistics):
    """Scans and rounding, which keep the shape and the labels, and reductions under `reduce`."""

    @property
    def reduce(self) -> Reductions:
        """The reductions, as in ``obj.cum.reduce.max()``."""
        return Reductions(self._obj)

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
        by: Any = None,
        reset: Any = None,
        dtype: DTypeLike | None = None,
        lower: Any = None,
        upper: Any = None,
        decay: Any = None,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the running sum, with the same shape and labels.

        Examples
        --------
        >>> xr.DataArray([1, np.nan, 2], dims="time").cum.sum("time").values
        array([1., 1., 3.])
        """
        given = Given.of(initial, by, reset, lower, upper, decay)
        checked = request(sum_for(given), skips(skipna), gaps, reverse, exclusive, engine, dtype)
        return self._scan(checked, dim, keep_attrs, given)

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
        by: Any = None,
        reset: Any = None,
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
        checked = request(PROD, skips(skipna), gaps, reverse, exclusive, engine, dtype)
        return self._scan(checked, dim, keep_attrs, Given.of(initial, by, reset))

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
        by: Any = None,
        reset: Any = None,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the running minimum, with the same shape and labels.

        Examples
        --------
        >>> xr.DataArray([3, 1, 2], dims="time").cum.min("time", reverse=True).values
        array([1, 1, 2])
        """
        checked = request(MIN, skips(skipna), gaps, reverse, exclusive, engine)
        return self._scan(checked, dim, keep_attrs, Given.of(initial, by, reset))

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
        by: Any = None,
        reset: Any = None,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the running maximum, with the same shape and labels.

        Examples
        --------
        >>> xr.DataArray([np.nan, 2, 1], dims="time").cum.max("time").values
        array([nan,  2.,  2.])
        """
        checked = request(MAX, skips(skipna), gaps, reverse, exclusive, engine)
        return self._scan(checked, dim, keep_attrs, Given.of(initial, by, reset))

    @documented
    def argmin(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        gaps: Gaps = "fill",
        reverse: bool = False,
        exclusive: bool = False,
        ties: Ties = "first",
        by: Any = None,
        reset: Any = None,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the position of the running minimum, or -1 where there is none.

        Examples
        --------
        >>> xr.DataArray([np.nan, 3, 1, 2], dims="time").cum.argmin("time").values
        array([-1,  1,  2,  2])
        """
        checked = request(ARGMIN, skips(skipna), gaps, reverse, exclusive, engine, ties=ties)
        return self._scan(checked, dim, keep_attrs, Given.of(None, by, reset))

    @documented
    def argmax(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        gaps: Gaps = "fill",
        reverse: bool = False,
        exclusive: bool = False,
        ties: Ties = "first",
        by: Any = None,
        reset: Any = None,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the position of the running maximum, or -1 where there is none.

        Examples
        --------
        >>> xr.DataArray([5, 8, 6, 9], dims="time").cum.argmax("time").values
        array([0, 1, 1, 3])
        """
        checked = request(ARGMAX, skips(skipna), gaps, reverse, exclusive, engine, ties=ties)
        return self._scan(checked, dim, keep_attrs, Given.of(None, by, reset))

    @documented
    def idxmin(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        gaps: Gaps = "fill",
        reverse: bool = False,
        exclusive: bool = False,
        ties: Ties = "first",
        by: Any = None,
        reset: Any = None,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the label of the running minimum, or missing where there is none.

        Examples
        --------
        >>> xr.DataArray([3, 1, 2], {"depth": [10, 20, 30]}).cum.idxmin("depth").values
        array([10, 20, 20])
        """
        checked = request(IDXMIN, skips(skipna), gaps, reverse, exclusive, engine, ties=ties)
        return self._scan(checked, dim, keep_attrs, Given.of(None, by, reset))

    @documented
    def idxmax(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = True,
        gaps: Gaps = "fill",
        reverse: bool = False,
        exclusive: bool = False,
        ties: Ties = "first",
        by: Any = None,
        reset: Any = None,
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Return the label of the running maximum, or missing where there is none.

        Examples
        --------
        >>> xr.DataArray([5, 4, 8], {"year": [2020, 2021, 2022]}).cum.idxmax("year").values
        array([2020, 2020, 2022])
        """
        checked = request(IDXMAX, skips(skipna), gaps, reverse, exclusive, engine, ties=ties)
        return self._scan(checked, dim, keep_attrs, Given.of(None, by, reset))

    @documented_rounding
    def floor(
        self, decimals: int = 0, *, keep_attrs: bool | None = None, engine: Engine | None = None
    ) -> Any:
        """Round down. Variables that are not numbers pass through.

        Examples
        --------
        >>> xr.DataArray([0.29, 0.299]).cum.floor(2).values
        array([0.29, 0.29])
        """
        return round_numbers(rounding_request("floor", decimals, engine), self._obj, keep_attrs)

    @documented_rounding
    def ceil(
        self, decimals: int = 0, *, keep_attrs: bool | None = None, engine: Engine | None = None
    ) -> Any:
        """Round up. Variables that are not numbers pass through.

        Examples
        --------
        >>> xr.DataArray([101, 200]).cum.ceil(-2).values
        array([200, 200])
        """
        return round_numbers(rounding_request("ceil", decimals, engine), self._obj, keep_attrs)

    @documented_rounding
    def trunc(
        self, decimals: int = 0, *, keep_attrs: bool | None = None, engine: Engine | None = None
    ) -> Any:
        """Round towards zero. Variables that are not numbers pass through.

        Examples
        --------
        >>> xr.DataArray([1.9, -1.9]).cum.trunc().values
        array([ 1., -1.])
        """
        return round_numbers(rounding_request("trunc", decimals, engine), self._obj, keep_attrs)

    @documented_rounding
    def round(
        self,
        decimals: int = 0,
        *,
        mode: Mode = "half_even",
        keep_attrs: bool | None = None,
        engine: Engine | None = None,
    ) -> Any:
        """Round to the nearest value. Variables that are not numbers pass through.

        Examples
        --------
        >>> xr.DataArray([0.5, 1.5]).cum.round().values
        array([0., 2.])
        """
        return round_numbers(
            rounding_request("round", decimals, engine, mode), self._obj, keep_attrs
        )


uncache(xr.DataArray, xr.Dataset, xr.DataTree)
