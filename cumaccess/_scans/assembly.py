"""Wrap an operation's operator for no more than a call needs: missing values, runs and groups."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from cumaccess_kernels import operators
from cumaccess_kernels.dtypes import has_nan
from cumaccess_kernels.operators import Operator

from .._operations import DRAWDOWN, STREAK

if TYPE_CHECKING:
    from .request import Request


def for_one_run(
    request: "Request", source: np.dtype, length: int, sides: tuple[str, ...], has_start: bool
) -> Operator:
    """Return the operator for a single run. `has_start` is whether `exclusive` can show one."""
    masked = "masked" in sides
    if request.operation.locates:
        return _locator(request, source, sys.maxsize if "carry" in sides else length, masked)
    operator = request.operation.operator_for(request.result_dtype(source), request.probe)
    if request.operation == STREAK:  # which a missing value ends
        return operator
    if operator == operators.Sum(np.dtype(np.float64)) and {"head", "group"} & set(sides):
        operator = operators.CompensatedSum(operator.dtype)
    if isinstance(operator, operators.ClampedSum):
        operator = replace(
            operator, bounds=tuple(each for each in operator.bounds if each in sides)
        )
    if request.rules.skips_nan is not None:
        request = request._replace(skipna=request.rules.skips_nan, gaps="carry")
    operator = _with_missing(request, operator, source, has_start)
    if request.probe and request.operation == DRAWDOWN:
        operator = operators.Rises(operator)
    if request.unbounded:
        operator = operators.Saturates(operator, request.unbounded)
    return operators.SkipMasked(operator) if masked else operator


def for_carry(request: "Request", operator: Operator, sides: tuple[str, ...]) -> Operator:
    """Wrap that operator for the cuts that a chunk's carry must not cross."""
    if "period" in sides:
        return operators.WithinPeriods(operator, request.exclusive)
    return _restarted(request, operator, ("reset",), sides)


def _restarted(
    request: "Request", operator: Operator, marks: tuple[str, ...], sides: tuple[str, ...]
) -> Operator:
    marks = tuple(mark for mark in marks if mark in sides)
    restarted = operators.SegmentedInReverse if request.reverse else operators.Segmented
    return restarted(operator, request.exclusive, marks) if marks else operator


def for_runs(request: "Request", operator: Operator, sides: tuple[str, ...]) -> Operator:
    """Wrap that operator for all the sides that cut a lane."""
    if "initial" in sides:
        operator = operators.Seeded(operator)
    if "carry" in sides or "period" in sides:
        operator = for_carry(request, operator, sides)
        operator = operators.Continued(operator) if "carry" in sides else operator
        operator = _restarted(request, operator, ("head",), sides)
    else:
        operator = _restarted(request, operator, ("reset", "head"), sides)
    if "null_key" in sides:
        has_missing = has_nan(operator.dtype) or request.operation.locates or request.probe
        operator = operators.HideNullKeys(operator, as_float=not has_missing)
    return operator


def _locator(request: "Request", source: np.dtype, length: int, masked: bool) -> Operator:
    later = (request.ties == "last") != request.reverse
    operator = request.operation.locator(source, request.skipna, later, length)
    keeps = request.skipna and request.gaps == "keep"
    operator = operators.KeepGaps(operator) if keeps and has_nan(source) else operator
    if masked and not request.skipna:
        return operators.StopAtMasked(operator)
    return operators.SkipMasked(operator, keeps) if masked else operator


def _with_missing(
    request: "Request", operator: Operator, source: np.dtype, has_start: bool
) -> Operator:
    can_show_missing = has_nan(operator.dtype)
    skips = request.skipna and (has_nan(source) or (has_start and can_show_missing))
    if not isinstance(operator, operators.Extreme):
        hides_start = (
            request.gaps == "carry" and request.operation.neutral and not request.exclusive
        )
        if skips and hides_start and can_show_missing:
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
