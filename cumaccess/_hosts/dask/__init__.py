"""dask's Series and DataFrames, each of whose partitions goes to the pandas host."""

import dask.dataframe  # noqa: F401  (first, as `_api/registration.py` explains)
