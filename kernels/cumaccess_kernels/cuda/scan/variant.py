"""What the kernel is compiled for, and the sizes and shared memory that follow from it."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ...compiler.tracing import Static
from ...dtypes import BOOL, bits_dtype
from ...jobs import ORDER, Operand
from ...operators import CARRY, Operator
from ...operators.words import WORD, word_count
from ..building import Resources
from ..tiling import bits
from ..tuning import ScanTuning

BATCH = 4  # the fewest steps or states that a thread takes between two loop tests
DESCRIPTOR = 8  # the bytes of a status and a word, in the look-back's tile states
_LEAST_COLUMNS = 16
_MOST_ITEMS = 128  # a streamed slab has more steps, as it must to store its final states
_TABLE = 40  # bytes of states for each thread. More would cost a multiprocessor a block.
_MOST_FLAGS = 64  # the most items with flags, which are the bits of one register

# A tile has one column ("along"), or several ("across"). If its rows are unfit for wide access but
# lie in memory without a gap, it is "packed": moved and held as one long row.
ScanForm: TypeAlias = Literal["along", "across", "packed"]


class Shared(NamedTuple):
    """Offsets in shared memory. The tile's slots come first."""

    states: int  # a table of the threads' totals, and later of the earlier tiles'
    carries: int  # a table with a state for each lane
    latest: int  # an int32 for each lane: the index in `states` of its latest inclusive prefix
    tile_number: int
    end: int


def slot_for(operator: Operator, source: np.dtype) -> np.dtype:
    """Return what holds the bits of an element in shared memory, and then those of its result."""
    return bits_dtype(max(source.itemsize, operator.dtype.itemsize))


@dataclass(frozen=True)
class CudaScanVariant(Static):
    """All that the kernel is compiled for. Shape and strides matter only through the form."""

    operator: Operator
    source: np.dtype
    exclusive: bool
    tuning: ScanTuning
    form: ScanForm
    chunk: int  # the elements in one wide load or store
    tall: bool  # whether a tile has one outer index, and several threads for each lane
    operands: tuple[Operand, ...] = ()
    summarizes: bool = False

    @property
    def has_order(self) -> bool:
        """Whether the steps are scanned in the order of an `ORDER` operand."""
        return any(operand.name == ORDER.name for operand in self.operands)

    @property
    def has_outputs(self) -> bool:
        """Whether some operands are further outputs."""
        return any(operand.writes for operand in self.operands)

    @property
    def flags(self) -> tuple[Operand, ...]:
        """The bool operands that a thread reads once for all its items, and keeps as bits."""
        arrays = (
            operand
            for operand in self.operands
            if not (operand.constant or operand.writes) and operand.name != CARRY.name
        )
        bools = (operand for operand in arrays if operand.dtype == BOOL)
        return tuple(operand for operand in bools if operand.in_scan_order or not self.has_order)

    @property
    def slot(self) -> np.dtype:
        """The dtype of a slot."""
        return slot_for(self.operator, self.source)

    @property
    def items_per_thread(self) -> int:
        """The slots for each thread."""
        most = _MOST_FLAGS if self.flags else _MOST_ITEMS
        return min(self.tuning.thread_bytes // self.slot.itemsize, most)

    @property
    def stretches(self) -> bool:
        """Whether threads take more items, to fill the slots that padded columns would have."""
        return self.form == "packed" and self.tall

    @property
    def max_items(self) -> int:
        """The most items that a thread has."""
        return min(
            self.items_per_thread << self.stretches, _MOST_FLAGS if self.flags else _MOST_ITEMS
        )

    @property
    def batch(self) -> int:
        """The steps that a thread takes between two loop tests."""
        return BATCH if self.form == "packed" else max(BATCH, self.chunk)

    @property
    def tile_bits(self) -> int:
        """The log2 of the number of slots in a tile."""
        return bits(self.tuning.threads * self.items_per_thread)

    @property
    def entry_size(self) -> int:
        """The bytes of one entry in the look-back's tile states."""
        return word_count(self.operator) * DESCRIPTOR

    @property
    def strip(self) -> int:
        """The most lanes in a tile that looks back. Each has at least two threads."""
        # The tile states have an entry for each lane of a tile. Keep them to 4% of the result.
        least_steps = max(
            25 * self.entry_size // self.operator.dtype.itemsize, 2 * self.items_per_thread
        )
        most = 1 << max(self.tile_bits - bits(least_steps), 0)
        wanted = max(self.tuning.strip // self.slot.itemsize, _LEAST_COLUMNS)
        return 1 if self.form == "along" else min(wanted, most)

    @property
    def polls(self) -> int:
        """The most earlier tiles that one thread polls."""
        room = _TABLE // (word_count(self.operator) * WORD.itemsize)
        return 1 if self.form == "along" or not self.tall else min(max(room, 2), 4)

    @property
    def shared(self) -> Shared:
        """The layout of shared memory."""
        threads, lanes = self.tuning.threads, self.strip
        state = word_count(self.operator) * WORD.itemsize
        slots = threads * self.items_per_thread * self.slot.itemsize
        sizes = slots, threads * self.polls * state, lanes * state, lanes * 4, 4
        return Shared(*accumulate(sizes))

    @property
    def resources(self) -> Resources:
        """The launch bounds and shared memory."""
        return Resources(self.tuning.threads, self.tuning.blocks, self.shared.end)
