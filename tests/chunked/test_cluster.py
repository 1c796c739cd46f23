"""A real cluster of worker processes, on the loopback interface."""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cumaccess as ca

from ..support.processes import python
from ..support.reference import assert_same

pytestmark = [pytest.mark.cluster, pytest.mark.exhaustive]

EXAMPLE = Path(__file__).parents[2] / "examples" / "cluster.py"


@pytest.fixture
def client(dask):
    from distributed import Client, LocalCluster

    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster) as client:
        yield client


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def held_back(chunk, gate, block_id=None):
    """Keep the last chunk waiting until a file exists."""
    from distributed import secede

    if block_id == (19,):
        secede()  # or earlier chunks could wait for this worker's only thread
        wait_until(Path(gate).exists)
    return chunk


def test_windows_on_a_cluster(client, da, dd):
    series = pd.Series(np.arange(60.0) % 7, pd.date_range("2024", periods=60))
    wanted = series.rolling("9D", center=True).sum()
    found = ca.rolling(da.from_array(series.values, 2), "9D", center=True, on=series.index).sum()
    assert_same(found.compute(), wanted.to_numpy())
    assert dd.from_pandas(series, 9).cum.rolling("9D", center=True).sum().compute().equals(wanted)


def test_a_cluster_and_the_restart_of_a_worker(client, da, dd, tmp_path):
    from distributed import futures_of

    x = np.random.default_rng(0).random(20_000)
    lazy = da.from_array(x, 1000)
    wanted = ca.cumsum(lazy).compute(scheduler="synchronous")

    held = lazy.map_blocks(held_back, str(tmp_path / "gate"), meta=lazy._meta)
    running = client.persist(ca.cumsum(held))
    chunks = futures_of(running)
    wait_until(lambda: sum(each.done() for each in chunks) >= 10)
    finished = [each for each in chunks if each.done()]
    pids, victim = client.run(os.getpid), client.who_has(finished)[finished[0].key][0]
    assert len(finished) < len(chunks)
    client.restart_workers([victim])
    assert pids[victim] not in client.run(os.getpid).values()
    (tmp_path / "gate").touch()
    assert_same(running.compute(), wanted)  # to the bit, whoever computed which chunk

    # The other kinds of graph travel too.
    assert ca.sum(lazy).compute() == ca.sum(lazy).compute(scheduler="synchronous")
    series = dd.from_pandas(pd.Series(x), 20)
    assert_same(series.cum.sum(skipna=False).compute().to_numpy(), wanted)
    assert series.cum.reduce.sum(skipna=False).compute() == ca.sum(lazy).compute()
    assert ca.cumsum(lazy, engine="cuda").chunks == lazy.chunks  # the workers may have the GPU


def test_workers_use_their_gpu(cupy, client, da):
    x = np.random.default_rng(0).integers(9, size=(5000, 40))
    lazy = da.from_array(x, (700, 25))
    assert_same(ca.cumsum(lazy, 0, engine="cuda").compute(), x.cumsum(0))
    assert_same(
        ca.cummax(lazy.map_blocks(cupy.asarray), 1).compute().get(), np.maximum.accumulate(x, 1)
    )


def test_the_example(dask, monkeypatch, tmp_path):
    pytest.importorskip("zarr")
    pytest.importorskip("xarray", "2025.1", "it cannot write with zarr 3")
    monkeypatch.chdir(tmp_path)
    printed = python(f"import runpy; runpy.run_path({str(EXAMPLE)!r}, run_name='__main__')")
    assert "100% Completed" in printed
    assert "671.2, 1204.9, 994.3, 936.1, 619.5 mm" in printed
    assert "35.6 C, from 2014-08-11" in printed


def test_lambdas_on_a_cluster(client, da, dd):
    series, rate = pd.Series(np.arange(60.0) % 7), 0.5
    wanted = series.cum.sum(decay=rate, by=series.index % 3)
    affine = ca.Operator(lambda a, b: (a[0] * b[0], a[1] * b[0] + b[1]), (1, 0))
    _, found = ca.scan(affine, (rate, da.from_array(series.values, 7)), by=series.index % 3)
    np.testing.assert_allclose(found.compute(), wanted, 1e-14)
    lazy = dd.from_pandas(series, 9).cum.groupby(series.index % 3)
    found = lazy.recurrence(lambda total, x: rate * total + x, initial=0)
    np.testing.assert_allclose(found.compute(), wanted, 1e-14)
