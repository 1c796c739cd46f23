"""What the kernel is compiled for, and the sizes and shared memory that follow from it."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, NamedTuple, TypeAlias

from ....dtypes import BOOL
from ....jobs import Operand
from ....operators import CARRY
from ....operators.words import WORD, word_count
from ...building import Resources
from ...tiling import WIDEST, bits
from ...tuning import ScanTuning
from ..variant import BATCH, CudaScanVariant, Plane

_LEAST_COLUMNS = 16
_MOST_ITEMS = 128  # a streamed slab has more steps, as it must to store its final states
_TABLE = 40  # bytes of states for each thread. More would cost a multiprocessor a block.
_MOST_FLAGS = 64  # the most items with flags, which are the bits of one register

# A tile has one column ("along"), or several ("across"). If its rows are unfit for wide access but
# lie in memory without a gap, it is "packed": moved and held as one long row.
ScanForm: TypeAlias = Literal["along", "across", "packed"]


class Shared(NamedTuple):
    """Offsets in shared memory. The planes come first."""

    states: int  # a table of the threads' totals, and later of the earlier tiles'
    carries: int  # a table with a state for each lane
    latest: int  # an int32 for each lane: the index in `states` of its latest inclusive prefix
    tile_number: int
    end: int


@dataclass(frozen=True)
class TiledScanVariant(CudaScanVariant):
    """Shape and strides matter only through a few choices."""

    tuning: ScanTuning
    form: ScanForm
    most_chunk: int  # a limit for `chunk`, where rows or lanes end early
    unroll: int  # the states between two loop tests, and the fewest steps
    tall: bool = False  # whether a tile has one outer index, and several threads for each lane

    @property
    def chunk(self) -> int:
        """The elements in one wide load or store."""
        return min(self.most_chunk, *(WIDEST // plane.slot.itemsize for plane in self.planes))

    def start_of(self, plane: Plane) -> int:
        """Return a plane's offset in shared memory."""
        earlier = self.planes[: self.planes.index(plane)]
        return sum(each.slot.itemsize for each in earlier) << self.tile_bits

    @property
    def flags(self) -> tuple[Operand, ...]:
        arrays = (
            operand
            for index, operand in enumerate(self.operands)
            if not (operand.constant or operand.writes or index in self.per_lane)
            and operand.name != CARRY.name
        )
        bools = (operand for operand in arrays if operand.dtype == BOOL)
        return tuple(operand for operand in bools if operand.in_scan_order or not self.has_order)

    @property
    def items_per_thread(self) -> int:
        """The slots for each thread, in each plane."""
        most = _MOST_FLAGS if self.flags else _MOST_ITEMS
        return min(max(self.tuning.thread_bytes >> bits(self.slot_bytes), 1), most)

    @property
    def stretches(self) -> bool:
        """Whether threads take more items, to fill the slots that padded columns would have."""
        return self.form == "packed" and self.tall

    @property
    def max_items(self) -> int:
        return min(
            self.items_per_thread << self.stretches, _MOST_FLAGS if self.flags else _MOST_ITEMS
        )

    @property
    def batch(self) -> int:
        return BATCH if self.form == "packed" else max(self.unroll, self.chunk)

    @property
    def tile_bits(self) -> int:
        """The log2 of the number of slots in a tile."""
        return bits(self.tuning.threads * self.items_per_thread)

    @property
    def strip(self) -> int:
        """The most lanes in a tile that looks back. Each has at least two threads."""
        # The tile states have an entry for each lane of a tile. Keep them to 4% of the results.
        # Tiles with several planes have fewer slots, and take nearly 5% to have rows as wide.
        # Half precision and backward passes take 10%, or they would be up to a quarter slower.
        written = sum(array.dtype.itemsize for array in self.arrays if array.writes)
        times = 25 if not self.staged else 10 if written == 2 or self.lags else 21
        least_steps = max(times * self.entry_size // written, 2 * self.items_per_thread)
        most = 1 << max(self.tile_bits - bits(least_steps), 0)
        wanted = max(self.tuning.strip // self.planes[0].slot.itemsize, _LEAST_COLUMNS)
        return 1 if self.form == "along" else min(wanted, most)

    @property
    def polls(self) -> int:
        """The most earlier tiles that one thread polls."""
        room = _TABLE // (word_count(self.operator) * WORD.itemsize)
        return 1 if self.form == "along" or not self.tall else min(max(room, self.tuning.polls), 4)

    @property
    def shared(self) -> Shared:
        """The layout of shared memory."""
        threads, lanes = self.tuning.threads, self.strip
        state = word_count(self.operator) * WORD.itemsize
        slots = self.slot_bytes << self.tile_bits
        sizes = slots, threads * self.polls * state, lanes * state, lanes * 4, 4
        return Shared(*accumulate(sizes))

    @property
    def resources(self) -> Resources:
        """The launch bounds and shared memory."""
        return Resources(self.tuning.threads, self.tuning.blocks, self.shared.end)
