"""What the kernel is compiled for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import Static
from ...jobs import Operand
from ...operators import Operator
from ...operators.words import packed_dtype
from ..building import Resources


class ReduceForm(NamedTuple):
    """What one thread reads in one round. Every number is a power of two.

    A chunk is what one wide load reads: adjacent steps of a lane, or one step of adjacent lanes.
    """

    steps: int  # in a chunk
    columns: int  # in a chunk
    rows: int  # places along the outer axis
    loads: int  # chunks in each row
    packed: bool = False  # whether the block is one team, with just a thread for each column


@dataclass(frozen=True)
class CudaReduceVariant(Static):
    """All that the kernel is compiled for."""

    operator: Operator
    source: np.dtype
    form: ReduceForm
    threads: int
    operands: tuple[Operand, ...] = ()

    @property
    def lanes(self) -> int:
        """The lanes for which a thread keeps a state."""
        return self.form.rows * self.form.columns

    @property
    def resources(self) -> Resources:
        """The launch bounds, and shared memory for all the block's states."""
        states = self.threads * self.lanes * packed_dtype(self.operator).itemsize
        return Resources(self.threads, 4, states)
