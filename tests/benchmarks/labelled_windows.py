"""The CPU workloads for windows of pandas' and xarray's objects."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from .arrays import CODE_BYTES
from .checks import close
from .measure import Workload, installed
from .shapes import both_lengths, copy_on_threads, random_data
from .window_checks import check_rolling
from .windows import ALPHA, WINDOWS, as_lanes, window_bytes

pl = installed("polars")


def _table(rows):
    """Return two columns of values, 1,000 interleaved keys, and times about a second apart."""
    rng = np.random.default_rng(1)
    times = np.cumsum(rng.integers(1, 2 * 10**9, rows)).view("M8[ns]")
    columns = {"x": rng.random(rows), "y": rng.random(rows), "k": rng.integers(1000, size=rows)}
    return pd.DataFrame(columns | {"t": times})


def _workload(frame, call, polars, pandas=None, **moving):
    """Return `call(frame.x.cum)`, checked against `call(frame.x)` or else `pandas()`.

    `polars` makes an expression of the column. `moving` has the calls of other peers, which take
    their module.
    """
    x = frame.x
    peers = {"pandas": pandas or partial(call, x)}
    if pl:
        peers["polars"] = partial(pl.from_pandas(frame).select, polars(pl.col("x")))
    peers |= {k: partial(v, module) for k, v in moving.items() if (module := installed(k))}

    def check(result):  # loosely, since pandas' values drift
        close(result.to_numpy(), peers["pandas"]().to_numpy(), 1e-6, 1e-8)

    return Workload(
        lambda: call(x.cum), check, partial(copy_on_threads, x.to_numpy()), x.nbytes, peers
    )


def rolling(name, window, rows):
    x = random_data(np, "cumsum", (rows,), "float64")
    moving = {"bottleneck": lambda bn: getattr(bn, "move_" + name)(x, window)}
    if name != "max":
        moving["numbagg"] = lambda numbagg: getattr(numbagg, "move_" + name)(x, window=window)
    work = _workload(
        pd.DataFrame({"x": x}, copy=False),
        lambda each: getattr(each.rolling(window), name)(),
        lambda column: getattr(column, "rolling_" + name)(window),
        **moving,
    )
    return replace(work, extra_bytes=window_bytes(np, window))


def correlation(rows):
    frame = _table(rows)
    x, y = frame.x.to_numpy(), frame.y.to_numpy()
    work = _workload(
        frame,
        lambda each: each.rolling(20).corr(frame.y),
        lambda column: pl.rolling_corr(column, "y", window_size=20),
        numbagg=lambda numbagg: numbagg.move_corr(x, y, window=20),
    )
    return replace(work, copy=None)


def by_time(is_even, rows):
    frame = _table(rows)
    if is_even:
        frame["t"] = pd.date_range("2020", periods=rows, freq="s")
    work = _workload(
        frame.set_index("t", drop=False),
        lambda each: each.rolling("20s").mean(),
        lambda column: column.rolling_mean_by("t", "20s"),
    )
    return replace(work, copy=None)


def _by_keys(frame, ours, polars, pandas):
    work = _workload(frame, ours, lambda column: polars(column).over("k"), pandas)
    return replace(work, copy=None, extra_bytes=CODE_BYTES * len(frame))


def mean_by_keys(window, rows):
    frame, is_span = _table(rows), isinstance(window, str)
    frame = frame.set_index("t", drop=False) if is_span else frame

    def pandas():  # whose rows come back group by group
        return frame.groupby("k", sort=False).x.rolling(window).mean().droplevel(0).sort_index()

    return _by_keys(
        frame,
        lambda each: each.rolling(window, by=frame.k).mean(),
        lambda x: x.rolling_mean_by("t", window) if is_span else x.rolling_mean(window),
        pandas,
    )


def lagged_by_keys(name, rows):
    frame = _table(rows)
    return _by_keys(
        frame,
        lambda each: getattr(each, name)(by=frame.k),
        lambda column: getattr(column, name)(),
        lambda: getattr(frame.groupby("k", sort=False).x, name)(),
    )


def ewm(name, adjust, rows):
    x = random_data(np, "cumsum", (rows,), "float64")
    moving = {"numbagg": lambda numbagg: getattr(numbagg, "move_exp_nan" + name)(x, alpha=ALPHA)}
    return _workload(
        pd.DataFrame({"x": x}, copy=False),
        lambda each: getattr(each.ewm(alpha=ALPHA, adjust=adjust), name)(),
        lambda column: getattr(column, "ewm_" + name)(alpha=ALPHA, adjust=adjust),
        **(moving if adjust else {}),
    )


def cube(name, shape, window=20):
    values = random_data(np, "cumsum", shape, "float32")
    da = xr.DataArray(values, dims=["time", "y", "x"])

    def call(each):
        return getattr(each.rolling(time=window), name)()

    def check(result):
        check_rolling(np, name, window, window, as_lanes(values, 0), as_lanes(result.values, 0))

    is_fast = installed("numbagg") and installed("bottleneck")
    peers = {"xarray": partial(call, da)} if is_fast else {}
    return Workload(
        lambda: call(da.cum), check, partial(copy_on_threads, values), values.nbytes, peers
    )


def _of_four_million():
    yield "rolling corr of 20", correlation
    yield "rolling mean by time", partial(by_time, False)
    yield "rolling mean by time, evenly spaced", partial(by_time, True)
    yield "rolling mean by 1,000 keys", partial(mean_by_keys, 20)
    yield "rolling mean by 1,000 keys and time", partial(mean_by_keys, "20000s")
    yield "ewm mean", partial(ewm, "mean", True)
    yield "ewm mean, adjust=False", partial(ewm, "mean", False)
    yield "ewm std", partial(ewm, "std", True)
    for name in ("diff", "shift"):
        yield f"{name} by 1,000 keys", partial(lagged_by_keys, name)


def workloads():
    for rows in both_lengths(24):
        for name in ("sum", "mean", "max", "std"):
            for window in WINDOWS:
                title = f"Series rolling {name} of {window:,} ({rows},)"
                yield title, partial(rolling, name, window, rows)
    for rows in both_lengths(22):
        for work, build in _of_four_million():
            yield f"Series {work} ({rows},)", partial(build, rows)
    for shape in (1024, 128, 128), (365, 181, 360):
        for name in ("sum", "max"):
            yield f"cube rolling {name} of 20 float32 {shape}", partial(cube, name, shape)
