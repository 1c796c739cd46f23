"""The `.cum` accessors: labels in, labels out. Importing this package registers them."""

from . import pandas, xarray

__all__ = ["pandas", "xarray"]
