"""What both scan kernels are compiled for: the job, and which arrays go through shared memory."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import Static
from ...dtypes import bits_dtype
from ...jobs import ORDER, Operand, Scan, has
from ...layout import OPERANDS, SOURCE, TARGET, Piece
from ...operators import CARRY, Operator
from ...operators.words import word_count
from .tile_states import DESCRIPTOR

BATCH = 4  # the fewest steps or states that a thread takes between two loop tests


class Staged(NamedTuple):
    """An array that moves through shared memory."""

    which: int  # in `Piece.arrays`
    dtype: np.dtype
    writes: Operator | None = None


class Plane(NamedTuple):
    """A slot in shared memory for each element of a tile. It holds an input, and then a result."""

    read: Staged | None
    written: Staged | None

    @property
    def slot(self) -> np.dtype:
        """The dtype of a slot."""
        return bits_dtype(max(each.dtype.itemsize for each in self if each))


def split_inputs(job: Scan, piece: Piece) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return the indices of the arrays that a job reads once for each lane, and at each step."""
    read = [
        index
        for index, each in enumerate(job.operands)
        if not (each.constant or each.writes or each.name in (CARRY.name, ORDER.name))
    ]
    per_lane = tuple(index for index in read if not piece.operands[index].step)
    return per_lane, tuple(index for index in read if index not in per_lane)


def stageable(job: Scan, piece: Piece) -> list[int]:
    """Return the indices of the outputs, and of the operators' own inputs that have steps."""
    operators = job.operator, *(each.writes for each in job.operands if each.writes)
    names = {each.name for operator in operators for each in operator.inputs}
    _, moving = split_inputs(job, piece)
    return [
        index
        for index, each in enumerate(job.operands)
        if each.writes or (index in moving and each.name in names and not each.dtype.shape)
    ]


@dataclass(frozen=True)
class CudaScanVariant(Static, ABC):
    """All that the folding and scanning of a thread's items depend on."""

    operator: Operator
    source: np.dtype
    exclusive: bool
    operands: tuple[Operand, ...]
    summarizes: bool
    # These are indices of operands. Those that are neither, nor flags, move one by one.
    staged: tuple[int, ...]
    per_lane: tuple[int, ...]  # which have one value along each lane

    @cached_property
    def planes(self) -> tuple[Plane, ...]:
        """That of the source and the target, then those of the staged operands."""
        operands = ((OPERANDS + index, self.operands[index]) for index in self.staged)
        arrays = [Staged(which, operand.dtype, operand.writes) for which, operand in operands]
        arrays.sort(key=lambda each: -each.dtype.itemsize)  # so that like sizes share a plane
        read, written = ([e for e in arrays if bool(e.writes) == way] for way in (False, True))
        first = Staged(SOURCE, self.source), Staged(TARGET, self.operator.dtype, self.operator)
        return tuple(p for pair in (first, *zip_longest(read, written)) for p in self._hold(*pair))

    def _hold(self, read: Staged | None, written: Staged | None) -> list[Plane]:
        """Return the planes for an input and an output."""
        return [Plane(read, written)]

    @property
    def arrays(self) -> list[Staged]:
        """All that the planes hold."""
        return [array for plane in self.planes for array in plane if array]

    @property
    def slot_bytes(self) -> int:
        """The bytes of one element's slots, in all planes."""
        return sum(plane.slot.itemsize for plane in self.planes)

    @property
    def has_order(self) -> bool:
        """Whether the steps are scanned in the order of an `ORDER` operand."""
        return has(self.operands, ORDER)

    @property
    def lags(self) -> bool:
        """Whether a staged operand does, as in most backward passes."""
        return any(self.operands[index].lags for index in self.staged)

    @property
    def has_outputs(self) -> bool:
        """Whether some operands are further outputs."""
        return any(operand.writes for operand in self.operands)

    @property
    def entry_size(self) -> int:
        """The bytes of one entry in the tile states."""
        return word_count(self.operator) * DESCRIPTOR

    @property
    def flags(self) -> tuple[Operand, ...]:
        """The bool operands that a thread reads once for all its items, and keeps as bits."""
        return ()

    @property
    @abstractmethod
    def max_items(self) -> int:
        """The most items that a thread has."""

    @property
    @abstractmethod
    def batch(self) -> int:
        """The steps that a thread takes between two loop tests."""
