"""A node that has run before needs only to be launched again, with other addresses.

Checking and planning take several times as long as a launch, and a training step repeats them all.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from cumaccess_kernels.cpu.pool import ELEMENTS_PER_THREAD
from cumaccess_kernels.jobs import Buffers, Job

from .._arrays import Array
from .._execution import Task, results
from .._execution.launches import laid_out
from .node import Node, run, steps_of


class Memory:
    """All that an engine asks of a view in such a job."""

    __slots__ = "address", "owner"

    def __init__(self, address: int, owner: Any = None) -> None:
        self.address, self.owner = address, owner


class Replay(NamedTuple):
    """A job that is all of a node, and reads nothing but its arrays and constants."""

    job: Job
    target: int  # an index among the arrays and then the results
    operands: list[int | Memory]  # such an index, or a constant

    def buffers(self, addresses: Sequence[int]) -> Buffers:
        """Return its memory, given where each of those starts."""
        views: Any = list(map(Memory, addresses))
        operands: Any = [views[each] if type(each) is int else each for each in self.operands]
        return Buffers(views[0], views[self.target], None, operands)


def run_first(
    node: Node, arrays: Sequence[Array], targets: Sequence[Array]
) -> tuple[Sequence[Array], Replay | None]:
    """Return a node's results, and any replay for arrays with the same layouts."""
    targets = run(task := node.task(arrays), node, arrays[0], targets)
    if not _is_one_job(task, node, arrays):
        return targets, None
    launch = results.also_writing(task.launches()["main"], steps_of(task, node)[1:], targets[1:])
    places = {id(array.array): at for at, array in enumerate((*arrays, *targets))}
    operands: Any = [
        Memory(each.values.address) if each.operand.constant else places.get(id(each.values.array))
        for each in launch.operands
    ]
    job = laid_out(launch.step.job, task.source, targets[0], None, launch.operands)
    return targets, None if None in operands else Replay(job, len(arrays), operands)  # or a copy


def _is_one_job(task: Task, node: Node, arrays: Sequence[Array]) -> bool:
    call, source, inputs, size = task.call, task.source, task.inputs, math.prod(task.source.shape)
    has_checks = task.plan.overflow or inputs.times or (call.operation.check_values and arrays[1:])
    is_direct = source is arrays[0] and call.engine in (None, source.engine)
    # More work on the CPU takes threads, and memory that NumPy allocates.
    suits = size > 0 and (source.engine == "cuda" or size < ELEMENTS_PER_THREAD)
    return is_direct and suits and not (has_checks or "by" in node.names or inputs.initial)
