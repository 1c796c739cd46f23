"""The oldest pandas and xarray that are supported have faults of their own."""

import pandas as pd
import xarray as xr

PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
OLD_PANDAS = PANDAS < (3, 0)
OLD_XARRAY = int(xr.__version__.split(".")[0]) < 2026
