"""dask's collections on its threads, from chunks in memory to chunks in memory; and batches."""

from functools import partial
from itertools import cycle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import xarray as xr

import cumaccess as ca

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
    x = random_data(np, "cumsum", shape, dtype, missing=0.01)
    lazy = xr.DataArray(
        da.from_array(x, chunks).map_blocks(np.copy).persist(), dims=["time", "y", "x"]
    )
    ours, theirs = partial(lazy.cum.sum, "time"), partial(lazy.cumsum, "time")
    return workload(ours, np.nancumsum(x, 0, "float64"), lazy.data, xarray=theirs)


def lane(name):
    x = random_data(np, name, (2**25,), "float64")
    lazy = da.from_array(x, 2**21).persist()
    peers = {"dask": partial(getattr(da, name), lazy, 0)}
    if name == "cumsum":
        peers["dask blelloch"] = partial(da.cumsum, lazy, 0, method="blelloch")
    return workload(partial(getattr(ca, name), lazy), getattr(np, name)(x), lazy, **peers)


def frame(grouped):
    shape = (2**23, 2) if grouped else (2**21, 16)
    whole = pd.DataFrame(random_data(np, "cumsum", shape, "float64", missing=0.01)).add_prefix("c")
    if grouped:
        whole["key"] = np.random.default_rng(0).integers(1000, size=len(whole))
    lazy = dd.from_pandas(whole, 16).persist()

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


def many_keys():
    def build(rows, keys, partitions):
        rng = np.random.default_rng(0)
        whole = pd.DataFrame({"key": rng.integers(keys, size=rows), "x": rng.random(rows)})
        return whole, dd.from_pandas(whole, partitions).persist()

    (whole, lazy), (_, tenth) = build(4_000_000, 10**6, 80), build(400_000, 10**5, 8)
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


def workloads():
    for dtype in ("float64", "float32"):
        for chunks in (128, 128, 128), (512, 64, 64), (16, 128, 128):
            yield f"da.cum.sum('time') {dtype} in {chunks}", partial(cube, chunks, dtype)
        for chunks in (30, 181, 360), (365, 61, 90):
            title = f"ordinary: da.cum.sum('time') {dtype} in {chunks}"
            yield title, partial(cube, chunks, dtype, (730, 181, 360))
    for name in ("cumsum", "sum", "argmax"):
        yield f"{name} float64 2^25 in 16 chunks", partial(lane, name)
    yield "ddf.cum.sum() 2^21 x 16 in 16 partitions", partial(frame, False)
    yield "ddf.cum.sum(by=1,000 keys) 2^23 x 2 in 16 partitions", partial(frame, True)
    yield "ddf.cum.sum(by=a million keys) 4 million in 80 partitions", many_keys
    yield "holding a million integers: sum of 1,000 rows", partial(holding, "sum", False)
    yield "holding a million strings: sum of 1,000 rows", partial(holding, "sum", True)
    yield (
        "holding a million integers: rolling.sum",
        partial(holding, "rolling.sum", False, window=2),
    )
    for rows, keys in (100, 0), (2**22, 0), (2**22, 1000):
        yield f"Accumulator.update, {rows:,} rows, {keys:,} keys", partial(batches, rows, keys)
