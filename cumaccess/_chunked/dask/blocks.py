"""The chunks of a dask array, whose sizes may be unknown."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, product
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from ..._arrays import adapt
from ..graph import Key, Layer
from .names import token_of


def check_data(x: da.Array, out: Any) -> None:
    """Raise unless the chunks are of a kind that the engines take, and there is no `out`."""
    if out is not None:
        raise TypeError("out must be None for a dask array, whose result is lazy")
    adapt(x._meta, "each chunk")


def stand_in(x: da.Array, shape: tuple[int, ...]) -> np.ndarray:
    """Return an empty host array that passes and fails the same checks as the chunks."""
    return as_declared(np.ma.isMaskedArray(x._meta), np.empty(shape, x.dtype))


def as_declared(masked: bool, chunk: Any) -> Any:
    """Return a chunk with a mask if its array is masked. dask lets plain chunks in among those."""
    return np.ma.asanyarray(chunk) if masked else chunk


def meta_for(x: da.Array, plan: Any, ndim: int) -> Any:
    """Return the `meta` of a result, given the plan for a `stand_in`."""
    shape = (0,) * ndim
    if isinstance(x._meta, np.ndarray | np.generic):
        return as_declared(plan.is_masked, np.empty(shape, plan.dtype))
    return np.empty_like(x._meta, plan.dtype, shape=shape)


class Blocks(Layer):
    """The tasks of one call on a dask array."""

    def __init__(self, label: str, x: da.Array, *settings: Any) -> None:
        super().__init__(f"{label}-{token_of(x, *settings)}")
        self.x = x
        self.inputs = [x]
        self._edges = [list(accumulate(sizes, initial=0)) for sizes in x.chunks]
        self._counted: dict[Key, list[list[Key]]] = {}

    def lines(self, axes: Sequence[int]) -> Iterator[list[tuple[int, ...]]]:
        """Yield the indices of the chunks that differ in `axes` only."""
        counts = self.x.numblocks
        for line in product(*(range(1 if a in axes else n) for a, n in enumerate(counts))):
            yield list(
                product(*(range(n) if a in axes else [line[a]] for a, n in enumerate(counts)))
            )

    def chunk(self, index: Key) -> Key:
        """Return the key of a chunk."""
        return (self.x.name, *index)

    def start(self, axis: int, index: tuple[int, ...], number: int | None = None) -> Any:
        """Return where a chunk starts, or another of its line. That is a number, or else a call."""
        number = index[axis] if number is None else number
        if not math.isnan(edge := self._edges[axis][number]):
            return edge
        line = (axis, *index[:axis], *index[axis + 1 :])
        if line not in self._counted:
            others = ((*index[:axis], k, *index[axis + 1 :]) for k in range(self.x.numblocks[axis]))
            sizes = [self.size(axis, each) for each in others]
            self._counted[line] = self.before_each("start", line, sizes, sum)
        return sum, self._counted[line][number]

    def size(self, axis: int, index: tuple[int, ...]) -> Any:
        """Return the size of a chunk along an axis, or else the key of that."""
        if not math.isnan(size := self.x.chunks[axis][index[axis]]):
            return size
        return self.add("size", (axis, *index), np.size, self.chunk(index), axis)

    def result(self, chunks: Any, meta: Any) -> da.Array:
        """Return the array whose chunks are the results."""
        graph = HighLevelGraph.from_collections(self.name, self.tasks, self.inputs)
        return da.Array(graph, self.name, chunks, meta=meta)
