"""How far US jobs stood under their peak, and when that peak was. Writes drawdowns.png."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import cumaccess  # noqa: F401

table = pd.read_csv(Path(__file__).parent / "data" / "us-employment.csv", parse_dates=["month"])
sectors = ["nonfarm", "construction", "manufacturing", "government"]
# One row for each month and sector, as a database would give them.
jobs = table.melt("month", sectors, "sector", "jobs").set_index("month").sort_index()

jobs["fall"] = jobs.jobs.cum.drawdown(by=jobs.sector, relative=True)
jobs["peak"] = jobs.jobs.cum.idxmax(by=jobs.sector)

figure = Figure(figsize=(8, 4), layout="constrained")
axes = figure.subplots()
for sector, rows in jobs.groupby("sector"):
    low = rows.fall.cum.reduce.idxmin()
    fall, peak = rows.fall[low], rows.peak[low]
    print(f"{sector} was {-fall:.2%} under its peak of {peak:%Y-%m} in {low:%Y-%m}")
    (line,) = axes.plot(100 * rows.fall, label=f"{sector}, peak in {peak:%Y-%m}")
    axes.plot([peak, low], [0, 100 * fall], "o", color=line.get_color())
axes.set(title="US jobs (data: US Bureau of Labor Statistics)", ylabel="% against the peak so far")
axes.legend(loc="lower left", fontsize="small")
figure.savefig("drawdowns.png")
