"""The accessor of dask's Series and DataFrames. Only `registration` can do without dask."""
