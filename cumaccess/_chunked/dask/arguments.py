"""A scan's inputs, lazy or not, as a part for each chunk of the data."""

import math
from itertools import accumulate
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from cumaccess_kernels.dtypes import native

from ..._arrays import Array, is_lazy
from ..._checks import fits
from ..._execution import execute
from ..._execution.arguments import numbers_in
from ..._execution.elements import axes_for, per_element
from ..._execution.inputs import bound_for, marked_stepwise
from ..._execution.keys import Groups, Periods, groups_of
from ..._execution.scalars import check_initial, lane_axes
from ..._execution.transfers import to_numpy
from ..._operations import Keyword, Role
from ..._operations.operation import as_float
from ..._planning import Call, input_dtype
from ..graph import snapshot, task
from .blocks import Blocks
from .names import token_of


class Argument(NamedTuple):
    """An input that is an array, whose shape has been checked."""

    name: str
    role: Role
    values: Any
    axes: tuple[int | None, ...]  # of the data, along which its own lie; None is for broadcasting


def split(call: Call, x: da.Array, axis: int) -> tuple[Call, list[Argument]]:
    """Return a call with the inputs that all chunks share, and the arrays to cut among them."""
    shape, arrays = x.shape, []

    def spread(name: str, role: Role, values: Any, axes: Any) -> None:
        """Add all the data's axes, so that no chunk's own shape can change what it means."""
        values = values[tuple(slice(None) if each in axes else None for each in range(x.ndim))]
        own = tuple(None if size == 1 else each for each, size in enumerate(values.shape))
        arrays.append(Argument(name, role, values, own))

    def shared(name: str, keyword: Keyword, value: Any) -> Any:
        if name in call.arguments and is_lazy(value) and np.ma.isMaskedArray(value._meta):
            value = value.astype(as_float(value.dtype))  # since any chunk may need a NaN
        if (role := keyword.role) is Role.KEY:
            arrays.extend(Argument(name, role, key, (axis,)) for key in _keys(value, shape[axis]))
        elif isinstance(value, Periods):
            arrays.append(Argument("periods", role, value.numbers, (axis,)))
        elif role is Role.TIME:
            arrays.append(Argument(name, role, _times(call, name, value, shape[axis]), (axis,)))
        elif name in call.arguments and isinstance(value, int | float):
            return value  # which must stay a Python number
        elif role is Role.PER_LANE:
            value = value if is_lazy(value) else _for_lanes(call, name, value, x, axis)
            spread(name, role, value, lane_axes(name, value.shape, shape, axis))
        elif is_lazy(value) and keyword.is_typed and not value.ndim:
            arrays.append(Argument(name, role, value, ()))
        elif is_lazy(value) and role is Role.SCALAR:
            raise ValueError(f"{name} must be a scalar, not of shape {value.shape}")
        elif is_lazy(value):
            spread(name, role, value, axes_for(name, keyword, value.shape, shape, axis))
        elif role is Role.PER_ELEMENT and keyword.is_typed:
            bound = bound_for(call, name, value, input_dtype(call, x.dtype), shape, axis)
            if not bound.ndim:
                return snapshot(value)
            spread(name, role, bound, range(x.ndim))
        elif role is Role.PER_ELEMENT and isinstance(
            (found := per_element(name, keyword, value, shape, axis)).values, Array
        ):
            spread(name, role, np.atleast_1d(to_numpy(found.values)), found.axes)
        else:
            return snapshot(value)
        return None

    kept = {name: shared(name, call.keywords[name], each) for name, each in call.inputs.items()}
    return marked_stepwise(call, shape, (axis,)).with_inputs(**kept), arrays


def _for_lanes(call: Call, name: str, given: Any, x: da.Array, axis: int) -> np.ndarray:
    if name in call.arguments:
        return np.array(to_numpy(numbers_in(name, given)[0]))
    masked = np.ma.isMaskedArray(x._meta) and call.operation.keeps_masks
    values, absent = check_initial(given, input_dtype(call, x.dtype), x.shape, axis, masked, name)
    return np.ma.MaskedArray(values, absent) if absent.any() else values


