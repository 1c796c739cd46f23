"""From a reduction's arguments to its job."""

import math
import sys
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels import operators
from cumaccess_kernels.dtypes import BOOL, for_kernels, has_nan
from cumaccess_kernels.jobs import Reduction
from cumaccess_kernels.operators import Operator
from cumaccess_kernels.views import dense_strides

from .._arrays import Array, MaskedArray
from .._checks import ENGINES, TIES, Engine, Ties, check_axes, check_choice, check_flag
from .._operations import Operation, check_source
from .._overflow import may_not_wrap, on_host, refuse_overflow
from .._prepare import Prepared, Rules, check_out, makes_requests, prepare
from .._sides import mask_of


class Request(NamedTuple):
    """An operation with the keywords that do not depend on the data, checked."""

    operation: Operation
    skipna: bool
    keepdims: bool
    engine: Engine | None
    ties: Ties
    dtype: np.dtype | None = None  # of a total, if it is not NumPy's
    rules: Rules = Rules()
    probe: bool = False  # whether it finds where the total overflows, and not the total

    def run(self, x: Any, axis: object, out: Any = None) -> Any:
        """Return the reduction of an array that is in memory."""
        return prepare(self, x, axis, out, "x")()

    def prepare(self, x: Any, axis: object, name: str = "x", flat: bool = False) -> Prepared:
        """Return the reduction, ready to run. Errors call `x` by `name`.

        With `flat`, a position too may be asked for over several axes.
        """
        return prepare(self, x, axis, None, name, flat or None)

    def checked(
        self, source: Array, axis: object, target: Array | None, flat: bool = False
    ) -> Prepared:
        """Return the reduction of one array into another, or into a new one."""
        axes = check_axes(axis, len(source.shape), several=flat or not self.operation.locates)
        shape, sides = source.array.shape, mask_of(source)
        job, dtype = job_for(
            self, source.dtype, shape, source.strides, bool(sides), axes if shape else ()
        )
        masked = isinstance(source, MaskedArray) and not self.operation.locates
        if target:
            check_out(target, source, job, dtype, masked)
        if guarded := may_not_wrap(self.operation, self.rules, dtype):
            probe = self._replace(probe=True).checked(source, axis, None)
            refuse_overflow(on_host(probe), self.rules, self.operation.name, dtype)
        prepared = Prepared(job, dtype, source, None, sides, target, self.engine, guarded)
        if masked:
            prepared = prepared.masked_by(self.result_mask(source, job))
        return prepared

    def result_mask(self, source: Array, job: Reduction) -> np.ndarray | None:
        """Return the mask of the result, or None if nothing is masked."""
        if source.mask is None or (self.skipna and self.operation.result == "total"):
            return None
        method = np.all if self.skipna else np.any
        return np.reshape(method(source.mask, job.axes), job.result_shape)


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
def job_for(
    request: Request,
    source: np.dtype,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    has_mask: bool,
    axes: tuple[int, ...],
    of_chunk: bool = False,
) -> tuple[Reduction, np.dtype]:
    """Return the job and the result's dtype."""
    operation = request.operation
    check_source(operation, source, operation.name)
    length = sys.maxsize if of_chunk else math.prod(shape[axis] for axis in axes)
    if length == 0:
        refuse_empty(operation)
    dtype = operation.result_dtype(source) if request.dtype is None else request.dtype
    if operation.locates:
        operator = operation.locator(source, request.skipna, request.ties == "last", length)
    else:
        operator = _operator(request, source, dtype)
    if has_mask:
        stops = operation.locates and not request.skipna
        operator = operators.StopAtMasked(operator) if stops else operators.SkipMasked(operator)
    stay = [axis for axis in range(len(shape)) if request.keepdims or axis not in axes]
    result = tuple(1 if axis in axes else shape[axis] for axis in stay)
    target = dense_strides(result, tuple(strides[axis] for axis in stay), operator.dtype.itemsize)
    job = Reduction(operator, for_kernels(source), shape, axes, result, strides, target)
    return job, BOOL if request.probe else dtype


def refuse_empty(operation: Operation) -> None:
    """Raise unless an operation has a result for no elements."""
    if operation.result != "total":
        raise ValueError(f"the axis is empty, but {operation.name} needs at least one element")


def _operator(request: Request, source: np.dtype, result: np.dtype) -> Operator:
    operator = request.operation.operator_for(result, request.probe)
    skips = request.skipna if request.rules.skips_nan is None else request.rules.skips_nan
    if not (skips and has_nan(source)):
        return operator
    if isinstance(operator, operators.Extreme):
        return replace(operator, nan="loses")
    return operators.Skip(operator)
