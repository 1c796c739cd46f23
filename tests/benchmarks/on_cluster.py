"""Scan far more than a local cluster's memory. Workers may not spill, so the peaks are honest."""

import os
import resource
import statistics
import sys
import time

import dask
import dask.array as da
import numpy as np
import xarray as xr
from distributed import Client, KilledWorker, LocalCluster

import cumaccess as ca

WORKER_MEMORY = 2**30
CHUNK = 2**22  # float64s, which are 32 MiB
SHAPES = {"one lane": (CHUNK,), "cube": (256, 128, 128)}


def _chunk(shape):
    """Return ones, and a few NaNs, which are quick to make and whose sums are known."""
    chunk = np.ones(shape)
    chunk[1::64] = np.nan
    return chunk


def _usage():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return os.getpid(), peak * (1 if sys.platform == "darwin" else 1024)


def _seconds(shape, count, scan):
    """Time a scan, of which only each chunk's last step is kept."""
    chunks = ((shape[0],) * count, *((size,) for size in shape[1:]))
    x = da.map_blocks(_chunk, shape, chunks=chunks, meta=np.empty((0,) * len(shape)))
    start = time.perf_counter()
    ends = scan(xr.DataArray(x)).data[shape[0] - 1 :: shape[0]].compute()
    seconds = time.perf_counter() - start
    assert (np.arange(1, count + 1) * (shape[0] * 63 // 64) == ends.T).all()
    return seconds


def _ours(array):
    return array.cum.sum("dim_0")


def _theirs(array):
    return array.cumsum("dim_0")


def report():
    workers = ca._options.threads()
    count = 4 * workers * WORKER_MEMORY // (8 * CHUNK)
    count += -count % 10
    print(f"\n{workers} workers with one thread and {WORKER_MEMORY >> 20} MiB each.")
    print(
        f"{count} chunks are {count * 8 * CHUNK / workers / WORKER_MEMORY:.2f} times that memory."
    )
    limits = {f"distributed.worker.memory.{each}": False for each in ("target", "spill", "pause")}
    for title, shape in SHAPES.items():
        with (
            dask.config.set(limits),
            LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=WORKER_MEMORY,
                dashboard_address=None,
            ) as cluster,
            Client(cluster) as client,
        ):
            _seconds(shape, 4 * workers, _ours)  # every worker loads its kernels
            before = client.run(_usage)
            few, many = (
                statistics.median(_seconds(shape, each, _ours) for _ in range(3))
                for each in (count // 10, count)
            )
            after = client.run(_usage)
            assert [pid for pid, _ in before.values()] == [pid for pid, _ in after.values()]
            peak = max(peak for _, peak in after.values())
            print(
                f"{title}: {many:.2f} s, and {few:.2f} s for a tenth ({many / few:.1f} times); "
                f"no worker died, and the largest peaked at {peak >> 20} MiB "
                f"({max(peak for _, peak in before.values()) >> 20} after warming up)",
                flush=True,
            )
            try:
                theirs = _seconds(shape, count, _theirs)
                print(f"  xarray's cumsum: {theirs:.2f} s ({theirs / many:.1f} times ours)")
            except KilledWorker:
                print("  xarray's cumsum: its workers ran out of memory")
