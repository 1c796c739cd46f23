"""What one chunk of an axis hands to the next, for dask and for batches alike."""

from .link import Link
from .summary import Summary

__all__ = ["Link", "Summary"]
