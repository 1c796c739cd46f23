"""Groups: one long row, a kept `groupby`, and reductions by group and by period."""

from functools import cache, partial
from importlib import import_module
from itertools import pairwise

import numpy as np
import pandas as pd

import cumaccess as ca

from .arrays import CODE_BYTES
from .checks import close
from .measure import Workload, installed
from .shapes import both_lengths, copy_of, random_data

ROWS = 2**22
COUNTS = {"2": 2, "100": 100, "1,000": 1000, "a million": 10**6}


def check_sums(xp, x, keys, result):
    """Compare every value with the differences of one float64 sum, group after group."""
    order = xp.argsort(keys, kind="stable")
    totals = xp.concatenate([xp.zeros(1), xp.cumsum(x[order], dtype="float64")])
    starts = xp.searchsorted(keys[order], keys[order])
    close(result[order], totals[1:] - totals[starts], atol=1e-6)


def one_row(library, count, length, spread="even", is_kept=False):
    xp = import_module(library)
    x, uniform = random_data(xp, "cumsum", (length,), "float32"), xp.random.default_rng(1).random
    shares = xp.linspace(0, 1, length, False) if spread == "sorted" else uniform(length)
    keys = (shares ** (20 if spread == "skewed" else 1) * count).astype("int32")
    if count == length:  # one for each row
        keys = xp.argsort(shares).astype("int32")
    ours = partial(ca.cumsum, x, by=keys)
    if is_kept:
        groups = import_module("xarray").DataArray(x).cum.groupby(keys)
        ours = lambda: groups.sum().data  # noqa: E731
    check, copy = partial(check_sums, xp, x, keys), copy_of(xp, x.nbytes + keys.nbytes // 2)
    return Workload(ours, check, copy, x.nbytes, extra_bytes=CODE_BYTES * length)


def by_period(library, name, shape):
    xp, xr = import_module(library), import_module("xarray")
    values, times = (
        random_data(xp, "cumsum", shape, "float32"),
        pd.date_range("2001", periods=shape[0]),
    )
    cube = xr.DataArray(values, {"time": times}, ["time", "y", "x"])
    edges = [*np.flatnonzero(times.day == 1), len(times)]

    def check(result):
        months = (values[a:b].astype("float64") for a, b in pairwise(edges))
        close(result.data, xp.stack([getattr(each, name)(0) for each in months]))

    has_peer = xp is np and installed("flox")
    peers = {"xarray": lambda: getattr(cube.resample(time="MS"), name)()} if has_peer else {}
    ours = partial(getattr(cube.cum.reduce, name), "time", reset="MS")
    return Workload(ours, check, copy_of(xp, values.nbytes), 0, peers)


def _table(kind, rows=ROWS):
    rng = np.random.default_rng(0)
    numbers = rng.integers(10**6 if kind == "a million integers" else 1000, size=rows)
    names = pd.array([f"key {i:03}" for i in range(1000)], "str")
    keys = names.take(numbers) if kind == "1,000 strings" else numbers
    return pd.DataFrame({"k": keys, "x": 0.9995 + rng.random(rows) / 1000})


def six_scans(are_made, rows):
    """Each side factorizes once in each call, unless its groups `are_made` beforehand."""
    frame = _table("1,000 strings", rows)
    makers = lambda: frame.cum.groupby("k")["x"], lambda: frame.groupby("k", sort=False).x
    our_groups, their_groups = map(cache, makers) if are_made else makers

    def ours():
        g = our_groups()
        return [g.sum(), g.prod(), g.min(), g.max(), g.diff(), g.ffill()]

    def pandas():
        g = their_groups()
        return [g.cumsum(), g.cumprod(), g.cummin(), g.cummax(), g.diff(), g.ffill()]

    check = lambda results: close(np.array(results), np.array(pandas()))  # noqa: E731
    return Workload(ours, check, None, 0, {"pandas": pandas})


def reduced(name, kind):
    frame = _table(kind)

    def pandas():
        return getattr(frame.groupby("k").x, name)()

    ours = partial(getattr(frame.cum["x"].reduce, name), by="k")
    check = partial(pd.testing.assert_series_equal, right=pandas())
    return Workload(ours, check, None, 0, {"pandas": pandas})


def _cubes(library, shapes):
    for shape in shapes:
        for name in ("max", "mean"):
            title = f'cube reduce.{name}(reset="MS") float32 {shape}'
            yield title, partial(by_period, library, name, shape)


def _rows(length):
    row = partial(one_row, "cupy", length=length)
    for name, count in COUNTS.items():
        yield f"one row by {name} keys", partial(row, count)
    for name in ("1,000", "a million"):
        yield f"one row by {name} keys, skewed", partial(row, COUNTS[name], spread="skewed")
        yield f"kept groupby of {name} keys", partial(row, COUNTS[name], is_kept=True)
    yield "one row by sorted keys", partial(row, 1000, spread="sorted")
    yield "kept groupby of sorted keys", partial(row, 1000, spread="sorted", is_kept=True)


def on_gpu():
    for length in both_lengths(27):
        yield from ((f"{work} ({length},)", build) for work, build in _rows(length))
    yield from _cubes("cupy", [(2048, 256, 256), (1826, 181, 360)])


def on_cpu():
    for rows in both_lengths(22):
        for how, are_made in ("groupby of strings", False), ("that is made already", True):
            yield f"six scans through one {how} ({rows},)", partial(six_scans, are_made, rows)
    yield from _cubes("numpy", [(1024, 128, 128), (365, 181, 360)])
    for kind in ("1,000 integers", "a million integers", "1,000 strings"):
        for name in ("sum", "std"):
            yield f"Series reduce.{name}(by=), {kind}", partial(reduced, name, kind)
