"""A sum within bounds and a sum with decay. Writes levels_and_returns.png."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import cumaccess  # noqa: F401

DATA = Path(__file__).parent / "data"

# A made-up cabin with Seattle's real wind: a small turbine, a steady load and a 30 kWh battery.
wind = pd.read_csv(DATA / "seattle-weather.csv", index_col="date", parse_dates=True).wind
surplus = 0.1 * wind**3 - 3  # kWh a day
level = surplus.cum.sum(lower=0, upper=30, initial=15)
print(f"The battery was empty on {(level == 0).sum()} days, and full on {(level == 30).sum()}")

# Each year is an episode, and each month's new jobs are its reward. As in reinforcement learning,
# a return is that reward plus the discounted return of the next month, to the episode's end.
rewards = pd.read_csv(
    DATA / "us-employment.csv", index_col="month", parse_dates=True
).nonfarm_change
returns = rewards.cum.sum(decay=0.9, reset="YS", reverse=True)
print(f"The lowest return was {returns.min():.0f} thousand jobs, in {returns.idxmin():%Y-%m}")

figure = Figure(figsize=(8, 5), layout="constrained")
upper, lower = figure.subplots(2)
upper.plot(level)
upper.set(title="A battery charged by Seattle's wind (data: NOAA)", ylabel="kWh")
for _, episode in returns.groupby(returns.index.year):
    lower.plot(episode, ".-", color="tab:green")
lower.set(title="Discounted new jobs to each year's end (data: US BLS)", ylabel="thousands")
figure.savefig("levels_and_returns.png")
