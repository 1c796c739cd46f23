"""NVIDIA's CUB as a peer, through the driver in `cub.cu`."""

import ctypes
import getpass
import hashlib
import os
import shutil
import subprocess
import tempfile
import threading
from functools import cache
from pathlib import Path

SOURCE = Path(__file__).with_suffix(".cu")
NAMES = ("cumsum", "cummin", "cummax", "min", "argmin")
_ADDRESS = ctypes.c_void_p
_building = threading.Lock()


def build(capability):
    """Return the path of the driver for a card such as "90", or None if nvcc cannot build it."""
    if not (nvcc := shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")):
        return None
    command = [nvcc, f"-arch=sm_{capability}", "-O3", "-std=c++17", "-shared", "-Xcompiler=-fPIC"]
    version = subprocess.check_output([nvcc, "--version"])
    digest = hashlib.sha256(SOURCE.read_bytes() + version + str(command).encode()).hexdigest()
    folder = Path(tempfile.gettempdir(), f"cumaccess-cub-{getpass.getuser()}")
    folder.mkdir(0o700, exist_ok=True)
    if not (path := folder / f"{digest[:16]}.so").exists():
        unfinished = path.with_suffix(f".{os.getpid()}")
        if subprocess.run([*command, SOURCE, "-o", unfinished]).returncode:  # it has said why
            return None
        unfinished.replace(path)
    return path


@cache
def _load():
    import cupy as cp

    return (path := build(cp.cuda.Device().compute_capability)) and ctypes.CDLL(path)


def _library():
    with _building:
        return _load()


def compile_ahead(name):
    """Build the driver, unless another thread is doing so."""
    if name in NAMES and not _building.locked():
        _library()


def peer(name, x):
    """Return CUB's call for a CuPy array, or None if it has none."""
    import cupy as cp

    if name not in NAMES or x.ndim != 1 or not x.flags.c_contiguous or x.size >= 2**31:
        return None
    function = getattr(_library(), f"{name}_{x.dtype.name}", None)
    if function is None:
        return None
    function.argtypes = [_ADDRESS, ctypes.POINTER(ctypes.c_size_t), *[_ADDRESS] * 3, ctypes.c_int]
    nbytes, shape = ctypes.c_size_t(), x.shape if name.startswith("cum") else ()

    def run(storage, out, position):
        if error := function(storage, nbytes, x.data.ptr, out, position, x.size):
            raise RuntimeError(f"CUB's {name} failed with CUDA error {error}")

    def call():
        storage, out = cp.cuda.alloc(nbytes.value), cp.empty(shape, x.dtype)
        position = cp.empty((), "int64")
        run(storage.ptr, out.data.ptr, position.data.ptr)
        return position if name == "argmin" else out

    run(None, None, None)
    return call
