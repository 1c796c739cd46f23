"""Operators that replay a user's programs."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..dtypes import NAT, has_nan, nan_of
from .base import Element, Input, Operator, State, Values, choose
from .masks import MASKED
from .programs import Constant, Kind, Program, as_kind, cast
from .segmented import CARRY, HEAD, PERIOD, RESET

SOURCE = "x"  # stands for the element's value among the names of a function's arguments
_EXTREMES = "minimum", "maximum", "fmin", "fmax"
_SEEN, _RUN_ENDS, _GROUP_ENDS = np.int32(1), np.int32(2), np.int32(4)


@dataclass(frozen=True)
class _Programmed(Operator):
    arguments: tuple[tuple[str, Kind], ...]  # the input for each of the function's values
    fields: tuple[Kind, ...]  # of its state
    result: int  # which of its results this outputs

    @property
    def inputs(self) -> tuple[Input, ...]:
        return tuple(Input(name) for name, _ in self.arguments if name != SOURCE)

    def _values(self, element: Element) -> list[Values]:
        return [
            as_kind(element.value if name == SOURCE else element[Input(name)], kind)
            for name, kind in self.arguments
        ]

    def _state(self, values: list[Values]) -> State:
        return tuple(map(cast, values, map(np.dtype, self.fields)))

    def _read(self, state: State) -> list[Values]:
        """Return the user's fields of a state."""
        return list(map(as_kind, state, self.fields))


@dataclass(frozen=True)
class Associative(_Programmed):
    """A user's `Operator`."""

    blank: tuple[Constant, ...]
    lifting: Program
    combining: Program
    finishing: Program

    joins_prefixes = True  # since no promise is made that results never step back

    @property
    def exactly_associative(self) -> bool:
        return not any(has_nan(each.dtype) for each in self.identity)

    @property
    def selects(self) -> bool:
        return all(each.function in _EXTREMES for each in self.combining.instructions)

    @property
    def identity(self) -> State:
        return self._state([each.value for each in self.blank])

    def lacks(self, element: Element) -> Values:
        values = map(cast, self._values(element))
        return reduce(np.bitwise_or, (np.isnan(e) for e in values if has_nan(e.dtype)), np.False_)

    def lift(self, element: Element) -> State:
        return self._state(self.lifting.replay(*self._values(element)))

    def combine(self, left: State, right: State) -> State:
        return self._state(self.combining.replay(*self._read(left), *self._read(right)))

    def merge(self, one: State, other: State) -> State:
        """Its reductions are scans, whose chunks are joined in their order."""
        return self.combine(one, other)

    def finish(self, state: State, element: Element) -> Values:
        return cast(self.finishing.replay(*self._read(state))[self.result], self.dtype)


@dataclass(frozen=True)
class Recurrence(_Programmed):
    """Steps that do not associate, so that only a `Serial` job can take them.

    A state has the user's fields, the period if there are any, and flags. Chunks pass it on whole.
    """

    step: Program
    initials: tuple[str, ...]  # the input for each field's first value
    cuts: tuple[str, ...]  # those that there are among "group", "head", "reset" and "period"
    reverse: bool  # in which a head flag marks a run's last step
    is_masked: bool

    @property
    def inputs(self) -> tuple[Input, ...]:
        return (*super().inputs, *map(Input, self.initials), MASKED, HEAD, RESET, PERIOD, CARRY)

    @property
    def identity(self) -> State:
        period = [np.int64(NAT)] * (PERIOD.name in self.cuts)
        return (*(np.dtype(each).type(0) for each in self.fields), *period, np.int32(0))

    def lift(self, element: Element) -> State:
        return self.advance(self.begin(self.identity, element), element)

    def combine(self, left: State, right: State) -> State:
        """A later chunk has gone on from the earlier one, so its state replaces that."""
        return choose(right[-1] != 0, right, left)

    def begin(self, state: State, element: Element) -> State:
        """Return the state that a step goes on from. Without `cuts`, only the first needs this."""
        is_first = state[-1] & (_SEEN | _GROUP_ENDS) != _SEEN
        is_first = is_first if self.reverse else is_first | element[HEAD]
        state = choose(is_first, tuple(element[CARRY] or self.identity), state)
        is_fresh = state[-1] & (_SEEN | _RUN_ENDS) != _SEEN
        is_fresh = is_fresh if self.reverse else is_fresh | element[RESET]
        if PERIOD.name in self.cuts:
            is_fresh = is_fresh | (state[-2] != element[PERIOD])
        first = self._state([element[Input(name)] for name in self.initials])
        return (*choose(is_fresh, first, state[: len(first)]), *state[len(first) :])

    def advance(self, state: State, element: Element) -> State:
        """Return the state after a step."""
        if self.is_masked:
            value = element.value.astype(dict(self.arguments)[SOURCE])
            element = element.replace(value=np.where(element[MASKED], nan_of(value.dtype), value))
        after = self.step.replay(*self._read(state), *self._values(element))
        flags = _SEEN
        if self.reverse:
            for flag, ends in (RESET, _RUN_ENDS), (HEAD, _GROUP_ENDS):
                flags = flags | element[flag].astype(np.int32) * ends
        return (*self._state(after), *[element[PERIOD]] * (PERIOD.name in self.cuts), flags)

    def is_head(self, element: Element) -> Values:
        """Tell whether another thread may take over at an element or, in reverse, after it."""
        # One thread must both read and write a group's entry in a carry.
        return element[HEAD] if element[CARRY] else element[HEAD] | element[RESET]

    def finish(self, state: State, element: Element) -> Values:
        return state[self.result]
