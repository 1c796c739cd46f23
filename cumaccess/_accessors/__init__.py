"""The `.cum` accessors: labels in, labels out. Importing this package registers them."""

from . import pandas, xarray
from .dask.registration import register_when_imported

__all__ = ["pandas", "xarray"]

register_when_imported()
