"""Seattle's wettest five days and mean heat, and a year's jobs. Writes moving_windows.png."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import cumaccess  # noqa: F401

DATA = Path(__file__).parent / "data"

weather = pd.read_csv(DATA / "seattle-weather.csv", index_col="date", parse_dates=True).to_xarray()
five_days = weather.precipitation.cum.rolling(date=5).sum()
wettest = five_days.resample(date="YS").max()
print("Rx5day from 2012 on was", ", ".join(f"{mm:.1f}" for mm in wettest.values), "mm")

heat = weather.temp_max.cum.rolling(date="31D", center=True).mean()
middle = heat.cum.reduce.idxmax("date").dt.date.item()
print(f"The warmest 31 days had highs of {float(heat.max()):.1f} C, around {middle}")

table = pd.read_csv(DATA / "us-employment.csv", parse_dates=["month"])
sectors = ["nonfarm", "construction", "manufacturing", "government"]
# One row for each month and sector, as a database would give them.
jobs = table.melt("month", sectors, "sector", "jobs").set_index("month").sort_index()
jobs["change"] = jobs.jobs.cum.diff(12, by=jobs.sector) / jobs.jobs.cum.shift(12, by=jobs.sector)

figure = Figure(figsize=(8, 8), layout="constrained")
upper, centre, lower = figure.subplots(3)
upper.plot(five_days.date, five_days)
upper.set(title="Seattle (data: NOAA)", ylabel="mm of rain in five days")
centre.plot(heat.date, weather.temp_max, ".", color="silver", markersize=3)
centre.plot(heat.date, heat, color="tab:red")
centre.set(ylabel="daily high and its 31-day mean, °C")
for sector, rows in jobs.groupby("sector"):
    worst = rows.change.cum.reduce.idxmin()
    print(f"{sector} lost {-rows.change[worst]:.2%} in the year to {worst:%Y-%m}")
    lower.plot(100 * rows.change, label=sector)
lower.set(title="US jobs (data: US Bureau of Labor Statistics)", ylabel="% against a year before")
lower.legend(loc="lower right", fontsize="small")
figure.savefig("moving_windows.png")
