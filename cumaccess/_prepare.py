"""What every call goes through, so that each error comes before any work.

First its keywords are checked, which gives a *request*. Then that is checked against the arrays.
"""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from cumaccess_kernels.cuda import support
from cumaccess_kernels.jobs import Job

from . import _engines, _options
from ._arrays import Array
from ._checks import Engine

_Check = TypeVar("_Check", bound=Callable[..., Any])


def makes_requests(check: _Check) -> _Check:
    """Remember what a check of keywords returns, and settle the `engine` of each such request."""
    remembered = lru_cache(maxsize=256, typed=True)(check)

    @wraps(check)
    def request(*args: Any, **keywords: Any) -> Any:
        try:
            checked = remembered(*args, **keywords)
        except TypeError:  # an unhashable argument, or a bad dtype, whose error comes again below
            checked = None
        checked = checked or check(*args, **keywords)
        if checked.engine is None and (default := _options.engine()):
            checked = checked._replace(engine=default)
        if checked.engine == "cuda":
            support.require()
        return checked

    return cast(_Check, request)


class Prepared(NamedTuple):
    """A job that has passed every check. Calling it runs it, and returns the result."""

    job: Job
    source: Array
    seeds: np.ndarray | None
    out: Array | None
    engine: Engine | None

    def __call__(self, room: Array | None = None) -> Any:
        result = _engines.run(*self, room)
        is_scalar = not self.job.result_shape and self.out is None and result.engine == "cpu"
        return result.array[()] if is_scalar else result.array


def check_out(target: Array, source: Array, job: Job) -> None:
    """Raise unless a job's result can be written to `target`."""
    if target.place != source.place:
        error = ValueError if target.engine == source.engine else TypeError
        raise error(f"out must be in {source.place}, as x is, not in {target.place}")
    if target.dtype != job.operator.dtype:
        raise TypeError(
            f"out must have the result's dtype, {job.operator.dtype}, not {target.dtype}"
        )
    if target.shape != (job.result_shape or (1,)):
        raise ValueError(
            f"out must have the result's shape, {job.result_shape}, not {target.array.shape}"
        )
    if not target.is_writable():
        raise ValueError("out must be writable, not read-only")
    if target.repeats_itself():
        raise ValueError("out must have memory of its own for each element, not broadcast strides")
