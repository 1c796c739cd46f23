"""Backward passes: sums that run against a scan or a window, and the gradients made of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..dtypes import HALVES, computed_in
from .arithmetic import Sum
from .base import SPAN, Element, Input, Operator, Shortcut, State, Values, choose
from .extremes import Extreme
from .recurrences import DecayedSum, GatedSum, PlainDecayedSum
from .spirals import ComplexDecayedSum
from .words import from_parts, parts_of

LAST = Input("last")  # without groups, the position of a lane's last element to be scanned
# In a scan without groups, this is read at the next step. At the `LAST` one it is its own.
LAGGED = Input("lagged")
CHOSEN, BEST, STEP = Input("chosen"), Input("best"), Input("step")

_ZERO = np.float64(0)


class Point:
    """What an `Adjoint` reads, as attributes: one element in a kernel, or else whole arrays.

    `grad` is the gradient of the result, and `is_last` marks a lane's last step on the way back.
    """

    def __init__(
        self, xp: Any, wide: Callable[[Values], Values], read: Callable[[str], Values]
    ) -> None:
        self.xp = xp  # the namespace, for the functions that NumPy, PyTorch and JAX name alike
        self.wide = wide  # converts to the dtype that sums are kept in
        self._read = read

    def __getattr__(self, name: str) -> Values:
        return self._read(name)


@dataclass(frozen=True)
class Adjoint(ABC):
    """A gradient, stated once. `Backward` compiles it, and a framework differentiates it.

    On the way back, each of the `terms` is added up, and decays by the `slope` at each step. The
    gradients at a step follow from those sums. Methods never branch on data.
    """

    exclusive: bool  # as the way there was

    is_well_conditioned: ClassVar = False  # whether float32 is wide enough for half precision

    def slope(self, at: Point) -> Values:
        """Return the share of the sums that goes on to the step before, or None for all."""
        return None

    @abstractmethod
    def terms(self, at: Point) -> State:
        """Return what a step's result adds to each sum."""

    @abstractmethod
    def gradient(self, name: str, at: Point, sums: State) -> Values:
        """Return that of an argument, from the sums over the results that a step has part in."""

    def scanned(self, at: Point) -> State:
        """Return the values to scan. With a slope that scan is exclusive, and decays by it."""
        if (slope := self.slope(at)) is None or self.exclusive:
            return self.terms(at)
        return tuple(through(at, slope, each) for each in self.terms(at))

    def finished(self, name: str, at: Point, found: State) -> Values:
        """Return a gradient from the results of that scan."""
        if not (self.slope(at) is None or self.exclusive):
            found = tuple(each + term for each, term in zip(found, self.terms(at), strict=True))
        return self.gradient(name, at, found)


def through(at: Point, slope: Values, grad: Values) -> Values:
    """Multiply a gradient by a slope. One that is a bool stops even an inf."""
    return at.xp.where(slope, grad, 0.0) if slope.dtype == at.xp.bool else slope * grad


