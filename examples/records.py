"""Records and their dates, on two real tables."""

from pathlib import Path

import pandas as pd

import cumaccess  # noqa: F401

DATA = Path(__file__).parent / "data"

print("US jobs: the deepest fall, and the peak before it (data: US Bureau of Labor Statistics)")
jobs = pd.read_csv(DATA / "us-employment.csv", index_col="month", parse_dates=True)
sectors = jobs[["nonfarm", "construction", "manufacturing"]]
fall = 100 * (1 - sectors / sectors.cum.max())
peak_month = sectors.cum.idxmax()  # for every month, that of the peak so far
deepest = fall.cum.reduce.max().cum.round(2)
for sector, low in fall.cum.reduce.idxmax().items():
    peak = peak_month.at[low, sector]
    print(f"  {sector} was {deepest[sector]}% under its peak of {peak:%Y-%m} in {low:%Y-%m}")

print("Seattle: the highest value of all (data: NOAA)")
weather = pd.read_csv(DATA / "seattle-weather.csv", index_col="date", parse_dates=True).to_xarray()
weather = weather[["temp_max", "precipitation", "wind"]]
highest, when = weather.cum.reduce.max("date"), weather.cum.reduce.idxmax("date")
for name in weather:
    print(f"  {name}: {float(highest[name])} on {when[name].dt.date.item()}")

print("Seattle: the rain records that stood longest")
set_on = weather.precipitation.cum.idxmax("date")
for date, days in set_on.to_series().value_counts().head(3).items():
    rain = float(weather.precipitation.sel(date=date))
    print(f"  {rain} mm on {date:%Y-%m-%d} stood for {days} days")
