"""Threads, forks, imports and the disk cache, mostly in processes of their own."""

import os
import shutil
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import cumaccess as ca
import cumaccess_kernels
from cumaccess_kernels.cpu import pool


def python(script, *path, **variables):
    folders = [*path, *(Path(each.__file__).parents[1] for each in (ca, cumaccess_kernels))]
    folders += filter(None, [os.environ.get("PYTHONPATH")])
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))} | variables
    command = [sys.executable, "-P", "-c", textwrap.dedent(script)]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_calls_from_many_threads():
    def work(seed):
        x = np.random.default_rng(seed).integers(-9, 9, 2**21)
        with ca.set_options(threads=1 + seed % 4):
            return np.array_equal(ca.cumsum(x), x.cumsum())

    with ThreadPoolExecutor(8) as callers:
        assert all(callers.map(work, range(32)))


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


SUM = "import cumaccess as ca; print(ca.cumsum([2, 3])[-1])"


def test_the_cache_is_used_but_never_stale(tmp_path):
    copy = tmp_path / "cumaccess_kernels"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(cumaccess_kernels.__file__).parent, copy, ignore=ignore)

    def run():
        return python(SUM, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"), NUMBA_DEBUG_CACHE="1")

    assert "data saved" in run()
    again = run()
    assert "data loaded" in again
    assert "data saved" not in again
    assert again.split()[-1] == "5"

    for file in tmp_path.glob("cache/**/*.nbc"):
        file.write_bytes(file.read_bytes()[:100])
    assert run().split()[-1] == "5"

    operators = copy / "operators" / "arithmetic.py"
    operators.write_text(
        operators.read_text().replace("left[0] + right[0]", "left[0] ^ right[0] ^ 0")
    )
    assert run().split()[-1] == "1"


def test_nowhere_to_write_the_cache():
    # Numba may then look only in NUMBA_CACHE_DIR, which cannot be created.
    variables = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": os.path.join(os.devnull, "cache"),
    }
    assert python(SUM, **variables).split() == ["5"]


def test_a_processor_without_float16_or_rounding_instructions(tmp_path):
    script = """
        import numpy as np, cumaccess as ca

        x = np.arange(0x7C01).astype("uint16").view("float16")
        print(np.array_equal(ca.round(-x), np.round(-x)))
    """
    assert python(script, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=str(tmp_path)) == "True\n"
