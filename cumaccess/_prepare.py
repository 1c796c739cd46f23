"""What every call goes through, so that each error comes before any work.

First its keywords are checked, which gives a *request*. Then that is checked against the arrays.
"""

import sys
from collections.abc import Callable
from functools import lru_cache, partial, wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from cumaccess_kernels.cuda import support
from cumaccess_kernels.dtypes import kind_of, native
from cumaccess_kernels.jobs import Job

from . import _engines, _options
from ._arrays import Array, MaskedArray, is_tensor
from ._checks import Engine
from ._operations import Operation
from ._sides import Beside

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
        if checked.engine == "cuda" and not _has_cluster():
            support.require()
        return checked

    return cast(_Check, request)


def _has_cluster() -> bool:
    """Tell whether dask would run its tasks elsewhere, where there may be a GPU."""
    try:
        return bool(sys.modules["distributed"].default_client())
    except (KeyError, AttributeError, ValueError):
        return False


class Rules(NamedTuple):
    """Where a host's way with some data differs from NumPy's."""

    overflow: Callable[[str], ValueError] | None = None  # what a total raises, in place of wrapping
    skips_nan: bool | None = None  # whatever `skipna` says, where NaN is not the missing value


class Prepared(NamedTuple):
    """A job that has passed every check. Calling it runs it, and returns the result."""

    job: Job
    dtype: np.dtype  # of the result
    source: Array
    seeds: np.ndarray | None
    sides: tuple[Beside, ...]
    out: Array | None
    engine: Engine | None
    steps: tuple[Callable[[Any], Any], ...] = ()  # that the result goes through

    def __call__(self, room: Array | None = None) -> Any:
        job, dtype, source, seeds, sides, out, engine, steps = self
        target = _engines.run(job, dtype, source, seeds, sides, out, engine, room)
        if out and out.after_write:
            out.after_write()
        result = None if out else target.container()
        for step in steps:
            result = step(result)
        return result

    def then(self, step: Callable[[Any], Any]) -> "Prepared":
        """Return this job with one more step for its result."""
        return Prepared(*self[:-1], (*self.steps, step))

    def masked_by(self, mask: np.ndarray | None) -> "Prepared":
        """Return this job of a masked array, with the mask that its result will have."""
        assert isinstance(self.source, MaskedArray)
        if isinstance(out := self.out, MaskedArray):
            return self.then(lambda _: out.set_mask(mask, self.source))
        return self.then(partial(self.source.like_it, mask=mask))

    def into(self, out: Any) -> "Prepared":
        """Return this job, to write to the argument `out`, if any, and return that."""
        return self if out is None else self.then(lambda _: out)


def has_gradient(operation: Operation, dtype: np.dtype | None, x: Any, *others: Any) -> bool:
    """Tell whether PyTorch should record a call. Otherwise `adapt` refuses what requires that."""
    if not (is_tensor(x) and any(getattr(each, "requires_grad", False) for each in (x, *others))):
        return False
    from ._arrays.pytorch import check_tensor

    check_tensor(x, "x")
    inexact = x.is_floating_point() or x.is_complex() if dtype is None else kind_of(dtype) in "fc"
    return inexact and operation.differentiable


def check_out(target: Array, source: Array, job: Job, dtype: np.dtype, masked: bool) -> None:
    """Raise unless a job's result, which may be `masked`, can be written to `target`."""
    if isinstance(target, MaskedArray) != masked:
        raise TypeError(f"out must {'' if masked else 'not '}be a MaskedArray, like the result")
    if target.place != source.place:
        error = ValueError if target.engine == source.engine else TypeError
        raise error(f"out must be in {source.place}, as x is, not in {target.place}")
    if (native(target.dtype) if target.engine == "cpu" else target.dtype) != dtype:
        raise TypeError(f"out must have the result's dtype, {dtype}, not {target.dtype}")
    if target.shape != (job.result_shape or (1,)):
        raise ValueError(
            f"out must have the result's shape, {job.result_shape}, not {target.array.shape}"
        )
    if not target.is_writable():
        raise ValueError("out must be writable, not read-only")
    if target.repeats_itself():
        raise ValueError("out must have memory of its own for each element, not broadcast strides")
