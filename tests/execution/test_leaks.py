"""Calls leave nothing behind: no arrays, threads or GPU resources, and only so many plans."""

import gc
import os
import sys
import threading
import tracemalloc
import weakref
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cumaccess as ca
from cumaccess._execution.streaming import slabs

CALLS = {
    "scan": lambda x: ca.cumsum(x, initial=1),
    "reduction": lambda x: ca.sum(x, keepdims=True),
    "rounding": ca.floor,
    "groups": lambda x: ca.cumsum(x, by=x),
    "pandas": lambda x: pd.DataFrame({"x": x}, copy=False).cum.sum(),
    "xarray": lambda x: xr.DataArray(x).cum.sum(),
}
PLANS = 300  # more than any cache holds


def unsorted(size):
    return np.arange(size) % 3.0


@pytest.fixture
def no_collector():
    """Leave in memory what only the garbage collector would free, perhaps much later."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("eager_threads", "no_collector")
@pytest.mark.parametrize("name", CALLS)
def test_arrays_are_let_go_at_once(name):
    CALLS[name](unsorted(50_000))  # Numba's cycles hold on to the frames of a call that compiles
    x = unsorted(50_000)
    remains = weakref.ref(x), weakref.ref(CALLS[name](x))
    del x
    assert all(each() is None for each in remains)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("engine", ["cpu", "cuda"], indirect=True)
@pytest.mark.exhaustive
def test_host_memory_stays_level_over_many_shapes(engine, name):
    def held_after(size):
        CALLS[name](unsorted(size))
        # Python keeps thousands of the names that C code has looked up.
        (sys._clear_internal_caches if sys.version_info >= (3, 13) else sys._clear_type_cache)()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    with ca.set_options(engine=engine.engine):
        CALLS[name](unsorted(1000))  # compiling is slow while it is traced
        gc.freeze()  # which makes collections quick
        tracemalloc.start()
        try:
            # The least of each round, since some caches are emptied when they are full. The GPU's
            # take three rounds to fill.
            rounds = np.arange(1000, 1000 + 6 * PLANS).reshape(6, -1)
            held = [min(map(held_after, sizes)) for sizes in rounds]
        finally:
            tracemalloc.stop()
            gc.unfreeze()
    assert min(np.diff(held)) < 32 * PLANS  # bytes for each call


@pytest.mark.usefixtures("eager_threads")
def test_threads_are_used_again():
    x = np.ones(50_000)
    ca.cumsum(x)
    before = threading.active_count()
    for _ in range(1000):
        ca.cumsum(x)
    assert threading.active_count() <= before + os.cpu_count() + 3


def test_results_and_scratch_go_back_to_their_pool(cupy, no_collector):
    pool = cupy.cuda.MemoryPool()
    for name in "scan", "reduction", "rounding", "groups", "xarray":
        x = cupy.asarray(unsorted(10**6))
        for allocator in cupy.get_default_memory_pool(), pool:  # the first round compiles
            with cupy.cuda.using_allocator(allocator.malloc):
                for start in range(20):
                    CALLS[name](x[start:])
        assert pool.used_bytes() == 0 < pool.total_bytes()


@pytest.mark.parametrize("slab", [2**26, 2**16], ids=["whole", "streamed"])
def test_the_driver_gets_back_all_that_it_gave(gpu, monkeypatch, slab):
    from cumaccess_kernels.cuda import driver

    # The card's free memory would tell nothing, since other processes use it too.
    api, calls = driver.api, Counter()

    class Counting:
        def __getattr__(self, name):
            calls[name] += 1
            return getattr(api, name)

    def work():
        with ca.set_options(engine="cuda"):
            for call in CALLS.values():
                call(unsorted(30_000))

    monkeypatch.setattr(slabs, "BYTES", slab)
    work()
    gc.collect()
    monkeypatch.setattr(driver, "api", Counting())
    for _ in range(5):
        work()
    assert calls["cuMemAlloc"] > 0
    for gives, takes in [
        ("cuMemAlloc", "cuMemFree"),
        ("cuMemHostAlloc", "cuMemFreeHost"),
        ("cuStreamCreate", "cuStreamDestroy"),
        ("cuEventCreate", "cuEventDestroy"),
        ("cuCtxPushCurrent", "cuCtxPopCurrent"),
    ]:
        assert calls[gives] == calls[takes], gives
