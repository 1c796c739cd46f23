"""A scan's arguments, lazy or not, as a part for each chunk of the data."""

import math
from itertools import accumulate
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from .._arrays import Array, is_lazy
from .._engines import to_numpy
from .._groups import Groups, keys_in
from .._scans.given import Given, axes_for, check_decay, check_reset
from .._scans.initial import check_initial, fitted_shape
from .._scans.request import Request
from .blocks import Blocks
from .graph import snapshot, task


class Argument(NamedTuple):
    """An array whose shape has been checked."""

    name: str
    values: Any
    axes: tuple[int | None, ...]  # of the data, along which its own lie; None is for broadcasting


def checked(request: Request, x: da.Array, axis: int, given: Given) -> tuple[Given, list[Argument]]:
    """Return the arguments that are constants, and the arrays."""
    shape, arrays = x.shape, []

    def spread(name: str, values: Any, axes: Any) -> Argument:
        """With all the data's axes, so that no chunk's own shape can change what it means."""
        values = values[tuple(slice(None) if each in axes else None for each in range(x.ndim))]
        return Argument(
            name, values, tuple(None if n == 1 else a for a, n in enumerate(values.shape))
        )

    if (initial := given.initial) is not None:
        if not is_lazy(initial):
            masked = np.ma.isMaskedArray(x._meta) and request.operation.keeps_masks
            values, absent = check_initial(initial, request.taken_in(x.dtype), shape, axis, masked)
            initial = np.ma.MaskedArray(values, absent) if absent.any() else values
        fitted_shape(initial.shape, shape, axis)
        axes: Any = [each for each in range(x.ndim) if each != axis or initial.ndim == x.ndim]
        arrays.append(spread("initial", initial, axes[len(axes) - initial.ndim :]))
    for name, check in ("reset", check_reset), ("decay", check_decay):
        if is_lazy(values := getattr(given, name)):
            arrays.append(spread(name, values, axes_for(name, values.shape, shape, axis)))
        elif values is not None and isinstance((side := check(values, shape, axis)).values, Array):
            arrays.append(spread(name, np.asarray(to_numpy(side.values)), side.axes))
    arrays += [Argument("by", key, (axis,)) for key in _keys(given.by, shape[axis])]
    if given.periods is not None:
        arrays.append(Argument("periods", given.periods, (axis,)))
    for name in ("lower", "upper"):
        if is_lazy(bound := getattr(given, name)):
            if bound.ndim:
                raise ValueError(f"{name} must be a scalar, not of shape {bound.shape}")
            arrays.append(Argument(name, bound, ()))
    rest = given._replace(**dict.fromkeys(each.name for each in arrays))
    return Given(*map(snapshot, rest)), arrays


def _keys(by: Any, length: int) -> list[Any]:
    """Return the lazy keys, after one array of numbers that stands for all the others."""
    if by is None:
        return []
    groups = by if isinstance(by, Groups) else Groups(keys_in(by), length)
    if not groups.eager:
        return groups.lazy
    known = not (groups.lazy or math.isnan(length))
    eager = groups if known else Groups(groups.eager, groups.eager[0].shape[0])
    return [eager.on_host.as_key() if eager.length else np.empty(0, int), *groups.lazy]


class Parts:
    """An argument, cut as the data are."""

    def __init__(self, blocks: Blocks, argument: Argument) -> None:
        name, values, self.axes = argument
        values = values if is_lazy(values) else da.from_array(values, -1, asarray=False)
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
