"""Keep a host from storing its accessor.

The two would form a cycle, and the data would stay in memory until the garbage collector came by.
"""

from typing import Any


class _Uncached:
    """A class attribute that makes a new accessor each time."""

    def __init__(self, accessor: type) -> None:
        self.accessor = accessor

    def __get__(self, obj: Any, _: type | None = None) -> Any:
        return self.accessor if obj is None else self.accessor(obj)


def uncache(*hosts: Any) -> None:
    """Replace the `.cum` that is registered on some classes."""
    for host in hosts:
        host.cum = _Uncached(host.cum)
