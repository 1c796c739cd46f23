"""Several results from one pass over the data.

Hosts build one container at a time, so a call is made for each result. The first call's jobs write
them all, and leave the others here, where the later calls find them in the same order.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from cumaccess_kernels.jobs import Bound, Operand, Scan

from .._arrays import Array
from .._operations import Operation
from .._planning import Plan, Step
from .launches import Launch, room_for


class Outputs(NamedTuple):
    """The further results of one task, which the tasks for those share."""

    steps: list[Step]
    arrays: deque[Array]

    def run(self, launch: Launch, room: Array | None) -> Array:
        """Return the next result, and compute them all if it is the first."""
        if self.arrays:
            return self.arrays.popleft()
        self.arrays.extend(room_for(step, launch.source) for step in self.steps)
        return also_writing(launch, self.steps, self.arrays).run(None, room)


def also_writing(launch: Launch, steps: Iterable[Any], arrays: Iterable[Array]) -> Launch:
    """Return a scan that also writes the results of other steps, which have its states."""
    axes = tuple(range(len(launch.source.shape)))
    outputs = (
        Bound(Operand("output", step.dtype, writes=step.job.operator), array, axes)
        for step, array in zip(steps, arrays, strict=True)
    )
    return launch._replace(operands=(*launch.operands, *outputs))


class _Passes(NamedTuple):
    operations: Sequence[Operation]
    made: list[Outputs]
    again: Iterator[Outputs] | None  # after the first pass


_passes: ContextVar[_Passes | None] = ContextVar("passes", default=None)


def for_each(operations: Sequence[Operation], call: Callable[[Operation], Any]) -> list[Any]:
    """Make a call for each of some operations, which differ only in their `finish`."""
    if len(operations) == 1:
        return [call(operations[0])]
    made: list[Outputs] = []
    found = []
    for number, operation in enumerate(operations):
        with within(_Passes(operations, made, iter(made) if number else None)):
            found.append(call(operation))
    return found


@contextmanager
def within(passes: _Passes | None) -> Iterator[None]:
    """Make the calls in this block part of some passes or, with None, of none."""
    token = _passes.set(passes)
    try:
        yield
    finally:
        _passes.reset(token)


def are_several() -> bool:
    """Tell whether a call is one of several that share their jobs."""
    return _passes.get() is not None


def outputs_for(operation: Operation, plan: Callable[[Operation], Plan]) -> Outputs | None:
    """Return the further outputs of a task that runs where its data live, if it can have any."""
    passes = _passes.get()
    if not passes or operation not in passes.operations:
        return None
    step = plan(operation).main
    if not isinstance(step.job, Scan) or step.reduces_to is not None:
        return None
    if passes.again:
        return next(passes.again)
    passes.made.append(Outputs([plan(each).main for each in passes.operations[1:]], deque()))
    return passes.made[-1]
