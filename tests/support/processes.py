"""Scripts that run in processes of their own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import cumaccess as ca
import cumaccess_kernels


def run(command, *path, timeout=120, **variables):
    """Return what a command prints. Its Python has this cumaccess, unless `path` has another."""
    folders = [*path, *(Path(each.__file__).parents[1] for each in (ca, cumaccess_kernels))]
    folders += filter(None, [os.environ.get("PYTHONPATH")])
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))} | variables
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, done.stdout[:4000] + done.stderr
    return done.stdout


def python(script, *path, **variables):
    return run([sys.executable, "-P", "-c", textwrap.dedent(script)], *path, **variables)


# Host data on each engine. A script finds the engine's name in ENGINE.
engines = pytest.mark.parametrize("engine", ["cpu", "cuda"], indirect=True)


def cold(engine, cache):
    """Return the variables for a script that has yet to compile its kernels."""
    return {"ENGINE": engine.engine or "cpu", "NUMBA_CACHE_DIR": str(cache)}
