"""The only module that names the CUDA compiler."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np


def _import_compiler() -> Any:
    # numba-cuda 0.30 reads np.row_stack, which NumPy 2.5 removed, while it registers functions.
    lent = not hasattr(np, "row_stack")
    if lent:
        vars(np)["row_stack"] = np.vstack
    try:
        importlib.import_module("numba.cuda.np.arrayobj")
    finally:
        if lent:
            del vars(np)["row_stack"]
    return importlib.import_module("numba.cuda")


cuda = _import_compiler()


def check() -> None:
    """Raise unless the compiler's libraries load."""
    cuda.cudadrv.nvvm.NVVM()


def jit(signature: Any, threads: int, blocks: int, *, cache: bool) -> Callable[..., Any]:
    """Return `cuda.jit`, with registers limited so that `blocks` blocks fit a multiprocessor."""
    return cuda.jit(signature, launch_bounds=(threads, blocks), lto=False, cache=cache)


def handle(dispatcher: Any) -> Any:
    """Return the driver's handle for a compiled kernel, loaded on the current device."""
    (kernel,) = dispatcher.overloads.values()
    return kernel.library.get_cufunc().handle
