"""Where integer keys change, and whether the new key could have had a run before."""

from dataclasses import dataclass, replace

import numpy as np

from cumaccess_kernels.dtypes import BOOL
from cumaccess_kernels.operators import Element, Operator, State, Values
from cumaccess_kernels.operators.base import choose

from .keywords import OnEngine
from .missing import left_to_operator
from .operation import Operation

SAME, NEW, PERHAPS_NEW = np.int8(0), np.int8(1), np.int8(2)


@dataclass(frozen=True)
class Changes(Operator):
    """For an exclusive scan. A key beyond all earlier ones is new; their range is in the state."""

    @property
    def identity(self) -> State:
        return np.int64(2**63 - 1), np.int64(-(2**63)), np.int64(0)  # lowest, highest, last

    def lift(self, element: Element) -> State:
        return (element.value.astype(np.int64),) * 3

    def combine(self, left: State, right: State) -> State:
        joined = np.minimum(left[0], right[0]), np.maximum(left[1], right[1]), right[2]
        return choose(right[0] > right[1], left, joined)

    def finish(self, state: State, element: Element) -> Values:
        (lowest, highest, last), key = state, element.value.astype(np.int64)
        is_new = (key < lowest) | (key > highest)
        return np.where(is_new, NEW, np.where(key == last, SAME, PERHAPS_NEW))


CHANGES = Operation(
    name="changes",
    operator=lambda setup: Changes(setup.dtype),
    missing=left_to_operator,
    kinds="biu",
    dtype=lambda _: np.dtype(np.int8),
    keywords=OnEngine,
)
HEADS = replace(CHANGES, name="heads", dtype=lambda _: BOOL)
