"""Loops for traced code. Numba would compile a function that has its own loops twice over."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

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
