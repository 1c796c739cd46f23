"""PyTorch, JAX and other producers of DLPack or of the CUDA array interface."""

import gc
import subprocess
import sys
import time
import weakref

import numpy as np
import pytest
import xarray as xr
from ml_dtypes import bfloat16

import cumaccess as ca
from cumaccess._arrays import adapt, dlpack

from .support.reference import assert_same, sample
from .test_processes import python


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float16", bfloat16, "f4", "c8"])
def test_every_kind_of_call(guest, dtype):
    x = sample("cumsum", (6, 20), "int64").clip(0).astype(dtype)
    calls = [("cumsum", 1), ("sum", None)]
    calls += [("argmax", 1), ("ceil", 0)] * (x.dtype.kind != "c")
    for name, axis in calls:
        result, right = guest(name, x, axis), np.asarray(getattr(ca, name)(x, axis))
        assert result.dtype == right.dtype
        assert_same(result.astype(complex), right.astype(complex))


@pytest.mark.parametrize(
    ("dtype", "count"), [(np.float16, 4096), (bfloat16, 512), ("f4", 2**24 + 4096)]
)
def test_totals_do_not_stall(guest, dtype, count):
    assert guest("cumsum", np.ones(count, dtype))[-1] == count


def test_nothing_is_copied(guest):
    x = guest.put(np.ones((300, 70), "float32"))
    address = x.data_ptr() if hasattr(x, "data_ptr") else x.unsafe_buffer_pointer()
    source = adapt(x, "x")
    assert source.address == address
    target = source.like(source, source.dtype)
    assert adapt(target.container(), "result").address == target.address


def test_the_other_engine_and_initial(guest, gpu):
    x = sample("cumsum", (300, 50), "float32")
    for guest.engine in ("cpu", "cuda"):
        assert_same(guest("cumsum", x, 0, initial=guest.put(x[0])), x.cumsum(0) + x[0])


def test_empty_and_scalar(guest):
    assert guest("cumsum", np.zeros((0, 3), "float32"), 0).shape == (0, 3)
    assert guest("sum", np.zeros((0, 3), "float32"), 0).tolist() == [0, 0, 0]
    assert_same(guest("floor", np.float32(2.5), 0), np.array(2, "float32"))


def test_tensors_in_any_layout(torch, device):
    x = torch.arange(24.0, device=device).reshape(2, 3, 4)
    for view in (
        x.permute(2, 0, 1),
        x[:, 1:, ::2],
        x[:1].expand(5, 3, 4),
        torch.nn.Parameter(x, False),
    ):
        assert torch.equal(ca.cumsum(view, 1), view.cumsum(1))
    assert ca.cumsum(x.mT, 1).stride() == x.mT.stride()
    z = torch.tensor([1j, 2 + 1j], device=device)
    assert ca.cumsum(z.conj()).tolist() == [-1j, 2 - 2j]
    assert ca.cumsum(z.conj().imag).tolist() == [-1, -2]
    assert ca.cumsum(x, 0, dtype=torch.float64).dtype == torch.float64


def test_a_tensor_as_out(torch, device):
    x = torch.ones(3, device=device)
    loss = (torch.ones(3, device=device, requires_grad=True) * x).sum()
    assert ca.cumsum(x, out=x) is x
    assert x.tolist() == [1, 2, 3]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_tensors_that_are_refused(torch):
    x = torch.ones(2, 2)
    for bad in (x.to_sparse(), x.to("meta"), x.to(torch.float8_e4m3fn)):
        with pytest.raises(TypeError, match="must be"):
            ca.cumsum(bad, 0)
    with pytest.raises(TypeError, match=r"torch\.func"):
        torch.vmap(ca.cumsum)(x)
    z = torch.ones(2, dtype=torch.complex64)
    with pytest.raises(ValueError, match="out must be writable"):
        ca.cumsum(z, out=z.conj())


def test_a_second_derivative_through_a_zero_tensor(torch, device):
    def second(cumsum):
        x = torch.tensor([2.0, -1, 3], device=device, requires_grad=True)
        (first,) = torch.autograd.grad(cumsum(x * x, 0).abs().sum(), x, create_graph=True)
        return torch.autograd.grad(first.square().sum(), x)[0].tolist()

    assert second(ca.cumsum) == second(torch.cumsum)


def test_a_zero_tensor_as_any_argument(torch, device):
    x = torch.ones(3, device=device)
    zeros = torch._efficientzerotensor(4, device=device)[1:]  # whose address is 4
    assert ca.cummax(zeros).tolist() == ca.floor(zeros).tolist() == [0, 0, 0]
    assert ca.cumsum(x, decay=zeros, initial=zeros[0]).tolist() == [1, 1, 1]
    assert ca.cumsum(x, by=zeros).tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="out must be writable"):
        ca.cumsum(x, out=zeros)


