"""dask arrays. Each task is an eager call on one chunk. Only a dask array gets this imported."""
