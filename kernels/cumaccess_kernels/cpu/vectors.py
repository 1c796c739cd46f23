"""Vectors of elements and of states: loading, storing and scanning them."""

from typing import NamedTuple

import numpy as np
from llvmlite import ir

from ..compiler.memory import load, store
from ..compiler.values import Branch, Value, as_value, builder, either, stack
from ..operators import Operator, State, Values
from ..operators.base import choose

# The elements in a vector. It is the same on every processor, so that the order of additions is
# too; LLVM splits a vector into as many registers as it must.
WIDTH = 8


class Span(NamedTuple):
    """Where the elements of a vector lie."""

    address: Values
    stride: Values
    filled: Values  # from 1 to `width`
    width: int

    def load(self, dtype: np.dtype) -> Value:
        """Read the elements. The last one fills the rest of the vector."""
        stored = np.dtype(np.uint8) if dtype.kind == "b" else dtype  # any byte but 0 is true
        return self._by_stride(
            dtype.itemsize,
            lambda: load(self.address, stored, self.width),
            lambda: _mirror(load(self._at(self.width - 1), stored, self.width)),
            lambda: stack([load(self._at(index), stored) for index in range(self.width)]),
        ).astype(dtype)

    def store(self, values: Value) -> None:
        """Write the first `filled` elements of a vector."""

        def scatter() -> None:
            # Backwards, since the surplus elements go to the last one's address.
            for index in reversed(range(self.width)):
                store(self._at(index), values[index])

        self._by_stride(
            values.dtype.itemsize,
            lambda: store(self.address, values),
            lambda: store(self._at(self.width - 1), _mirror(values)),
            scatter,
        )

    def _at(self, index: int) -> Values:
        return self.address + np.minimum(index, self.filled - 1) * self.stride

    def _by_stride(self, size: int, dense: Branch, mirrored: Branch, scattered: Branch) -> Values:
        whole = self.filled == self.width
        return either(
            whole & (self.stride == size),
            dense,
            lambda: either(whole & (self.stride == -size), mirrored, scattered),
        )


def _mirror(values: Value) -> Value:
    return values[list(reversed(range(values.count)))]


def spread(state: State, width: int = WIDTH) -> State:
    """Repeat every scalar field across a vector."""
    return tuple(as_value(field, count=width) for field in state)


def pick(states: State, index: int | list[int]) -> State:
    """Index every field of a vector of states."""
    return tuple(field[index] for field in states)


def scan_vector(operator: Operator, states: State) -> State:
    """Scan within a vector, in Sklansky's order.

    Each upper half takes in the last *result* of its lower half, so a sum of non-negative values
    never decreases. The usual order, shifting by 1, 2 and 4, can.
    """
    half, elements = 1, np.arange(states[0].count)
    while half < len(elements):
        lower = pick(states, (elements & -2 * half | half - 1).tolist())
        states = choose(elements & half != 0, operator.combine(lower, states), states)
        half *= 2
    return states


def state_size(operator: Operator) -> int:
    """Return the bytes that one lane takes in a row of states."""
    return sum(field.itemsize for field in operator.identity)


def _fields(operator: Operator, row: Values, lane: Values) -> list[tuple[Values, np.dtype]]:
    """Locate a lane in a row of states, which holds a vector of each field in turn."""
    at = row + (lane & -WIDTH) * state_size(operator)
    fields = []
    for field in operator.identity:
        fields.append((at + (lane & WIDTH - 1) * field.itemsize, field.dtype))
        at = at + WIDTH * field.itemsize
    return fields


def load_state(operator: Operator, row: Values, lane: Values, count: int = 0) -> State:
    """Read one lane's state, or with `count=WIDTH` the vector of states that starts there."""
    return tuple(load(at, dtype, count) for at, dtype in _fields(operator, row, lane))


def store_state(operator: Operator, row: Values, lane: Values, state: State) -> None:
    """Write one state or a vector of them."""
    for (at, _), field in zip(_fields(operator, row, lane), state, strict=True):
        store(_disguised(at), field)


def _disguised(address: Value) -> Value:
    """Hide that a store goes where a load came from.

    LLVM would turn "load, choose, store" into a masked store, which is very slow on AMD.
    """
    kind = ir.FunctionType(address.llvm.type, [address.llvm.type])
    return Value(builder.get().asm(kind, "", "=r,0", [address.llvm], False), address.dtype)
