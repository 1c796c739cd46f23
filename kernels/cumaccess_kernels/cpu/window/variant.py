"""What the kernel is compiled for."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from ...compiler.tracing import Static
from ...jobs import ORDER, Operand, Search, has
from ...operators import Operator

# A vector holds a step of several "lanes", or of several "parts" of a lane. "single" folds scalars.
WindowForm: TypeAlias = Literal["lanes", "parts", "single"]


@dataclass(frozen=True)
class CpuWindowVariant(Static):
    """All that the kernel is compiled for."""

    operator: Operator
    source: np.dtype
    operands: tuple[Operand, ...]
    search: Search | None
    form: WindowForm
    is_long: bool  # whether the windows need a `LongQueue`
    uniform: tuple[bool, ...]  # for each operand, whether a vector's lanes share one value of it
    dense: bool  # whether those lanes or, in other forms, steps are adjacent in every other array

    @property
    def has_order(self) -> bool:
        """Whether the steps are taken in the order of an `ORDER` operand."""
        return has(self.operands, ORDER)
