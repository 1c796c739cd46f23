"""DataArrays, Datasets and DataTrees. `host` is the way in."""

import xarray  # noqa: F401  (first, as `_api/registration.py` explains)
