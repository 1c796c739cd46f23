"""Scan a dask array."""

from collections.abc import Callable
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from cumaccess_kernels.dtypes import has_nan

from ..._arrays import is_lazy
from ..._checks import check_axis
from ..._execution.keys import Groups, Periods
from ..._operations import Role
from ..._planning import Call
from .. import driver
from ..context import Context
from ..graph import task
from ..summary import Summary
from .arguments import Argument, Parts, split
from .blocks import Blocks, as_declared, meta_for, stand_in
from .neighbours import line_of

# Checks a call on a chunk, along an axis and in a context. Its result has a `plan`, and can be run.
Prepare = Callable[[Call, Any, int, Context | None], Any]


class _ChunkScan(NamedTuple):
    """What the tasks of one call share."""

    prepare: Prepare
    call: Call
    axis: int
    names: tuple[str, ...]  # of the inputs that have a part for each chunk
    masked: bool
    dtype: np.dtype

    def run(self, context: Context | None, chunk: Any, parts: list[Any]) -> Any:
        call = _with_parts(self.call, self.names, parts, chunk.shape[self.axis])
        result = self.prepare(call, as_declared(self.masked, chunk), self.axis, context)()
        # Another chunk's key may be missing.
        return result if result is None or result.dtype == self.dtype else result.astype(self.dtype)


def scan(prepare: Prepare, call: Call, x: da.Array, axis: Any) -> da.Array:
    """Return a lazy scan with the same chunks."""
    x = x if x.ndim else x[None]
    axis = check_axis(axis, x.ndim)
    call = call._replace(widens=True) if call.operation.is_serial else call  # as any chunk may need
    call, arrays = split(call, x, axis)
    plan = sample_plan(prepare, call, x, arrays)
    names = tuple(each.name for each in arrays)
    each = _ChunkScan(prepare, call, axis, names, np.ma.isMaskedArray(x._meta), plan.dtype)
    blocks = Blocks(call.name, x, tuple(each), arrays)
    parts = [Parts(blocks, array) for array in arrays]
    operation, known = call.operation, line_of(call, x.chunks[axis], arrays, axis)
    needs_start = operation.locates or operation.has_window or not operation.takes(x.dtype)

    def arguments(index: tuple[int, ...]) -> tuple[Any, ...]:
        place = (driver.Place, blocks.start(axis, index)) if needs_start else None
        return place, blocks.chunk(index), [part[index] for part in parts]

    for line in blocks.lines([axis]):
        chunks: Any = {index: arguments(index) for index in line}
        if len(line) > 1:
            driver.add_tasks(blocks, each.run, Summary(), chunks, known)
        else:
            blocks.add("", line[0], task(each.run, None), *chunks[line[0]][1:])
    return blocks.result(x.chunks, meta_for(x, plan, x.ndim))


def _with_parts(call: Call, names: tuple[str, ...], parts: list[Any], length: int) -> Call:
    inputs = dict(zip(names, parts, strict=True))
    if "by" in inputs:
        inputs["by"] = Groups([p for n, p in zip(names, parts, strict=True) if n == "by"], length)
    if "periods" in inputs:
        inputs["reset"] = Periods(inputs.pop("periods"))
    return call.with_inputs(**inputs)


def sample_plan(prepare: Prepare, call: Call, x: da.Array, arrays: list[Argument]) -> Any:
    """Return the plan for no lanes, which checks the dtypes and tells the result's."""
    # The dtype does not depend on scalars and bounds, and a sample might not pass their checks.
    left_out = {k for k, v in call.keywords.items() if v.is_typed and v.role is not Role.PER_LANE}
    arrays = [each for each in arrays if each.name not in left_out]
    samples = [
        np.array([np.nan if _may_be_missing(values) else 0])
        if role is Role.KEY
        else np.zeros((1,) if role is Role.TIME else (), values.dtype)
        for _, role, values, _ in arrays
    ]
    call = _with_parts(call._replace(engine="cpu"), tuple(each.name for each in arrays), samples, 1)
    return prepare(call, stand_in(x, (0, 1)), 1, None).plan


def _may_be_missing(key: Any) -> bool:
    masked = is_lazy(key) and np.ma.isMaskedArray(key._meta)
    return masked or has_nan(key.dtype) or key.dtype.kind in "OT"
