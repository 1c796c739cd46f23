"""Check a request against its arrays, so that every error comes before any work."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.layout import Scan
from cumaccess_kernels.views import dense_strides

from . import _engines
from ._arrays import Array, adapt
from ._checks import Engine, check_axis
from ._initial import seeds_for
from ._request import Request, operator_for


class Prepared(NamedTuple):
    """A scan that has passed every check. Calling it runs it, and returns the result."""

    job: Scan
    source: Array
    seeds: np.ndarray | None
    out: Array | None
    engine: Engine | None

    def __call__(self, room: Array | None = None) -> Any:
        return _engines.run(*self, room).array


def prepare(
    request: Request, x: Any, axis: object, initial: Any = None, out: Any = None, name: str = "x"
) -> Prepared:
    """Return the scan, ready to run. Errors call `x` by `name`."""
    source = adapt(x, name)
    target = None if out is None else adapt(out, "out", convert=False)
    in_place = target is not None and target.coincides_with(source)
    if in_place and request.dtype is None and source.dtype.kind in "iu":
        request = request._replace(dtype=source.dtype)  # small integers cannot widen
    index = check_axis(axis, len(source.shape))
    job = _job(request, source.dtype, source.shape, source.strides, index, initial is not None)
    if target:
        _check_out(target, source, job.operator.dtype)
    seeds = None if initial is None else seeds_for(job.operator, initial, job.shape, index)
    return Prepared(job, source, seeds, target, request.engine)


@lru_cache(maxsize=256)
def _job(
    request: Request,
    dtype: np.dtype,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    axis: int,
    has_initial: bool,
) -> Scan:
    operator = operator_for(request, dtype, has_initial)
    target = dense_strides(shape, strides, operator.dtype.itemsize)
    return Scan(operator, dtype, shape, axis, request.reverse, request.exclusive, strides, target)


def _check_out(target: Array, source: Array, dtype: np.dtype) -> None:
    if target.place != source.place:
        error = ValueError if target.engine == source.engine else TypeError
        raise error(f"out must be in {source.place}, as x is, not in {target.place}")
    if target.dtype != dtype:
        raise TypeError(
            f"out must have the result's dtype, {dtype}, not {target.dtype}; "
            "for sums and products, the dtype argument chooses another"
        )
    if target.shape != source.shape:
        raise ValueError(f"out must have the shape of x, {source.shape}, not {target.shape}")
    if not target.is_writable():
        raise ValueError("out must be writable, not read-only")
    if target.repeats_itself():
        raise ValueError("out must have memory of its own for each element, not broadcast strides")
