"""Check keys, and code them where the scan is to run."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cumaccess_kernels.dtypes import kind_of

from .. import _engines
from .._arrays import Array, HostArray, adapt, is_tensor
from .._checks import has_kernel
from .._sides import check_place
from .coding import Coded, coded


class Arranged(NamedTuple):
    """Groups as an engine takes them."""

    sides: dict[str, Array]
    span: range = range(1)


def several_keys(by: Any) -> bool:
    """Tell a list of arrays from a list that is the keys."""
    return isinstance(by, list | tuple) and bool(by) and all(map(_is_array, by))


def keys_in(by: Any) -> list[Any]:
    """Return the arrays of keys in an array function's `by`."""
    return list(by) if several_keys(by) else [by]


def _is_array(key: Any) -> bool:
    shape = getattr(key, "shape", None)
    return isinstance(key, list | range) or (
        hasattr(key, "__dlpack__") if shape is None else len(shape) > 0
    )


class Groups:
    """The argument `by`. The blocks of a frame share one, so that keys are coded once."""

    def __init__(self, keys: list[Any], length: int) -> None:
        if not keys:
            raise ValueError("by must have at least one key")
        self.length = length
        self._keys = [_checked(key, length) for key in keys]
        self._arranged: dict[str, Arranged] = {}

    @cached_property
    def on_host(self) -> Coded:
        """The groups, with any keys on a device brought over."""
        keys = [_engines.to_numpy(key) if isinstance(key, Array) else key for key in self._keys]
        return coded(keys) if self.length else Coded()

    def arranged(self, workspace: Array) -> Arranged:
        """Return the groups for the engine of an array."""
        if workspace.place not in self._arranged:
            self._arranged[workspace.place] = self._arrange(workspace)
        return self._arranged[workspace.place]

    def _arrange(self, workspace: Any) -> Arranged:
        there = [key for key in self._keys if isinstance(key, Array)]
        is_for_gpu = workspace.engine == "cuda" and self.length
        if not (is_for_gpu and (there or self.on_host.opens is None)):  # nothing is left to sort
            found = self.on_host
            named = {"opens": found.opens, "group": found.numbers, "keyless": found.keyless}
            return Arranged(
                {k: HostArray(v) for k, v in named.items() if v is not None}, found.span
            )
        for key in there:
            check_place("by", key, workspace)
        if here := [key for key in self._keys if not isinstance(key, Array)]:
            numbers = _as_key(coded(here) if there else self.on_host)
            there.append(_engines.move(HostArray(numbers), workspace))
        with _engines.in_order(workspace, there):
            return Arranged(workspace.arrange(there))


def _as_key(found: Coded) -> np.ndarray:
    numbers = found.numbers if found.opens is None else found.opens.cumsum()
    return numbers if found.keyless is None else np.where(found.keyless, np.nan, numbers)


def _checked(key: Any, length: int) -> Any:
    """Return keys as an `Array` on a device, or else as an array of NumPy's or pandas'."""
    if isinstance(key, list | tuple | range):
        # NumPy would turn [1, "1"] into strings, tuples into rows, and large integers into floats.
        key = np.fromiter(key, object, len(key))
    elif isinstance(key, pd.Series | pd.Index):
        key = key.to_numpy() if isinstance(key.dtype, np.dtype) else key.array
    elif type(key).__module__ == "pyarrow.lib" and hasattr(key, "null_count"):
        key = pd.arrays.ArrowExtensionArray(key)
    elif not isinstance(key, np.ndarray | pd.api.extensions.ExtensionArray):
        key = _foreign(key)
    shape = (key.array if isinstance(key, Array) else key).shape
    if shape != (length,):
        raise ValueError(
            f"by must have a key for each of the {length} steps along the axis, not shape {shape}"
        )
    return key


def _foreign(key: Any) -> Array | np.ndarray:
    if not _is_array(key) or hasattr(type(key), "cum"):
        raise TypeError(
            f"by must be an array of keys or a list of such arrays, not {type(key).__name__}"
        )
    array = adapt(key.detach() if is_tensor(key) else key, "by")
    if array.engine == "cpu":
        return array.array
    if not has_kernel(array.dtype) or kind_of(array.dtype) == "c":
        raise TypeError(f"by must be real numbers or dates on a GPU, not {array.dtype}")
    return array