@pytest.mark.parametrize("start", [0, 5000])
def test_freed_storage_is_refused(torch, device, start):
    x, freed = torch.ones(3, device=device), torch.ones(start + 3, device=device)[start:]
    freed.untyped_storage().resize_(0)
    for name in "x", "out", "decay", "by":
        with pytest.raises(ValueError, match="null address"):
            ca.cumsum(**{"x": x, name: freed})


@pytest.mark.parametrize("pre_dispatch", [False, True])
def test_a_trace_never_bakes_a_result_in(torch, pre_dispatch):
    from torch.fx.experimental.proxy_tensor import make_fx

    calls = (
        lambda x: ca.cumsum(x),
        lambda x: ca.sum(x),
        lambda x: ca.floor(x),
        lambda x: ca.cumsum(np.ones(3), decay=x),
    )
    for call in calls:
        for wanted in False, True:
            with pytest.raises(TypeError, match="is being traced"):
                make_fx(call, pre_dispatch=pre_dispatch)(torch.ones(3, requires_grad=wanted))


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace")
def test_only_modes_that_trace_are_refused(torch):
    from torch.utils.flop_counter import FlopCounterMode

    x = torch.ones(3)
    with FlopCounterMode(display=False):
        assert ca.cumsum(x).tolist() == [1, 2, 3]
    faking = torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True)
    with faking, pytest.raises(TypeError, match="x is being traced"):
        ca.cumsum(x)
    with pytest.raises(TypeError, match="x is being traced"):
        torch.jit.trace(lambda x: ca.cumsum(x), x)
    with pytest.raises((TypeError, ValueError), match="memory"):
        torch.func.functionalize(ca.cumsum)(x)


def test_jax_results_are_committed_as_their_input_is(jax, device):
    place = jax.devices(device)[0]
    with jax.default_device(place):
        free = jax.numpy.ones(3)
    for call in ca.cumsum, ca.sum, ca.floor:
        assert not call(free).committed
        assert call(jax.device_put(free, place)).committed


@pytest.mark.usefixtures("jax")
def test_an_uncommitted_result_joins_a_sharded_array():
    script = """
        import jax, cumaccess as ca
        from jax.sharding import Mesh, NamedSharding, PartitionSpec

        halves = NamedSharding(Mesh(jax.devices(), "x"), PartitionSpec("x"))
        with jax.default_device(jax.devices()[1]):
            x = jax.numpy.ones(4)
        result = ca.cumsum(x)
        print(result.devices() == x.devices(), (result + jax.device_put(x, halves)).tolist())
    """
    two = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2", "JAX_PLATFORMS": "cpu"}
    assert python(script, **two) == "True [2.0, 3.0, 4.0, 5.0]\n"


def test_jax_donates_arguments_and_results(jax, device):
    clear = jax.jit(lambda x: x * False, donate_argnums=0)
    gc.disable()  # what a call that compiles leaves in cycles must not matter
    try:
        for _ in range(5):
            x, decay = jax.device_put([np.ones(2**20, "f4")] * 2, jax.devices(device)[0])
            x, decay = x + 0, decay + 0
            result = ca.cumsum(x, decay=decay).block_until_ready()
            for each in x, decay, result:
                assert not clear(each).any()
                assert each.is_deleted()
    finally:
        gc.enable()


@pytest.mark.parametrize("jit", [True, False])
@pytest.mark.parametrize("donated", ["x", "reset", "result"])
def test_jax_donates_without_waiting(jax, cupy, slow_ones, donated, jit):
    overwrite = jax.jit(lambda x: (x == 0).astype(x.dtype), donate_argnums=0)
    size = 2**20
    for is_held_up in False, True:  # the first round compiles
        arrays = {"x": jax.numpy.ones(size)}
        if donated == "reset":
            arrays["reset"] = jax.numpy.zeros(size, bool)
        if is_held_up:
            slow_ones(10)
        with jax.disable_jit(not jit):
            arrays["result"] = ca.cumsum(**arrays)
        written = overwrite(arrays[donated])
        assert not (is_held_up and cupy.cuda.Stream.null.done)  # the host did not wait
        assert np.array_equal(written, np.full(size, donated == "reset"))
        if donated != "result":
            assert np.array_equal(arrays["result"], np.arange(1, size + 1))


def test_jax_results_keep_64_bits(jax, device):
    x = jax.device_put(np.int32([2**31 - 1] * 2), jax.devices(device)[0])
    assert ca.cumsum(x).tolist() == [2**31 - 1, 2**32 - 2]
    assert ca.cumsum(x, dtype="int32").dtype == "int32"
    assert not jax.config.jax_enable_x64


def test_jax_arrays_are_never_written_to(jax):
    x = jax.numpy.ones(3)
    with pytest.raises(ValueError, match="out must be writable"):
        ca.cumsum(x, out=x)


