"""What tiles publish in global memory, for the later tiles of their lanes.

It starts as zeros (INVALID): a tile counter, then an entry for each tile and lane. Each 64-bit
descriptor of an entry holds a status and one word of the state, so no fence is needed: an entry is
complete when all its statuses agree.
"""

from typing import NamedTuple

import numpy as np

from ...operators import Operator, State, Values
from ...operators.words import WORD, from_words, to_words, word_count
from .. import primitives as gpu

INVALID, PARTIAL, INCLUSIVE = np.arange(3, dtype=WORD)
HEADER = 128  # keeps the counter in a cache line of its own
DESCRIPTOR = 8  # bytes


class TileStates(NamedTuple):
    """Where a launch leaves states."""

    address: Values
    # The bytes from a lane's seed to its final state, or 0 for none. Only the tiled kernel stores
    # one, for lanes that span several threads and are whole batches long.
    final_offset: Values


def locate_entry(
    operator: Operator, states: Values, entries: Values, index: Values
) -> list[Values]:
    """Return the address of each descriptor of one of so many entries."""
    words = range(word_count(operator))
    return [states + HEADER + (word * entries + index) * DESCRIPTOR for word in words]


def publish(operator: Operator, entry: list[Values], status: Values, state: State) -> None:
    """Write a state to an entry."""
    for each, word in zip(entry, to_words(operator.normalize(state)), strict=True):
        gpu.store_relaxed(each, np.uint64(1 << 32) * status.astype(np.uint64) | word)


def decode(operator: Operator, descriptors: list[Values]) -> tuple[Values, State]:
    """Return an entry's status and state."""
    status, *others = ((each >> np.uint64(32)).astype(WORD) for each in descriptors)
    for other in others:
        status = np.where(other == status, status, INVALID)
    return status, from_words(operator, [each.astype(WORD) for each in descriptors])
