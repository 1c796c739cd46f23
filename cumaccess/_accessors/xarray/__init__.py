"""The accessor of DataArrays and Datasets. `cum` and `cum_reduce` hold its public signatures."""

from . import cum

__all__ = ["cum"]
