import importlib.util
import os

import pytest
from hypothesis import HealthCheck, settings

from cumaccess_kernels.cuda import support

from .support.backends import Backend, Cupy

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
        "--require-gpu", action="store_true", help="fail, rather than skip, without a GPU and CuPy"
    )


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


@pytest.fixture
def cupy(gpu, absent):
    if importlib.util.find_spec("cupy") is None:
        absent("CuPy is not installed")
    return importlib.import_module("cupy")


@pytest.fixture
def cuda_compiler(absent):
    if importlib.util.find_spec("numba_cuda") is None:
        (pytest.fail if os.environ.get("CI") else absent)("numba-cuda is not installed")
    return importlib.import_module("cumaccess_kernels.cuda.toolchain").cuda


@pytest.fixture
def simulator(cuda_compiler, monkeypatch):
    from .support.simulator import Simulator

    return Simulator(monkeypatch)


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
