"""From a kernel's Python function to machine code.

A kernel takes three addresses: of the int64 arguments that its plan has fixed, of those of this
call, and of scratch memory. Numba's way of unpacking so many arguments from Python would take a
quarter of the compile time, and longer to run than a small job does.
"""

import ctypes
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import llvmlite.binding
import numba
import numpy as np

from ..compiler.caching import compile_cached
from ..compiler.memory import LINE, load
from ..compiler.tracing import Static, nested, signature_of, traced
from ..compiler.values import builder
from ..forking import compiling
from ..operators import Values

Kernel: TypeAlias = Callable[[int, int, int], None]
Call: TypeAlias = Callable[[Sequence[int]], None]  # takes the arguments that vary

_HUGE = 4 << 20  # bytes, from which NumPy asks the system for huge pages


class Arguments(NamedTuple):
    """The annotations of a kernel's arguments: those that its plan has fixed, and a call's."""

    planned: tuple[Any, ...]
    given: tuple[Any, ...]

    def read(
        self, variant: Any, fixed: Values, varying: Values, scratch: Values
    ) -> tuple[Any, ...]:
        """Load them in traced code. The scratch memory comes last."""
        _align_frame()
        found = []
        for address, kinds in zip((fixed, varying), self, strict=True):
            numbers = (load(address + 8 * index, np.dtype(np.int64)) for index in count())
            found += [nested(kind, numbers, len(variant.operands)) for kind in kinds]
        return (*found, scratch + LINE - 1 & -LINE)


def arguments(planned: tuple[Any, ...], given: tuple[Any, ...]) -> Callable[..., tuple[Any, ...]]:
    """Return the prologue of a kernel whose loops are Numba's own."""
    return traced(lambda *all_four: Arguments(planned, given).read(*all_four))


def _align_frame() -> None:
    """Keep vectors that spill to the stack from straddling cache lines, which can halve speed."""
    attributes = builder.get().function.attributes
    attributes.alignstack = LINE
    attributes.add("noinline")  # llvmlite leaves the alignment out if it stands alone


def build(kernel: Kernel, variant: object) -> Kernel:
    """Compile or load a kernel, which releases the GIL."""
    signature = signature_of(kernel)
    jit = partial(
        numba.njit, signature, nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True
    )
    with compiling():
        processor = llvmlite.binding.get_host_cpu_name()  # machines may share a home folder
        return compile_cached(kernel, (variant, processor), jit).get_overload(signature)


def build_traced(work: Callable[..., None], variant: Any, taken: Arguments) -> Kernel:
    """Do the same for the traced code `work(variant, *arguments)`, a module's own function.

    Numba then sees none of the arguments' types, which saves a fifth of a small kernel's time.
    """
    whole = _Whole(work, variant, taken)

    def kernel(fixed: int, varying: int, scratch: int) -> None:
        _trace(whole, fixed, varying, scratch)

    kernel.__name__ = work.__name__
    return build(kernel, variant)


@dataclass(frozen=True)
class _Whole(Static):
    """Numba's cache goes by a closure's pickle, which a local function would change each time."""

    work: Callable[..., None]
    variant: Any
    taken: Arguments


@traced
def _trace(whole: _Whole, *addresses: Values) -> None:
    whole.work(whole.variant, *whole.taken.read(whole.variant, *addresses))


def bind(kernel: Kernel, planned: Iterable[int], scratch: int = 0) -> Call:
    """Bind a kernel to one thread's planned arguments, and to `scratch` bytes for each call."""
    fixed, size = array("q", planned), scratch + LINE
    memory = ctypes.c_char * size if size < _HUGE else partial(_in_huge_pages, size)

    def call(given: Sequence[int]) -> None:
        varying, own = array("q", given), memory()
        kernel(fixed.buffer_info()[0], varying.buffer_info()[0], ctypes.addressof(own))

    return call


def _in_huge_pages(size: int) -> Any:
    return ctypes.c_char.from_buffer(np.zeros(size, np.uint8))
