"""The accessor of xarray's objects. `cum` and `cum_reduce` hold its public signatures."""

import xarray  # noqa: F401  (see `registration`)
