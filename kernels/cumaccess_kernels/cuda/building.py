"""From a kernel's Python function to one that the driver can launch."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

from ..compiler.caching import compile_cached
from ..compiler.tracing import signature_of
from ..forking import compiling
from . import driver, toolchain

_loaded: list[object] = []  # a kernel is unloaded along with its dispatcher


class Resources(NamedTuple):
    """A block's launch bounds and shared memory. Every variant has `resources` and `operands`."""

    threads: int
    blocks: int  # that should fit one multiprocessor, which limits the registers
    shared_bytes: int


@cache
@driver.ignoring_captures()  # compiling sets off the garbage collector, which may free GPU memory
def build(define: Callable[[Any], Callable[..., None]], variant: Any, device: int) -> driver.Kernel:
    """Compile or load the kernel `define(variant)` for the current device."""
    kernel, (threads, blocks, shared_bytes) = define(variant), variant.resources
    jit = partial(toolchain.jit, signature_of(kernel, len(variant.operands)), threads, blocks)
    with compiling():
        dispatcher = compile_cached(kernel, (variant, driver.describe(device).capability), jit)
    _loaded.append(dispatcher)
    return driver.prepare(device, toolchain.handle(dispatcher), threads, shared_bytes)
