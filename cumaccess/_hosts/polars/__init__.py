"""polars' Series, DataFrames and expressions."""

from .expressions import Keys, Query
from .host import Table

__all__ = ["Keys", "Query", "Table"]
