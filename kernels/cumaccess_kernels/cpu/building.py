"""From a kernel's Python function to machine code.

A kernel takes one address, where its arguments lie as int64s. Numba's way of unpacking so many
from Python would take a quarter of the time to compile.
"""

from array import array
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any, TypeAlias

import llvmlite.binding
import numba
import numpy as np

from ..compiler.caching import compile_cached
from ..compiler.memory import load
from ..compiler.tracing import nested, signature_of, traced
from ..compiler.values import builder
from ..forking import compiling
from ..operators import Values

Kernel: TypeAlias = Callable[..., None]  # takes every number of its arguments, in order


def arguments(*kinds: Any) -> Callable[[Any, int], tuple[Any, ...]]:
    """Return a kernel's first step, which reads arguments of these annotations for a variant."""

    @traced
    def read(variant: Any, address: Values) -> tuple[Any, ...]:
        _align_frame()
        numbers = (load(address + 8 * index, np.dtype(np.int64)) for index in count())
        return tuple(nested(kind, numbers, len(variant.sides)) for kind in kinds)

    return read


def _align_frame() -> None:
    """Keep vectors that spill to the stack from straddling cache lines, which can halve speed."""
    attributes = builder.get().function.attributes
    attributes.alignstack = 64
    attributes.add("noinline")  # llvmlite leaves the alignment out if it stands alone


def build(kernel: Callable[[int], None], variant: object) -> Kernel:
    """Compile or load a kernel, which releases the GIL."""
    signature = signature_of(kernel)
    jit = partial(
        numba.njit, signature, nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True
    )
    with compiling():
        processor = llvmlite.binding.get_host_cpu_name()  # machines may share a home folder
        entry = compile_cached(kernel, (variant, processor), jit).get_overload(signature)

    def call(*numbers: int) -> None:
        words = array("q", numbers)
        entry(words.buffer_info()[0])

    return call
