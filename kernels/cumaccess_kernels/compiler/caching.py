"""Compile a kernel through Numba's disk cache, without ever getting stale code from it."""

import hashlib
import pickle
import sys
from abc import ABC
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, Generic

from numba.core import config

_PACKAGE = __name__.partition(".")[0]
_STANDARD_BASES = object, tuple, ABC, Generic


def compile_cached(
    kernel: Callable[..., None], variant: object, jit: Callable[..., Callable[..., Any]]
) -> Any:
    """Return `jit(cache=True)(kernel)`, or the same without a cache if that is unusable.

    Numba notices edits to the kernel's own file only, and the kernels of one factory share an
    index that it does not lock. So each gets a name of its own, made from `variant` (whose repr
    says all that it was compiled for), from every source file of this package, and from that of
    each other class in `variant`. If such a class has no file, the kernel is not cached.
    """
    others = [_file_digest(each) for each in _foreign_classes(variant)]
    parts = _sources_digest(), *filter(None, others), repr(variant).encode()
    digest = hashlib.sha256(b"".join(parts)).hexdigest()
    kernel.__qualname__ = f"{kernel.__name__}_{digest[:24]}"
    config.reload_config()  # now, or Numba might do it halfway
    # NUMBA_DISABLE_JIT is for debugging the user's own functions. No kernel can run as Python.
    disabled, config.DISABLE_JIT = config.DISABLE_JIT, False
    try:
        return jit(cache=all(others))(kernel)
    except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
        # Nowhere to write, a full disk or a damaged file. Any other fault comes up again here.
        return jit(cache=False)(kernel)
    finally:
        config.DISABLE_JIT = disabled


@cache
def _sources_digest() -> bytes:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).digest()


def _foreign_classes(value: Any) -> Iterator[type]:
    """Yield the classes of nested dataclasses and tuples, and their bases, unless they are ours."""
    if is_dataclass(value):
        items = tuple(getattr(value, field.name) for field in fields(value))
    elif isinstance(value, tuple):
        items = value
    else:
        return
    for kind in type(value).__mro__:
        if kind not in _STANDARD_BASES and kind.__module__.partition(".")[0] != _PACKAGE:
            yield kind
    for item in items:
        yield from _foreign_classes(item)


@cache
def _file_digest(kind: type) -> bytes | None:
    """Hash the file that defines a class. A doctest's class names a module that lacks it."""
    try:
        module: Any = sys.modules[kind.__module__]
        if attrgetter(kind.__qualname__)(module) is not kind:
            return None
        return hashlib.sha256(Path(module.__file__).read_bytes()).digest()
    except (KeyError, AttributeError, TypeError, OSError):
        return None
