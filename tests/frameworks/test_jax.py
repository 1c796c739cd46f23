"""JAX's arrays: commitment, donation, dtypes and streams."""

import gc
from functools import partial

import numpy as np
import pytest
import xarray as xr

import cumaccess as ca

from ..support.processes import python
from ..support.reference import assert_same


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


def test_jax_results_have_32_bits_without_x64(jax, device):
    x = jax.device_put(np.int32([2**30, 2**30 - 1]), jax.devices(device)[0])
    for call in ca.cumsum, jax.jit(ca.cumsum):
        assert (call(x).dtype, call(x).tolist()) == ("int32", [2**30, 2**31 - 1])
    for call in ca.cummean, jax.jit(ca.cummean):
        assert (call(x).dtype, call(x).tolist()) == ("float32", [2**30, 2**30])
    assert ca.cumsum(x + 1, dtype="int64").tolist() == [2**30 + 1, 2**31 + 1]
    with jax.enable_x64(True):
        assert ca.cumsum(x + 1).tolist() == jax.jit(ca.cumsum)(x + 1).tolist()
        assert ca.cumsum(x + 1).tolist() == [2**30 + 1, 2**31 + 1]


def test_32_bits_keep_the_rules_for_overflow(jax, device):
    put, top = partial(jax.device_put, device=jax.devices(device)[0]), 2**31 - 1
    assert ca.cumsum(put(np.int32([top, 9, -1])), lower=0).tolist() == [top, top, top - 1]
    assert ca.drawdown(put(np.int32([top, -1]))).tolist() == [0, -top - 1]
    refused = [
        lambda: ca.drawdown(put(np.int32([top, -2]))),
        lambda: ca.diff(put(np.uint32([0, top + 1])), fill_value=0),
        lambda: ca.expanding(put(np.int32([top, 1]))).sum(),
        lambda: ca.cumsum(put(np.int32([1])), initial=2**40),
    ]
    for call in refused:
        with pytest.raises(ValueError, match=r"fit.* int32"):
            call()
    assert ca.Accumulator("sum").update(put(np.int32([top, 1])))[-1].item() == top + 1


def test_jax_arrays_are_never_written_to(jax):
    x = jax.numpy.ones(3)
    with pytest.raises(ValueError, match="out must be writable"):
        ca.cumsum(x, out=x)


def test_jax_data_in_xarray(jax):
    array = xr.DataArray(jax.numpy.ones((2, 3)), {"y": [7, 8, 9]}, ["x", "y"])
    result = array.cum.sum()
    assert isinstance(result.data, jax.Array)
    assert result.data.tolist() == [[1, 2, 3], [2, 4, 6]]
    assert result.cum.idxmax("y").values.tolist() == [[7, 8, 9]] * 2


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


def test_jax_dtypes_that_are_refused(jax):
    for x in (jax.numpy.zeros(2, "int4"), jax.random.key(0)):
        with pytest.raises(TypeError, match="dtype of the data"):
            ca.cumsum(x)


def test_a_jax_input_waits_for_the_work_on_another_library_s_out(jax, cupy, slow_ones):
    overwrite, out = jax.jit(lambda x: x - x, donate_argnums=0), cupy.zeros(2**20, "float32")
    for is_held_up in False, True:  # the first round compiles
        x = jax.numpy.ones(out.size)
        if is_held_up:
            slow_ones(10)
        ca.cumsum(x, out=out)
        assert not overwrite(x).any()
        assert out[-1] == out.size
