"""From a scan's name and keywords to the operator that computes it."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels import operators
from cumaccess_kernels.cuda import support
from cumaccess_kernels.operators import Operator

from . import _options
from ._checks import (
    ENGINES,
    GAPS,
    KERNEL_DTYPE_NAMES,
    Engine,
    Gaps,
    check_choice,
    check_dtype,
    check_flag,
    has_kernel,
)


class Operation(NamedTuple):
    """One kind of scan."""

    name: str
    operator: type[Operator]
    kinds: str  # of the dtypes for which it has a meaning
    widens: bool  # whether bool and small integers give 64-bit results


SUM = Operation("cumsum", operators.Sum, "biufcm", widens=True)
PROD = Operation("cumprod", operators.Product, "biufc", widens=True)
MIN = Operation("cummin", operators.Minimum, "biufmM", widens=False)
MAX = Operation("cummax", operators.Maximum, "biufmM", widens=False)


class Request(NamedTuple):
    """An operation with the keywords that do not depend on the data, checked."""

    operation: Operation
    skipna: bool
    gaps: Gaps
    reverse: bool
    exclusive: bool
    engine: Engine | None
    dtype: np.dtype | None

    def result_dtype(self, source: np.dtype) -> np.dtype:
        """Return the dtype that NumPy would give."""
        if self.dtype is not None:
            return self.dtype
        if self.operation.widens and source.kind in "biu":
            return np.dtype(np.uint64 if source.kind == "u" else np.int64)
        return np.dtype(source.str)  # without metadata, which equal dtypes need not share


def request(operation: Operation, *keywords: Any) -> Request:
    """Check a call's keywords, given in the order of a request's fields."""
    try:
        checked = _check_known(operation, *keywords)
    except TypeError:  # an unhashable argument, or a bad dtype, whose error comes again below
        checked = None
    checked = checked or _check(operation, *keywords)
    if checked.engine is None and (default := _options.engine()):
        checked = checked._replace(engine=default)
    if checked.engine == "cuda":
        support.require()
    return checked


def _check(
    operation: Operation,
    skipna: object,
    gaps: object,
    reverse: object,
    exclusive: object,
    engine: object,
    dtype: Any = None,
) -> Request:
    return Request(
        operation,
        check_flag("skipna", skipna),
        check_choice("gaps", gaps, GAPS),
        check_flag("reverse", reverse),
        check_flag("exclusive", exclusive),
        check_choice("engine", engine, ENGINES),
        check_dtype(dtype),
    )


_check_known = lru_cache(maxsize=256, typed=True)(_check)


def operator_for(request: Request, source: np.dtype, has_initial: bool) -> Operator:
    """Return the operation's operator, wrapped for no more missing values than can occur."""
    name = request.operation.name
    if not has_kernel(source):
        raise TypeError(
            f"the dtype of the data for {name} must be {KERNEL_DTYPE_NAMES}, not {source}"
        )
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
                f"{name} with exclusive=True starts at a missing value, which {source} does not "
                "have: give initial as well"
            )
        operator = operators.MissingUntilSeen(operator)
    if skips and request.gaps == "keep" and can_show_missing:
        operator = operators.KeepGaps(operator)
    return operator
