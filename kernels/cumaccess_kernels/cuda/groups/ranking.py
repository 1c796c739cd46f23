"""The kernel that sorts few keys in one launch. Each warp counts the keys before its own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import Static, traced
from ...operators import Values
from .. import primitives as gpu
from ..building import Resources
from ..tiling import WARP
from .keys import LOADS, Keys, as_integer, key_at


@dataclass(frozen=True)
class RankVariant(Static):
    """All that the kernel is compiled for."""

    key: np.dtype
    operands = ()
    resources = Resources(WARP, 32, 0)


class Outputs(NamedTuple):
    """The addresses of the operands. Positions are int32."""

    order: Values
    head: Values


def define(variant: RankVariant) -> Callable[[Keys, Outputs], None]:
    """Return the kernel as a Python function."""

    def rank_key(keys: Keys, outputs: Outputs) -> None:
        _rank(variant, keys, outputs)

    return rank_key


@traced
def _rank(variant: RankVariant, keys: Keys, outputs: Outputs) -> None:
    position, length = gpu.block_index(), keys.length.astype(np.int32)

    def read(step: Values) -> Values:
        return as_integer(key_at(variant.key, keys.address + step.astype(np.uint32) * keys.stride))

    def take(current: tuple[Values, ...]) -> tuple[Values, ...]:
        first, lower, equal = current
        steps = [first + gpu.thread_index() + WARP * load for load in range(LOADS)]
        for step, key in zip(steps, [read(np.minimum(e, length - 1)) for e in steps], strict=True):
            lower = lower + gpu.popcount(gpu.ballot((key < own) & (step < length)))
            equal = equal + gpu.popcount(gpu.ballot((key == own) & (step < position)))
        return first + WARP * LOADS, lower, equal

    own = read(position)
    _, lower, equal = gpu.repeat(lambda now: now[0] < length, take, (np.int32(0),) * 3)
    gpu.store(outputs.order + (lower + equal) * position.dtype.itemsize, [position])
    gpu.store(outputs.head + (lower + equal), [(equal == 0).astype(np.uint8)])
