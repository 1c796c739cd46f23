"""Run a node on the memory of plain tensors."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ..._arrays.pytorch import current_stream, view_of
from ..node import Node
from ..replays import Memory, Replay, run_first


class Runner:
    """Runs a node on tensors of one `signature`."""

    def __init__(self, node: Node, repeats: bool) -> None:
        self.node, self.repeats = node, repeats
        self.replay: Replay | None = None

    def __call__(self, tensors: Sequence[Tensor], targets: Sequence[Tensor] = ()) -> list[Tensor]:
        """Return the results. Until it has a `replay`, it may be given tensors for them."""
        if self.replay is None:
            return self._in_full(tensors, targets)
        x, device = tensors[0], self.device
        found = [allocate(x) for allocate in self.allocators]
        addresses = [*map(Tensor.data_ptr, tensors), *map(Tensor.data_ptr, found)]
        if device < 0:
            self.replay(addresses)
        else:
            self.replay(addresses, current_stream(device), self._scratch)
        return found

    def _scratch(self, size: int) -> Memory:
        memory = torch.empty(size, dtype=torch.uint8, device=self.device)
        return Memory(memory.data_ptr(), memory)

    def _in_full(self, tensors: Sequence[Tensor], targets: Sequence[Tensor]) -> list[Tensor]:
        written, replay = run_first(self.node, *([*map(view_of, e)] for e in (tensors, targets)))
        found = list(targets) or [each.container() for each in written]
        if replay and self.repeats:
            self.allocators = [_allocator(each, tensors[0]) for each in found]
            self.device, self.replay = tensors[0].get_device(), replay
        return found


def _allocator(result: Tensor, x: Tensor) -> Callable[[Tensor], Tensor]:
    shape, strides, dtype = outline = result.shape, result.stride(), result.dtype
    if outline == (x.shape, x.stride(), x.dtype):
        return torch.empty_like  # which has no keywords to parse
    return lambda x: torch.empty_strided(shape, strides, dtype=dtype, device=x.device)
