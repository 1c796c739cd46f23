"""A tour of cumaccess on two real tables, and on the GPU if there is one."""

import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import cumaccess as ca

DATA = Path(__file__).parent / "data"


def _milliseconds(call: Callable[[], object]) -> float:
    # The first call compiles, and on a virtual machine the next few may wait for fresh pages.
    return 1000 * min(timeit.repeat(call, number=1, repeat=10))


print("pandas: US jobs (data: US Bureau of Labor Statistics)")
jobs = pd.read_csv(DATA / "us-employment.csv", index_col="month", parse_dates=True)
sectors = jobs[["nonfarm", "construction", "manufacturing"]]
for sector, fall in (-sectors.cum.drawdown(relative=True)).items():
    print(f"  {sector} was {fall.max():.2%} under its peak in {fall.idxmax():%Y-%m}")

print("xarray: Seattle weather (data: NOAA)")
table = pd.read_csv(DATA / "seattle-weather.csv", index_col="date", parse_dates=True)
weather = table.to_xarray()
record = weather.temp_max.cum.max(dim="date")
print(f"  the heat record was broken {int((record.diff('date') > 0).sum())} times,", end=" ")
print(f"up to {float(record[-1])} C")
so_far = weather.precipitation.cum.sum("date", reset="YS-OCT")
totals = [f"{total:.1f}" for total in so_far.resample(date="YS-OCT").last().values]
print(f"  rain by water year ended at {', '.join(totals)} mm")

print("NumPy")
rain = table["precipitation"].to_numpy()
total = ca.cumsum(rain)
print(f"  the first metre of rain had fallen by day {np.searchsorted(total, 1000) + 1}")

print("Speed, on 4 million values")
big = pd.DataFrame(np.random.default_rng(0).normal(size=(2**18, 16)))
print(f"  df.cummin() {_milliseconds(big.cummin):.0f} ms,", end=" ")
print(f"df.cum.min() {_milliseconds(big.cum.min):.0f} ms")

print("GPU")
try:
    on_gpu = ca.cumsum(rain, engine="cuda")
except RuntimeError as error:
    print(f"  skipped: {error}")
else:
    print(f"  all the rain comes to {on_gpu[-1]:.1f} mm, and on the CPU to {total[-1]:.1f} mm")
