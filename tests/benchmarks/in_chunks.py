"""dask's collections on its threads, from chunks in memory to chunks in memory; and batches."""

import pickle
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import cycle

import numpy as np
import pandas as pd
import xarray as xr

import cumaccess as ca
from cumaccess import _options

from . import checks
from .measure import Workload
from .shapes import random_data


def close(result, right):
    checks.close(np.asarray(result), np.asarray(right))


def persisting(call):
    """Build the graph and run it. Joining the chunks would be the same copy for everyone."""
    return lambda: call().persist()


def workload(ours, right, data, **peers):
    return Workload(
        ours=persisting(ours),
        check=lambda result: close(result.compute(), right),
        copy=persisting(
            partial(
                data.map_blocks if hasattr(data, "map_blocks") else data.map_partitions,
                lambda part: part.copy(),
            )
        ),
        nbytes=0,
        peers={name: persisting(call) for name, call in peers.items()},
    )


def cube(chunks, dtype, shape=(2048, 128, 128)):
    da = import_module("dask.array")
    x = random_data(np, "cumsum", shape, dtype, missing=0.01)
    lazy = xr.DataArray(
        da.from_array(x, chunks).map_blocks(np.copy).persist(), dims=["time", "y", "x"]
    )
    ours, theirs = partial(lazy.cum.sum, "time"), partial(lazy.cumsum, "time")
    return workload(ours, np.nancumsum(x, 0, "float64"), lazy.data, xarray=theirs)


def lane(name):
    da = import_module("dask.array")
    x = random_data(np, name, (2**25,), "float64")
    lazy = da.from_array(x, 2**21).persist()
    peers = {"dask": partial(getattr(da, name), lazy, 0)}
    if name == "cumsum":
        peers["dask blelloch"] = partial(da.cumsum, lazy, 0, method="blelloch")
    return workload(partial(getattr(ca, name), lazy), getattr(np, name)(x), lazy, **peers)


