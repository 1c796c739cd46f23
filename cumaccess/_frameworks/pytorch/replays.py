"""Run calls on plain tensors. On a GPU, one that has run before is only launched again.

Checking and planning take several times as long as a launch, and a training step repeats them all.
"""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from cumaccess_kernels.jobs import Buffers, Job

from ..._arrays import Array
from ..._arrays.pytorch import stream_of, view_of
from ..._execution import Task, execute, results
from ..._execution.launches import laid_out
from ..._operations.gradients import DATA
from ..._planning import Call
from ..node import Node, run, steps_of

_MOST = 256


class _Memory(NamedTuple):
    """All that the engine asks of a view in such a job."""

    address: int
    owner: Any = None


class _Replay(NamedTuple):
    """A job that is all of a call, and reads nothing but its tensors and constants."""

    job: Job
    operands: list[int | _Memory]  # an index among the tensors and then the results, or a constant
    results: list[tuple[torch.Size, tuple[int, ...], torch.dtype]]
    engine: Any

    def __call__(self, tensors: Sequence[Tensor], targets: Sequence[Tensor]) -> Sequence[Tensor]:
        device = tensors[0].device
        targets = targets or [
            torch.empty_strided(shape, strides, dtype=dtype, device=device)
            for shape, strides, dtype in self.results
        ]
        views: Any = [_Memory(each.data_ptr()) for each in (*tensors, *targets)]
        operands: Any = tuple(
            [views[each] if type(each) is int else each for each in self.operands]
        )

        def scratch(size: int) -> _Memory:
            memory = torch.empty(size, dtype=torch.uint8, device=device)
            return _Memory(memory.data_ptr(), memory)

        buffers = Buffers(views[0], views[len(tensors)], None, operands)
        self.engine.run(self.job, buffers, stream_of(device.index), scratch)
        return targets


_replays: dict[Hashable, _Replay | None] = {}


def _layouts(tensors: Sequence[Tensor]) -> tuple[Any, ...] | None:
    """Return all that a job depends on, or None unless the tensors are just their memory."""
    found: tuple[Any, ...] = ()
    for each in tensors:
        offset = each.storage_offset() * each.itemsize  # which a null address would show
        if not each.is_cuda or each.is_conj() or each.is_neg() or each.data_ptr() <= offset:
            return None
        if each.data_ptr() % each.itemsize:
            return None
        found += each.dtype, each.shape, each.stride(), each.get_device()
    return found


def result_of(call: Call, x: Tensor, axis: object) -> Any:
    """Return the result of a call that has no inputs."""
    is_usual = (axis is None or type(axis) is int) and not call.operation.infers_dtypes
    if not (is_usual and (layouts := _layouts([x])) and x.ndim):
        return execute(call, x, axis)
    if replay := _replays.get(key := (call[:-1], axis, layouts)):
        return replay([x], ())[0]
    node = Node(call[:-1], call.axes(axis, x.ndim), (DATA,))
    return _first_time(key, node, [x], ())[0]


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
        if len(_replays) >= _MOST:
            _replays.clear()
        _replays[key] = _replay_for(task, node, arrays, written, targets)
    return targets


def _replay_for(
    task: Task,
    node: Node,
    arrays: Sequence[Array],
    written: Sequence[Array],
    targets: Sequence[Tensor],
) -> _Replay | None:
    call, source, inputs = task.call, task.source, task.inputs
    has_checks = task.plan.overflow or inputs.times or (call.operation.check_values and arrays[1:])
    is_direct = source is arrays[0] and call.engine != "cpu" and 0 not in source.shape
    if has_checks or "by" in node.names or inputs.initial or not is_direct:
        return None
    launch = results.also_writing(task.launches()["main"], steps_of(task, node)[1:], written[1:])
    places = {id(array): at for at, array in enumerate((*arrays, *written))}
    operands: Any = [
        _Memory(each.values.address) if each.operand.constant else places.get(id(each.values))
        for each in launch.operands
    ]
    if None in operands:  # one was copied or cast
        return None
    from cumaccess_kernels.cuda import engine

    job = laid_out(launch.step.job, source, written[0], None, launch.operands)
    return _Replay(job, operands, [(e.shape, e.stride(), e.dtype) for e in targets], engine)
