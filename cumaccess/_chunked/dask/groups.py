"""Reduce a dask array by groups. A chunk of the result reads only those that hold its groups."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from ..._arrays import is_lazy
from ..._checks import Axes
from ..._execution import prepare
from ..._execution.keys.table import rows_of
from ..._planning import Call
from ..graph import Key, task
from ..reductions import Part, finished, merged_by_group
from .arguments import Parts, split
from .blocks import Blocks, meta_for
from .reductions import as_chunk, chunk_part
from .scans import sample_plan

Spread = Callable[[Any, np.ndarray, int], Any]  # takes results to cells along an axis


class _Grouped(NamedTuple):
    rows: np.ndarray  # those of its groups in the table, in ascending order
    part: Part


def by_groups(call: Call, x: da.Array, axis: int, cells: np.ndarray, spread: Spread) -> da.Array:
    """Return a lazy reduction, with the axes of `cells` in place of one.

    Each cell is a row of the groups' table, or -1. The result is in chunks along their last axis.
    """
    groups, call = call.inputs["by"], call.with_inputs(by=None)
    rows, order = rows_of(groups.table, groups.factorized), groups.order
    call, arrays = split(call, x, axis)
    if order is not None:
        x, rows = _in_order(x, order, axis), rows[order]
        arrays = [each._replace(values=_in_order(each.values, order, axis)) for each in arrays]
    plan = sample_plan(prepare, call, x, arrays)
    sample = spread(np.zeros(1, plan.dtype), np.array([cells.min(initial=0)]), 0)
    meta = meta_for(x, plan, x.ndim - 1 + cells.ndim).astype(sample.dtype)
    edges = np.cumsum([0, *x.chunks[axis]]).tolist()
    keys = [rows[start:stop] for start, stop in pairwise(edges)]
    cuts, sources = _arranged([np.unique(each[each >= 0]) for each in keys], cells)
    chunks = (*((size,) for size in cells.shape[:-1]), tuple(np.diff(cuts).tolist()))
    chunks = (*x.chunks[:axis], *chunks, *x.chunks[axis + 1 :])

    blocks = Blocks(call.operation.name, x, call, axis, rows, cells, meta.dtype, arrays)
    operands, names = [Parts(blocks, array) for array in arrays], [each.name for each in arrays]
    order = order if call.operation.locates else None
    finish = blocks.add("finish", (0,), task(_Finish, call, axis, order, spread, meta))
    reducers = [
        task(_part, call, axis, np.ma.isMaskedArray(x._meta), names, own, start)
        for own, start in zip(keys, edges, strict=False)
    ]

    def arguments(index: tuple[int, ...]) -> tuple[Any, ...]:
        return blocks.chunk(index), [each[index] for each in operands]

    for number, (start, stop) in enumerate(pairwise(cuts)):
        own = cells[..., start:stop]
        wanted = np.unique(own[own >= 0])
        merge, result = task(_merged, call, axis, wanted), task(_result, wanted, own, plan.dtype)
        for line in blocks.lines([axis]):
            before, after = line[0][:axis], line[0][axis + 1 :]
            index: Key = (*before, *[0] * (cells.ndim - 1), number, *after)
            parts = [
                blocks.add("part", line[k], reducers[k], *arguments(line[k]))
                for k in sources[number]
            ]
            lanes = tuple(1 if a == axis else x.chunks[a][k] for a, k in enumerate(line[0]))
            blocks.add("", index, result, finish, lanes, blocks.gathered(index, parts, merge))
    return blocks.result(chunks, meta)


def _in_order(values: Any, order: np.ndarray, axis: int) -> Any:
    if values.shape[axis] == 1:  # which broadcasts
        return values
    if is_lazy(values):  # whose `take` fails on an empty chunk
        filled = np.flatnonzero(values.chunks[axis]).tolist()
        values = values.blocks[(slice(None),) * axis + (filled,)]
    return np.take(values, order, axis)


def _arranged(held: list[np.ndarray], cells: np.ndarray) -> tuple[list[int], list[list[int]]]:
    """Return where to cut the cells' last axis, and the chunks that each piece needs.

    `held` has the rows that each chunk holds.
    """
    length = cells.shape[-1]
    places = np.empty(cells.max(initial=-1) + 1, np.int64)
    places[cells[cells >= 0]] = np.nonzero(cells >= 0)[-1]
    spans = [np.unique(places[rows]) for rows in held]
    # A piece starts where a chunk's groups do. It has at least half as many as that chunk, or
    # else keys that recur, such as days of the year, would get a piece each.
    cuts, earliest = [0], 0
    for start, size in sorted((int(each[0]), len(each)) for each in spans if len(each)):
        if start >= earliest:
            cuts += [start] if earliest else []
            earliest = start + (size + 1) // 2
    sources = defaultdict(list)
    for chunk, own in enumerate(spans):
        for piece in np.unique(np.searchsorted(cuts, own, "right") - 1).tolist():
            sources[piece].append(chunk)
    return [*cuts, length], [sources[piece] for piece in range(len(cuts))]


def _part(
    call: Call, axis: int, masked: bool, names: list[str], rows: np.ndarray, start: int, *chunk: Any
) -> _Grouped:
    part = chunk_part(call.with_inputs(by=rows), Axes([axis]), masked, names, *chunk)
    return _Grouped(np.unique(rows), part.located([start], [0]))


def _merged(call: Call, axis: int, wanted: np.ndarray, found: list[_Grouped]) -> _Grouped:
    rows = [_places(wanted, each.rows) for each in found]
    parts = [each.part for each in found]
    return _Grouped(wanted, merged_by_group(call, parts, rows, len(wanted), axis))


def _places(wanted: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.where(np.isin(rows, wanted), wanted.searchsorted(rows), -1)


class _Finish(NamedTuple):
    """What all chunks of the result share."""

    call: Call
    axis: int
    order: np.ndarray | None  # of the steps, if positions are to be taken back through it
    spread: Spread
    meta: Any


def _result(
    wanted: np.ndarray,
    cells: np.ndarray,
    dtype: np.dtype,
    finish: _Finish,
    lanes: tuple[int, ...],
    found: list[_Grouped],
) -> Any:
    call, axis, order, spread, meta = finish
    if found:
        result = finished(call, _merged(call, axis, wanted, found).part)
    else:  # all its cells are empty
        result = np.zeros(lanes, dtype)
    if order is not None:
        result = np.where(result < 0, -1, order[result])
    result = spread(result, _places(wanted, cells), axis)
    return as_chunk(result.astype(meta.dtype, copy=False), meta)
