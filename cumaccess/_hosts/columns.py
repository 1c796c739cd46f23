"""A host's columns on their way to the kernels. Those of one call share memory and threads."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np

from cumaccess_kernels.cpu import pool
from cumaccess_kernels.dtypes import kind_of
from cumaccess_kernels.layout import ceil_div

from .. import _options
from .._chunked import Context
from .._chunked.driver import run_chunk
from .._chunked.fitting import widened
from .._execution import Task, prepare
from .._execution.tasks import refuse_overflow
from .._operations import Operation, Rules
from .._operations.rounding import exactly
from .._operations.setup import Nan
from .._planning import Call

Numbers: TypeAlias = tuple[np.ndarray, np.ndarray | None]  # data, and where they are missing

_ALIGNMENT = 16  # bytes, as NumPy's own allocations have


class Column:
    """How a dtype meets the kernels: as NumPy data, and perhaps a mask. This is NumPy's own."""

    masked = False
    encodes = False  # whether the data are codes or counts, and not the values that users see

    def __init__(self, dtype: np.dtype) -> None:
        self.dtype = dtype  # of the data

    def for_operation(self, operation: Operation) -> "Column":
        """Return the way to the kernels that suits an operation best."""
        return self

    def takes(self, operation: Operation) -> bool:
        """Tell whether the kernels do this. If not, the host's own method does, or refuses."""
        return kind_of(self.dtype) in operation.kinds

    def adjusted(self, call: Call) -> Call:
        """Return a call with the host's result dtype and rules."""
        return call

    def numbers(self, values: Any) -> Numbers:
        """Return an array's data and mask, which are its own memory if possible."""
        return values, None

    def is_copied(self, values: Any) -> bool:
        """Tell whether `numbers` has to copy the data."""
        return False

    def place(self, task: Task) -> None:
        """Choose the memory for a result, if NumPy is not to allocate it."""

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> Any:
        """Return a result as the host holds it."""
        return data


class Pending:
    """A checked call on an array, which may be a chunk. Calling it returns any result wanted."""

    culprit = ""  # what its errors are to name

    def __init__(
        self,
        call: Call,
        x: Any,
        axis: Any,
        context: Context | None = None,
        out: Any = None,
        name: str = "x",
    ) -> None:
        self.task = prepare(call, x, axis, out, name, is_chunk=context is not None)
        if context and call.operation.infers_dtypes and (wider := widened(self.task, context)):
            self.task = prepare(wider, x, axis, out, name, is_chunk=True)
        self.plan, self.context = self.task.plan, context
        self.finishes: list[Callable[[Any], Any]] = []

    def then(self, finish: Callable[[Any], Any]) -> "Pending":
        """Add a function for the result to go through, and return this."""
        self.finishes.append(finish)
        return self

    def __call__(self) -> Any:
        try:
            result = run_chunk(self.task, self.context) if self.context else self.task()
            for finish in self.finishes if result is not None else ():
                result = finish(result)
        except (TypeError, ValueError) as error:
            if self.culprit:
                blame(error, self.culprit)
            raise
        return result


def blame(error: Exception, culprit: str) -> None:
    """Make an error name the column or variable at fault."""
    error.args = (f"{culprit}: {error}",)


def blaming(culprit: str, work: Callable[..., Any], *arguments: Any) -> Any:
    """Return what some work does, or have its error name the culprit."""
    try:
        return work(*arguments)
    except (TypeError, ValueError) as error:
        blame(error, culprit)
        raise


def masked(data: np.ndarray, mask: np.ndarray | None) -> np.ma.MaskedArray:
    """Return a column's data as a masked array, even if nothing is missing."""
    return np.ma.MaskedArray(data, np.ma.nomask if mask is None else mask)


def unmasked(result: np.ndarray) -> Numbers:
    """Return a result's data and its mask, if it has one."""
    if type(result) is np.ndarray:
        return result, None
    mask = np.ma.getmask(result)
    return np.asarray(result), mask if isinstance(mask, np.ndarray) else None


