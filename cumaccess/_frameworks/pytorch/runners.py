"""Run a node on the memory of plain tensors."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from cumaccess_kernels.jobs import Buffers, Job

from ..._arrays.host import cpu_module
from ..._arrays.pytorch import stream_of, view_of
from ..node import Node
from ..replays import Memory, Replay, run_first

_MOST = 256


def remember(cache: dict[Hashable, Any], key: Hashable, value: Any) -> None:
    """Add to a cache, which starts anew when it is full."""
    if len(cache) >= _MOST:
        cache.clear()
    cache[key] = value


class Runner:
    """Runs a node on tensors of one `signature`."""

    def __init__(self, node: Node, repeats: bool) -> None:
        self.node, self.repeats = node, repeats
        self.replay: Replay | None = None

    def __call__(self, tensors: Sequence[Tensor], targets: Sequence[Tensor] = ()) -> list[Tensor]:
        """Return the results. Until it has a `replay`, it may be given tensors for them."""
        if self.replay is None:
            return self._in_full(tensors, targets)
        x = tensors[0]
        found = [allocate(x) for allocate in self.allocators]
        buffers = self.replay.buffers([each.data_ptr() for each in (*tensors, *found)])
        self.launch(self.replay.job, buffers)
        return found

    def _in_full(self, tensors: Sequence[Tensor], targets: Sequence[Tensor]) -> list[Tensor]:
        written, replay = run_first(self.node, *([*map(view_of, e)] for e in (tensors, targets)))
        found = list(targets) or [each.container() for each in written]
        if replay and self.repeats:
            self.allocators = [_allocator(each, tensors[0]) for each in found]
            self.launch, self.replay = _launcher(tensors[0].device), replay
        return found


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
        return Memory(memory.data_ptr(), memory)

    index = device.index
    return lambda job, buffers: engine.run(job, buffers, stream_of(index), scratch)
