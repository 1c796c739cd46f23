"""Reduce a dask array, by merging the states of its chunks in a tree."""

from typing import Any

import dask.array as da
import numpy as np

from .._checks import check_axes
from .._reductions.parts import Part, finished, merged, part_of
from .._reductions.request import Request, refuse_empty
from .blocks import Blocks, as_declared, check_data, meta_for, stand_in
from .graph import task


def reduction(
    request: Request, x: da.Array, axis: Any, out: Any = None, flat: bool = False
) -> da.Array:
    """Return a lazy reduction. With `flat`, a position too may be over several axes."""
    check_data(x, out)
    if x.ndim == 0:
        return reduction(request._replace(keepdims=False), x[None], None if axis == () else axis)
    axes = check_axes(axis, x.ndim, several=flat or not request.operation.locates)
    sample = request._replace(engine="cpu").prepare(stand_in(x, (0, 1)), 1)()
    if any(x.shape[each] == 0 for each in axes):
        refuse_empty(request.operation)
    stay = [each for each in range(x.ndim) if request.keepdims or each not in axes]
    meta = meta_for(x, sample, len(stay))
    blocks = Blocks(request.operation.name, x, tuple(request), axes)
    part = task(_part, request, axes, np.ma.isMaskedArray(x._meta))
    merge, result = task(merged, request), task(_result, request, axes, meta)

    def reduced(index: tuple[int, ...]) -> Any:
        key = blocks.add("part", index, part, blocks.chunk(index))
        if not request.operation.locates:
            return key
        origin = [blocks.start(each, index) for each in axes]
        whole = [0, *(blocks.start(each, index, x.numblocks[each]) for each in axes[1:])]
        return blocks.add("locate", index, Part.located, key, origin, whole[: len(axes)])

    for line in blocks.lines(axes):
        parts = blocks.gathered(line[0], list(map(reduced, line)), merge)
        blocks.add("", tuple(line[0][each] for each in stay), result, parts)
    return blocks.result(tuple((1,) if each in axes else x.chunks[each] for each in stay), meta)


def _part(request: Request, axes: tuple[int, ...], masked: bool, chunk: Any) -> Part:
    return part_of(request, as_declared(masked, chunk), axes)


def _result(request: Request, axes: tuple[int, ...], meta: Any, parts: list[Part]) -> Any:
    result = finished(request, merged(request, parts))
    result = result if request.keepdims else result.squeeze(axes)
    if not isinstance(meta, np.ndarray):
        return np.asarray(result, like=meta)
    result = as_declared(np.ma.isMaskedArray(meta), result)
    return result if result.ndim else result[()]
