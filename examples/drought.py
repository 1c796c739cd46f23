"""The Keetch-Byram drought index of Seattle, as a recurrence. Writes drought.png.

The index is the rain, in mm, that the soil lacks to be saturated: from 0 to 203.2. The formula is
Keetch and Byram's (1968), in the metric form of Crane (1982).
"""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import cumaccess  # noqa: F401

DATA = Path(__file__).parent / "data"
SATURATED, INTERCEPTED = 203.2, 5.08  # mm. Leaves catch the first rain of each wet spell.


def day(state: tuple, rain: float, heat: float, yearly_rain: float) -> tuple:
    """Let it rain, then dry. The state is the index, and what leaves have caught in this spell."""
    deficit, caught = state
    more = np.minimum(rain, INTERCEPTED - caught)
    deficit = np.maximum(deficit - (rain - more), 0)
    thirst = np.maximum(0.968 * np.exp(0.0875 * heat + 1.5552) - 8.30, 0)
    drying = (SATURATED - deficit) * thirst / (1000 + 10880 * np.exp(-0.001736 * yearly_rain))
    return deficit + drying, np.where(rain > 0, caught + more, 0)


weather = pd.read_csv(DATA / "seattle-weather.csv", index_col="date", parse_dates=True)
rain = weather.precipitation
yearly_rain = rain.cum.reduce.sum(reset="YS").mean()
# The table starts in a wet January, so the soil is saturated.
index, _ = rain.cum.recurrence(day, weather.temp_max, yearly_rain, initial=(0, 0))

for year, values in index.groupby(index.index.year):
    print(f"{year}: the soil lacked {values.max():.0f} mm on {values.idxmax():%B %d}")

figure = Figure(figsize=(8, 3), layout="constrained")
axes = figure.subplots()
axes.plot(index, color="tab:red")
axes.set(title="The Keetch-Byram drought index of Seattle (data: NOAA)", ylabel="mm")
figure.savefig("drought.png")
