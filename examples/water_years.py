"""Seattle's rain so far in each water year, and its dry spells. Writes water_years.png."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import cumaccess  # noqa: F401

path = Path(__file__).parent / "data" / "seattle-weather.csv"
rain = pd.read_csv(path, index_col="date", parse_dates=True).to_xarray().precipitation

so_far = rain.cum.sum("date", reset="YS-OCT")
totals = so_far.resample(date="YS-OCT").last()
print("Rain by water year ended at", ", ".join(f"{total:.1f}" for total in totals.values), "mm")

dry_days = (rain < 1).cum.streak("date")
end = dry_days.cum.reduce.idxmax("date").dt.date.item()
print(f"The longest dry spell lasted {int(dry_days.max())} days, until {end}")

figure = Figure(figsize=(8, 5), layout="constrained")
upper, lower = figure.subplots(2, sharex=True)
upper.plot(so_far.date, so_far)
upper.set(title="Rain in Seattle (data: NOAA)", ylabel="mm since 1 October")
lower.fill_between(dry_days.date, dry_days, color="tab:orange")
lower.set(ylabel="days in a row under 1 mm")
figure.savefig("water_years.png")
