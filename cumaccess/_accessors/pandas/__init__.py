"""The accessor of Series and DataFrames. `cum` and `cum_reduce` hold its public signatures."""

from . import cum

__all__ = ["cum"]