def _times(call: Call, name: str, times: Any, length: int) -> Any:
    """Return times as an array, which is checked now unless it or a key is lazy."""
    if is_lazy(times):
        if not fits(times.shape, (length,)):
            raise ValueError(f"{name} must have the shape ({length},), not {times.shape}")
        return times.astype(np.int64 if times.dtype.kind in "iu" else native(times.dtype))
    by, length = call.inputs.get("by"), times.values.shape[0]
    groups = None if by is None else groups_of(by, length)
    if not (groups and groups.lazy):
        times.check(execute, groups, call.moves_a_window)
    return to_numpy(times.values).copy()


def _keys(by: Any, length: int) -> list[Any]:
    """Return the lazy keys, after one array of numbers that stands for all the others."""
    groups = groups_of(by, length)
    if groups.order is not None:
        raise ValueError("order_by needs all the rows at once, which lazy data do not have")
    if not groups.eager:
        return groups.lazy
    known = not (groups.lazy or math.isnan(length))
    eager = groups if known else Groups(groups.eager, groups.eager[0].values.shape[0])
    return [eager.factorized.as_key() if eager.length else np.empty(0, int), *groups.lazy]


class Parts:
    """An argument, cut as the data are."""

    def __init__(self, blocks: Blocks, argument: Argument) -> None:
        name, _, values, self.axes = argument
        if not is_lazy(values):
            values = da.from_array(values, -1, f"array-{token_of(values)}", asarray=False)
        chunks: dict[int, Any] = {}
        self.numbers: list[Any] = []  # for each own axis, which chunk goes with each of the data's
        for own, (axis, size) in enumerate(zip(self.axes, values.shape, strict=True)):
            wanted = (1,) if axis is None else blocks.x.chunks[axis]
            if math.isnan(size):
                if values.numblocks[own] != len(wanted):
                    raise ValueError(
                        f"{name} has chunks of unknown sizes, so must have as many as the data, "
                        f"{len(wanted)}, not {values.numblocks[own]}; or call compute_chunk_sizes()"
                    )
                self.numbers.append(range(len(wanted)))
            elif size == sum(wanted):  # dask cannot rechunk into empty chunks
                chunks[own] = tuple(filter(None, wanted)) or (0,)
                self.numbers.append([max(n - 1, 0) for n in accumulate(int(n > 0) for n in wanted)])
            else:
                chunks[own] = (size,)
                self.numbers.append([0] * len(wanted))
        self.blocks, self.name = blocks, name
        self.values = values.rechunk(chunks) if chunks and values.size else values
        blocks.inputs.append(self.values)

    def __getitem__(self, index: tuple[int, ...]) -> Any:
        """Return the key of a chunk's part, or a call that cuts it out."""
        blocks, x = self.blocks, self.blocks.x
        pairs = zip(self.numbers, self.axes, strict=True)
        part: Any = (self.values.name, *(each[0 if a is None else index[a]] for each, a in pairs))
        for own, (axis, length) in enumerate(zip(self.axes, self.values.shape, strict=True)):
            if axis is None:
                continue
            size = blocks.size(axis, index)
            if math.isnan(length):
                part = task(_cut, self.name, own, True), part, 0, size
            elif math.isnan(x.shape[axis]):
                is_last = index[axis] + 1 == x.numblocks[axis]
                part = task(_cut, self.name, own, is_last), part, blocks.start(axis, index), size
            elif size == 0:
                part = task(_cut, self.name, own, False), part, 0, 0
        return part


def _cut(name: str, axis: int, ends: bool, values: Any, start: int, size: int) -> Any:
    """Cut out a chunk's part, now that its size is known. It `ends` where the values must."""
    length = values.shape[axis]
    if length < start + size or (ends and length > start + size):
        raise ValueError(f"{name} must match the data's sizes, but has {length} for {start + size}")
    return values[(slice(None),) * axis + (slice(start, start + size),)]
