"""What the kernel is compiled for, and the sizes and shared memory that follow from it."""

from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import Static
from ...dtypes import bits_dtype
from ...jobs import Side
from ...operators import Operator
from ...operators.words import WORD, word_count
from ..building import Resources
from ..tiling import WIDEST, bits
from .tuning import Tuning

BATCH_BITS = 2  # a thread scans this many steps (as a power of two) between two loop tests
BATCH = 1 << BATCH_BITS
CELL = 8  # bytes for a flag and a word on the look-back's board


class Shared(NamedTuple):
    """Offsets in shared memory. The tile's slots come first."""

    states: int  # a table of the segments' totals, and later of the earlier tiles'
    carries: int  # a table with a state for each lane
    latest: int  # an int32 for each lane: where in `states` its latest known prefix is
    ticket: int
    end: int


@dataclass(frozen=True)
class Variant(Static):
    """All that the kernel is compiled for. The array's shape and strides are not among it."""

    operator: Operator
    source: np.dtype
    exclusive: bool
    tuning: Tuning
    sides: tuple[Side, ...] = ()
    summarizes: bool = False

    @property
    def has_order(self) -> bool:
        """Whether the steps are taken in another order than they lie in."""
        return any(side.name == "order" for side in self.sides)

    @property
    def slot(self) -> np.dtype:
        """What holds the bits of an element in shared memory, and then those of its result."""
        return bits_dtype(max(4, self.source.itemsize, self.operator.dtype.itemsize))

    @property
    def items(self) -> int:
        """The slots for each thread."""
        return self.tuning.share // self.slot.itemsize

    @property
    def tile_bits(self) -> int:
        """The exponent of the number of slots in a tile."""
        return bits(self.tuning.threads * self.items)

    @property
    def chunk(self) -> int:
        """The elements in one wide load or store."""
        return WIDEST // self.slot.itemsize

    @property
    def entry_size(self) -> int:
        """The bytes that a state takes on the look-back's board."""
        return word_count(self.operator) * CELL

    @property
    def shared(self) -> Shared:
        """The plan of shared memory."""
        threads, lanes = self.tuning.threads, self.tuning.strip
        state = word_count(self.operator) * WORD.itemsize
        slots = threads * (self.items + 1) * self.slot.itemsize
        sizes = slots, threads * self.tuning.polls * state, lanes * state, lanes * 4, 4
        return Shared(*accumulate(sizes))

    @property
    def resources(self) -> Resources:
        """What a block takes."""
        return Resources(self.tuning.threads, self.tuning.blocks, self.shared.end)
