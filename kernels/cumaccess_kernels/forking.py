"""Locks that a forked child never inherits in the locked state."""

import os
import threading


def fork_safe_lock() -> threading.RLock:
    """Return a lock that makes `fork` wait until no other thread holds it."""
    lock = threading.RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    return lock


# Held while Numba is imported or compiles. Both take locks of their own, for which a child
# forked at that moment would wait for ever.
compiling = fork_safe_lock()
