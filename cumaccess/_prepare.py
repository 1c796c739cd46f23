"""What every call goes through, so that each error comes before any work.

First its keywords are checked, which gives a *request*. Then that is checked against the arrays,
which gives a job. Both outcomes are remembered, since checking takes longer than small work does.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial, wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from cumaccess_kernels.cuda import support
from cumaccess_kernels.dtypes import native
from cumaccess_kernels.jobs import Job

from . import _engines, _options
from ._arrays import Array, HostArray, MaskedArray, adapt
from ._checks import Engine
from ._sides import Bound

_Check = TypeVar("_Check", bound=Callable[..., Any])

_MOST_JOBS = 256
_jobs: dict[tuple[Any, ...], tuple[Job, np.dtype]] = {}  # with the dtypes of their results


def makes_requests(check: _Check) -> _Check:
    """Remember what a check of keywords returns, and settle the `engine` of each such request."""
    remembered = lru_cache(maxsize=256, typed=True)(check)

    @wraps(check)
    def request(*args: Any, **keywords: Any) -> Any:
        try:
            checked = remembered(*args, **keywords)
        except TypeError:  # an unhashable argument, or a bad dtype, whose error comes again below
            checked = None
        if checked is None:
            checked = check(*args, **keywords)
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


@dataclass(slots=True, eq=False)
class Prepared:
    """A job that has passed every check. Calling it runs it, and returns the result."""

    job: Job
    dtype: np.dtype  # of the result
    source: Array
    seeds: np.ndarray | None
    sides: tuple[Bound, ...]
    out: Array | None
    engine: Engine | None
    is_guarded: bool = False  # whether the values had to be checked too, for overflow
    steps: tuple[Callable[[Any], Any], ...] = ()  # that the result goes through
    room: Array | None = None  # for a new result, if it is not to be allocated as usual

    def __call__(self) -> Any:
        out = self.out
        target = _engines.run(
            self.job, self.dtype, self.source, self.seeds, self.sides, out, self.engine, self.room
        )
        if out:
            out.written()
        result = None if out else target.container()
        for step in self.steps:
            result = step(result)
        return result

    @property
    def nbytes(self) -> int:
        """The size of the result."""
        return math.prod(self.job.result_shape) * self.dtype.itemsize

    def place_in(self, buffer: Any, offset: int = 0) -> None:
        """Have the result of host data lie in a buffer."""
        job = self.job
        self.room = HostArray(np.ndarray(job.result_shape, self.dtype, buffer, offset, job.target))

    def then(self, step: Callable[[Any], Any]) -> "Prepared":
        """Add a step for the result, and return this job."""
        self.steps += (step,)
        return self

    def masked_by(self, mask: np.ndarray | None) -> "Prepared":
        """Add the step that gives the result for a masked array its mask, and return this job."""
        source, out = self.source, self.out  # a step that held `self` would make a cycle
        assert isinstance(source, MaskedArray)
        if isinstance(out, MaskedArray):
            return self.then(lambda _: out.set_mask(mask, source))
        return self.then(partial(source.like_it, mask=mask))


def prepare(request: Any, x: Any, axis: object, out: Any, name: str, more: Any = None) -> Prepared:
    """Return `request.checked` for the arrays `x` and `out`, to give its result or else `out`.

    `more` is its last argument, if any. Errors call `x` by `name`.
    """
    source = adapt(x, name)
    target = None if out is None else adapt(out, "out", convert=False)
    if more is not None:
        found = request.checked(source, axis, target, more)
    elif type(source) is MaskedArray or not (axis is None or type(axis) is int):  # True equals 1
        found = request.checked(source, axis, target)
    else:
        in_place = target and target.coincides_with(source)
        layout = request, axis, source.dtype, source.array.shape, source.strides, in_place
        if known := _jobs.get(layout):
            job, dtype = known
            if target:
                check_out(target, source, job, dtype, masked=False)
            found = Prepared(job, dtype, source, None, (), target, request.engine)
        else:
            found = request.checked(source, axis, target)
            _remember(layout, found)
    return found if out is None else found.then(lambda _: out)


def _remember(layout: tuple[Any, ...], found: Prepared) -> None:
    if not (found.sides or found.is_guarded):
        if len(_jobs) >= _MOST_JOBS:
            _jobs.clear()
        _jobs[layout] = found.job, found.dtype


def check_out(target: Array, source: Array, job: Job, dtype: np.dtype, masked: bool) -> None:
    """Raise unless a job's result, which may be `masked`, can be written to `target`."""
    if isinstance(target, MaskedArray) != masked:
        raise TypeError(f"out must {'' if masked else 'not '}be a MaskedArray, like the result")
    if target.place != source.place:
        error = ValueError if target.engine == source.engine else TypeError
        raise error(f"out must be in {source.place}, as x is, not in {target.place}")
    if target.dtype != dtype and (target.engine != "cpu" or native(target.dtype) != dtype):
        raise TypeError(f"out must have the result's dtype, {dtype}, not {target.dtype}")
    if target.shape != (job.result_shape or (1,)):
        raise ValueError(
            f"out must have the result's shape, {job.result_shape}, not {target.array.shape}"
        )
    if not target.is_writable():
        raise ValueError("out must be writable, not read-only")
    if target.repeats_itself():
        raise ValueError("out must have memory of its own for each element, not broadcast strides")
