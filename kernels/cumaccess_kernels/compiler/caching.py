"""Compile a kernel through Numba's disk cache, without ever getting stale code from it."""

import hashlib
import pickle
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import config


def compile_cached(
    kernel: Callable[..., None], variant: object, jit: Callable[..., Callable[..., Any]]
) -> Any:
    """Return `jit(cache=True)(kernel)`, or the same without a cache if that is unusable.

    Numba notices edits to the kernel's own file only, and the kernels of one factory share an
    index that it does not lock. So each gets a name of its own, made from `variant` (whose repr
    says all that it was compiled for) and from every source file of this package.
    """
    digest = hashlib.sha256(_sources_digest() + repr(variant).encode()).hexdigest()
    kernel.__qualname__ = f"{kernel.__name__}_{digest[:24]}"
    config.reload_config()  # now, or Numba might do it halfway
    # NUMBA_DISABLE_JIT is for debugging the user's own functions. No kernel can run as Python.
    disabled, config.DISABLE_JIT = config.DISABLE_JIT, False
    try:
        return jit(cache=True)(kernel)
    except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
        # Nowhere to write, a full disk or a damaged file. Any other fault comes up again here.
        return jit(cache=False)(kernel)
    finally:
        config.DISABLE_JIT = disabled


@cache
def _sources_digest() -> bytes:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).digest()
