"""Run a node on the memory that XLA lends to a callback."""

from typing import Any

from ..._arrays.dlpack import address_in
from ..._arrays.host import cpu_module
from ..._arrays.jax import adapt_buffer
from ..node import Node
from ..replays import Replay, run_first


class Callback:
    """One node in one compiled program, whose arrays have the same layouts at each run."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.replay: Replay | None = None

    def __call__(self, context: Any, targets: list[Any], *arrays: Any) -> None:
        """Compute the results or, on a GPU, queue that on XLA's stream."""
        if self.replay is None:
            given = [[adapt_buffer(each, context) for each in side] for side in (arrays, targets)]
            self.is_on_gpu = given[0][0].engine == "cuda"
            _, self.replay = run_first(self.node, *given)
            return
        buffers = self.replay.buffers([*map(address_in, (*arrays, *targets))])
        if not self.is_on_gpu:
            cpu_module("engine").run(self.replay.job, buffers, 1)
            return
        from cumaccess_kernels.cuda import driver, engine

        stream = driver.Stream(arrays[0].__dlpack_device__()[1], context.stream)
        scratch: list[Any] = []  # which is freed once the work is queued

        def allocate(size: int) -> Any:
            scratch.append(driver.PooledMemory(stream, size))
            return scratch[-1]

        engine.run(self.replay.job, buffers, stream, allocate)
