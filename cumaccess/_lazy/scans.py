"""Scan a dask array.

Each chunk is read twice: once for its summary, which needs no other chunk, and once for its
results, which need the summaries before it. So even a single lane keeps every worker busy.
"""

from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from cumaccess_kernels.dtypes import has_nan

from .._arrays import is_lazy
from .._checks import check_axis
from .._chunks import Link, Summary
from .._chunks.summary import folded
from .._groups import Groups
from .._scans.given import Given
from .._scans.request import Request
from . import arguments
from .blocks import Blocks, as_declared, check_data, meta_for, stand_in
from .graph import task


class _Work(NamedTuple):
    """What the tasks of one call share."""

    request: Request
    axis: int
    constants: Given
    names: tuple[str, ...]  # of the arguments that have a part for each chunk
    masked: bool
    dtype: np.dtype

    def summary(self, chunk: Any, parts: list[Any], start: int) -> Summary:
        own = Summary()
        self._prepare(chunk, parts, Link(Summary(), start, own, shows=False))
        return own

    def results(self, chunk: Any, parts: list[Any], start: int, before: list | None) -> Any:
        result = self._prepare(
            chunk, parts, None if before is None else Link(folded(before), start)
        )()
        # Another chunk's key may be missing.
        return result if result.dtype == self.dtype else result.astype(self.dtype)

    def _prepare(self, chunk: Any, parts: list[Any], link: Link | None) -> Any:
        pairs = list(zip(self.names, parts, strict=True))
        keys = [part for name, part in pairs if name == "by"]
        by = Groups(keys, chunk.shape[self.axis]) if keys else None
        given = self.constants._replace(**dict(pairs))._replace(by=by, link=link)
        return self.request.prepare(as_declared(self.masked, chunk), self.axis, given)


def scan(request: Request, x: da.Array, axis: Any, given: Given, out: Any = None) -> da.Array:
    """Return a lazy scan with the same chunks."""
    check_data(x, out)
    x = x if x.ndim else x[None]
    axis = check_axis(axis, x.ndim)
    constants, arrays = arguments.checked(request, x, axis, given)
    sample = _sample(request, x, constants, arrays)
    names = tuple(name for name, _, _ in arrays)
    work = _Work(request, axis, constants, names, np.ma.isMaskedArray(x._meta), sample.dtype)
    blocks = Blocks(request.name, x, tuple(work), arrays)
    parts = [arguments.Parts(blocks, each) for each in arrays]
    # The summaries of thin chunks are too large for many to wait.
    is_thin = x.shape[axis] < 16 * x.numblocks[axis]
    summary, results, fold = task(work.summary), task(work.results), task(folded)

    def inputs(index: tuple[int, ...]) -> tuple[Any, ...]:
        start = blocks.start(axis, index) if request.operation.locates else 0
        return blocks.chunk(index), [each[index] for each in parts], start

    for line in blocks.lines([axis]):
        line = line[::-1] if request.reverse else line
        summaries = [blocks.add("summary", index, summary, *inputs(index)) for index in line[:-1]]
        earlier = blocks.before_each("carry", line[0], summaries, fold, wide=not is_thin)
        for index, before in zip(line, earlier, strict=True):
            blocks.add("", index, results, *inputs(index), before if summaries else None)
    return blocks.result(x.chunks, meta_for(x, sample, x.ndim))


def _sample(request: Request, x: da.Array, constants: Given, arrays: list[Any]) -> Any:
    """Return the scan of no lanes, which checks the dtypes and tells the result's."""
    samples: dict[str, Any] = {"lower": -np.inf, "upper": np.inf, "periods": np.zeros(1, np.int64)}
    given = constants._replace(
        **{name: samples.get(name, np.zeros((), values.dtype)) for name, values, _ in arrays}
    )
    if keys := [values for name, values, _ in arrays if name == "by"]:
        given = given._replace(by=np.array([np.nan if any(map(_may_be_missing, keys)) else 0]))
    return request._replace(engine="cpu").prepare(stand_in(x, (0, 1)), 1, given)()


def _may_be_missing(key: Any) -> bool:
    masked = is_lazy(key) and np.ma.isMaskedArray(key._meta)
    return masked or has_nan(key.dtype) or key.dtype.kind in "OT"
