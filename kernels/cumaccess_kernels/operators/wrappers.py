"""Operators made from other operators."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..dtypes import nan_of
from .base import Element, Input, Operator, Shortcut, State, Values
from .words import from_words


@dataclass(frozen=True)
class Wrapper(Operator):
    """An operator that delegates to `inner` whatever a subclass does not override.

    A subclass declares only its own `inputs`. Its instances list those of `inner` before them.
    """

    dtype: np.dtype = field(init=False, repr=False)
    inner: Operator

    def __init_subclass__(cls) -> None:
        if "inputs" in vars(cls):  # which would hide the property below
            cls._own_inputs = vars(cls)["inputs"]  # type: ignore[method-assign]
            del cls.inputs

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", self.inner.dtype)

    @property
    def _own_inputs(self) -> tuple[Input, ...]:
        return ()

    @property
    def inputs(self) -> tuple[Input, ...]:
        return tuple({each.name: each for each in (*self.inner.inputs, *self._own_inputs)}.values())

    @property
    def exactly_associative(self) -> bool:
        return self.inner.exactly_associative

    @property
    def joins_prefixes(self) -> bool:
        return self.inner.joins_prefixes

    @property
    def is_costly(self) -> bool:
        return self.inner.is_costly

    @property
    def selects(self) -> bool:
        return self.inner.selects

    @property
    def counter(self) -> np.dtype | None:
        return self.inner.counter

    @property
    def missing(self) -> Values:
        return self.inner.missing

    @property
    def identity(self) -> State:
        return self.inner.identity

    @property
    def empty(self) -> State:
        return self.inner.empty

    @property
    def shortcut(self) -> Shortcut | None:
        inner = self.inner.shortcut
        return inner and inner._replace(operator=replace(self, inner=inner.operator))

    def lift(self, element: Element) -> State:
        return self.inner.lift(element)

    def lacks(self, element: Element) -> Values:
        return self.inner.lacks(element)

    def skipped(self, element: Element) -> State:
        return self.inner.skipped(element)

    def combine(self, left: State, right: State) -> State:
        return self.inner.combine(left, right)

    def merge(self, one: State, other: State) -> State:
        return self.inner.merge(one, other)

    def normalize(self, state: State) -> State:
        return self.inner.normalize(state)

    def finish(self, state: State, element: Element) -> Values:
        return self.inner.finish(state, element)


class Flagged(Wrapper):
    """Adds int32 flags to the state. Unless a subclass says otherwise, joining ORs them."""

    @property
    def identity(self) -> State:
        return (*self.inner.identity, np.int32(0))

    @property
    def empty(self) -> State:
        return (*self.inner.empty, np.int32(0))

    def skipped(self, element: Element) -> State:
        return (*self.inner.skipped(element), np.int32(0))

    def combine(self, left: State, right: State) -> State:
        return (*self.inner.combine(left[:-1], right[:-1]), left[-1] | right[-1])

    def merge(self, one: State, other: State) -> State:
        return (*self.inner.merge(one[:-1], other[:-1]), one[-1] | other[-1])

    def normalize(self, state: State) -> State:
        return (*self.inner.normalize(state[:-1]), state[-1])

    def finish(self, state: State, element: Element) -> Values:
        return self.inner.finish(state[:-1], element)


@dataclass(frozen=True)
class Hiding(Wrapper):
    """Makes some results missing, in a way that a subclass defines."""

    as_float: bool  # whether results become float64, to have a missing value

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", np.dtype(float) if self.as_float else self.inner.dtype)

    @property
    def missing(self) -> Values:
        return nan_of(self.dtype) if self.as_float else self.inner.missing


@dataclass(frozen=True)
class Cast(Wrapper):
    """Store results in another dtype."""

    stored: np.dtype

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", self.stored)

    def finish(self, state: State, element: Element) -> Values:
        return self.inner.output(state, element)


@dataclass(frozen=True)
class WithConstants(Wrapper):
    """Holds the inputs that `finish` reads, since a reduction finishes with a blank element."""

    constants: tuple[tuple[str, np.generic], ...]

    def finish(self, state: State, element: Element) -> Values:
        return self.inner.finish(state, element.replace(**dict(self.constants)))


class Resumed(Wrapper):
    """A later stage of a reduction. Each element is a packed, normalized state, in any order."""

    @property
    def shortcut(self) -> None:
        return None

    def lift(self, element: Element) -> State:
        return from_words(self.inner, element.value)

    def combine(self, left: State, right: State) -> State:
        return self.inner.merge(left, right)
