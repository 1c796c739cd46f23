"""The public names. Importing this package gives pandas, polars, xarray and dask their `.cum`."""

from . import pandas
from .registration import register_when_imported

__all__ = ["pandas"]

register_when_imported()
