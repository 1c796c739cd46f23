"""Vectors of elements and of states: loading, storing, scanning and folding them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..compiler.memory import load, masked_load, masked_store, store
from ..compiler.values import Branch, Value, as_value, either, stack
from ..dtypes import bits_dtype
from ..jobs import Operand
from ..operators import Element, Operator, State, Values
from ..operators.base import choose
from ..operators.words import WORD, from_bits

# The elements in a vector. It is the same on every processor, so that the order of additions is
# too; LLVM splits a vector into as many registers as it must.
WIDTH = 8
_MASKABLE = 4, 8  # the itemsizes for which most processors have masked loads and stores


class Span(NamedTuple):
    """The addresses of a vector's elements."""

    address: Values
    stride: Values
    filled: Values  # from 1 to `width`
    width: int
    steps: Values = None  # if an order picks the elements: a vector of their distances, in strides

    def word(self, index: int) -> "Span":
        """Return where one word of each element lies, if the elements are packed states."""
        return self._replace(address=self.address + index * WORD.itemsize)

    def load(self, dtype: np.dtype) -> Values:
        """Read the elements, or the words of packed states. A partial vector repeats its last."""
        if dtype.shape:
            return [self.word(index).load(WORD) for index in range(*dtype.shape)]
        stored = dtype if dtype.isnative and dtype.kind != "b" else bits_dtype(dtype.itemsize)
        values = self._by_stride(
            dtype.itemsize,
            lambda: load(self.address, stored, self.width),
            lambda: masked_load(
                self.address,
                self._wanted(),
                as_value(load(self._at(self.width), stored), count=self.width),
            ),
            lambda: _mirror(load(self._at(self.width - 1), stored, self.width)),
            lambda: stack([load(self._at(index), stored) for index in range(self.width)]),
        )
        return values if stored == dtype else from_bits(values, dtype)

    def store(self, values: Value) -> None:
        """Write the first `filled` elements of a vector."""

        def scatter() -> None:
            # Backwards, since the surplus elements go to the last one's address.
            for index in reversed(range(self.width)):
                store(self._at(index), values[index])

        self._by_stride(
            values.dtype.itemsize,
            lambda: store(self.address, values),
            lambda: masked_store(self.address, self._wanted(), values),
            lambda: store(self._at(self.width - 1), _mirror(values)),
            scatter,
        )

    def _at(self, index: int) -> Values:
        if self.steps is not None:
            return self.address + self.steps[index] * self.stride
        return self.address + np.minimum(index, self.filled - 1) * self.stride

    def _wanted(self) -> Value:
        return as_value(self.filled).astype(np.int32) > np.arange(self.width, dtype=np.int32)

    def _by_stride(
        self, size: int, dense: Branch, partial: Branch, mirrored: Branch, scattered: Branch
    ) -> Values:
        if self.steps is not None:
            return scattered()
        whole, adjacent = self.filled == self.width, self.stride == size

        def not_adjacent() -> Values:
            return either(whole & (self.stride == -size), mirrored, scattered)

        if size not in _MASKABLE:
            return either(whole & adjacent, dense, not_adjacent)
        return either(adjacent, lambda: either(whole, dense, partial), not_adjacent)


def fills_vectors(lanes: int, stride: int, dtype: np.dtype) -> bool:
    """Tell whether there are enough lanes to vectorize across them, if only with a mask."""
    is_maskable = stride == dtype.itemsize and stride in _MASKABLE
    return lanes >= (WIDTH // 2 if is_maskable else WIDTH)


def read_operand(operand: Operand, span: Span) -> Values:
    """Read an operand for a vector of elements. A span with no stride gives a scalar."""
    if span.stride is None:
        return operand.read(span.address, load)
    return operand.read(span.address, lambda at, dtype: span._replace(address=at).load(dtype))


def _mirror(values: Value) -> Value:
    return values[list(reversed(range(values.count)))]


def broadcast(state: State, width: int = WIDTH) -> State:
    """Repeat every scalar field across a vector."""
    return tuple(as_value(field, count=width) for field in state)


def pick(states: State, index: int | list[int]) -> State:
    """Index every field of a vector of states."""
    return tuple(field[index] for field in states)


def stacked(states: list[State]) -> State:
    """Return the vector of some states."""
    return tuple(stack(list(field)) for field in zip(*states, strict=True))


def shifted(first: State, states: State) -> State:
    """Move a vector of states up by one place, and start it as another vector starts."""
    width = states[0].count
    return choose(np.arange(width) == 0, first, pick(states, [0, *range(width - 1)]))


def transposed(rows: list[Value]) -> list[Value]:
    """Transpose a square of vectors, by swapping its quarters, then theirs, and so on."""
    size, half, rows = len(rows), 1, list(rows)
    while half < size:
        low = [at + (size - half) * bool(at & half) for at in range(size)]
        for upper in (each for each in range(size) if not each & half):
            pair = rows[upper], rows[upper + half]
            rows[upper] = Value.shuffled(*pair, low)
            rows[upper + half] = Value.shuffled(*pair, [at + half for at in low])
        half *= 2
    return rows


def scan_vector(operator: Operator, states: State) -> State:
    """Scan within a vector, in Sklansky's order.

    Each upper half is combined with the last *result* of its lower half, so a sum of non-negative
    values never decreases. In Kogge and Stone's order, shifting by 1, 2 and 4, it can.
    """
    half, elements = 1, np.arange(states[0].count)
    while half < len(elements):
        lower = pick(states, (elements & -2 * half | half - 1).tolist())
        states = choose(elements & half != 0, operator.combine(lower, states), states)
        half *= 2
    return states


def last_of_scan(operator: Operator, states: State) -> State:
    """Return `scan_vector`'s last state, as a vector of one, with a third of its work."""
    while (count := states[0].count) > 1:
        states = operator.combine(*(pick(states, list(range(k, count, 2))) for k in (0, 1)))
    return states


def with_shortcut(operator: Operator, elements: Element, work: Callable[[Operator], Any]) -> Any:
    """Call `work` with the operator's shortcut if that takes all the elements, else with itself."""
    if (shortcut := operator.shortcut) is None:
        return work(operator)
    fits = as_value(shortcut.refuses(elements), count=1).any() == 0
    return either(fits, lambda: work(shortcut.operator), lambda: work(operator))


def fold_vector(operator: Operator, states: State, width: int) -> State:
    """Merge the halves of a vector, again and again, until `width` states are left."""
    while (half := states[0].count // 2) >= width:
        halves = (pick(states, list(range(start, start + half))) for start in (0, half))
        states = operator.merge(*halves)
    return states
