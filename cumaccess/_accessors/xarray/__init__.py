"""The accessor of xarray's objects. `cum` and `cum_reduce` hold its public signatures."""

from . import cum

__all__ = ["cum"]
