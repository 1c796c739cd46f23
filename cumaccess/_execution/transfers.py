"""Where work runs, and how arrays get there and back."""

from contextlib import AbstractContextManager, ExitStack
from typing import Any

import numpy as np

from cumaccess_kernels.cuda import support
from cumaccess_kernels.jobs import Bound
from cumaccess_kernels.views import View, dense_strides

from .._arrays import Array, HostArray, adapt
from .._checks import Engine
from .streaming import slabs


def streams(source: Array, engine: Engine | None, needs_sorting: bool = False) -> bool:
    """Tell whether an array goes to its engine one slab at a time."""
    is_bound_for_gpu = engine == "cuda" and source.engine == "cpu"
    return is_bound_for_gpu and slabs.is_large(source.shape, source.dtype.itemsize, needs_sorting)


def to_numpy(array: Array) -> np.ndarray:
    """Return an array's values on the host."""
    return move(array, workspace(array, "cpu")).array


def on_host(x: Any, name: str) -> np.ndarray:
    """Return any library's array, or an adapter's, as NumPy's. It may have no axis."""
    array = adapt(x, name)
    return np.asarray(to_numpy(array)).reshape(array.array.shape)


def operand_on_host(bound: Bound, ndim: int) -> np.ndarray:
    """Return the values of an operand that is an array, with an axis for each of the data's."""
    others = tuple(axis for axis in range(ndim) if axis not in bound.axes)
    return np.expand_dims(np.atleast_1d(to_numpy(bound.values)), others)


def workspace(array: Array, engine: Engine | None) -> Array:
    """Return an array on the engine that is to work on this one, to allocate others from."""
    if engine is None or engine == array.engine:
        return array
    if engine == "cpu":
        return HostArray(np.empty(0))
    support.require()  # which is put off until now on the way to a cluster
    from .._arrays.device import Staging

    return Staging.on_current_device()


def check_place(name: str, array: View, workspace: Array) -> None:
    """Raise if an argument is on another GPU than the work."""
    if not isinstance(array, Array) or array.engine != workspace.engine:
        return
    if (place := array.place) != workspace.place:
        raise ValueError(f"{name} must be on the host or in {workspace.place}, not in {place}")


def move(array: Array, neighbour: Array) -> Array:
    """Return an array on the engine of another."""
    return array if array.engine == neighbour.engine else _twin(array, neighbour)


def in_order(worker: Array, others: list[Array]) -> AbstractContextManager[object]:
    """Keep the work queued in this block in order with that on several other arrays."""
    with ExitStack() as stack:
        for other in others:
            stack.enter_context(worker.ordered_with(other))
        return stack.pop_all()


def _twin(array: Array, neighbour: Array) -> Array:
    twin = neighbour.like(array, array.dtype)
    transfer(array, twin)
    return twin


def assign(source: Array, target: Array) -> None:
    """Copy between two arrays, wherever each is."""
    if source.engine != target.engine:
        transfer(source, target)
    elif target.engine == "cpu":
        target.array[...] = source.array
    elif 0 not in source.shape:
        target.copy_from(source)


def transfer(source: Array, target: Array) -> None:
    """Copy between the host and a device. What crosses over is one dense run of bytes."""
    if 0 in source.shape:
        return
    device: Any = target if source.engine == "cpu" else source
    device.refuse_capture()
    shape, strides, dtype = target.shape, target.strides, target.dtype
    if not target.lies_as(dense_strides(shape, strides, dtype.itemsize)):
        target.copy_from(_twin(source, target))
        return
    if not source.lies_as(strides):
        dense = source.like(target, dtype)
        dense.copy_from(source)
        source = dense
    device.copy_bytes(source, target)
