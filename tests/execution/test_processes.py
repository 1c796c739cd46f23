"""Threads, forks, imports and the disk cache, mostly in processes of their own."""

import os
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import cumaccess as ca
import cumaccess_kernels
from cumaccess_kernels.cpu import pool

from ..support.processes import cold, engines, python
from ..support.tiers import exhaustive


def test_calls_from_many_threads():
    def work(seed):
        x = np.random.default_rng(seed).integers(-9, 9, 2**21)
        with ca.set_options(threads=1 + seed % 4):
            return np.array_equal(ca.cumsum(x), x.cumsum())

    with ThreadPoolExecutor(8) as callers:
        assert all(callers.map(work, range(32)))


@pytest.mark.exhaustive
@engines
def test_first_calls_from_many_threads(engine, tmp_path):
    script = """
        import os, threading
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np, cumaccess as ca

        x = np.arange(2**22) % 7 / 2
        together = threading.Barrier(8, timeout=30)

        def work(name):
            together.wait()
            result = getattr(ca, name)(x, engine=os.environ["ENGINE"])
            return np.array_equal(result, getattr(np, name)(x))

        with ThreadPoolExecutor(8) as callers:
            print(*callers.map(work, ["cumsum", "cumsum", "max", "floor"] * 2))
    """
    assert python(script, **cold(engine, tmp_path)).split() == ["True"] * 8


def test_the_pool_uses_threads_and_passes_errors_on():
    meeting = threading.Barrier(3, timeout=30)
    caller = threading.current_thread()

    def task():
        meeting.wait()
        if threading.current_thread() is not caller:
            raise KeyError

    with pytest.raises(KeyError):
        pool.run([task] * 3, 3)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
@pytest.mark.exhaustive
def test_fork_during_use_and_use_during_exit(tmp_path):
    script = """
        import atexit, os, signal, threading, time
        import numpy as np, cumaccess as ca

        ca.set_options(threads=4)
        x = np.ones(2**21)
        ca.cumsum(x)
        threading.Thread(target=ca.cummin, args=(x,)).start()  # is compiling during the fork
        time.sleep(0.05)
        if os.fork() == 0:
            signal.alarm(30)
            os._exit(int(ca.cumsum(x)[-1] != len(x) or ca.cummin(x)[-1] != 1))
        print(os.wait()[1])
        atexit.register(lambda: print(ca.cumsum(x)[-1] == len(x)))
    """
    assert python(script, NUMBA_CACHE_DIR=str(tmp_path)).split() == ["0", "True"]


def test_a_child_has_the_cpu_after_its_parent_used_the_gpu(gpu):
    script = """
        import os, signal
        import numpy as np, cumaccess as ca

        def works(engine):
            return np.array_equal(ca.cumsum(x, engine=engine), x.cumsum())

        ca.set_options(threads=4)
        x = np.ones(2**22)
        print(works("cuda"), flush=True)
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(int(not works("cpu")))
        print(os.wait()[1], works("cuda"))
    """
    assert python(script).split() == ["True", "0", "True"]


def test_imports_wait_and_cuda_is_optional():
    script = """
        import runpy, sys
        sys.modules["numba_cuda"] = sys.modules["cuda"] = None
        import cumaccess as ca

        assert "numba" not in sys.modules
        assert ca.cumsum([1, 2]).tolist() == [1, 3]
        assert not {"numba.cuda", "cupy", "torch", "jax", "dask"} & set(sys.modules)
        runpy.run_module("cumaccess", run_name="__main__")
    """
    report = python(script, NUMBA_NUM_THREADS="3")
    assert f"cumaccess {ca.__version__}" in report
    assert "cpu engine: 3 threads" in report
    assert "cuda engine: unavailable: numba-cuda is not installed" in report
    assert 'pip install ".[cu12]"' in report


SUM = "import os, cumaccess as ca; print(ca.cumsum([2, 3], engine=os.getenv('ENGINE'))[-1])"


def install(package, folder):
    source, ignore = Path(package.__file__).parent, shutil.ignore_patterns("__pycache__")
    return shutil.copytree(source, folder / package.__name__, ignore=ignore)


