"""What the kernels are compiled for, and the shared memory that follows from it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ...compiler.tracing import Static
from ...dtypes import bits_dtype
from ...jobs import ORDER, Operand, Search, has
from ...layout import ceil_div
from ...operators import Operator, Values
from ...operators.words import WORD
from ..building import Resources

# How a thread finds the middle of its windows. A "short" window has none. A "near" one takes it
# from a tile that overlaps the one before, and a "marching" one from its block's earlier turns.
# A "far" one and a "searched" one ask the "pyramid".
WindowForm: TypeAlias = Literal["short", "near", "marching", "far", "searched", "pyramid"]
# Which threads are neighbours: those of one lane, of one step, or of short lanes with no gaps.
Arrangement: TypeAlias = Literal["along", "across", "packed"]


class Tiling(NamedTuple):
    """How a piece is cut. A tile is a stretch of one lane, and a block takes `columns` of them.

    Lanes go in bands, each of which takes all its first tiles, then its second, and so on.
    """

    rows: Values  # the threads of a tile
    columns: Values
    band: Values  # lanes
    depth: Values  # tiles in a lane
    first: Values  # the step at which a lane's first tile starts, which may be negative
    pitch: Values  # the steps from one tile to the next
    overlap: Values  # the rows that have no results, since the tile before has them
    # A marching block has `overlap` turns before its first result or, at a lane's start, `first`.


@dataclass(frozen=True)
class CudaWindowVariant(Static):
    """All that a kernel is compiled for."""

    operator: Operator
    source: np.dtype
    operands: tuple[Operand, ...]
    search: Search | None
    form: WindowForm
    arrangement: Arrangement
    items: int  # the steps of a thread. An odd number has no conflicts in shared memory.
    batch: int  # of those, for which it holds states at once
    index: np.dtype  # holds every step
    threads: int
    blocks: int
    history: int = 0  # the turns that a marching block remembers, unless its windows are short
    ring: int = 0  # the rows of elements that it keeps too, so as not to read them again
    # The rest only save instructions.
    columns: int = 0  # as in the tiling, if the tiles overlap and so have all the threads there are
    length: int = 0  # of packed lanes that are so short that they are its items, from step 0
    dense: bool = False  # whether steps are adjacent in the source and in the target
    padded: bool = False  # whether a NaN is as good as no element, so that it can stand for none

    @property
    def slot(self) -> np.dtype:
        """What holds the bits of an element in shared memory, and then those of its result."""
        return bits_dtype(max(self.source.itemsize, self.operator.dtype.itemsize, WORD.itemsize))

    @property
    def folds_wide(self) -> bool:
        """Whether it builds a pyramid from elements that wide loads can take."""
        return self.form == "pyramid" and self.dense and not has(self.operands, ORDER)

    @property
    def stage_size(self) -> int:
        """The bytes of a slot for each step of each thread."""
        return self.threads * (self.items | 1) * self.slot.itemsize

    @property
    def table_size(self) -> int:
        """The bytes of a state for each thread."""
        return self.threads * sum(max(each.itemsize, 4) for each in self.operator.identity)

    @property
    def tables(self) -> int:
        """Where the tables start, after the stages."""
        return self.stage_size * {"pyramid": 0, "marching": 0, "far": 2}.get(self.form, 1)

    @property
    def table_count(self) -> int:
        """How many tables there are."""
        if self.form != "marching":
            return {"short": 0, "pyramid": 1, "near": 2}.get(self.form, 3)
        return self.history and 2 + self.history + self.total_tables

    @property
    def total_tables(self) -> int:
        """How many of them hold the totals of a marching block's turns."""
        return ceil_div(self.history * self.columns, self.threads)

    @property
    def resources(self) -> Resources:
        """The launch bounds and shared memory. Teams also share the ends of their middles."""
        ends = 2 * self.threads * self.index.itemsize * (self.form in ("far", "searched"))
        ring = self.ring * self.columns * self.slot.itemsize
        size = self.tables + self.table_count * self.table_size + ends + ring
        return Resources(self.threads, self.blocks, size)
