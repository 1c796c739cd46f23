"""The kernel that turns the parts' totals into carries. A thread has one group of one lane.

It goes strictly from part to part, so that each carry is to the bit the last result before it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import Static, traced
from ...operators import Operator, Values
from ...operators.words import from_words, packed_dtype, word_count
from .. import primitives as gpu
from ..building import Resources
from ..states import load_words, store_words
from ..tiling import WARP

_WORDS = 64  # that a thread has in flight


@dataclass(frozen=True)
class CarriesVariant(Static):
    """All that the kernel is compiled for."""

    operator: Operator
    exclusive: bool
    operands = ()
    resources = Resources(WARP, 1, 0)


class States(NamedTuple):
    """A table with a row for each part."""

    address: Values
    rows: Values
    columns: Values


def define(variant: CarriesVariant) -> Callable[[States], None]:
    """Return the kernel as a Python function."""

    def scan_totals(states: States) -> None:
        _scan_column(variant, states)

    return scan_totals


@traced
def _scan_column(variant: CarriesVariant, states: States) -> None:
    operator, size = variant.operator, packed_dtype(variant.operator).itemsize
    column = gpu.block_index().astype(np.int64) * WARP + gpu.thread_index()
    count, rows = min(max(_WORDS // word_count(operator), 2), 32), states.rows

    def take(current: tuple) -> tuple:
        first, carry = current
        own = (np.minimum(first + row, rows - 1) for row in range(count))
        places = [states.address + (row * states.columns + column) * size for row in own]
        for row, words in enumerate([load_words(operator, at) for at in places]):
            gpu.when(first + row < rows, store_words, places[row], carry)
            carry = operator.normalize(operator.combine(carry, from_words(operator, words)))
        return first + count, carry

    start = np.int64(0), operator.start(variant.exclusive)
    gpu.repeat(lambda now: (now[0] < rows) & (column < states.columns), take, start)
