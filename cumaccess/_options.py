"""Settings: for the whole process, or for one `with` block."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar, Token
from typing import Any

from cumaccess_kernels.forking import fork_safe_lock

from ._checks import ENGINES, Engine, as_integer, check_choice

_UNCHANGED: Any = object()
_process: dict[str, Any] = {"engine": None, "threads": None}
_block: ContextVar[dict[str, Any] | None] = ContextVar("cumaccess_options", default=None)


class set_options:
    """Change the settings for good or, as a context manager, for this thread and block only.

    Parameters
    ----------
    engine : {None, "cpu", "cuda"}, optional
        The engine for calls that name none. None computes where the data lives.
    threads : int or None, optional
        The most CPU threads for one call. None is ``NUMBA_NUM_THREADS`` if that is set, or else
        the cores that this process may use. Results do not depend on it.

    Examples
    --------
    >>> import cumaccess as ca
    >>> with ca.set_options(threads=1):
    ...     ca.cumsum([1, 2, 3])
    array([1, 3, 6])
    """

    def __init__(
        self, *, engine: Engine | None = _UNCHANGED, threads: int | None = _UNCHANGED
    ) -> None:
        changes: dict[str, Any] = {}
        if engine is not _UNCHANGED:
            changes["engine"] = check_choice("engine", engine, ENGINES)
        if threads is not _UNCHANGED:
            count = changes["threads"] = as_integer(threads)
            if threads is not None and (count is None or count < 1):
                raise ValueError(f"threads must be a positive integer or None, not {threads!r}")
        self._call = _Call(changes)
        self._tokens: list[Token] = []
        weakref.finalize(self, self._call.decided.set)

    def __enter__(self) -> None:
        self._call.withdraw()
        self._tokens.append(_override(self._call.changes))

    def __exit__(self, *_: object) -> None:
        _block.reset(self._tokens.pop())


class _Call:
    """A call of `set_options`, which cannot know yet whether a `with` block will claim it.

    If it took effect at once, other threads would see a block's settings for an instant. So it
    takes effect when settings are next read, and another thread first waits to see it decided:
    entered, dropped, or kept for so long that no `with` can be on its way.
    """

    def __init__(self, changes: dict[str, Any]) -> None:
        self.changes = changes
        self.replaced: dict[str, Any] = {}
        self.caller = threading.get_ident()
        self.decided = threading.Event()
        _undecided.append(self)

    def apply(self) -> None:
        if self.caller != threading.get_ident() and not self.decided.is_set():
            self.decided.wait(timeout=0.25)
        with _lock:
            if self in _undecided:
                self.replaced = {name: _process[name] for name in self.changes}
                _process.update(self.changes)
                _undecided.remove(self)

    def withdraw(self) -> None:
        with _lock:
            if self in _undecided:
                _undecided.remove(self)
            for name, earlier in self.replaced.items():
                if _process[name] == self.changes[name]:  # no later call has changed it
                    _process[name] = earlier
            self.replaced = {}
        self.decided.set()


_undecided: list[_Call] = []
_lock = fork_safe_lock()


def _override(changes: dict[str, Any]) -> Token:
    """Change settings in this context, until the token is handed to `_block.reset`."""
    return _block.set({**(_block.get() or {}), **changes})


def _setting(name: str) -> Any:
    if _undecided:
        for call in _undecided.copy():
            call.apply()
    block = _block.get()
    return block[name] if block and name in block else _process[name]


@contextmanager
def few_threads(most: int) -> Iterator[None]:
    """Keep this block's work to so many threads."""
    token = _override({"threads": most if most == 1 else min(most, threads())})
    try:
        yield
    finally:
        _block.reset(token)


def engine() -> Engine | None:
    """Return the engine for calls that name none."""
    return _setting("engine")


def threads() -> int:
    """Return the most CPU threads for one call."""
    if count := _setting("threads"):
        return count
    text = os.environ.get("NUMBA_NUM_THREADS", "")
    if text.isdigit() and int(text) > 0:
        return int(text)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
