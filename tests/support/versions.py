"""The oldest pandas and xarray that are supported have faults of their own."""

import pandas as pd
import xarray as xr

OLD_PANDAS = int(pd.__version__.split(".")[0]) < 3
OLD_XARRAY = int(xr.__version__.split(".")[0]) < 2026