@dataclass(frozen=True)
class Backward(Operator):
    """One gradient of an adjoint. A state is that of a sum, with a total for each term."""

    adjoint: Adjoint
    name: str  # of the argument
    source: np.dtype
    operands: tuple[tuple[str, np.dtype], ...]
    conjugates: bool  # whether complex gradients are PyTorch's, or else JAX's
    is_quick: bool = False  # whether it is its own shortcut

    exactly_associative = False
    joins_prefixes = True

    @property
    def inputs(self) -> tuple[Input, ...]:
        return (LAST, *(Input(name) for name, _ in self.operands))

    @cached_property
    def is_exclusive(self) -> bool:
        """Whether its scan must be."""
        return self.adjoint.exclusive or self.adjoint.slope(self._sample) is not None

    @property
    def _held(self) -> np.dtype:
        """The dtype of real sums."""
        is_single = self.source in HALVES and self.adjoint.is_well_conditioned
        return np.dtype(np.float32 if is_single else np.float64)

    @property
    def _sample(self) -> Point:
        ones = {name: np.ones((), dtype)[()] for name, dtype in self.operands}
        return self._point(Element(np.ones((), self.source)[()], np.int64(0), last=0, **ones))

    @cached_property
    @np.errstate(all="ignore")
    def _sums(self) -> tuple[Operator, int, int]:
        """The operator of one sum, how many there are, and the fields in the total of each."""
        slope, terms = self.adjoint.slope(self._sample), self.adjoint.scanned(self._sample)
        if any(each.dtype.kind == "c" for each in terms):
            return ComplexDecayedSum(np.dtype(complex)), len(terms), 2
        decayed = DecayedSum if self.source == self._held else PlainDecayedSum
        total = (Sum if slope is None else GatedSum if slope.dtype == bool else decayed)(self._held)
        return total.shortcut.operator if self.is_quick and total.shortcut else total, len(terms), 1

    @property
    def identity(self) -> State:
        total, count, _ = self._sums
        return self._joined([total.empty] * count)

    @property
    def shortcut(self) -> Shortcut | None:
        if (plain := self._sums[0].shortcut) is None:
            return None

        def refuses(element: Element) -> Values:
            slope = self.adjoint.slope(self._point(element))
            return plain.refuses(Element(decay=slope, span=element[SPAN]))

        return Shortcut(replace(self, is_quick=True), refuses)

    def lift(self, element: Element) -> State:
        (total, _, size), at = self._sums, self._point(element)
        slope = self.adjoint.slope(at)
        shared = total.lift(Element(_ZERO) if slope is None else Element(_ZERO, decay=slope))
        parts = (part for term in self.adjoint.scanned(at) for part in parts_of(term))
        return (*shared[:-size], *(each.astype(shared[-1].dtype) for each in parts))

    def combine(self, left: State, right: State) -> State:
        return self._joined(list(map(self._sums[0].combine, self._each(left), self._each(right))))

    def normalize(self, state: State) -> State:
        return self._joined(list(map(self._sums[0].normalize, self._each(state))))

    def finish(self, state: State, element: Element) -> Values:
        sums = tuple(from_parts(each[-self._sums[2] :]) for each in self._each(state))
        found = self.adjoint.finished(self.name, self._point(element), sums)
        return found if self.dtype.kind == "c" else parts_of(found)[0]

    def _each(self, state: State) -> list[State]:
        _, count, size = self._sums
        shared = len(state) - count * size
        return [(*state[:shared], *state[at : at + size]) for at in range(shared, len(state), size)]

    def _joined(self, states: list[State]) -> State:
        return (*states[0], *(field for each in states[1:] for field in each[-self._sums[2] :]))

    def _point(self, element: Element) -> Point:
        def wide(value: Values) -> Values:
            return value.astype(complex if value.dtype.kind == "c" else self._held)

        def read(name: str) -> Values:
            if name == "grad":  # a window's `finish` has no value, and needs none
                return wide(element.value)
            if name == "is_last":
                return element.position == element[LAST]
            value = element[Input(name)]
            value = wide(value) if value.dtype == float else value.astype(computed_in(value.dtype))
            return np.conjugate(value) if self.conjugates and value.dtype.kind == "c" else value

        return Point(np, wide, read)


@dataclass(frozen=True)
class Claims(Operator):
    """The gradient of windows' extremes: the sum over those windows that have chosen an element.

    Of all that hold the element, they have the worst extreme and, among equals, the latest. So a
    state is the worst extreme, its position, and the sum of the gradients of its windows.
    """

    extreme: Extreme

    inputs = CHOSEN, BEST, STEP
    exactly_associative = False

    @property
    def identity(self) -> State:
        return *self.extreme.identity, np.int64(-1), _ZERO

    def lift(self, element: Element) -> State:
        best = self.extreme.lift(Element(element[BEST]))
        return *best, element[CHOSEN].astype(np.int64), element.value.astype(np.float64)

    def combine(self, left: State, right: State) -> State:
        is_worse = self.extreme.beats(left[0], right[0])
        is_worse = is_worse | (left[0] == right[0]) & (right[1] > left[1])
        best, chosen, total = choose((left[1] < 0) | (right[1] >= 0) & is_worse, right, left)
        return best, chosen, np.where(left[1] == right[1], left[2] + right[2], total)

    def finish(self, state: State, element: Element) -> Values:
        return np.where(state[1] == element[STEP], state[2], 0.0)
