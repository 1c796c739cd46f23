import gc
import importlib.util
import os
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import cumaccess as ca
from cumaccess._arrays import HostArray
from cumaccess_kernels.cpu import pool
from cumaccess_kernels.cuda import support
from cumaccess_kernels.jobs import Map, Serial

from .support.backends import Backend, Cupy, Jax, Torch
from .support.interpreter import interpret
from .support.tiers import exhaustive

# JAX would take most of the GPU in each process.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Numba makes millions of objects as it compiles, and each full collection walks all of them.
gc.set_threshold(100_000)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--require-gpu",
        action="store_true",
        help="fail, rather than skip, without a GPU, CuPy, PyTorch and JAX",
    )
    parser.addoption("--exhaustive", action="store_true", help="run the slow cases too")
    parser.addoption(
        "--seeds", type=int, default=3, help="random cases for each scan; most compile a kernel"
    )


def pytest_generate_tests(metafunc):
    # A case in chunks compiles twice as many kernels.
    seeds = metafunc.config.getoption("seeds")
    for name, count in ("costly_seed", seeds), ("costlier_seed", seeds // 2):
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, [0, *exhaustive(*range(1, count))])


# A test gets the marker of each fixture that it uses.
MARKERS = {
    "gpu": "gpu",
    "simulator": "simulator",
    "cuda_compiler": "cuda_compiler",
    "torch": "frameworks",
    "jax": "frameworks",
    "interpreted": "interpreted",
    "compiled_if_exhaustive": "compiled_if_exhaustive",
}
# These arguments ask for more fixtures as the test starts, depending on their values.
CHOOSERS = "engine", "scan", "device", "guest", "streamed", "library"
CHOSEN = {
    "cuda": ["gpu"],
    "cupy": ["gpu"],
    "simulator": ["simulator", "cuda_compiler"],
    "torch": ["torch"],
    "jax": ["jax"],
}


def markers_for(fixtures):
    found = {MARKERS[name] for name in fixtures if name in MARKERS}
    return found - {"compiled_if_exhaustive"} if "interpreted" in found else found


def pytest_itemcollected(item):
    values = item.callspec.params if hasattr(item, "callspec") else {}
    chosen = [name for each in CHOOSERS for name in CHOSEN.get(values.get(each), [])]
    for marker in markers_for([*item.fixturenames, *chosen]):
        item.add_marker(marker)


@pytest.fixture(autouse=True)
def _markers_are_complete(request):
    """Fail a test that asks for a fixture in a way that its markers do not show."""
    yield
    marked = {marker.name for marker in request.node.iter_markers()}
    missing = markers_for(request.fixturenames) - marked
    assert not missing, "add the argument that chooses this fixture to CHOOSERS"


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--exhaustive"):
        config.hook.pytest_deselected(
            items=[i for i in items if i.get_closest_marker("exhaustive")]
        )
        items[:] = [item for item in items if not item.get_closest_marker("exhaustive")]


@pytest.fixture
def absent(request):
    """Skip for want of something that the GPU tests need, unless they are required."""
    return pytest.fail if request.config.getoption("--require-gpu") else pytest.skip


@pytest.fixture
def gpu(absent):
    try:
        support.require()
    except RuntimeError:
        absent("no usable GPU; `python -m cumaccess` says why")


def _library(name, absent):
    if importlib.util.find_spec(name) is None:
        absent(f"{name} is not installed")
    return importlib.import_module(name)


@pytest.fixture
def cupy(gpu, absent):
    return _library("cupy", absent)


@pytest.fixture
def torch(absent):
    return _library("torch", absent)


@pytest.fixture
def jax(absent):
    return _library("jax", absent)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Each place where PyTorch and JAX keep data."""
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture(params=["torch", "jax"])
def guest(request, device):
    """PyTorch's and JAX's arrays, in each place."""
    backend = {"torch": Torch, "jax": Jax}[request.param]
    return backend(request.getfixturevalue(request.param), device)


@pytest.fixture
def x64(request):
    """Give JAX 64 bits, if the test uses it."""
    values = getattr(request.node, "callspec", None)
    uses_jax = "jax" in request.fixturenames or (values and values.params.get("guest") == "jax")
    with request.getfixturevalue("jax").enable_x64(True) if uses_jax else nullcontext():
        yield


@pytest.fixture
def cuda_compiler(absent):
    if importlib.util.find_spec("numba_cuda") is None:
        (pytest.fail if os.environ.get("CI") else absent)("numba-cuda is not installed")
    return importlib.import_module("cumaccess_kernels.cuda.toolchain").cuda


@pytest.fixture
def simulator(cuda_compiler, monkeypatch):
    from .support.simulator import Simulator

    return Simulator(monkeypatch)


def _interpret(monkeypatch):
    """Run scans and reductions of host data as NumPy code, which tests all but the engines."""
    compiled = HostArray.run

    def run(array, job, buffers):
        return (
            compiled(array, job, buffers)
            if isinstance(job, Map | Serial)
            else interpret(job, buffers)
        )

    monkeypatch.setattr(HostArray, "run", run)
    monkeypatch.setattr("cumaccess._execution.tasks.pool", SimpleNamespace(ELEMENTS_PER_THREAD=0))
    monkeypatch.setattr("cumaccess._frameworks.replays.ELEMENTS_PER_THREAD", 0)


@pytest.fixture
def interpreted(monkeypatch):
    """For sweeps of so many combinations that no run could compile a kernel for each."""
    _interpret(monkeypatch)
    return Backend()


@pytest.fixture
def compiled_if_exhaustive(request, monkeypatch):
    """For tests whose many dtypes or keywords would each compile a kernel."""
    if not request.config.getoption("--exhaustive"):
        _interpret(monkeypatch)


@pytest.fixture
def dask(absent):
    """dask, with its tasks on this thread."""
    dask = _library("dask", absent)
    with dask.config.set(scheduler="synchronous"):
        yield dask


@pytest.fixture
def da(dask):
    return importlib.import_module("dask.array")


@pytest.fixture
def dd(dask):
    with dask.config.set({"dataframe.convert-string": False}):
        yield importlib.import_module("dask.dataframe")


@pytest.fixture
def eager_threads(monkeypatch):
    """Share even small work among three threads."""
    monkeypatch.setattr(pool, "ELEMENTS_PER_THREAD", 1)
    with ca.set_options(threads=3):
        yield


def _backend(request):
    if request.param == "cpu":
        return Backend()
    if request.param == "cuda":
        request.getfixturevalue("gpu")
        return Backend("cuda")
    found = request.getfixturevalue(request.param)
    return Cupy(found) if request.param == "cupy" else found


@pytest.fixture(params=["cpu", "cuda", "cupy"])
def engine(request):
    """Each real engine: host data on the CPU, host data on the GPU, and CuPy data."""
    return _backend(request)


@pytest.fixture(params=["cpu", "cuda", "cupy", "simulator"])
def scan(request):
    """Each real engine and the simulator, for small data."""
    return _backend(request)


SLOW_FILL = """
extern "C" __global__ void slow_fill(double* x, int size) {
    for (long long start = clock64(); clock64() - start < 200000000;) {}
    for (int i = threadIdx.x; i < size; i += blockDim.x) x[i] = 1;
}
"""


@pytest.fixture
def slow_ones(cupy):
    """Return zeros that turn into ones, a tenth of a second later, on the current stream."""

    def start(size):
        x = cupy.zeros(size)
        ca.cumsum(x)  # compiling would take longer than the delay
        cupy.RawKernel(SLOW_FILL, "slow_fill")((1,), (256,), (x, np.int32(size)))
        return x

    return start
