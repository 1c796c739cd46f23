"""Random frames of polars', and how their results are compared."""

from datetime import datetime
from itertools import pairwise

import numpy as np
import polars as pl
from polars import testing

ENGINES = ["in-memory", "streaming"]  # polars' own


def with_nulls(rng, values, share=0.15):
    series = pl.Series(values)
    return series.set(pl.Series(rng.random(len(series)) < share), None)


def in_pieces(series, rng):
    """Return the same values in a few chunks, each of which is a slice at an odd offset."""
    edges = [0, *sorted(rng.integers(len(series) + 1, size=2)), len(series)]
    padded = pl.concat([series.clear(3), series], rechunk=True)
    parts = [padded[3 + start : 3 + stop] for start, stop in pairwise(edges)]
    return pl.concat(parts, rechunk=False)


def random_frame(seed, length=60):
    """Return floats `x` and `y`, integers `n`, keys `k` and ascending times `t`, with ties."""
    rng = np.random.default_rng(seed)
    seconds = np.cumsum(rng.choice([0, 1, 2, 9], length))
    columns = {
        "k": with_nulls(rng, rng.choice(["a", "b", "a rather long key"], length)),
        "t": pl.Series(np.datetime64(datetime(2024, 1, 31, 23, 59), "ms") + seconds * 1000),
        "x": with_nulls(rng, rng.normal(size=length)),
        "y": with_nulls(rng, rng.normal(size=length)),
        "n": with_nulls(rng, rng.integers(-9, 10, length)),
    }
    return pl.DataFrame({name: in_pieces(each, rng) for name, each in columns.items()})


def assert_equal(actual, wanted, **keywords):
    """Compare dtypes, names, nulls and, but for their last digits, values."""
    is_series = isinstance(wanted, pl.Series)
    check = testing.assert_series_equal if is_series else testing.assert_frame_equal
    check(actual, wanted, **{"rel_tol": 1e-9, "abs_tol": 1e-9} | keywords)
