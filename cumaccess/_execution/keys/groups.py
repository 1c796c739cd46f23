"""Check keys, and factorize them where the scan is to run."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cumaccess_kernels.dtypes import kind_of

from ..._arrays import Array, HostArray, adapt, is_lazy, is_tensor
from ..._checks import Engine, fits, has_kernel
from .. import transfers
from .factorize import Factorized, factorize, values_of
from .listing import Listing, listed


class Arranged(NamedTuple):
    """Groups as an engine takes them."""

    operands: dict[str, Array]
    span: range = range(1)


class Periods(NamedTuple):
    """Stands for `reset` in a chunk, which cannot know whether its first element starts a run."""

    numbers: Any  # an int64 for each step; a run ends wherever they change


def groups_of(by: Any, length: int) -> "Groups":
    """Return the argument `by` as groups, unless a host has made them already."""
    return by if isinstance(by, Groups) else Groups(keys_in(by), length)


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
    """The argument `by`. The blocks of a frame share one, so that keys are factorized once."""

    def __init__(self, keys: list[Any], length: int) -> None:
        if not keys:
            raise ValueError("by must have at least one key")
        self.length = length
        self.lazy = [_of_length(key, key.shape, length) for key in keys if is_lazy(key)]
        self.eager = [_checked(key, length) for key in keys if not is_lazy(key)]
        self._arranged: dict[str, Arranged] = {}
        self._listings: dict[bool, Listing] = {}

    @cached_property
    def _keys(self) -> list[Any]:
        return self.eager + [_checked(key.compute(), self.length) for key in self.lazy]

    @cached_property
    def _host_keys(self) -> list[Any]:
        return [transfers.to_numpy(key) if isinstance(key, Array) else key for key in self._keys]

    @cached_property
    def factorized(self) -> Factorized:
        """The groups, with any keys on a device brought over."""
        return factorize(self._host_keys) if self.length else Factorized()

    def listing(self, reverse: bool) -> Listing:
        """Return the groups with their keys, for a chunk."""
        if reverse not in self._listings:
            self._listings[reverse] = listed(self._host_keys, self.factorized, reverse)
        return self._listings[reverse]

    @cached_property
    def _for_cpu(self) -> Arranged:
        found = self.factorized
        return _on_host(found.span, head=found.heads, group=found.numbers, null_key=found.null_keys)

    @cached_property
    def _in_order(self) -> Arranged:
        """The groups one after another, for windows or for a GPU that sees one slab at a time."""
        found = self.factorized
        order, heads = found.in_order() if found.heads is None else (None, found.heads)
        return _on_host(range(1), head=heads, order=order, null_key=found.null_keys)

    def arranged_for(self, source: Array, engine: Engine | None, in_order: bool) -> Arranged:
        """Return the groups for the engine that is to scan some data, which may need an order."""
        if (engine or source.engine) == "cpu":
            return self._in_order if in_order and self.length else self._for_cpu
        workspace = transfers.workspace(source, engine)
        if transfers.streams(source, engine) and transfers.streams(
            source, engine, self.factorized.heads is None
        ):
            return self._in_order
        if workspace.place not in self._arranged:
            self._arranged[workspace.place] = self._arrange(workspace)
        return self._arranged[workspace.place]

    def _arrange(self, workspace: Any) -> Arranged:
        there = [key for key in self._keys if isinstance(key, Array)]
        is_for_gpu = workspace.engine == "cuda" and self.length
        if not (is_for_gpu and (there or self.factorized.heads is None)):  # nothing to sort
            return self._for_cpu
        for key in there:
            transfers.check_place("by", key, workspace)
        if here := [key for key in self._keys if not isinstance(key, Array)]:
            numbers = (factorize(here) if there else self.factorized).as_key()
            there.append(transfers.move(HostArray(numbers), workspace))
        with transfers.in_order(workspace, there):
            return Arranged(workspace.arrange(there))


def _on_host(span: range, **operands: np.ndarray | None) -> Arranged:
    return Arranged({k: HostArray(v) for k, v in operands.items() if v is not None}, span)


def _checked(key: Any, length: int) -> Any:
    """Return keys as an `Array` on a device, or else as an array of NumPy's or pandas'."""
    if isinstance(key, list | tuple | range):
        # NumPy would turn [1, "1"] into strings, tuples into rows, and large integers into floats.
        key = np.fromiter(key, object, len(key))
    elif isinstance(key, pd.Series | pd.Index):
        key = values_of(key)
    elif type(key).__module__ == "pyarrow.lib" and hasattr(key, "null_count"):
        key = pd.arrays.ArrowExtensionArray(key)
    elif not isinstance(key, np.ndarray | pd.api.extensions.ExtensionArray):
        key = _foreign(key)
    return _of_length(key, (key.array if isinstance(key, Array) else key).shape, length)


def _of_length(key: Any, shape: tuple[int, ...], length: int) -> Any:
    if not fits(shape, (length,)):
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
