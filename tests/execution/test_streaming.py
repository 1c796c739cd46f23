"""Host data that go through the GPU one slab at a time, with a small limit on the slabs."""

import numpy as np
import pytest

import cumaccess as ca
from cumaccess._arrays.host import cpu_module
from cumaccess._execution.streaming import slabs
from cumaccess_kernels.jobs import Map

from ..support.backends import Backend
from ..support.cases import LARGE, SCANS, assert_close, check_call, random_call
from ..support.interpreter import interpret
from ..support.reference import assert_same
from ..support.serial import serial
from ..support.tiers import exhaustive

SHAPES = [((700,), 0), ((300, 3), 0), ((2, 530), 1), ((2, 40, 9), 1)]


@pytest.fixture(params=["simulator", "cuda"])
def streamed(request, monkeypatch):
    """Slabs of 256 float64s, on the GPU or else on an interpreter behind the simulator's driver."""
    monkeypatch.setattr(slabs, "BYTES", 2048)
    monkeypatch.setattr(slabs, "is_large", lambda *_: True)
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    else:
        request.getfixturevalue("simulator")

        def run(job, buffers, *_):
            if isinstance(job, Map):
                return cpu_module("engine").run(job, buffers, 1)
            return interpret(job, buffers)

        monkeypatch.setattr("cumaccess_kernels.cuda.engine.run", run)
    return Backend("cuda")


@pytest.mark.parametrize("kind", SCANS)
def test_scans(streamed, kind):
    for seed in range(6):
        check_call(streamed, *random_call(kind, seed, SHAPES))


@pytest.mark.parametrize("kind", SCANS)
def test_slabs_of_many_tiles(gpu, monkeypatch, kind, costly_seed):
    monkeypatch.setattr(slabs, "BYTES", 2**15 + 2**13)
    check_call(Backend("cuda"), *random_call(kind, costly_seed, LARGE))


@pytest.mark.parametrize("kind", ["cumargmax", *exhaustive("cumprod", "decayed")])
def test_simulator(simulator, monkeypatch, kind):
    monkeypatch.setattr(slabs, "BYTES", 4096)
    monkeypatch.setattr(slabs, "is_large", lambda *_: True)
    check_call(Backend("cuda"), *random_call(kind, 0, [((1100,), 0)]))


@pytest.mark.parametrize("name", ["sum", "min", "argmax"])
def test_reductions(streamed, name):
    x = np.random.default_rng(0).integers(50, size=(3, 600, 5)).astype(float)
    for axis in (0, 1, None, *[(0, 1)] * (name != "argmax")):
        for data in (x, np.asfortranarray(x)[::-1]):
            assert_same(streamed(name, data, axis), np.asarray(getattr(np, name)(data, axis)))


def test_layouts_masks_and_out(streamed):
    x = np.random.default_rng(0).integers(50, size=(600, 4)) / 4
    for data in (x[::-1, ::2], x.astype(">f8"), np.broadcast_to(x[:, :1], x.shape), x.T):
        assert_same(streamed("cumsum", data, 0), data.cumsum(0))
        assert_same(streamed("floor", data, 0), np.floor(data))
    masked = np.ma.masked_less(x, 1)
    result = ca.cumsum(masked, 0, skipna=True, gaps="keep", initial=[1, 2, 3, 4], engine="cuda")
    assert result.tolist() == (masked.cumsum(0) + np.arange(1, 5)).tolist()
    assert_same(streamed("cumsum", x * 1j, 0), x.cumsum(0) * 1j)
    for source, target in (np.s_[:], np.s_[:]), (np.s_[:-1], np.s_[1:]), (np.s_[:], np.s_[::-1]):
        memory = x.copy()
        ca.cumsum(memory[source], 0, out=memory[target], engine="cuda")
        assert_same(memory[target], x[source].cumsum(0))


def test_sums_never_step_back_between_slabs(gpu, monkeypatch):
    monkeypatch.setattr(slabs, "BYTES", 2**18)
    x = 10.0 ** np.random.default_rng(0).uniform(-9, 0, 2**20)
    x[:: 2**15] = 0
    result = ca.cumsum(x, engine="cuda")
    assert (np.diff(result) >= 0).all()
    assert_same(result[2**15 :: 2**15], result[2**15 - 1 : -1 : 2**15])


def test_chunks_that_are_streamed_themselves(streamed, da):
    for kind, seed in ("cumargmin", 1), ("cumsum", 2), ("cummean", 3):
        name, x, axis, keywords = random_call(kind, seed, [((900, 2), 0)])
        lazy = da.from_array(x, (450, 2))
        result = getattr(ca, name)(lazy, axis, engine="cuda", **keywords).compute()
        assert_close(result, serial(name, x, axis, **keywords))
    assert_same(ca.argmax(lazy, 0, engine="cuda").compute(), x.argmax(0))


def test_threads_share_a_gpu(cupy, da, monkeypatch):
    monkeypatch.setattr(slabs, "BYTES", 2**18)
    x = np.random.default_rng(0).integers(9, size=2**22)
    lazy = da.from_array(x, 2**17)
    assert_same(ca.cumsum(lazy, engine="cuda").compute(scheduler="threads"), x.cumsum())
    on_gpu = ca.cumsum(lazy.map_blocks(cupy.asarray))
    assert_same(on_gpu.compute(scheduler="threads").get(), x.cumsum())


@pytest.mark.exhaustive
def test_the_gpu_holds_only_a_few_slabs(gpu, monkeypatch):
    from cumaccess_kernels.cuda import driver

    sizes = []

    class Counted(driver.Memory):
        def __init__(self, stream, size):
            sizes.append(size)
            super().__init__(stream, size)

    monkeypatch.setattr(driver, "Memory", Counted)
    x = np.ones(2**27 + 5, "float64")
    assert_same(ca.cumsum(x, engine="cuda"), np.arange(1.0, len(x) + 1))
    assert 0 < sum(sizes) < x.nbytes / 3
