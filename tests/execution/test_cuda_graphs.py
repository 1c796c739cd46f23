"""Calls that are captured in a CUDA graph, and replayed."""

import gc
import threading

import numpy as np
import pandas as pd
import pytest

import cumaccess as ca
from cumaccess_kernels.cuda import driver

from ..support.producers import Interface

SIZE = 2**22  # several tiles, which need scratch

# Each writes to the first of its two arrays.
CALLS = {
    "scan": lambda y, x: ca.cumsum(x, out=y),
    "scan with a side": lambda y, x: ca.cumsum(x, decay=x, out=y),
    "scan from a number": lambda y, x: ca.cummax(x, initial=3, out=y),
    "scan from an array": lambda y, x: ca.cumsum(x, initial=x[0], out=y),
    "reduction": lambda y, x: ca.sum(x, keepdims=True, out=y[:1]),
    "overlapping out": lambda y, x: ca.cummax(ca.cumsum(x, out=y)[:-1], out=y[1:]),
    "overlapping rounding": lambda y, x: ca.floor(ca.cumsum(x, out=y)[1:], out=y[:-1]),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_replay_writes_only_to_the_graph_s_own_memory(cupy, name):
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.Stream(non_blocking=True) as stream, cupy.cuda.using_allocator(pool.malloc):
        x, y, wanted = cupy.zeros((3, SIZE))
        x.fill(1)
        CALLS[name](wanted, x)
        x.fill(0)
        stream.begin_capture()
        CALLS[name](y, x)
        graph = stream.end_capture()
        sizes = [y[1:].nbytes] + [512] * 1000  # which take all that went back to the pool
        others = [cupy.full(size, 7, "u1") for size in sizes]
        x.fill(1)
        for _ in range(3):
            graph.launch(stream)
        assert (y == wanted).all()
        assert all((each == 7).all() for each in others)


@pytest.mark.parametrize("name", CALLS)
def test_pytorch_replays_a_call(torch, gpu, name):
    x, y, wanted = torch.zeros((3, SIZE), device="cuda")
    graph = torch.cuda.CUDAGraph()
    # It may be the first call, and compile. Meanwhile JAX's threads would break a global capture.
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        CALLS[name](y, x)
        largest = ca.max(y)
    x.fill_(1)
    graph.replay()
    graph.replay()
    CALLS[name](wanted, x)
    assert torch.equal(y, wanted)
    assert largest == wanted.max()


def replayed(cupy, x, call):
    """Capture a call in a mode that is strict for this thread, and launch it once."""
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture(cupy.cuda.runtime.streamCaptureModeThreadLocal)
        try:
            call()
        finally:
            graph = stream.end_capture()
        graph.launch(stream)
        return x.tolist()


def test_garbage_that_compiling_collects_does_not_break_a_capture(cupy, monkeypatch):
    building = pytest.importorskip("cumaccess_kernels.cuda.building")
    garbage, compile_cached = [cupy.cuda.Memory(2**20)], building.compile_cached

    def collecting(*args):
        garbage.clear()
        return compile_cached(*args)

    monkeypatch.setattr(building, "compile_cached", collecting)
    monkeypatch.setattr(building, "build", building.build.__wrapped__)
    x = cupy.ones(1237)  # a length for which no plan is kept yet
    assert replayed(cupy, x, lambda: ca.cumsum(x, out=x)) == list(range(1, 1238))
    assert not garbage


def test_dropping_our_memory_does_not_break_a_capture(cupy):
    x, stream = cupy.ones(3), driver.Stream(0, 0)
    groups = pd.Series(np.ones(10**5)).cum.groupby(np.arange(10**5) * 7 % 20_011)
    groups.sum(engine="cuda")
    held = [groups, driver.Memory(stream, 2**20), driver.PinnedMemory(stream, 2**20)]
    del groups
    gc.collect()

    def call():
        held.clear()
        gc.collect()
        ca.cumsum(x, out=x)

    assert replayed(cupy, x, call) == [1, 2, 3]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ca.cumsum(x[None], 0, initial=np.ones(3)),
        lambda x: ca.cumsum(x, by=x),
        lambda x: ca.cumsum(x, by=[0, 0, 1]),
        lambda x: ca.cumsum(x, reset=np.zeros(3, bool)),
        lambda x: ca.cumsum(x, engine="cpu"),
        lambda x: ca.cumsum(Interface(x)),
        lambda x: ca.cumsum(x, decay=Interface(x, stream=None)),
    ],
)
def test_what_cannot_be_captured_is_refused_and_leaves_the_capture_whole(cupy, call):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.ones(3)
        stream.begin_capture()
        try:
            with pytest.raises(RuntimeError, match="a CUDA graph cannot capture this call"):
                call(x)
            ca.cumsum(x, out=x)
        finally:
            graph = stream.end_capture()
        graph.launch(stream)
        assert x.tolist() == [1, 2, 3]


def test_keeping_borrowed_memory_does_not_break_a_capture(cupy, slow_ones):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x, out = cupy.ones((2, 3))
        ca.cumsum(x, out=out)
        stream.synchronize()
    slow_ones(10)
    ca.cumsum(Interface(x, stream=1), out=out)  # another thread now watches for its end
    stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
    with stream:
        ca.cumsum(x, out=x)
    for thread in threading.enumerate():
        if thread.name == "cumaccess-keeper":
            thread.join()
    stream.end_capture().launch(stream)
    stream.synchronize()
    assert x.tolist() == [1, 2, 3]
