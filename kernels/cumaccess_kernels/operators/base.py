"""The contract between operators and engines."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, TypeAlias, final

import numpy as np

from ..dtypes import kind_of, nan_of

# A NumPy scalar or array, or the compiler's stand-in for one.
Values: TypeAlias = Any
State: TypeAlias = tuple[Values, ...]

UNNORMALIZED = 64  # the most values that a shortcut accumulates between calls of `normalize`


class Input(NamedTuple):
    """A per-element argument that an operator reads, such as a mask or a decay.

    A job supplies it as the operand of the same name.
    """

    name: str
    default: Values = None  # for a job without that operand


# For a shortcut's `refuses` alone: an engine that keeps to a lower limit than that may say so.
SPAN = Input("span", UNNORMALIZED)


class Element:
    """An element as an operator sees it: its value, its position along the axis, and its inputs."""

    __slots__ = ("_inputs", "position", "value")

    def __init__(self, value: Values = None, position: Values = None, **inputs: Values) -> None:
        self.value, self.position, self._inputs = value, position, inputs

    def __getitem__(self, key: Input) -> Values:
        return self._inputs.get(key.name, key.default)

    def replace(self, **changes: Values) -> "Element":
        """Return a copy with another value, position or inputs, given by name."""
        return Element(**{"value": self.value, "position": self.position} | self._inputs | changes)

    def map(self, function: Callable[[Values], Values]) -> "Element":
        """Return a copy with a function applied to the value, the position and each input."""
        value, position = function(self.value), function(self.position)
        inputs = {name: function(values) for name, values in self._inputs.items()}
        return Element(value, position, **inputs)


@dataclass(frozen=True)
class Operator(ABC):
    """A scan, as `finish(combine(lift(x[0]), ..., lift(x[i])))`.

    Methods work element by element and never branch on data: they choose with `np.where`.
    That lets one definition run on NumPy arrays, CPU vector registers and GPU threads.
    """

    dtype: np.dtype  # of the results

    @property
    def inputs(self) -> tuple[Input, ...]:
        """The inputs that it reads, as `element[input]`. A class attribute may override this."""
        return ()

    @property
    def exactly_associative(self) -> bool:
        """Whether results have the same bits however an engine groups the calls of `combine`."""
        return kind_of(self.dtype) not in "fc"

    @property
    def joins_prefixes(self) -> bool:
        """Whether an engine may join them first. That is faster, but a sum could step back."""
        return self.exactly_associative

    @property
    def is_costly(self) -> bool:
        """Whether `combine` takes dozens of instructions, as with an exponential."""
        return False

    @property
    def is_narrow(self) -> bool:
        """Whether results have at most float32's digits, so that float64's last do not matter."""
        return self.dtype.itemsize < 8

    @property
    def selects(self) -> bool:
        """Whether most elements of a long lane leave the state unchanged, as with a maximum."""
        return False

    @property
    def counter(self) -> np.dtype | None:
        """A dtype that holds the positions for `lift`, or None if they do not matter."""
        return None

    @property
    def missing(self) -> Values:
        """The result that means missing, such as NaN."""
        return nan_of(self.dtype)

    @property
    @abstractmethod
    def identity(self) -> State:
        """The state that changes no other. Its NumPy scalars give the dtypes of every state."""

    @property
    def empty(self) -> State:
        """The state of no values. It differs from the identity in a zero's sign only."""
        return self.identity

    @property
    def shortcut(self) -> "Shortcut | None":
        """A cheaper operator with the same states and results, for the values it can take."""
        return None

    def start(self, exclusive: bool) -> State:
        """Return the state before a lane's first element, which an exclusive scan outputs."""
        return self.empty if exclusive else self.identity

    @abstractmethod
    def lift(self, element: Element) -> State:
        """Return the state of one element."""

    def lacks(self, element: Element) -> Values:
        """Tell whether an element is missing."""
        return np.isnan(element.value)

    def skipped(self, element: Element) -> State:
        """Return the state of an element whose value is left out."""
        return self.empty

    @abstractmethod
    def combine(self, left: State, right: State) -> State:
        """Join the states of adjacent ranges. This is associative, but need not commute."""

    def prefixed(self, prefixes: Sequence[State], state: State) -> State:
        """Combine some prefixes with a state, one by one from the nearest.

        Only `finish` gets the result, so any state that finishes alike will do.
        """
        return reduce(lambda later, prefix: self.combine(prefix, later), prefixes, state)

    def merge(self, one: State, other: State) -> State:
        """Join the states of two sets of elements that may interleave. Only reductions do."""
        raise NotImplementedError(f"{type(self).__name__} depends on order, so it cannot reduce")

    def count(self, state: State) -> Values:
        """Return how many values a state has had, or None if it does not tell."""
        return None

    def normalize(self, state: State) -> State:
        """Return an equivalent state that is back in range for more combining.

        Engines combine at most 512 lifted or normalized states before they normalize or finish the
        result, so `combine` can leave out work that keeps a state in range.
        """
        return state

    def finish(self, state: State, element: Element) -> Values:
        """Return the result at an element, given the state there.

        A reduction passes a blank element.
        """
        return state[0].astype(self.dtype)

    def summary(self, state: State, element: Element) -> State:
        """Return what a scan that summarizes stores at a group's last element."""
        return state

    @final
    def output(self, state: State, element: Element) -> Values:
        """Return what an engine stores. In another dtype, that would overrun its place."""
        return self.finish(state, element).astype(self.dtype)


class Shortcut(NamedTuple):
    """A fast path: an operator that may lift and accumulate all but the elements it `refuses`."""

    operator: Operator
    refuses: Callable[[Element], Values]


class Commutative(Operator):
    """An operator for which the order of the elements does not matter."""

    def merge(self, one: State, other: State) -> State:
        return self.combine(one, other)


def choose(condition: Values, if_true: State, if_false: State) -> State:
    """Apply `np.where` to whole states."""
    return tuple(np.where(condition, a, b) for a, b in zip(if_true, if_false, strict=True))
