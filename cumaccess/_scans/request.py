"""From a scan's arguments to its job."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels import operators
from cumaccess_kernels.dtypes import BOOL, for_kernels, has_nan, native
from cumaccess_kernels.jobs import Scan
from cumaccess_kernels.operators import Operator
from cumaccess_kernels.views import dense_strides

from .._arrays import MaskedArray, adapt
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
from .._operations import MAGNITUDES, SUM, Operation, check_source
from .._overflow import may_not_wrap, on_host, refuse_overflow
from .._prepare import Prepared, Rules, check_out, has_gradient, makes_requests
from .._reductions.request import Request as Reduction
from .initial import Initial, check_initial
from .masks import result_mask


class Request(NamedTuple):
    """An operation with the keywords that do not depend on the data, checked."""

    operation: Operation
    skipna: bool
    gaps: Gaps
    reverse: bool
    exclusive: bool
    engine: Engine | None
    dtype: np.dtype | None = None
    ties: Ties = "first"
    rules: Rules = Rules()
    probe: bool = False  # whether it finds where the total overflows, and not the total

    @property
    def name(self) -> str:
        """That of the array function, and of pandas' method."""
        return "cum" + self.operation.name

    def result_dtype(self, source: np.dtype) -> np.dtype:
        """Return the dtype of the result."""
        return self.operation.result_dtype(source) if self.dtype is None else self.dtype

    def run(self, x: Any, axis: object, initial: Any = None, out: Any = None) -> Any:
        """Return the scan of an array."""
        if out is None and has_gradient(self.operation, self.dtype, x, initial):
            from .gradients import Scan

            return Scan.apply(self, x, axis, initial)
        return self.prepare(x, axis, initial, out)()

    def prepare(
        self, x: Any, axis: object, initial: Any = None, out: Any = None, name: str = "x"
    ) -> Prepared:
        """Return the scan, ready to run. Errors call `x` by `name`."""
        source = adapt(x, name)
        target = None if out is None else adapt(out, "out", convert=False)
        in_place = target is not None and target.coincides_with(source)
        widens = self.operation.result == "total" and self.dtype is None
        if in_place and widens and source.dtype.kind in "iu":
            self = self._replace(dtype=native(source.dtype))  # small integers cannot widen
        index = check_axis(axis, len(source.shape))
        masked = isinstance(source, MaskedArray) and not self.operation.locates
        has_start, flags = masked or initial is not None, source.flags and source.flags.strides
        job, dtype = _job(self, source.dtype, source.shape, source.strides, flags, index, has_start)
        if target:
            check_out(target, source, job, dtype, masked)
        start = seeds = absent = None
        if initial is not None:
            total = self.result_dtype(source.dtype)
            start = check_initial(initial, total, job.shape, index, masked)
            seeds, absent = start.seeds(job.operator), start.absent
        guarded = may_not_wrap(self.operation, self.rules, dtype)
        if guarded and not self._surely_fits(x, start, dtype):
            probe = self._replace(probe=True).prepare(x, axis, initial)
            refuse_overflow(probe, self.rules, self.name, dtype)
        prepared = Prepared(job, dtype, source, seeds, target, self.engine)
        if masked:
            prepared = prepared.masked_by(result_mask(self, source, index, absent))
        return prepared.into(out)

    def _surely_fits(self, x: Any, start: Initial | None, dtype: np.dtype) -> bool:
        """Tell whether a sum is far from overflowing, which is quicker to find than a probe."""
        if self.operation != SUM or dtype.itemsize < 8:
            return False
        bounding = Reduction(MAGNITUDES, True, False, self.engine, "first", np.dtype(float))
        bound = on_host(bounding.prepare(x, None)).item()
        first = 0 if start is None else abs(start.values.astype(float)).max(initial=0)
        return bound + first < 2.0**62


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
    source: np.dtype,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    flags: tuple[int, ...] | None,
    axis: int,
    has_start: bool,
) -> tuple[Scan, np.dtype]:
    """Return the job and the result's dtype. `has_start` is whether `exclusive` can show one."""
    check_source(request.operation, source, request.name)
    dtype = BOOL if request.probe else _checked_result(request, source)
    if request.operation.locates:
        operator = _locator(request, source, shape[axis], flags is not None)
    else:
        if request.rules.skips_nan is not None:
            request = request._replace(skipna=request.rules.skips_nan, gaps="carry")
        operator = _operator(request, source, has_start)
        operator = operator if flags is None else operators.SkipMasked(operator)
    target = dense_strides(shape, strides, dtype.itemsize)
    direction = axis, request.reverse, request.exclusive
    job = Scan(operator, for_kernels(source), shape, *direction, strides, target, flags=flags)
    return job, dtype


def _checked_result(request: Request, source: np.dtype) -> np.dtype:
    dtype = request.result_dtype(source)
    if request.dtype is None or dtype == native(source):
        return dtype
    if source.kind in "mM" or dtype.kind in "mM" or (source.kind == "c" and dtype.kind != "c"):
        wanted = {"m": str(native(source)), "c": "complex"}.get(source.kind, "a number type")
        raise TypeError(f"dtype must be {wanted} for data of {source}, not {dtype}")
    return dtype


def _locator(request: Request, source: np.dtype, length: int, masked: bool) -> Operator:
    later = (request.ties == "last") != request.reverse
    operator = request.operation.locator(source, request.skipna, later, length)
    keeps = request.skipna and request.gaps == "keep"
    operator = operators.KeepGaps(operator) if keeps and has_nan(source) else operator
    if masked and not request.skipna:
        return operators.StopAtMasked(operator)
    return operators.SkipMasked(operator, keeps) if masked else operator


def _operator(request: Request, source: np.dtype, has_start: bool) -> Operator:
    """Return the operation's operator, wrapped for no more missing values than can occur."""
    operator = request.operation.operator_for(request.result_dtype(source), request.probe)
    can_show_missing = has_nan(operator.dtype)
    skips = request.skipna and (has_nan(source) or (has_start and can_show_missing))
    if not isinstance(operator, operators.Extreme):
        if skips and request.gaps == "carry" and can_show_missing and not request.exclusive:
            operator = operators.MissingUntilSeen(operator)
        if skips:
            operator = operators.Skip(operator)
    elif skips and request.gaps == "keep" and not request.exclusive:
        operator = operators.Skip(replace(operator, nan="absent"))  # the start is never shown
    elif skips:
        operator = replace(operator, nan="loses")
    elif request.exclusive and not has_start:
        if not can_show_missing:
            raise ValueError(
                f"{request.name} with exclusive=True starts at a missing value, which {source} "
                "does not have: give initial as well"
            )
        operator = operators.MissingUntilSeen(operator)
    if skips and request.gaps == "keep" and can_show_missing:
        operator = operators.KeepGaps(operator)
    return operator
