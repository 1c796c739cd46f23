"""The accumulators in `tests/stored`. For a new format, run `python -m tests.support.stored`.

Run it with the oldest pandas and NumPy that are supported, whose pickles all others read.

The data come from no random generator, whose stream NumPy may change. They must stay as they are.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import cumaccess as ca

from .tables import METHODS
from .windows import EWM, EXPANDING

_CUT = 7


def cases():
    """Return by name each method, its keywords, the batch that is stored and the one after it."""
    whole = np.array([3, 1, 4, 1, 5, 2, 2, 6, 5, 3, 5, 1])
    gappy = np.where(whole == 2, np.nan, whole)
    time = pd.date_range("2024-01-03", periods=12, freq="4D", tz="UTC", unit="s")
    numbers = pd.DataFrame(
        {
            "float": gappy,
            "single": gappy.astype("float32"),
            "int": whole,
            "nullable": pd.array(gappy, "Int64"),
            "arrow": pd.array(gappy, "double[pyarrow]"),
        },
        time,
    )
    keyed = numbers.assign(key=list("abaabbacabca"), flag=whole == 4)
    calls = {}
    for method in METHODS:
        calls[method] = method, {}, numbers
        calls[method + " by"] = method, {"by": "key", "reset": "MS"}, keyed
        if method not in ("count", "streak"):
            calls[method + " unskipped"] = method, {"skipna": False}, numbers
    durations = pd.Series(pd.to_timedelta(gappy, "s").as_unit("ns"))
    grades = pd.Series(pd.Categorical(whole, range(9, 0, -1), ordered=True))
    cube = xr.DataArray(np.c_[gappy, whole], {"time": time.tz_localize(None), "site": ["N", "S"]})
    calls |= {
        "flags": ("sum", {"by": ["key", pd.Grouper(freq="8D")], "reset": "flag"}, keyed),
        "carry": ("sum", {"gaps": "carry", "initial": numbers.iloc[0]}, numbers),
        "exclusive": ("max", {"exclusive": True}, numbers.float),
        "clamped": ("sum", {"lower": 0, "upper": 30}, numbers),
        "decayed": ("sum", {"decay": 0.5}, numbers),
        "relative": ("drawdown", {"relative": True}, numbers),
        "complex sum": ("sum", {}, numbers.int * 1j),
        "complex prod": ("prod", {}, numbers.int * 1j),
        "durations": ("sum", {}, durations),
        "grades": ("min", {}, grades),
        "objects": ("sum", {}, numbers.int.astype(object)),
        "cube": ("idxmax", {"dim": "time"}, cube),
    }
    midnights = pd.date_range("2024-01-30 00:30", periods=12, freq="10D", tz="Asia/Tokyo")
    zoned = pd.Series(whole, midnights.as_unit("s"))
    hours = pd.date_range("2021-10-02 23:00", periods=12, freq="35min", tz="Australia/Lord_Howe")
    edges = np.c_[cube.time, cube.time + np.timedelta64(1, "D")]
    bounded = xr.Dataset({"x": cube, "time_bnds": (("time", "nv"), edges)})
    bounded.time.attrs["bounds"] = "time_bnds"
    calls |= {
        "zoned": ("sum", {"reset": "MS"}, zoned),
        "zoned keys": ("sum", {"by": pd.Grouper(freq="ME")}, zoned),
        "weeks": ("sum", {"reset": pd.offsets.Week()}, numbers.int),
        "half an hour": ("sum", {"reset": "h"}, pd.Series(whole, hours)),
        "descending": ("sum", {"reset": "MS"}, zoned[::-1]),
        "bounds": ("max", {"dim": "time"}, bounded),
        "near its limit": ("sum", {"lower": 0}, pd.Series(3 * whole, dtype="int8[pyarrow]")),
        "clamped durations": ("sum", {"lower": pd.Timedelta(0), "gaps": "carry"}, durations),
        "falls": ("drawdown", {"initial": 9}, numbers.int.astype("int8")),
        "exclusive means": ("mean", {"exclusive": True}, numbers),
    }
    nullable = xr.DataArray(numbers.nullable.array, {"time": cube.time})
    calls |= {
        "nullable variable": ("sum", {"dim": "time"}, nullable),
        "nullable and float": ("max", {"dim": "time"}, xr.Dataset({"x": cube, "n": nullable})),
    }
    words = keyed.assign(word=pd.Series(["a", None, None, "b", *[None] * 7, "c"], time, object))
    words["arrow word"] = words.word.astype(pd.ArrowDtype(pa.string()))
    calls |= {"fills": ("ffill", {"by": "key", "limit": 2}, words)}
    calls |= {
        "leaky bounds": ("sum", {"decay": 0.5, "lower": 0, "upper": 7, "by": "key"}, keyed),
        "complex decay": ("sum", {"decay": 0.5j}, numbers.float),
        "openings": ("sum", {"initial": numbers.int, "by": "key", "reset": "MS"}, keyed),
        "operator": (ca.Operator(np.maximum, -np.inf, lift=abs), {"by": "key"}, keyed),
        "step": (
            np.subtract,
            {"initial": 3, "by": "key", "reset": "MS"},
            keyed.drop(columns="flag"),
        ),
    }
    calls |= _windows(numbers, keyed, words, cube) | _of_polars(whole, gappy, time)
    return {
        name: (*call, _cut(obj, slice(_CUT)), _cut(obj, slice(_CUT, None)))
        for name, (*call, obj) in calls.items()
    }


def _windows(numbers, keyed, words, cube):
    """Return a call for each operator that hands on states, and for each sort of tail."""
    other = numbers.int[::-1].set_axis(numbers.index)
    calls = {}
    for name in *EXPANDING, "expanding.idxmax", *EWM:
        own = {"other": other} if name.endswith(("cov", "corr")) else {}
        if name in EWM:
            variants = {"": {"alpha": 0.5}, " by time": {"halflife": "6D", "min_periods": 2}}
            if name != "ewm.sum":
                variants |= {f"{k} unadjusted": v | {"adjust": False} for k, v in variants.items()}
        else:
            variants = {"": {}, " before its time": {"closed": "left", "min_periods": 2}}
        calls |= {name + k: (name, own | v, numbers) for k, v in variants.items()}
    dated = keyed.reset_index(names="when")
    return calls | {
        "ewm by": ("ewm.mean", {"span": 3, "by": "key", "reset": "MS"}, keyed),
        "rolling": ("rolling.mean", {"window": 4, "min_periods": 1}, numbers),
        "rolling counts": ("rolling.count", {"window": 4, "by": "key", "reset": "flag"}, words),
        "rolling by time": ("rolling.sum", {"window": "30D", "on": "when", "by": "key"}, dated),
        "rolling labels": ("rolling.idxmax", {"window": "20D", "by": "key", "reset": "MS"}, keyed),
        "rolling pairs": ("rolling.cov", {"window": 3, "other": other}, numbers),
        "rolling cube": ("rolling.argmin", {"window": 3, "dim": "time"}, cube),
        "shift": ("shift", {"periods": 2, "by": "key"}, words),
        "diff": ("diff", {"fill_value": 0}, numbers),
    }


def _of_polars(whole, gappy, time):
    frame = pl.DataFrame(
        {"x": gappy, "n": whole, "key": [*"abaabbacab", None, "a"]}, nan_to_null=True
    )
    frame = frame.with_columns(x=pl.col("x").replace(4, np.nan), key=pl.col("key").reverse())
    typed = frame.with_columns(
        pl.col("n").cast(pl.Decimal(9, 2)),
        when=pl.Series(time.as_unit("ms").asi8).cast(pl.Datetime("ms", "Asia/Tokyo")),
        grade=pl.col("key").cast(pl.Enum(["c", "a", "b"])),
    )
    return {
        "polars sums": ("sum", {"by": "key"}, frame),
        "polars dtypes": ("max", {"by": "key"}, typed),
        "polars fills": ("ffill", {}, typed),
        "polars windows": ("rolling.max", {"window": "20D", "on": "when", "by": "key"}, typed),
        "polars variances": ("expanding.var", {"by": "key"}, frame),
        "polars weights": ("ewm.cov", {"span": 3, "other": "n", "by": "key"}, frame),
    }


def _cut(obj, steps):
    return obj.isel(time=steps) if isinstance(obj, xr.Dataset) else obj[steps]


def joined(first, second):
    if isinstance(first, pl.DataFrame):
        return pl.concat([first, second])
    is_pandas = isinstance(first, pd.Series | pd.DataFrame)
    return pd.concat([first, second]) if is_pandas else xr.concat([first, second], "time")


def tail(whole):
    return _cut(whole, slice(_CUT, None))


if __name__ == "__main__":
    from ..conftest import _interpret

    _interpret(pytest.MonkeyPatch())  # whose states are the kernels', without a thousand to compile
    accumulators = {}
    for name, (method, keywords, first, _) in cases().items():
        accumulators[name] = accumulator = ca.Accumulator(method, **keywords)
        accumulator.update(first)
    path = (
        Path(__file__).parents[1]
        / f"stored/accumulators-{accumulator.__getstate__()['version']}.pickle"
    )
    with path.open("xb") as file:
        pickle.dump(accumulators, file, protocol=4)
