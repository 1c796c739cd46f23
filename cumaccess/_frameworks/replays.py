"""A node that has run before needs only to be launched again, with other addresses.

Checking and planning take several times as long as a launch, and a training step repeats them all.
"""

import math
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, TypeAlias

from cumaccess_kernels.cpu.pool import ELEMENTS_PER_THREAD
from cumaccess_kernels.jobs import Buffers, Job, Scan
from cumaccess_kernels.layout import OPERANDS, SOURCE, TARGET

from .._arrays import Array
from .._arrays.host import cpu_module
from .._execution import Task, results
from .._execution.launches import Launch, laid_out, room_for
from .node import Node


class Memory:
    """All that an engine asks of a view in such a job."""

    __slots__ = "address", "owner"

    def __init__(self, address: int, owner: Any = None) -> None:
        self.address, self.owner = address, owner


# Runs a node again, given the addresses of its arrays and then of its results, which are aligned as
# before. On a GPU it also takes the handle of a stream, and a `Scratch`.
Replay: TypeAlias = Callable[..., None]


def _replay(job: Job, origins_of: Callable[[list[int]], Any], first: list[int], x: Any) -> Replay:
    if x.engine == "cpu":
        return lambda at: cpu_module("engine").run(job, _buffers(origins_of(at)), 1)
    from cumaccess_kernels.cuda import driver, engine
    from cumaccess_kernels.cuda.scan import plan

    device = x.stream.device
    with x.stream:
        queue = type(job) is Scan and plan.bind(job, origins_of(first), device)

    def replay(addresses: list[int], handle: int, scratch: Any) -> None:
        if queue and driver.is_current(device):
            queue(origins_of(addresses), driver.Stream(device, handle), scratch)
        else:
            engine.run(job, _buffers(origins_of(addresses)), driver.Stream(device, handle), scratch)

    return replay


def _buffers(origins: Sequence[int]) -> Buffers:
    views: Any = list(map(Memory, origins))
    return Buffers(views[SOURCE], views[TARGET], None, views[OPERANDS:])


def run_first(
    node: Node, arrays: Sequence[Array], targets: Sequence[Array]
) -> tuple[Sequence[Array], Replay | None]:
    """Return a node's results, and any replay for arrays with the same layouts.

    The results are new arrays unless there are `targets`.
    """
    task, source = node.task(arrays), arrays[0]
    steps, launches = [plan.main for plan in node.plans_of(task)], task.launches()
    targets = targets or [room_for(step, source) for step in steps]
    launch = launches["main"] = results.also_writing(launches["main"], steps[1:], targets[1:])
    task.fill(targets[0] if task.source is source else targets[0].flipped(*node.axes), launches)
    return targets, _replay_of(launch, arrays, targets) if _is_one_job(task, node, arrays) else None


def _replay_of(launch: Launch, arrays: Sequence[Array], targets: Sequence[Array]) -> Replay | None:
    """Return a launch as a replay, if it reads only constants and the node's own arrays."""
    every, constants, places = (*arrays, *targets), [0], []
    known = {id(array.array): at for at, array in enumerate(every)}
    for operand, values, _ in launch.operands:
        if operand.constant:
            constants.append(values.address)
        elif id(values.array) not in known:  # it was copied or cast
            return None
        places.append(
            len(every) + len(constants) - 1 if operand.constant else known[id(values.array)]
        )
    pick = itemgetter(0, len(arrays), len(every), len(every), *places)  # no seeds, and position 0
    job = laid_out(launch.step.job, launch.source, targets[0], None, launch.operands)
    first = [each.address for each in every]
    return _replay(job, lambda at: pick(at + constants), first, launch.source)


def _is_one_job(task: Task, node: Node, arrays: Sequence[Array]) -> bool:
    """Tell whether one launch on the node's own memory is all that a task does."""
    call, source, inputs, size = task.call, task.source, task.inputs, math.prod(task.source.shape)
    has_checks = task.plan.overflow or inputs.times or (call.operation.check_values and arrays[1:])
    is_direct = source is arrays[0] and call.engine in (None, source.engine)
    # More work on the CPU takes threads, and memory that NumPy allocates.
    suits = size > 0 and (source.engine == "cuda" or size < ELEMENTS_PER_THREAD)
    return is_direct and suits and not (has_checks or "by" in node.names or inputs.initial)
