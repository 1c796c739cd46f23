"""What any operator needs to be the statistic of a window: a count, and a least one."""

from dataclasses import dataclass

import numpy as np

from ..dtypes import NAT, has_nan
from .arithmetic import CompensatedSum, Sum
from .base import Element, Input, Operator, State, Values, choose
from .masks import MASKED
from .moments import DDOF, OTHER, Variance, as_two_floats
from .segmented import HEAD, RESET
from .wrappers import Hiding, Wrapper

FEWEST = Input("fewest")  # the least count that has a result
TIME = Input("time")  # an int64 that never turns back within a group
RUN = Input("run")  # a number that only the elements of one run share


@dataclass(frozen=True)
class Counted(Wrapper):
    """Adds the count of the values to the state."""

    tally: np.dtype  # holds every count; a narrow one is faster

    selects = False

    @property
    def identity(self) -> State:
        return (*self.inner.identity, self.tally.type(0))

    @property
    def empty(self) -> State:
        return (*self.inner.empty, self.tally.type(0))

    def count(self, state: State) -> Values:
        return state[-1]

    def lift(self, element: Element) -> State:
        return (*self.inner.lift(element), self.tally.type(1))

    def skipped(self, element: Element) -> State:
        return (*self.inner.skipped(element), self.tally.type(0))

    def combine(self, left: State, right: State) -> State:
        return (*self.inner.combine(left[:-1], right[:-1]), left[-1] + right[-1])

    def normalize(self, state: State) -> State:
        return (*self.inner.normalize(state[:-1]), state[-1])

    def finish(self, state: State, element: Element) -> Values:
        return self.inner.finish(state[:-1], element)


class Averaged(Counted):
    """A sum over its count, for results that are narrower than the float64 it adds in."""

    def finish(self, state: State, element: Element) -> Values:
        return (state[0] * np.reciprocal(state[-1].astype(np.float64))).astype(self.dtype)


class PowerSums(Wrapper):
    """A `Variance` whose states hold sums of distances from the first value, and of their squares.

    Those combine without a division. At worst they lose as many digits as the count has, which is
    nothing to a result that is narrower than the float64 they add in.
    """

    inner: Variance

    def count(self, state: State) -> Values:
        return state[0]

    def combine(self, left: State, right: State) -> State:
        first = np.where(left[0] > 0, left[1], right[1])
        apart = right[1] - first
        moved = right[2] + right[0] * apart
        squares = left[3] + (right[3] + apart * (right[2] + moved))
        return left[0] + right[0], first, left[2] + moved, squares

    def finish(self, state: State, element: Element) -> Values:
        count, first, total, squares = state
        mean, freedom = total * np.reciprocal(count), count - element[DDOF]
        variance = (squares - total * mean) * np.reciprocal(freedom)
        result = self.inner.with_freedom((count, first, mean, variance), np.float64(1))
        return np.where(freedom > 0, result, self.missing)


class AtLeast(Hiding):
    """Output missing where an operator that counts has had fewer values than `FEWEST`."""

    inputs = (FEWEST,)

    def finish(self, state: State, element: Element) -> Values:
        result = self.inner.finish(state, element).astype(self.dtype)
        if not (has_nan(self.dtype) or self.counter):  # a mask will tell, if any can be missing
            return result
        return np.where(has_enough(self.inner.count(state), element), result, self.missing)


def has_enough(count: Values, element: Element) -> Values:
    """Tell whether a count reaches `FEWEST`."""
    return count >= element[FEWEST].astype(count.dtype)


@dataclass(frozen=True)
class TooFew(Operator):
    """Given a mask, true where fewer than `FEWEST` elements are not masked."""

    tally: np.dtype

    inputs = (FEWEST,)

    @property
    def identity(self) -> State:
        return (self.tally.type(0),)

    def lift(self, element: Element) -> State:
        return ((element.value == 0).astype(self.tally),)

    def combine(self, left: State, right: State) -> State:
        return (left[0] + right[0],)

    def finish(self, state: State, element: Element) -> Values:
        return has_enough(state[0], element) == 0


@dataclass(frozen=True)
class Present(Operator):
    """How many elements are not missing. As in pandas, all of them count against `FEWEST`."""

    tally: np.dtype
    skips_nan: bool = True

    inputs = (MASKED,)

    @property
    def identity(self) -> State:
        return (self.tally.type(0),) * 2

    def count(self, state: State) -> Values:
        return state[1]

    def lift(self, element: Element) -> State:
        value, masked = element.value, element[MASKED]
        missing = masked | np.isnan(value) if self.skips_nan and has_nan(value.dtype) else masked
        return (missing == 0).astype(self.tally), self.tally.type(1)

    def combine(self, left: State, right: State) -> State:
        return left[0] + right[0], left[1] + right[1]


class RunNumber(Sum):
    """The count of the head flags so far."""

    inputs = HEAD, RESET

    def lift(self, element: Element) -> State:
        return ((element[HEAD] | element[RESET]).astype(self.dtype),)


class IntegerSum(CompensatedSum):
    """The sum of integers as a float64, which never wraps and is rounded once."""

    def lift(self, element: Element) -> State:
        return as_two_floats(element.value)


class SkipUnpaired(Wrapper):
    """Leave out the elements whose `OTHER` is missing."""

    def lift(self, element: Element) -> State:
        return choose(np.isnan(element[OTHER]), self.skipped(element), self.inner.lift(element))


class BeforeItsTime(Wrapper):
    """In an exclusive scan, also leave out the earlier elements that have the same `TIME`.

    A state is that of all before its last time, that of the elements at that time, and the time.
    """

    inputs = (TIME,)
    selects = False
    shortcut = None

    @property
    def identity(self) -> State:
        return (*self.inner.identity, *self.inner.identity, np.int64(NAT))

    @property
    def empty(self) -> State:
        return (*self.inner.empty, *self.inner.empty, np.int64(NAT))

    def lift(self, element: Element) -> State:
        return (*self.inner.identity, *self.inner.lift(element), element[TIME])

    def combine(self, left: State, right: State) -> State:
        inner, (before, at), (later, latest) = self.inner, _halves(left), _halves(right)
        goes_on = (right[-1] == left[-1]) | (right[-1] == NAT)
        passed = choose(goes_on, inner.identity, inner.combine(at, later))
        current = inner.combine(choose(goes_on, at, inner.identity), latest)
        return (*inner.combine(before, passed), *current, np.where(goes_on, left[-1], right[-1]))

    def normalize(self, state: State) -> State:
        before, at = map(self.inner.normalize, _halves(state))
        return (*before, *at, state[-1])

    def finish(self, state: State, element: Element) -> Values:
        before, at = _halves(state)
        at = choose(state[-1] == element[TIME], self.inner.empty, at)
        return self.inner.finish(self.inner.combine(before, at), element)


def _halves(state: State) -> tuple[State, State]:
    return state[: len(state) // 2], state[len(state) // 2 : -1]
