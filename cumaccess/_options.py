"""Settings: for the whole process, or for one `with` block."""

import dis
import os
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, Token
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any, NamedTuple

from cumaccess_kernels.forking import fork_safe_lock

from ._checks import ENGINES, Engine, as_integer, check_choice


class _Choice(NamedTuple):
    """A setting's value for the whole process."""

    value: Any
    call: Callable[[], object] = lambda: None  # a weak reference: while it lives, it may be entered


_UNCHANGED: Any = object()
_process = {"engine": [_Choice(None)], "threads": [_Choice(None)]}  # the last choice holds
_lock = fork_safe_lock()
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
        self._changes = changes
        self._tokens: list[Token] = []
        if not _opens_block(sys._getframe(1)):  # whose settings no other thread may ever see
            self._publish()

    def __enter__(self) -> None:
        self._withdraw()
        self._tokens.append(_override(self._changes))

    def __exit__(self, *_: object) -> None:
        _block.reset(self._tokens.pop())

    def _publish(self) -> None:
        with _lock:
            for name, value in self._changes.items():
                choices = _process[name]
                final = max(i for i, each in enumerate(choices) if each.call() is None)
                _process[name] = [*choices[final:], _Choice(value, weakref.ref(self))]

    def _withdraw(self) -> None:
        with _lock:
            for name in self._changes:
                _process[name] = [each for each in _process[name] if each.call() is not self]


def _opens_block(frame: FrameType | None) -> bool:
    """Tell whether the value of the call that a frame is making is about to be entered.

    Only the bytecode shows that in time. Where it misleads, a block is seen until it is entered.
    """
    while frame:
        taker = _taker(frame.f_code, frame.f_lasti)
        if taker in ("PRECALL", "CALL"):
            return "enter_context" in frame.f_code.co_names
        if taker != "RETURN_VALUE":
            return taker in ("BEFORE_WITH", "LOAD_SPECIAL")  # the latter from Python 3.14
        frame = frame.f_back
    return False


@lru_cache(maxsize=64)
def _taker(code: CodeType, offset: int) -> str:
    """Name the instruction that takes the value of the one at an offset."""
    for each in dis.get_instructions(code):
        if each.offset > offset:
            if each.opname == "JUMP_FORWARD":
                offset = each.argval - 1
            elif each.opname not in ("COPY", "EXTENDED_ARG", "NOP"):
                return each.opname
    return ""


def _override(changes: dict[str, Any]) -> Token:
    """Change settings in this context, until the token is handed to `_block.reset`."""
    return _block.set({**(_block.get() or {}), **changes})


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
    return (_block.get() or {}).get("engine", _process["engine"][-1].value)


def threads() -> int:
    """Return the most CPU threads for one call."""
    if count := (_block.get() or {}).get("threads", _process["threads"][-1].value):
        return count
    text = os.environ.get("NUMBA_NUM_THREADS", "")
    if text.isdigit() and int(text) > 0:
        return int(text)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