def test_traced_jax_values_are_refused(jax):
    x = jax.numpy.ones((2, 3))
    for transformed in (jax.jit(ca.sum), jax.grad(ca.sum), jax.vmap(ca.sum)):
        with pytest.raises(TypeError, match="x is a traced JAX value"):
            transformed(x)
    assert jax.jit(lambda scale: scale * ca.sum(x))(2.0) == 12  # x itself is not traced there


def test_jax_data_in_xarray(jax):
    array = xr.DataArray(jax.numpy.ones((2, 3)), {"y": [7, 8, 9]}, ["x", "y"])
    result = array.cum.sum()
    assert isinstance(result.data, jax.Array)
    assert result.data.tolist() == [[1, 2, 3], [2, 4, 6]]
    assert result.cum.idxmax("y").values.tolist() == [[7, 8, 9]] * 2


class Exporter:
    """Has DLPack and nothing else."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)


class OldExporter(Exporter):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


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
            address = dlpack._capsule_pointer(capsule, b"dltensor")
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


class Interface:
    """Has the CUDA array interface and nothing else."""

    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


class Namespaced(Exporter):
    """A GPU array of an array API library, which is CuPy in disguise."""

    device = None
    stream = None  # on which its library works, if not the current one

    def __array_namespace__(self):
        import cupy

        stream = self.stream or cupy.cuda.get_current_stream()

        class Namespace:
            float64 = np.float64
            uint8 = np.uint8

            def empty(shape, dtype, device):
                return Namespaced(cupy.empty(shape, dtype))

            def from_dlpack(producer):
                with stream:
                    return Namespaced(cupy.from_dlpack(producer))

            def permute_dims(x, axes):
                return Namespaced(x.array.transpose(axes))

        return Namespace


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


def test_pytorch_work_is_queued_on_its_current_stream(torch, gpu):
    def work(x):
        return ca.sum(ca.floor(ca.cummax(x))), ca.cumsum(x)

    x = torch.zeros(10**6, dtype=torch.float64, device="cuda")
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        work(x)  # compiling, or a first allocation, would take longer than the delay
        torch.cuda.synchronize()
        torch.cuda._sleep(10**9)
        total, running = work(x.fill_(1))
        assert not side.query()  # the host did not wait
        assert total.item() == 10**6
        assert_same(running.cpu().numpy(), np.arange(1.0, 10**6 + 1))


def test_jax_work_is_ordered_without_waiting(jax, gpu):
    @jax.jit
    def slow(x, square):
        for _ in range(40):
            square = square @ square
        return x + square[0, 0]

    jnp, size = jax.numpy, 2**20
    arguments = jnp.ones(size), jnp.eye(8192)
    (2 * ca.cumsum(slow(*arguments))).block_until_ready()
    x = slow(*arguments)
    result = ca.cumsum(x)
    assert not x.is_ready()
    del x  # its memory must not be used again too soon
    others = [jnp.full(size, 7.0) for _ in range(4)]
    assert_same(np.asarray(2 * result), 4 * np.arange(1, size + 1, dtype="float32"))
    assert all((each == 7).all() for each in others)


def test_borrowed_memory_is_given_back(cupy):
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        ca.cumsum(Namespaced(cupy.ones(10**6)))
    gc.collect()
    for _ in range(1000):  # another thread lets go of it
        time.sleep(0.01 * bool(pool.used_bytes()))
    assert pool.used_bytes() == 0


def test_no_library_is_imported_for_other_data():
    script = """
import sys, numpy, pandas, cumaccess
cumaccess.cumsum(numpy.ma.array([1.0]))
try:
    cumaccess.cumsum(object())
except TypeError:
    print(sorted({"torch", "jax", "cupy"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_torch_compile_leaves_the_call_alone(torch):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    compiled = torch.compile(lambda x: ca.cumsum(x * 2) + 1, backend=backend)
    assert compiled(torch.ones(3)).tolist() == [3, 5, 7]
    assert len(graphs) == 2  # one before it, and one after


def test_jax_dtypes_that_are_refused(jax):
    for x in (jax.numpy.zeros(2, "int4"), jax.random.key(0)):
        with pytest.raises(TypeError, match="dtype of the data"):
            ca.cumsum(x)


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


def test_a_jax_input_waits_for_the_work_on_another_library_s_out(jax, cupy, slow_ones):
    overwrite, out = jax.jit(lambda x: x - x, donate_argnums=0), cupy.zeros(2**20, "float32")
    for is_held_up in False, True:  # the first round compiles
        x = jax.numpy.ones(out.size)
        if is_held_up:
            slow_ones(10)
        ca.cumsum(x, out=out)
        assert not overwrite(x).any()
        assert out[-1] == out.size