@pytest.mark.exhaustive
def test_the_cache_is_used_but_never_stale(tmp_path):
    copy = install(cumaccess_kernels, tmp_path)

    def total():
        return python(SUM, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"), NUMBA_DEBUG_CACHE="1")

    assert "data saved" in total()
    again = total()
    assert "data loaded" in again
    assert "data saved" not in again
    assert again.split()[-1] == "5"

    for file in tmp_path.glob("cache/**/*.nbc"):
        file.write_bytes(file.read_bytes()[:100])
    assert total().split()[-1] == "5"

    operators = copy / "operators" / "arithmetic.py"
    operators.write_text(
        operators.read_text().replace("left[0] + right[0]", "left[0] ^ right[0] ^ 0")
    )
    assert total().split()[-1] == "1"


OPERATOR = """
import numpy as np
from cumaccess_kernels.operators import Sum

class Base(Sum):
    def combine(self, left, right):
        return (left[0] + right[0],)
"""
SCAN_WITH_IT = """
import numpy as np
from cumaccess_kernels.cpu import engine
from cumaccess_kernels.jobs import Buffers, Scan
from cumaccess_kernels.operators import Skip
from cumaccess_kernels.views import View

x = np.array([2, 3])
job = Scan(Skip(Derived(x.dtype)), x.dtype, x.shape, 0, False, False, x.strides, x.strides)
engine.run(job, Buffers(View(x), View(x)), 1)
print(x[-1])
"""


@pytest.mark.exhaustive
def test_the_cache_follows_operators_that_are_defined_elsewhere(tmp_path):
    (tmp_path / "base.py").write_text(OPERATOR)
    (tmp_path / "derived.py").write_text("from base import Base\nclass Derived(Base): ...")

    def total(definition="from derived import Derived"):
        variables = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_DEBUG_CACHE": "1"}
        return python(definition + SCAN_WITH_IT, tmp_path, **variables)

    assert "data saved" in total()
    again = total()
    assert "data loaded" in again
    assert again.split()[-1] == "5"

    (tmp_path / "base.py").write_text(OPERATOR.replace("+ right[0]", "^ right[0] ^ 0"))
    assert total().split()[-1] == "1"

    # Neither class has a file. The second, like a doctest's, names a module that has one.
    for body in "...", "__module__ = 'derived'":
        assert total(f"import derived\nclass Derived(derived.Base): {body}").split() == ["1"]


@pytest.mark.exhaustive
@engines
def test_processes_share_a_cold_cache(engine, tmp_path):
    def total(_=None):
        return python(SUM, **cold(engine, tmp_path), NUMBA_DEBUG_CACHE="1")

    with ThreadPoolExecutor(4) as starters:
        assert [printed.split()[-1] for printed in starters.map(total, range(4))] == ["5"] * 4
    later = total()
    assert "data loaded" in later
    assert "data saved" not in later
    assert later.split()[-1] == "5"


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's capabilities and cache folder")
@engines
@pytest.mark.parametrize("home", exhaustive("read-only", "writable"))
def test_a_read_only_install(engine, tmp_path, home):
    site, user = tmp_path / "site", tmp_path / "home"
    for package in ca, cumaccess_kernels:
        install(package, site)
    user.mkdir(0o555 if home == "read-only" else 0o755)
    for each in site, *site.rglob("*"):
        each.chmod(0o555)
    script = f"""
        import ctypes

        # Root may write anywhere until it gives up its capabilities.
        header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, none) == 0
        {SUM}
        print(ca.__file__)
    """
    printed = python(script, site, **cold(engine, ""), XDG_CACHE_HOME=str(user))
    assert printed.splitlines() == ["5", str(site / "cumaccess" / "__init__.py")]
    assert not any(site.rglob("__pycache__"))
    assert any(user.rglob("*.nbc")) == (home == "writable")


@pytest.mark.exhaustive
def test_a_processor_without_float16_or_rounding_instructions(tmp_path):
    script = """
        import numpy as np, cumaccess as ca

        x = np.arange(0x7C01).astype("uint16").view("float16")
        print(np.array_equal(ca.round(-x), np.round(-x)))
    """
    assert python(script, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=str(tmp_path)) == "True\n"


@pytest.mark.exhaustive
@engines
def test_kernels_compile_while_numba_s_jit_is_disabled(engine, tmp_path):
    script = """
        import os, numba, cumaccess as ca

        print(ca.floor([2.5], engine=os.environ["ENGINE"])[0], numba.njit(f := lambda: 0) is f)
    """
    assert python(script, **cold(engine, tmp_path), NUMBA_DISABLE_JIT="1") == "2.0 True\n"


@pytest.mark.usefixtures("cuda_compiler")
@pytest.mark.exhaustive
def test_numba_s_simulator_is_named_as_the_obstacle():
    script = """
        import cumaccess as ca

        try:
            ca.cumsum([2, 3], engine="cuda")
        except RuntimeError as error:
            print(error, ca.cumsum([2, 3])[-1])
    """
    printed = python(script, NUMBA_ENABLE_CUDASIM="1")
    assert "NUMBA_ENABLE_CUDASIM is set" in printed
    assert printed.split()[-1] == "5"
