"""Locks that a forked child never inherits in the locked state."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from .interrupts import uninterrupted


def fork_safe_lock() -> threading.RLock:
    """Return a lock that makes `fork` wait until no other thread holds it."""
    lock = threading.RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    return lock


_compiling = fork_safe_lock()


@contextmanager
def compiling() -> Iterator[None]:
    """Keep `fork` and Ctrl-C waiting while Numba is imported or compiles.

    A child would deadlock on Numba's locks, and an interrupted import stays broken.
    """
    with _compiling, uninterrupted():
        yield
