"""Reduce a dask array, by merging the states of its chunks in a tree."""

from typing import Any

import dask.array as da
import numpy as np

from ..._checks import Axes
from ..._execution import prepare
from ..._planning import Call, refuse_empty
from ..graph import task
from ..reductions import Part, finished, merged, part_of
from .arguments import Parts, split
from .blocks import Blocks, as_declared, meta_for
from .scans import sample_plan


def reduction(call: Call, x: da.Array, axis: Any) -> da.Array:
    """Return a lazy reduction."""
    if x.ndim == 0:
        return reduction(call._replace(keepdims=False), x[None], None if axis == () else axis)
    axes = call.axes(axis, x.ndim)
    call, arrays = split(call, x, axes[0]) if call.inputs else (call, [])
    sample = sample_plan(prepare, call, x, arrays)
    if any(x.shape[each] == 0 for each in axes):
        refuse_empty(call.operation)
    stay = [each for each in range(x.ndim) if call.keepdims or each not in axes]
    meta = meta_for(x, sample, len(stay))
    blocks = Blocks(call.operation.name, x, call, axes, arrays)
    operands = [Parts(blocks, array) for array in arrays]
    part = task(chunk_part, call, axes, np.ma.isMaskedArray(x._meta), [e.name for e in arrays])
    merge, result = task(merged, call), task(_result, call, axes, meta)

    def reduced(index: tuple[int, ...]) -> Any:
        key = blocks.add("part", index, part, blocks.chunk(index), [e[index] for e in operands])
        if not call.operation.has_positions:
            return key
        origin = [blocks.start(each, index) for each in axes]
        whole = [0, *(blocks.start(each, index, x.numblocks[each]) for each in axes[1:])]
        return blocks.add("locate", index, Part.located, key, origin, whole[: len(axes)])

    for line in blocks.lines(axes):
        parts = blocks.gathered(line[0], list(map(reduced, line)), merge)
        blocks.add("", tuple(line[0][each] for each in stay), result, parts)
    return blocks.result(tuple((1,) if each in axes else x.chunks[each] for each in stay), meta)


def chunk_part(
    call: Call, axes: Axes, masked: bool, names: list[str], chunk: Any, operands: list[Any]
) -> Part:
    """Reduce a chunk, with its own part of each of the named inputs."""
    call = call.with_inputs(**dict(zip(names, operands, strict=True)))
    return part_of(call, as_declared(masked, chunk), axes)


def _result(call: Call, axes: Axes, meta: Any, parts: list[Part]) -> Any:
    result = finished(call, merged(call, parts)).astype(meta.dtype, copy=False)
    return as_chunk(result if call.keepdims else result.squeeze(axes), meta)


def as_chunk(result: np.ndarray, meta: Any) -> Any:
    """Return a result from the host in the kind of array that dask expects."""
    if not isinstance(meta, np.ndarray):
        return np.asarray(result, like=meta)
    result = as_declared(np.ma.isMaskedArray(meta), result)
    return result if result.ndim else result[()]
