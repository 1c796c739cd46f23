"""The accessor of dask's Series and DataFrames. Only `registration` can do without dask."""

import dask.dataframe  # noqa: F401  (see `registration`)
