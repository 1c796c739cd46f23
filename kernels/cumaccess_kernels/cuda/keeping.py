"""Keep borrowed memory alive until the work on it is done, without blocking the host."""

import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any

from . import driver

_PAUSE = 0.005  # seconds. A thread that woke for each event would fight the caller for the GIL.

_kept: deque[tuple[driver.Stream, Any, object]] = deque()
_lock = threading.RLock()  # the garbage collector may call in while it is held
_is_watched = False


def keep_until_done(stream: driver.Stream, owner: object) -> None:
    """Keep an object alive until all that is queued so far is done."""
    global _is_watched
    with _lock:
        _release_finished()
        with stream:
            _kept.append((stream, driver.record_event(stream), owner))
        if not _is_watched:
            with suppress(RuntimeError):  # no thread starts while the interpreter exits
                threading.Thread(target=_watch, name="cumaccess-keeper", daemon=True).start()
                _is_watched = True


def _watch() -> None:
    global _is_watched
    while True:
        time.sleep(_PAUSE)
        with _lock:
            _is_watched = False  # also if the driver reports an error
            _release_finished()
            if not _kept:
                return
            _is_watched = True


@driver.ignoring_captures()
def _release_finished() -> None:
    while _kept:
        stream, event, _ = entry = _kept.popleft()
        with stream:
            if not driver.destroy_if_done(event):
                _kept.appendleft(entry)
                return
