"""Random frames and keywords, for the accessors that take their data in parts."""

import inspect

import numpy as np
import pandas as pd
import xarray as xr

METHODS = ["sum", "prod", "min", "max", "argmin", "argmax", "idxmin", "idxmax"]
METHODS += ["count", "mean", "var", "std", "logsumexp", "streak", "drawdown"]


def table(method, seed, rows=30):
    """Return a column of each sort that a method takes, with a `key` and a `flag`."""
    rng = np.random.default_rng(seed)

    def numbers():
        return np.where(rng.random(rows) < 0.15, np.nan, rng.integers(-2, 4, rows))

    frame = pd.DataFrame(
        {
            "float": numbers(),
            "int": rng.integers(-2, 4, rows),
            "nullable": pd.array(numbers(), "Int64"),
            "other": numbers() / 2,
            "arrow": pd.array(numbers(), "double[pyarrow]"),
            "key": rng.choice(["a", "b", "c", "late"], rows, p=[0.5, 0.3, 0.15, 0.05]),
            "flag": rng.random(rows) < 0.15,
        }
    )
    if method in ("sum", "count", "drawdown"):
        frame["duration"] = pd.to_timedelta(numbers(), "s")
    if method.endswith(("min", "max")):
        frame["date"] = pd.to_datetime(numbers(), unit="D", utc=True)
        frame["grade"] = pd.Categorical(numbers(), np.arange(3.0, -3, -1), ordered=True)
    return frame.set_axis(pd.date_range("2024-01-20 05:00", periods=rows, freq="77h", name="time"))


def random_keywords(method, seed, reverse=False):
    """Return keywords for a `table`, whose key is always used."""
    rng = np.random.default_rng([seed, METHODS.index(method)])
    choices = {
        "skipna": [True, True, False],
        "gaps": ["keep", "carry", "fill"],
        "reverse": [False, reverse],
        "exclusive": [False, method not in ("min", "max")],
        "ties": ["first", "last"],
        "by": ["key", ["key", "flag"], ["key", pd.Grouper(freq="QS")]],
        "reset": [None, "flag", "MS"],
    }
    accepted = inspect.signature(getattr(pd.DataFrame.cum, method)).parameters
    return {k: v[rng.integers(len(v))] for k, v in choices.items() if k in accepted}


def window_table(name, seed, rows=30):
    """Return a `table` for a window or a shift, at times that repeat and have gaps."""
    statistic = name.partition(".")[2]
    frame = table(
        "max" if statistic.endswith(("min", "max", "first", "last")) else "mean", seed, rows
    )
    frame = frame.drop(columns="grade", errors="ignore")
    rng = np.random.default_rng([seed, rows])
    if name == "shift":
        words = pd.Series(rng.choice(["x", "y", "z", None], rows), frame.index, object)
        frame = frame.assign(word=words, text=words.astype("string"), truth=frame.int > 0)
    if not statistic:
        frame["date"] = pd.to_datetime(frame.float, unit="D", utc=True)
    hours = pd.to_timedelta(
        rng.choice([0, 20, 50, 300], rows, p=[0.3, 0.4, 0.2, 0.1]).cumsum(), "h"
    )
    frame["key"] = frame.key.mask(rng.random(rows) < 0.05)
    return frame.set_axis((pd.Timestamp("2024-01-20", tz="Asia/Tokyo") + hours).rename("time"))


def window_keywords(name, seed, looks_ahead=True):
    """Return keywords for a `window_table`, less `other`."""
    rng = np.random.default_rng([seed, *name.encode()])
    closed = [None, None, "left", "both", "neither"]
    choices = {
        "rolling": {
            "window": [2, 4, 11, "2D", "9D"],
            "min_periods": [None, 0, 1, 2],
            "center": [False, looks_ahead],
            "closed": closed,
        },
        "expanding": {"min_periods": [0, 1, 3], "closed": closed},
        "ewm": {"halflife": [3, "5D"], "adjust": [True, name == "ewm.sum"], "min_periods": [0, 2]},
    }.get(name.partition(".")[0], {"periods": [0, 1, 2, 7, *[-1, -3] * looks_ahead]})
    choices |= {
        "by": [None, "key", ["key", "flag"], ["key", pd.Grouper(freq="MS")]],
        "reset": [None, None, "flag", "W"],
    }
    return {k: v[rng.integers(len(v))] for k, v in choices.items()}


def for_keywords(frame, keywords):
    """Drop the `key` and the `flag` of a table, unless the keywords name them."""
    named = str([keywords["by"], keywords["reset"]])
    return frame.drop(columns=[each for each in ("key", "flag") if repr(each) not in named])


def assert_alike(actual, wanted, **tolerance):
    tolerance = {"rtol": 1e-12} | tolerance
    if isinstance(wanted, pd.DataFrame):
        pd.testing.assert_frame_equal(actual, wanted, check_freq=False, **tolerance)
    elif isinstance(wanted, pd.Series):
        pd.testing.assert_series_equal(actual, wanted, check_freq=False, **tolerance)
    elif isinstance(wanted, xr.DataArray | xr.Dataset):
        xr.testing.assert_allclose(actual, wanted, **tolerance)
        xr.testing.assert_identical(actual.isnull(), wanted.isnull())
        assert actual.attrs == wanted.attrs
    else:
        assert repr(actual).replace("-0.0", "0.0") == repr(wanted).replace("-0.0", "0.0")


def cube(seed=0):
    """Return a Dataset of small whole numbers, whose sums are exact in any order."""
    rng = np.random.default_rng(seed)
    rain = np.where(rng.random((3, 40)) < 0.2, np.nan, rng.integers(4, size=(3, 40)))
    variables = {
        "rain": (("site", "time"), rain, {"units": "mm"}),
        "visits": ("time", rng.integers(5, size=40)),
        "height": ("site", [4, 5, 6]),
    }
    time = pd.date_range("2023-08-01", periods=40, freq="9D")
    shift = ("time", rng.integers(3, size=40))
    return xr.Dataset(variables, {"time": time, "site": [10, 20, 30], "shift": shift}, {"a": 1})
