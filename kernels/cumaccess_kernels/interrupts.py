"""Put Ctrl-C off during work that must not stop halfway."""

# The `signal` module's own functions wrap these, and take ten times as long to look up enums.
import _signal  # type: ignore[import-not-found]
from collections.abc import Iterator
from contextlib import contextmanager
from signal import SIGINT
from threading import current_thread, main_thread


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let a Ctrl-C within this block take effect at its end."""
    if current_thread() is not main_thread() or not callable(_signal.getsignal(SIGINT)):
        yield
        return
    pressed: list[int] = []
    handler = _signal.signal(SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        _signal.signal(SIGINT, handler)
        if pressed:
            handler(SIGINT, None)