def with_nan_as(call: Call, nan: Nan) -> Call:
    """Return a call on a column that has a mask, beside which NaN is a value.

    pandas skips it all the same in windows and positions, and so do users' operators there.
    """
    operation, rules = call.operation, call.rules
    is_skipped = operation.family or operation.locates or operation.infers_dtypes
    if is_skipped and not rules.only_nulls:
        return call
    return call._replace(rules=Rules(rules.overflow, nan, rules.only_nulls))


def keeps_dtype(call: Call, is_masked: bool = False) -> bool:
    """Tell whether a result needs no other dtype to be missing, and so may replace its data."""
    operation = call.operation
    return not (operation.has_window or operation.infers_dtypes) and (
        is_masked or not lacks_keys(call)
    )


def lacks_keys(call: Call) -> bool:
    """Tell whether a key is missing, which changes the result's dtype."""
    return "by" in call.inputs and call.inputs["by"].factorized.null_keys is not None


def check_rounded(call: Call, extremes: Sequence[Any], dtype: np.dtype) -> None:
    """Raise if rounded integers would wrap. Rounding is monotone, so their extremes tell."""
    limits, own = np.iinfo(dtype), call.parameters
    decimals = max(own["decimals"], -len(str(limits.max)) - 1)  # beyond which nothing changes
    rounded = [exactly(each, own["mode"], decimals) for each in extremes if each is not None]
    wraps = np.array([not limits.min <= each <= limits.max for each in rounded])
    refuse_overflow(wraps, call.rules, call.name, dtype)


def with_nulls(operation: Operation, result: np.ndarray) -> Numbers:
    """Return positions or counts as int64, with a mask in place of their -1 or NaN."""
    if operation.locates:
        return result, result < 0
    if result.dtype.kind != "f":
        return result, None
    mask = np.isnan(result)
    return np.where(mask, 0, result).astype(np.int64), mask


def run_all(parts: list[Any]) -> list[Any]:
    """Return a list with all that is pending in it replaced by its result."""
    if len(parts) == 1:
        return [parts[0]()] if isinstance(parts[0], Pending) else parts
    done = iter(_run([part for part in parts if isinstance(part, Pending)]))
    return [next(done) if isinstance(part, Pending) else part for part in parts]


def _run(pending: list[Pending]) -> list[Any]:
    tasks = [each.task for each in pending]
    sizes = [math.prod(task.source.shape) for task in tasks]
    if len(tasks) == 1 or _is_small(sizes):
        return [each() for each in pending]
    if not (context := pending[0].context) or context.writes_output:
        _allocate_together([task for task in tasks if not (task.target or task.room)])
    return call_all(pending, sizes, [task.call.engine != "cuda" for task in tasks])


def _is_small(sizes: list[int]) -> bool:
    return sum(sizes) <= 2 * pool.ELEMENTS_PER_THREAD


def call_all(calls: Sequence[Callable[[], Any]], sizes: list[int], free: list[bool]) -> list[Any]:
    """Return the results of calls on so many elements. Those that are `free` may leave this thread.

    Where many are of a like size, a thread for each beats sharing every one among the threads.
    """
    threads, total = _options.threads(), sum(sizes)
    # Below the lower bound, threads would mostly wait for each other's Python.
    alone = [i for i, size in enumerate(sizes) if free[i] and 1 << 16 <= size <= total // threads]
    results = {}

    def call_alone(index: int) -> None:
        with _options.few_threads(1):
            results[index] = calls[index]()

    if len(alone) >= threads and not _is_small(sizes):
        pool.run((partial(call_alone, index) for index in alone), threads)
    return [results[i] if i in results else call() for i, call in enumerate(calls)]


def _allocate_together(tasks: list[Task]) -> None:
    """Place the results of some tasks in one allocation.

    That gets huge pages. Small allocations get few or none, and their page faults can take longer
    than the work.
    """
    sizes = (_ALIGNMENT * ceil_div(task.nbytes, _ALIGNMENT) for task in tasks)
    *offsets, end = accumulate(sizes, initial=0)
    memory = np.empty(end, np.uint8)
    for task, offset in zip(tasks, offsets, strict=True):
        task.place_in(memory, offset)
