"""What only a real GPU can show: containers, streams, threads and races."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cumaccess as ca

from ..support.processes import run
from ..support.reference import assert_same, sample


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("engine", [None, "cuda", "cpu"])
def test_numba_arrays_stay_on_the_device(gpu, cuda_compiler, order, engine):
    x = np.asarray(sample("cumsum", (3_000, 50), "int32"), order=order)
    there = cuda_compiler.to_device(x)
    for index in (np.s_[:], np.s_[1::2, 3:]):
        result = ca.cumsum(there[index], 0, engine=engine)
        assert type(result) is type(there)
        assert_same(result.copy_to_host(), x[index].cumsum(0))
    assert ca.cumsum(there[:0], 0).shape == (0, 50)


def test_numba_arrays_reduce_and_round(gpu, cuda_compiler):
    x = np.random.default_rng(8).normal(0, 9, (3_000, 50))
    there = cuda_compiler.to_device(x)
    for axis in (None, 0, 1):
        assert_same(ca.argmin(there, axis).copy_to_host(), np.asarray(x.argmin(axis)))
    assert_same(ca.floor(there[1::2, 3:]).copy_to_host(), np.floor(x[1::2, 3:]))


def test_numba_arrays_keep_their_stream(gpu, cuda_compiler):
    stream = cuda_compiler.stream()
    result = ca.cumsum(cuda_compiler.to_device(np.ones(100_000), stream=stream))
    assert result.stream is stream
    assert_same(result.copy_to_host(), np.arange(1.0, 100_001))


@pytest.mark.parametrize("kind", ["managed_array", "mapped_array"])
def test_what_numpy_derives_from_managed_and_mapped_arrays(gpu, cuda_compiler, kind):
    stream, here = cuda_compiler.stream(), np.arange(12.0).reshape(3, 4)
    x = getattr(cuda_compiler, kind)((3, 4), stream=stream)
    x[:] = here
    for view in lambda a: a, lambda a: a[1:], lambda a: a[::-1][:, 1::2], lambda a: a.reshape(-1):
        result = ca.cumsum(view(x), 0)
        assert result.stream is stream
        assert_same(result.copy_to_host(), view(here).cumsum(0))
    for copy in x * 1, (x * 1)[:], x.copy():
        result = ca.cumsum(copy, 0)
        assert type(result) is np.ndarray
        assert_same(result, here.cumsum(0))
    ca.cumsum(x[0], decay=x[1], out=x[2])
    stream.synchronize()
    assert x[2].tolist() == [0, 1, 8, 59]


def test_cupy_data_on_the_cpu_engine(cupy):
    x = sample("cumsum", (300, 50), "float32")
    out = cupy.zeros((25, 600), "float32").T[::2]
    assert ca.cumsum(cupy.asarray(x)[::-1, ::2], 0, out=out, engine="cpu") is out
    assert_same(out.get(), x[::-1, ::2].cumsum(0))


def test_work_is_queued_on_the_current_stream(cupy, slow_ones):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        result = ca.cumsum(slow_ones(100_000))
        assert not stream.done  # the host did not wait
        assert_same(result.get(), np.arange(1.0, 100_001))


def test_out_on_another_stream_waits(cupy, cuda_compiler, slow_ones):
    out = cuda_compiler.to_device(np.zeros(1000), stream=cuda_compiler.stream())
    with cupy.cuda.Stream(non_blocking=True):
        ca.cumsum(slow_ones(1000), out=out)
    assert_same(out.copy_to_host(), np.arange(1.0, 1001))


def test_out_must_be_where_the_data_is(cupy):
    with pytest.raises(TypeError, match="out must be in the memory of GPU"):
        ca.cumsum(cupy.ones(3), out=np.zeros(3))
    with pytest.raises(TypeError, match="out must be in host memory"):
        ca.cumsum(np.ones(3), out=cupy.zeros(3), engine="cuda")


def test_many_threads_and_streams(cupy):
    x = np.random.default_rng(7).random(2**22)
    first = ca.cumsum(x, engine="cuda")
    there = cupy.asarray(x)

    def work(_):
        with cupy.cuda.Stream(non_blocking=True):
            results = [ca.cumsum(there) for _ in range(10)]
            return all(np.array_equal(result.get(), first) for result in results)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(8)))


def test_accessors(cupy):
    frame = pd.DataFrame({"a": [3, 1, 2], "b": [1.0, np.nan, 0.5]})
    pd.testing.assert_frame_equal(frame.cum.min(engine="cuda"), frame.cummin())
    with ca.set_options(engine="cuda"):
        pd.testing.assert_frame_equal(frame.cum.sum(axis=1), frame.cumsum(axis=1))
    result = xr.DataArray(cupy.ones((2, 3)), dims=["x", "y"]).cum.sum()
    assert isinstance(result.data, cupy.ndarray)
    assert result.data.tolist() == [[1, 2, 3], [2, 4, 6]]


@pytest.mark.parametrize(
    "labels", [np.array([10, 20, 30]), pd.date_range("2020", periods=3).values]
)
def test_positions_reductions_and_rounding_of_cupy_data_in_xarray(cupy, labels):
    here = xr.DataArray([[1.5, 3, 2], [np.nan] * 3], {"t": labels}, ["x", "t"])
    there = here.copy(data=cupy.asarray(here.data))
    calls = [
        lambda cum: cum.floor(),
        lambda cum: cum.argmax("t"),
        lambda cum: cum.reduce.max(),
        lambda cum: cum.reduce.sum("t", keepdims=True),
        lambda cum: cum.reduce.argmin(...)["t"],
        lambda cum: cum.idxmax("t"),
        lambda cum: cum.reduce.idxmax("t"),
    ]
    for call in calls:
        result = call(there.cum)
        assert isinstance(result.data, np.ndarray if result.dtype.kind == "M" else cupy.ndarray)
        xr.testing.assert_identical(result.as_numpy(), call(here.cum))
    assert there[0].cum.reduce.idxmax().as_numpy() == labels[1]


def test_reductions_and_rounding_are_queued_on_the_current_stream(cupy, slow_ones):
    def both(x):
        return ca.sum(ca.floor(x))

    both(cupy.zeros(10**6))  # compiling would take longer than the delay
    with cupy.cuda.Stream(non_blocking=True) as stream:
        result = both(slow_ones(10**6))
        assert not stream.done
        assert result.get() == 10**6


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("cumsum", {"decay": 0.99999}),
        ("cumsum", {"lower": -99, "upper": 99}),
        ("cumvar", {}),
        ("logcumsumexp", {}),
    ],
    ids=str,
)
def test_bits_do_not_depend_on_the_race_of_tiles(cupy, name, keywords):
    x = cupy.random.default_rng(0).standard_normal(2**24)
    first = getattr(ca, name)(x, **keywords)
    assert all((getattr(ca, name)(x, **keywords) == first).all() for _ in range(20))
    np.testing.assert_allclose(first.get(), getattr(ca, name)(x.get(), **keywords), 1e-9, 1e-9)


CHURN = """
extern "C" __global__ void churn(double* x, int size) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x)
        x[i] += 1;
}
"""


@pytest.mark.parametrize("shape", [(2**24 + 5,), (2**21 + 5, 8)], ids=["one row", "few columns"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_look_back_on_a_busy_card(cupy, dtype, shape):
    here = np.random.default_rng(0).standard_normal(shape, dtype)
    # Spikes that cancel leave their rounding behind, so even float32 shows the order of additions.
    here[1_000::100_000], here[51_000::100_000] = 2.0**40, -(2.0**40)
    x, bits = cupy.asarray(here), f"u{here.itemsize}"
    first = ca.cumsum(x, 0).view(bits)
    differs = cupy.zeros(shape, bool)
    churn, loads = cupy.RawKernel(CHURN, "churn"), cupy.zeros((2, 2**24))
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(4)]
    ours, rival, *others = streams
    cupy.cuda.Device().synchronize()
    for turn in range(1000):
        for stream, load in zip(others, loads, strict=True):
            with stream:  # takes a changing part of the card, for longer than the scan
                churn((16 + turn % 97,), (1024,), (load, np.int32(load.size)))
        with rival:
            ca.cumsum(x, 0, reverse=True)
        with ours:
            differs |= ca.cumsum(x, 0).view(bits) != first
    cupy.cuda.Device().synchronize()
    assert not differs.any()
    for stream in streams:
        cupy.get_default_memory_pool().free_all_blocks(stream)


@pytest.mark.exhaustive
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck"])
def test_compute_sanitizer_finds_nothing(cupy, absent, tool):
    sanitizer = shutil.which("compute-sanitizer") or absent("compute-sanitizer is not on PATH")
    # CUDA's Python bindings ask the driver for functions that it may lack, which is no error.
    options = f"--tool {tool} --error-exitcode 1 --report-api-errors no --launch-timeout 120"
    command = [sanitizer, *options.split(), sys.executable, "-m", "tests.support.tour"]
    printed = run(command, Path(__file__).parents[2], timeout=400)
    assert "The tour is complete." in printed
    assert ("RACECHECK SUMMARY: 0 " if tool == "racecheck" else "ERROR SUMMARY: 0 ") in printed


@pytest.mark.parametrize("count", [2, 1000, 5_000_000])
@pytest.mark.parametrize("scale", [1, 0.1, 2**40 + 12345])
def test_many_rows_in_groups(cupy, count, scale):
    rng = np.random.default_rng(0)
    x, keys = rng.integers(99, size=5_000_001), (rng.integers(count, size=5_000_001) - 9) * scale
    result = ca.cumsum(cupy.asarray(x), by=cupy.asarray(keys))
    assert_same(result.get(), pd.Series(x).groupby(keys).cumsum().to_numpy())


def test_groups_beyond_32_bits(cupy):
    x, keys = cupy.zeros((2, 2**31 + 8), "int8")
    x[-5], keys[1::2] = 1, 1
    assert ca.cummax(x, by=keys, out=x)[-6:].tolist() == [0, 1, 0, 1, 0, 1]
    assert not x[:-5].any()


def test_keys_on_another_stream_are_waited_for(cupy, cuda_compiler, slow_ones):
    x = cuda_compiler.to_device(np.ones(1000), stream=cuda_compiler.stream())
    ca.cumsum(x, by=cupy.zeros(1000))  # compiling would take longer than the delay
    with cupy.cuda.Stream(non_blocking=True):
        keys = cupy.zeros(2000)
        keys[1000:] = slow_ones(1000)
        result = ca.cumsum(x, by=keys[500:1500])
    assert_same(result.copy_to_host(), np.tile(np.arange(1.0, 501), 2))
