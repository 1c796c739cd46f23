"""From a scan's arguments to its job."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels import operators
from cumaccess_kernels.jobs import Scan
from cumaccess_kernels.operators import Operator
from cumaccess_kernels.views import dense_strides

from .._arrays import adapt
from .._checks import (
    ENGINES,
    GAPS,
    TIES,
    Engine,
    Gaps,
    Ties,
    check_axis,
    check_choice,
    check_dtype,
    check_flag,
)
from .._operations import Operation, check_source
from .._prepare import Prepared, check_out, makes_requests
from .initial import seeds_for


class Request(NamedTuple):
    """An operation with the keywords that do not depend on the data, checked."""

    operation: Operation
    skipna: bool
    gaps: Gaps
    reverse: bool
    exclusive: bool
    engine: Engine | None
    dtype: np.dtype | None
    ties: Ties

    @property
    def name(self) -> str:
        """That of the array function, and of pandas' method."""
        return "cum" + self.operation.name

    def result_dtype(self, source: np.dtype) -> np.dtype:
        """Return the dtype of the result."""
        return self.operation.result_dtype(source) if self.dtype is None else self.dtype

    def prepare(
        self, x: Any, axis: object, initial: Any = None, out: Any = None, name: str = "x"
    ) -> Prepared:
        """Return the scan, ready to run. Errors call `x` by `name`."""
        source = adapt(x, name)
        target = None if out is None else adapt(out, "out", convert=False)
        in_place = target is not None and target.coincides_with(source)
        if in_place and self.dtype is None and source.dtype.kind in "iu":
            self = self._replace(dtype=source.dtype)  # small integers cannot widen
        index = check_axis(axis, len(source.shape))
        job = _job(self, source.dtype, source.shape, source.strides, index, initial is not None)
        if target:
            check_out(target, source, job)
        seeds = None if initial is None else seeds_for(job.operator, initial, job.shape, index)
        return Prepared(job, source, seeds, target, self.engine)


@makes_requests
def request(
    operation: Operation,
    skipna: object,
    gaps: object,
    reverse: object,
    exclusive: object,
    engine: object,
    dtype: Any = None,
    ties: object = "first",
) -> Request:
    """Check a scan's keywords."""
    return Request(
        operation,
        check_flag("skipna", skipna),
        check_choice("gaps", gaps, GAPS),
        check_flag("reverse", reverse),
        check_flag("exclusive", exclusive),
        check_choice("engine", engine, ENGINES),
        check_dtype(dtype),
        check_choice("ties", ties, TIES),
    )


@lru_cache(maxsize=256)
def _job(
    request: Request,
    dtype: np.dtype,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    axis: int,
    has_initial: bool,
) -> Scan:
    check_source(dtype, request.name)
    if request.operation.locates:
        operator = _locator(request, dtype, shape[axis])
    else:
        operator = _operator(request, dtype, has_initial)
    target = dense_strides(shape, strides, operator.dtype.itemsize)
    return Scan(operator, dtype, shape, axis, request.reverse, request.exclusive, strides, target)


def _locator(request: Request, source: np.dtype, length: int) -> Operator:
    skips = request.skipna and source.kind == "f"
    later = (request.ties == "last") != request.reverse
    operator = request.operation.locator(source, skips, later, length)
    return operators.KeepGaps(operator) if skips and request.gaps == "keep" else operator


def _operator(request: Request, source: np.dtype, has_initial: bool) -> Operator:
    """Return the operation's operator, wrapped for no more missing values than can occur."""
    operator = request.operation.operator(request.result_dtype(source))
    can_show_missing = operator.dtype.kind == "f"
    skips = request.skipna and (source.kind == "f" or (has_initial and can_show_missing))
    if not isinstance(operator, operators.Extreme):
        if skips and request.gaps == "carry" and can_show_missing and not request.exclusive:
            operator = operators.MissingUntilSeen(operator)
        if skips:
            operator = operators.Skip(operator)
    elif skips and request.gaps == "keep" and not request.exclusive:
        operator = operators.Skip(replace(operator, nan="absent"))  # the start is never shown
    elif skips:
        operator = replace(operator, nan="loses")
    elif request.exclusive and not has_initial:
        if not can_show_missing:
            raise ValueError(
                f"{request.name} with exclusive=True starts at a missing value, which {source} "
                "does not have: give initial as well"
            )
        operator = operators.MissingUntilSeen(operator)
    if skips and request.gaps == "keep" and can_show_missing:
        operator = operators.KeepGaps(operator)
    return operator
