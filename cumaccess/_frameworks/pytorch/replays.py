"""Run calls on plain tensors. One that has run before is only launched again.

Checking and planning take several times as long as a launch, and a training step repeats them all.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from cumaccess_kernels.cpu.pool import ELEMENTS_PER_THREAD
from cumaccess_kernels.jobs import Buffers, Job

from ..._arrays import Array
from ..._arrays.host import cpu_module
from ..._arrays.pytorch import stream_of, view_of
from ..._execution import Task, execute, results
from ..._execution.launches import laid_out
from ..._operations.gradients import DATA
from ..._planning import Call
from ..node import Node, run, steps_of

_MOST = 256


class _Memory:
    """All that an engine asks of a view in such a job."""

    __slots__ = "address", "owner"

    def __init__(self, address: int, owner: Any = None) -> None:
        self.address, self.owner = address, owner


class _Replay(NamedTuple):
    """A job that is all of a call, and reads nothing but its tensors and constants."""

    job: Job
    operands: list[int | _Memory]  # an index among the tensors and then the results, or a constant
    allocators: list[Callable[[Tensor], Tensor]]  # of the results, beside the data
    launch: Callable[[Job, Buffers], None]

    def __call__(self, tensors: Sequence[Tensor], targets: Sequence[Tensor]) -> Sequence[Tensor]:
        job, places, allocators, launch = self
        targets = targets or [allocate(tensors[0]) for allocate in allocators]
        views: Any = [_Memory(each.data_ptr()) for each in (*tensors, *targets)]
        operands: Any = [views[each] if type(each) is int else each for each in places]
        launch(job, Buffers(views[0], views[len(tensors)], None, operands))
        return targets


_replays: dict[Hashable, _Replay | None] = {}


def remember(cache: dict[Hashable, Any], key: Hashable, value: Any) -> None:
    """Add to a cache, which starts anew when it is full."""
    if len(cache) >= _MOST:
        cache.clear()
    cache[key] = value


def _layouts(tensors: Sequence[Tensor]) -> tuple[Any, ...] | None:
    """Return all that a job depends on, or None unless the tensors are just their memory."""
    found: tuple[Any, ...] = ()
    for each in tensors:
        address, size = each.data_ptr(), each.itemsize
        is_null = address <= each.storage_offset() * size
        if is_null or address % size or each.is_conj() or each.is_neg():
            return None
        found += each.dtype, each.shape, each.stride(), each.get_device()
    return found


def result_of(call: Call, x: Tensor, axis: object) -> Any:
    """Return the result of a call that has no inputs."""
    is_usual = (axis is None or type(axis) is int) and not call.operation.infers_dtypes
    if is_usual and (layouts := _layouts((x,))) and x.ndim:
        if replay := _replays.get(key := (call[:-1], axis, layouts)):
            return replay((x,), ())[0]
        if key not in _replays:
            return _first_time(key, Node(call[:-1], call.axes(axis, x.ndim), (DATA,)), [x], ())[0]
    return execute(call, x, axis)


def results_of(node: Node, tensors: Sequence[Tensor], targets: Sequence[Tensor] = ()) -> Any:
    """Return a node's results, which are new tensors unless there are some for them."""
    layouts = _layouts([*tensors, *targets])
    if replay := _replays.get(key := layouts and (node, layouts)):
        return replay(tensors, targets)
    return _first_time(key, node, tensors, targets)


def _first_time(
    key: Hashable, node: Node, tensors: Sequence[Tensor], targets: Sequence[Tensor]
) -> Sequence[Tensor]:
    task = node.task(arrays := list(map(view_of, tensors)))
    written = run(task, node, arrays[0], list(map(view_of, targets)))
    targets = targets or [each.container() for each in written]
    if key and key not in _replays:
        found = _job_of(task, node, arrays, written) if _is_one_job(task, node, arrays) else None
        allocators = [_allocator(each, tensors[0]) for each in targets]
        remember(_replays, key, found and _Replay(*found, allocators, _launcher(tensors[0].device)))
    return targets


def _is_one_job(task: Task, node: Node, arrays: Sequence[Array]) -> bool:
    call, source, inputs, size = task.call, task.source, task.inputs, math.prod(task.source.shape)
    has_checks = task.plan.overflow or inputs.times or (call.operation.check_values and arrays[1:])
    is_direct = source is arrays[0] and call.engine in (None, source.engine)
    # More work on the CPU takes threads, and memory that NumPy allocates.
    suits = size > 0 and (source.engine == "cuda" or size < ELEMENTS_PER_THREAD)
    return is_direct and suits and not (has_checks or "by" in node.names or inputs.initial)


def _job_of(
    task: Task, node: Node, arrays: Sequence[Array], written: Sequence[Array]
) -> tuple[Job, list[Any]] | None:
    """Return a task's job and a replay's operands, unless one of those was copied or cast."""
    launch = results.also_writing(task.launches()["main"], steps_of(task, node)[1:], written[1:])
    places = {id(array.array): at for at, array in enumerate((*arrays, *written))}
    operands = [
        _Memory(each.values.address) if each.operand.constant else places.get(id(each.values.array))
        for each in launch.operands
    ]
    job = laid_out(launch.step.job, task.source, written[0], None, launch.operands)
    return None if None in operands else (job, operands)


def _allocator(result: Tensor, x: Tensor) -> Callable[[Tensor], Tensor]:
    shape, strides, dtype = outline = result.shape, result.stride(), result.dtype
    if outline == (x.shape, x.stride(), x.dtype):
        return torch.empty_like  # which has no keywords to parse
    return lambda x: torch.empty_strided(shape, strides, dtype=dtype, device=x.device)


def _launcher(device: torch.device) -> Callable[[Job, Buffers], None]:
    if device.type == "cpu":
        return partial(cpu_module("engine").run, threads=1)
    from cumaccess_kernels.cuda import engine

    def scratch(size: int) -> Any:
        memory = torch.empty(size, dtype=torch.uint8, device=device)
        return _Memory(memory.data_ptr(), memory)

    index = device.index
    return lambda job, buffers: engine.run(job, buffers, stream_of(index), scratch)
