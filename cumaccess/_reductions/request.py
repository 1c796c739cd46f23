"""From a reduction's arguments to its job."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels import operators
from cumaccess_kernels.jobs import Reduction
from cumaccess_kernels.operators import Operator
from cumaccess_kernels.views import dense_strides

from .._arrays import adapt
from .._checks import ENGINES, TIES, Engine, Ties, check_axes, check_choice, check_flag
from .._operations import Operation, check_source
from .._prepare import Prepared, check_out, makes_requests


class Request(NamedTuple):
    """An operation with the keywords that do not depend on the data, checked."""

    operation: Operation
    skipna: bool
    keepdims: bool
    engine: Engine | None
    ties: Ties

    def prepare(
        self, x: Any, axis: object, out: Any = None, name: str = "x", flat: bool = False
    ) -> Prepared:
        """Return the reduction, ready to run. Errors call `x` by `name`.

        With `flat`, a position too may be asked for over several axes.
        """
        source = adapt(x, name)
        target = None if out is None else adapt(out, "out", convert=False)
        axes = check_axes(axis, len(source.shape), several=flat or not self.operation.locates)
        shape = source.array.shape
        job = _job(self, source.dtype, shape, source.strides, axes if shape else ())
        if target:
            check_out(target, source, job)
        return Prepared(job, source, None, target, self.engine)


@makes_requests
def request(
    operation: Operation, skipna: object, keepdims: object, engine: object, ties: object = "first"
) -> Request:
    """Check a reduction's keywords."""
    return Request(
        operation,
        check_flag("skipna", skipna),
        check_flag("keepdims", keepdims),
        check_choice("engine", engine, ENGINES),
        check_choice("ties", ties, TIES),
    )


@lru_cache(maxsize=256)
def _job(
    request: Request,
    dtype: np.dtype,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    axes: tuple[int, ...],
) -> Reduction:
    operation = request.operation
    check_source(dtype, operation.name)
    length = math.prod(shape[axis] for axis in axes)
    if length == 0 and operation.result != "total":
        raise ValueError(f"the axis is empty, but {operation.name} needs at least one element")
    operator = _operator(request, dtype, length)
    stay = [axis for axis in range(len(shape)) if request.keepdims or axis not in axes]
    result = tuple(1 if axis in axes else shape[axis] for axis in stay)
    target = dense_strides(result, tuple(strides[axis] for axis in stay), operator.dtype.itemsize)
    return Reduction(operator, dtype, shape, axes, result, strides, target)


def _operator(request: Request, source: np.dtype, length: int) -> Operator:
    operation, skips = request.operation, request.skipna and source.kind == "f"
    if operation.locates:
        return operation.locator(source, skips, request.ties == "last", length)
    operator = operation.operator(operation.result_dtype(source))
    if not skips:
        return operator
    if isinstance(operator, operators.Extreme):
        return replace(operator, nan="loses")
    return operators.Skip(operator)