def made_as_needed(chunks, size):
    """Scan chunks that are made as they are needed. Memory counts the chunks of each thread."""
    da, workers = import_module("dask.array"), _options.threads()

    def scan(chunks):
        totals = ca.cumsum(da.ones(chunks * size, chunks=size))
        ends = totals.map_blocks(lambda chunk: chunk[-1:].copy(), chunks=(1,))
        return ends.compute(num_workers=workers)

    check = partial(checks.same, size * np.arange(1, chunks + 1))
    peers = {"a tenth": partial(scan, chunks // 10)}
    return Workload(partial(scan, chunks), check, None, 8 * size * workers, peers)


def frame(grouped):
    shape = (2**23, 2) if grouped else (2**21, 16)
    whole = pd.DataFrame(random_data(np, "cumsum", shape, "float64", missing=0.01)).add_prefix("c")
    if grouped:
        whole["key"] = np.random.default_rng(0).integers(1000, size=len(whole))
    lazy = import_module("dask.dataframe").from_pandas(whole, 16).persist()

    def theirs(obj):
        return (obj.groupby("key") if grouped else obj).cumsum()

    ours = partial(lazy.cum.sum, by="key" if grouped else None)
    return workload(ours, theirs(whole), lazy, dask=partial(theirs, lazy))


def batches(rows, keys):
    x = pd.Series(random_data(np, "cumsum", (rows,), "float64"))
    by = np.random.default_rng(0).integers(keys, size=rows) if keys else None
    total = ca.Accumulator("sum")
    return Workload(
        ours=partial(total.update, x, by),
        check=lambda result: close(result, (x if by is None else x.groupby(by)).cumsum()),
        copy=x.copy,
        nbytes=0,
        peers={"our eager": partial(x.cum.sum, by=by)},
    )


def many_keys(rows):
    def build(rows, keys, partitions):
        rng = np.random.default_rng(0)
        whole = pd.DataFrame({"key": rng.integers(keys, size=rows), "x": rng.random(rows)})
        return whole, import_module("dask.dataframe").from_pandas(whole, partitions).persist()

    (whole, lazy), (_, tenth) = build(rows, 10**6, 80), build(rows // 10, 10**5, 8)
    peers = {
        "dask": lambda: lazy.groupby("key").cumsum(),
        "a tenth": partial(tenth.cum.sum, by="key"),
    }
    return workload(partial(lazy.cum.sum, by="key"), whole.groupby("key").cumsum(), lazy, **peers)


def holding(method, are_strings, **keywords):
    """Update with 1,000 rows whose keys are drawn from all those held, anew each time."""
    rng = np.random.default_rng(0)

    def updates(count):
        keys = pd.Index(rng.permutation(count) * 7)
        keys = "key " + keys.astype("str") if are_strings else keys
        frames = [keys, *(keys[rng.integers(count, size=1000)] for _ in range(200))]
        frames = [pd.DataFrame({"key": each, "x": rng.random(len(each))}) for each in frames]
        state, later = ca.Accumulator(method, by="key", **keywords), cycle(frames[1:])
        state.update(frames[0])
        return pd.concat(frames[:2], ignore_index=True), lambda: state.update(next(later))

    (both, ours), (_, few) = updates(10**6), updates(1000)
    grouped = both.groupby("key").x
    right = grouped.cumsum() if method == "sum" else both.x + grouped.shift()
    return Workload(
        ours, lambda result: close(result.x, right[-1000:]), None, 0, {"holding 1,000": few}
    )


@dataclass
class State:
    """Weighs an `Accumulator` with 1,000 keys after ten batches, over its size after one."""

    method: str
    keywords: dict

    def measure(self, clock, effort, only=None):
        rng, state = np.random.default_rng(0), ca.Accumulator(self.method, **self.keywords)
        update = partial(state.update, pd.Series(rng.random(10**5)), rng.integers(1000, size=10**5))
        timed = [(clock.seconds(update), len(pickle.dumps(state))) for _ in range(10)]
        return {"seconds": {"ours": timed[-1][0]}, "growth": timed[-1][1] / timed[0][1]}

    def rehearse(self, fully, only=None):
        """Do nothing, since no goal reads its time."""


def _on_dask():
    for dtype in ("float64", "float32"):
        title = f"da.cum.sum('time') {dtype} in"
        for chunks in (128, 128, 128), (512, 64, 64), (16, 128, 128):
            yield f"{title} {chunks}", partial(cube, chunks, dtype)
        for chunks in (30, 181, 360), (365, 61, 90):
            yield f"{title} {chunks}", partial(cube, chunks, dtype, (730, 181, 360))
    for name in ("cumsum", "sum", "argmax"):
        yield f"{name} float64 2^25 in 16 chunks", partial(lane, name)
    for size in 2**19, 500_009:
        yield f"cumsum of 200 chunks of ({size},)", partial(made_as_needed, 200, size)
    yield "ddf.cum.sum() 2^21 x 16 in 16 partitions", partial(frame, False)
    yield "ddf.cum.sum(by=1,000 keys) 2^23 x 2 in 16 partitions", partial(frame, True)
    for rows in 2**22, 4_000_000:
        yield f"ddf.cum.sum(by=a million keys) in 80 partitions ({rows},)", partial(many_keys, rows)


def workloads():
    yield from ((f"dask: {title}", build) for title, build in _on_dask())
    yield "state of a sum", partial(State, "sum", {})
    yield "state of a rolling sum", partial(State, "rolling.sum", {"window": 20})
    yield "holding a million integers: sum of 1,000 rows", partial(holding, "sum", False)
    yield "holding a million strings: sum of 1,000 rows", partial(holding, "sum", True)
    yield (
        "holding a million integers: rolling.sum",
        partial(holding, "rolling.sum", False, window=2),
    )
    for rows, keys in (100, 0), (2**22, 0), (2**22, 1000):
        yield f"Accumulator.update, {rows:,} rows, {keys:,} keys", partial(batches, rows, keys)
