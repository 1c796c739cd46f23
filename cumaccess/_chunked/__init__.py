"""An axis that comes in chunks, from dask or as batches: summarize each, merge, and apply."""

from .context import Context
from .summary import Summary

__all__ = ["Context", "Summary"]
