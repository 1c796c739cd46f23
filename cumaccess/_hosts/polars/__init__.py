"""polars' Series, DataFrames and expressions."""

from .expressions import Keys, Query
from .host import PolarsHost

__all__ = ["Keys", "PolarsHost", "Query"]
