"""Loops for traced code. Numba would compile a function that has its own loops twice over."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
from numba.core import cgutils

from ..compiler.values import Value, as_bit, as_value, builder, repeat
from ..operators import State, Values
from .vectors import WIDTH


def loop(start: Values, stop: Values, stride: Values = 1) -> Iterator[Values]:
    """Emit the body of a `for` statement once, as a loop. No value passes between iterations."""
    bounds = (as_value(each, np.int64).llvm for each in (start, stop, stride))
    with cgutils.for_range_slice(builder.get(), *bounds) as (index, _):
        yield Value(index, np.int64)


def fold(
    start: Values,
    stop: Values,
    stride: Values,
    take: Callable[[Values, State], State],
    state: State,
) -> State:
    """Emit a loop that replaces a state by `take(index, state)`, and return the last."""
    step = as_value(stride, np.int64).llvm

    def turn(current: tuple[Value, State]) -> tuple[Value, State]:
        index, taken = current[0], take(*current)
        # With "no signed wrap", LLVM can count the iterations.
        return Value(builder.get().add(index.llvm, step, flags=["nsw"]), np.int64), taken

    return repeat(lambda current: current[0] < stop, turn, (as_value(start, np.int64), state))[1]


def only_if(condition: Values) -> AbstractContextManager[object]:
    """Emit the body of a `with` statement as a branch."""
    return builder.get().if_then(as_bit(condition))


def vectors(count: Values) -> Iterator[tuple[Values, Values]]:
    """Loop over vectors of `count` elements, and give each one's start and how many it holds.

    The body is emitted twice, so that whole vectors do not pay for the ragged end.
    """
    whole = count & -WIDTH
    for start in loop(0, whole, WIDTH):
        yield start, np.int64(WIDTH)
    with only_if(whole < count):
        yield whole, count - whole


@contextmanager
def as_long_as(going: Callable[[], Values]) -> Iterator[None]:
    """Emit the body of a `with` statement as a while loop. Values pass through `Variable`s."""
    emit = builder.get()
    test, turn, after = (emit.append_basic_block(name) for name in ("test", "turn", "after"))
    emit.branch(test)
    emit.position_at_end(test)
    emit.cbranch(as_bit(going()), turn, after)
    emit.position_at_end(turn)
    yield
    emit.branch(test)
    emit.position_at_end(after)


class Variable:
    """A value that branches and loops may change. LLVM keeps it in a register."""

    def __init__(self, value: Values) -> None:
        self._first = as_value(value)
        self._cell = cgutils.alloca_once(builder.get(), self._first.llvm.type)
        self.value = value

    @property
    def value(self) -> Values:
        """The value at this point of the code."""
        return Value(builder.get().load(self._cell), self._first.dtype)

    @value.setter
    def value(self, value: Values) -> None:
        builder.get().store(as_value(value, self._first.dtype, self._first.count).llvm, self._cell)
