"""Arrays that are known only by DLPack or by the CUDA array interface."""

import gc
import time
import weakref

import numpy as np
import pytest

import cumaccess as ca
from cumaccess._arrays import dlpack

from ..support.producers import Exporter, Interface, Namespaced, OldExporter
from ..support.reference import assert_same


def test_an_array_api_library_gets_its_own_kind():
    xp = pytest.importorskip("array_api_strict")
    x = xp.asarray([[1, 2], [3, 4]]).T
    result = ca.cumsum(x, 1)
    assert type(result) is type(x)
    assert xp.all(result == xp.asarray([[1, 4], [2, 6]]))


@pytest.mark.parametrize("exporter", [Exporter, OldExporter])
def test_a_bare_producer_gets_numpy_and_its_memory_back(exporter):
    x = np.arange(12.0).reshape(3, 4)
    assert_same(ca.cumsum(exporter(x[::-1, 1::2]), 0), x[::-1, 1::2].cumsum(0))
    out = exporter(x)
    assert ca.cummax(x, 1, reverse=True, out=out) is out
    assert x[0].tolist() == [3] * 4
    alive = weakref.ref(x)
    del x, out
    assert alive() is None


def test_a_read_only_producer_is_never_written_to():
    x = np.ones(2)
    x.flags.writeable = False
    with pytest.raises(TypeError, match="out cannot share its memory"):
        ca.cumsum(np.ones(2), out=OldExporter(x))
    if np.lib.NumpyVersion(np.__version__) >= "2.1.0":  # which can export it as read-only
        with pytest.raises(ValueError, match="out must be writable"):
            ca.cumsum(Exporter(x), out=Exporter(x))


def test_producers_that_are_refused():
    with_units, elsewhere = Exporter(np.ones(2)), Exporter(np.ones(2))
    with_units.units = "mm"
    elsewhere.__dlpack_device__ = lambda: (8, 0)
    with pytest.raises(TypeError, match="Exporter"):
        ca.cumsum(with_units)
    with pytest.raises(TypeError, match="x must be on the CPU or on CUDA"):
        ca.cumsum(elsewhere)


def test_a_producer_without_memory_is_refused():
    class Freed(Exporter):
        def __dlpack__(self, stream=None):
            capsule = self.array.__dlpack__()
            address = dlpack.capsule_pointer(capsule, b"dltensor")
            tensor = dlpack._Tensor.from_address(address)
            tensor.data, tensor.offset = 0, 8
            return capsule

    with pytest.raises(ValueError, match="null address"):
        ca.cumsum(Freed(np.ones(3)))


def test_an_interface_without_memory_is_refused_in_the_simulator(simulator):
    class Freed:
        def __init__(self):
            self.__cuda_array_interface__ = {"shape": (3,), "typestr": "<f8", "data": (0, False)}

    with pytest.raises(ValueError, match="null address"):
        ca.cumsum(Freed())


@pytest.mark.parametrize("wrapper", [Exporter, OldExporter, Interface, Namespaced])
def test_producers_on_a_side_stream(cupy, slow_ones, wrapper):
    def call(x):
        return ca.cumsum(wrapper(x.reshape(2, 100, -1).transpose(2, 0, 1)), 0)

    call(cupy.zeros(10**6))
    with cupy.cuda.Stream(non_blocking=True):
        result = call(slow_ones(10**6))
        values = result.array.get() if wrapper is Namespaced else result.copy_to_host()
    assert_same(values, np.ones((5_000, 2, 100)).cumsum(0))


def test_a_masked_interface_is_refused(cupy):
    with pytest.raises(TypeError, match="x must have no mask"):
        ca.cumsum(Interface(cupy.ones(2), mask=cupy.ones(2, bool)))


def test_borrowed_memory_is_given_back(cupy):
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        ca.cumsum(Namespaced(cupy.ones(10**6)))
    gc.collect()
    for _ in range(1000):  # another thread lets go of it
        time.sleep(0.01 * bool(pool.used_bytes()))
    assert pool.used_bytes() == 0


def test_an_interface_s_stream_waits_before_it_overwrites(cupy, slow_ones):
    ca.cumsum(Interface(cupy.zeros(10**6)))
    side, x, out = cupy.cuda.Stream(non_blocking=True), cupy.ones(10**6), cupy.zeros(10**6)
    cupy.cuda.Device().synchronize()
    slow_ones(10)  # holds up the default stream
    with side:
        ca.cumsum(Interface(x), out=Interface(out, stream=1))
        x.fill(0)
    assert out[-1] == 10**6


@pytest.mark.parametrize("wrapper", [Interface, Exporter, Namespaced])
@pytest.mark.parametrize("name", ["x", "reset", "decay"])
@pytest.mark.parametrize("on_default_stream", [False, True])
def test_a_later_write_never_reaches_the_scan(cupy, slow_ones, wrapper, name, on_default_stream):
    theirs = cupy.cuda.Stream(non_blocking=True)
    ours = cupy.cuda.Stream.null if on_default_stream else cupy.cuda.Stream(non_blocking=True)
    out = cupy.zeros(1000)
    for is_held_up in False, True:  # the first round compiles
        arrays = {"x": cupy.ones(1000), "reset": cupy.zeros(1000, bool), "decay": cupy.ones(1000)}
        cupy.cuda.Device().synchronize()
        if is_held_up:
            with cupy.cuda.Stream.null if name == "x" else ours:
                slow_ones(10)
        with theirs:
            wrapped = wrapper(arrays[name])
        wrapped.stream = theirs
        with ours:
            ca.cumsum(**arrays | {name: wrapped}, out=out)
        with theirs:
            arrays[name].fill(name == "reset")
        cupy.cuda.Device().synchronize()
        assert out[-1] == 1000
