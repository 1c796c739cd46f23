"""Running records and water-year totals of a chunked Zarr cube, on a local dask cluster.

This needs the extra `dask`, and zarr. It makes up a small cube, `weather.zarr`, from one station's
days, and writes `records.zarr`. Both go into the current folder.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from distributed import Client, LocalCluster, progress

import cumaccess  # noqa: F401


def make_cube(path: str) -> None:
    """Spread Seattle's weather over a grid that is wetter to the north and warmer to the east."""
    table = Path(__file__).parent / "data" / "seattle-weather.csv"
    days = pd.read_csv(table, index_col="date", parse_dates=True).rename_axis("time").to_xarray()
    north, east = (xr.DataArray(np.arange(40), {dim: np.arange(40)}) for dim in "yx")
    cube = xr.Dataset(
        {
            "rain": days.precipitation * (1 + north / 40) + 0 * east,
            "heat": days.temp_max + 0 * north + east / 10,
        }
    )
    cube.chunk(time=200, y=20).to_zarr(path, mode="w", consolidated=False)


def main() -> None:
    """Write the records, and print those of the grid's first cell, which is Seattle itself."""
    make_cube("weather.zarr")
    with LocalCluster(n_workers=2, dashboard_address=None) as cluster, Client(cluster) as client:
        cube = xr.open_zarr("weather.zarr", consolidated=False)
        records = xr.Dataset(
            {
                "record_heat": cube.heat.cum.max("time"),
                "record_day": cube.heat.cum.idxmax("time"),
                "rain_so_far": cube.rain.cum.sum("time", reset="YS-OCT"),
            }
        )  # nothing is computed yet
        job = client.compute(
            records.to_zarr("records.zarr", mode="w", consolidated=False, compute=False)
        )
        progress(job)
        job.result()

    seattle = xr.open_zarr("records.zarr", consolidated=False).sel(y=0, x=0).load()
    totals = seattle.rain_so_far.resample(time="YS-OCT").max().values
    print("\nRain by water year:", ", ".join(f"{total:.1f}" for total in totals), "mm")
    last = seattle.isel(time=-1)
    print(f"The record is {last.record_heat:.1f} C, from {last.record_day.dt.date.item()}")


if __name__ == "__main__":  # the workers import this file too
    main()
