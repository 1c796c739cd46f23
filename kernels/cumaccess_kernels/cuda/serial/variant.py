"""What the kernels are compiled for, and the work on one lane that they share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import Static
from ...jobs import Operand, is_last, recurrence_of
from ...layout import Piece
from ...operators import CARRY, Element, Operator, State, Values
from .. import primitives as gpu
from ..building import Resources
from ..elements import store_entry
from ..tiles import read_operand


class Parts(NamedTuple):
    """A thread takes the runs that start in one part of a lane."""

    steps: Values
    number: Values  # in a lane


@dataclass(frozen=True)
class CudaSerialVariant(Static):
    """All that the kernels are compiled for."""

    operator: Operator
    source: np.dtype
    operands: tuple[Operand, ...]
    per_lane: tuple[bool, ...]  # for each operand, whether it is the same at every step
    has_runs: bool  # whether several threads share a lane
    batch: int  # the loads that a thread has in flight, for each array
    in_step: bool  # whether a block's warps wait for each other at each batch
    resources: Resources

    def constants(self, lane: Piece) -> dict[Operand, Values]:
        """Read the operands that stay the same along a lane."""
        return {
            operand: read_operand(operand, array, (0, 0, 0), np.True_)
            for operand, array, stays in zip(
                self.operands, lane.operands, self.per_lane, strict=True
            )
            if stays and not operand.writes and operand.name != CARRY.name
        }

    def first_state(self, element: Element) -> State:
        """Return the state that a lane's first element is to `advance`."""
        operator = recurrence_of(self.operator)
        return operator.identity if operator.cuts else operator.begin(operator.identity, element)

    def advance(self, state: State, element: Element) -> State:
        """Take a step. In a lane that nothing cuts, no choice lies between it and the last."""
        operator = recurrence_of(self.operator)
        return operator.advance(operator.begin(state, element) if operator.cuts else state, element)

    def hand_on(self, lane: Piece, element: Element, state: State) -> None:
        """Leave a group's last state in the carry, if there is one."""
        if element[CARRY]:
            gpu.when(is_last(element), store_entry, self, lane, (0, 0, 0), element, state)
