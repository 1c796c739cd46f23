"""What tells the tasks of one call from those of another, since dask runs equal names once."""

from types import SimpleNamespace
from typing import Any

from dask.base import tokenize


def token_of(*settings: Any) -> str:
    """Return a hash that differs if the settings do.

    dask's own is the same for a square array and its transpose, for all slices of an Arrow array,
    for nullable integers that round to one float, and for strings that join into one text. Their
    pickles differ, and dask goes by those for any type that it does not know.
    """
    return tokenize(_disguised(settings))


def _disguised(value: Any) -> Any:
    if hasattr(value, "__dask_tokenize__"):
        return value
    if isinstance(value, dict):
        return "dict", [*map(_disguised, value.items())]
    if isinstance(value, tuple | list):  # which may hold a lazy array
        return type(value).__name__, [*map(_disguised, value)]
    is_plain = value is None or isinstance(value, int | float | str)
    return value if is_plain else SimpleNamespace(value=value)
