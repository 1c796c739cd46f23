"""From a kernel's Python function to machine code."""

from collections.abc import Callable
from functools import partial
from typing import Any

import llvmlite.binding
import numba

from ..compiler.caching import compile_cached
from ..compiler.tracing import signature_of
from ..forking import compiling


def build(kernel: Callable[..., None], variant: object) -> Any:
    """Compile or load a kernel, which releases the GIL."""
    signature = signature_of(kernel)
    jit = partial(
        numba.njit, signature, nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True
    )
    with compiling:
        processor = llvmlite.binding.get_host_cpu_name()  # machines may share a home folder
        dispatcher = compile_cached(kernel, (variant, processor), jit)
    return dispatcher.get_overload(signature)  # skips Numba's slow typing of named tuples
