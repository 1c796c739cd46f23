"""Defer Ctrl-C during work that must not stop halfway."""

# The `signal` module's own functions wrap these, and take ten times as long to look up enums.
import _signal  # type: ignore[import-not-found]
import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from signal import SIGINT
from threading import current_thread, main_thread

# Windows has none. `PyDLL` keeps the GIL, which a call would otherwise have to win back.
_sigaction = ctypes.PyDLL(None).sigaction if os.name == "posix" else lambda *_: 0
_Action = ctypes.c_uint64 * 32  # room for any system's `struct sigaction`


class _Deferring:
    """A handler that only notes each press."""

    def __init__(self, replaced: Callable[..., object]) -> None:
        self.replaced = replaced
        self.pressed: list[int] = []

    def __call__(self, number: int, _: object) -> None:
        self.pressed.append(number)


def _set_handler(handler: Callable[..., object]) -> None:
    """Replace Python's handler, but not the process's, which may be a C library's."""
    action = _Action()
    _sigaction(SIGINT, None, action)
    try:
        _signal.signal(SIGINT, handler)
    finally:  # the new handler may raise at once
        _sigaction(SIGINT, action, None)


@contextmanager
def uninterrupted() -> Iterator[list[int]]:
    """Defer a Ctrl-C within this block to its end. The list tells whether one came."""
    if current_thread() is not main_thread() or not callable(handler := _signal.getsignal(SIGINT)):
        yield []
        return
    _set_handler(deferring := _Deferring(handler))
    try:
        yield deferring.pressed
    finally:
        _set_handler(handler)
        if deferring.pressed:
            handler(SIGINT, None)


def _restore() -> None:
    """Undo the blocks that a forked child inherits from another thread, and will never leave."""
    while isinstance(handler := _signal.getsignal(SIGINT), _Deferring):
        _set_handler(handler.replaced)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restore)
