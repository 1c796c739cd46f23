"""Run a node on the memory that XLA lends to a callback."""

from typing import Any

from ..._arrays.dlpack import address_in
from ..._arrays.jax import adapt_buffer
from ..._arrays.producers import ON_HOST
from ..node import Node
from ..replays import Replay, run_first


class Callback:
    """One node in one compiled program, whose arrays have the same layouts at each run."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.replays: dict[tuple[int, int], Replay | None] = {}  # a program may span devices

    def __call__(self, context: Any, targets: list[Any], *arrays: Any) -> None:
        """Compute the results or, on a GPU, queue that on XLA's stream."""
        kind, device = place = arrays[0].__dlpack_device__()
        if (replay := self.replays.get(place)) is None:
            given = [[adapt_buffer(each, context) for each in side] for side in (arrays, targets)]
            _, self.replays[place] = run_first(self.node, *given)
            return
        addresses = [*map(address_in, (*arrays, *targets))]
        if kind in ON_HOST:
            replay(addresses)
            return
        from cumaccess_kernels.cuda.driver import PooledMemory, Stream

        scratch: list[Any] = []  # which is freed once the work is queued

        def allocate(size: int) -> Any:
            scratch.append(PooledMemory(Stream(device, context.stream), size))
            return scratch[-1]

        replay(addresses, context.stream, allocate)
