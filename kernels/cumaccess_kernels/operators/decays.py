"""Exponentially weighted statistics: weighted moments, and a clock that lets the weights decay.

Weights are those at a range's last value, so that no long gap after it can make them all vanish.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..dtypes import NAT
from .base import Element, Input, Operator, State, Values, choose
from .exponentials import exp_of_negative
from .moments import OTHER, Variance
from .recurrences import DECAY
from .windows import TIME
from .wrappers import Wrapper

IDLE = Input("idle")  # the decay of a step whose value is missing
RATE = Input("rate")  # by steps, the weight of a new value; by time, the log of a tick's decay
BIAS = Input("bias")  # whether a variance is left biased

_ZERO, _ONE = np.float64(0), np.float64(1)
_TINY = np.finfo(np.float64).smallest_normal


@dataclass(frozen=True)
class Clock(ABC):
    """Tells how much decays between two ranges. Its fields begin a state."""

    to_first: bool  # whether that is up to the right one's first value, or else to its last

    @abstractmethod
    def join(self, left: State, right: State, has_left: Values, has_right: Values) -> State:
        """Return the decay since the left range's last value, and then the joined fields."""

    @abstractmethod
    def since(self, fields: State, element: Element) -> Values:
        """Return the decay from the last value to an element."""

    @abstractmethod
    def shares(self, decay: Values, rate: Values) -> State:
        """Return the weights of the past and of a new value, in pandas' unadjusted recurrence."""

    @abstractmethod
    def tick(self, fields: State, element: Element) -> Values:
        """Return the decay of an element's own step, given fields for which none was skipped."""

    def normalize(self, fields: State) -> State:
        """Do as an operator does."""
        return fields


class Steps(Clock):
    """Counts steps. Its fields are the decay up to a value, and that after the last."""

    inputs = DECAY, IDLE, RATE
    identity = _ONE, _ONE

    def lift(self, element: Element) -> State:
        return element[DECAY], _ONE

    def skipped(self, element: Element) -> State:
        return _ONE, element[IDLE]

    def join(self, left: State, right: State, has_left: Values, has_right: Values) -> State:
        decay = np.where(has_right, left[1] * right[0], 1.0)
        lead = np.where(has_left, left[0], decay) if self.to_first else left[0] * decay
        return decay, lead, np.where(has_right, right[1], left[1] * right[1])

    def since(self, fields: State, element: Element) -> Values:
        return fields[1]

    def shares(self, decay: Values, rate: Values) -> State:
        inverse = np.reciprocal(decay + rate)
        return decay * inverse, rate * inverse

    def tick(self, fields: State, element: Element) -> Values:
        return np.where(np.isnan(element.value), element[IDLE], element[DECAY])

    def normalize(self, fields: State) -> State:
        # A decay could stay subnormal, which is slow.
        return tuple(np.where(each < _TINY, 0.0, each) for each in fields)


class Time(Clock):
    """Goes by `TIME`. Its fields are the times of the first value and of the last, and the rate."""

    inputs = TIME, RATE
    identity = np.int64(NAT), np.int64(NAT), _ZERO

    def lift(self, element: Element) -> State:
        return element[TIME], element[TIME], element[RATE]

    def skipped(self, element: Element) -> State:
        return self.identity

    def join(self, left: State, right: State, has_left: Values, has_right: Values) -> State:
        decay = _decay(left[1], right[0 if self.to_first else 1], right[2])
        return decay, np.where(has_left, left[0], right[0]), *choose(has_right, right[1:], left[1:])

    def since(self, fields: State, element: Element) -> Values:
        return _decay(fields[1], element[TIME], element[RATE])

    def shares(self, decay: Values, rate: Values) -> State:
        return decay, 1 - decay

    tick = since


def _decay(then: Values, now: Values, rate: Values) -> Values:
    return exp_of_negative((now - then).view(np.uint64).astype(np.float64) * -abs(rate))


class WeightedMean(Operator):
    """A state is the sum of the weights, and that of the weighted values."""

    identity = _ZERO, _ZERO

    def observed(self, element: Element) -> State:
        """Return what it takes from an element."""
        return (element.value.astype(np.float64),)

    def of_one(self, observed: State) -> State:
        """Return the state of one observation."""
        return _ONE, *observed

    def lift(self, element: Element) -> State:
        return self.of_one(self.observed(element))

    def combine(self, left: State, right: State) -> State:
        return left[0] + right[0], left[1] + right[1]

    def weighted(self, state: State, factor: Values) -> State:
        """Multiply every weight. An inf stays, also once its weight has underflowed."""
        return state[0] * factor, np.where(abs(state[1]) < np.inf, state[1] * factor, state[1])

    def finish(self, state: State, element: Element) -> Values:
        return (state[1] * np.reciprocal(state[0])).astype(self.dtype)


class WeightedMoments(Wrapper):
    """Wraps a `Variance`. Its state ends with the sum of the products of two values' weights."""

    inner: Variance

    @property
    def inputs(self) -> tuple[Input, ...]:
        return (BIAS, OTHER)[: self.inner.variables]

    @property
    def identity(self) -> State:
        return (*self.inner.identity, _ZERO)

    def observed(self, element: Element) -> State:
        """Return what it takes from an element."""
        return self.inner.observed(element)

    def of_one(self, observed: State) -> State:
        """Return the state of one observation."""
        return (*self.inner.of_one(observed), _ZERO)

    def lift(self, element: Element) -> State:
        return self.of_one(self.observed(element))

    def combine(self, left: State, right: State) -> State:
        # In this order, means are measured from the latest value. An old one would leave a trace.
        moments = self.inner.combine(right[:-1], left[:-1])
        return (*moments, left[-1] + right[-1] + 2 * left[0] * right[0])

    def weighted(self, state: State, factor: Values) -> State:
        """Multiply every weight."""
        return (*self.inner.weighted(state[:-1], factor), state[-1] * factor * factor)

    def finish(self, state: State, element: Element) -> Values:
        pairs = np.where(state[-1] < _TINY, 0.0, state[-1])  # or the sums would have few digits
        freedom = np.where(element[BIAS], state[0], pairs / state[0])
        return self.inner.with_freedom(state[:-1], freedom)


@dataclass(frozen=True)
class Exponential(Operator):
    """A value's weight is the decay since it came. A state is the clock's, then the moments'."""

    moments: Any  # a `WeightedMean` or `WeightedMoments`
    clock: Any
    forgets: bool  # whether the decay is exactly 0, which even an inf does not outlast

    joins_prefixes = True

    @property
    def inputs(self) -> tuple[Input, ...]:
        return (*self.clock.inputs, *self.moments.inputs)

    @property
    def identity(self) -> State:
        return (*self.clock.identity, *self._blank)

    @property
    def _blank(self) -> State:
        return self.moments.identity

    def lift(self, element: Element) -> State:
        return (*self.clock.lift(element), *self.moments.lift(element))

    def skipped(self, element: Element) -> State:
        return (*self.clock.skipped(element), *self._blank)

    def combine(self, left: State, right: State) -> State:
        (early, old), (late, new) = self._split(left), self._split(right)
        decay, *clock = self.clock.join(early, late, old[0] > 0, new[0] > 0)
        return (*clock, *self.moments.combine(self._weighted(old, decay), new))

    def normalize(self, state: State) -> State:
        clock, rest = self._split(state)
        return (*self.clock.normalize(clock), *rest)

    def finish(self, state: State, element: Element) -> Values:
        return self.moments.finish(self._split(state)[1], element)

    def _split(self, state: State) -> tuple[State, State]:
        return state[: len(self.clock.identity)], state[len(self.clock.identity) :]

    def _weighted(self, moments: State, factor: Values) -> State:
        weighted = self.moments.weighted(moments, factor)
        return choose(factor > 0, weighted, self.moments.identity) if self.forgets else weighted


class ExponentialSum(Exponential):
    """The weighted sum, which goes on decaying after the last value."""

    def finish(self, state: State, element: Element) -> Values:
        clock, moments = self._split(state)
        return self._weighted(moments, self.clock.since(clock, element))[1].astype(self.dtype)


@dataclass(frozen=True)
class Shares(Exponential):
    """In an exclusive scan, each value's part of all the weight, as it comes."""

    adjusts: bool

    def finish(self, state: State, element: Element) -> Values:
        fields, (weight, _) = self._split(state)
        decay, *_ = self.clock.join(fields, self.clock.lift(element), weight > 0, np.True_)
        if self.adjusts:
            share = 1 / (1 + weight * decay)
        else:
            share = np.where(weight > 0, self.clock.shares(decay, element[RATE])[1], 1.0)
        return np.where(np.isnan(element.value), 0.0, share)


class Losses(Exponential):
    """In an exclusive scan that skips nothing, the part of each weight that a step takes away."""

    def finish(self, state: State, element: Element) -> Values:
        return 1 - self.clock.tick(self._split(state)[0], element)


class Unadjusted(Exponential):
    """Each value is mixed with the past, by shares of 1 that depend on the gap before it.

    A range cannot know that gap for its first value, so keeps it apart. After the clock's fields
    come the rate (0 for no values), the first value's weight, that value, and the others' moments.
    """

    @property
    def _blank(self) -> State:
        observed = self.moments.observed(Element(_ZERO, other=_ZERO))
        return (_ZERO, _ONE, *observed, *self.moments.identity)

    def lift(self, element: Element) -> State:
        own = element[RATE], _ONE, *self.moments.observed(element)
        return (*self.clock.lift(element), *own, *self.moments.identity)

    def combine(self, left: State, right: State) -> State:
        moments, size = self.moments, len(self.moments.identity)
        (early, old), (late, new) = self._split(left), self._split(right)
        has_left, has_right = old[0] > 0, new[0] > 0
        decay, *clock = self.clock.join(early, late, has_left, has_right)
        past, share = (each * new[1] for each in self.clock.shares(decay, new[0]))
        first = self._weighted(moments.of_one(new[2:-size]), share)
        rest = moments.combine(
            moments.combine(self._weighted(old[-size:], past), first), new[-size:]
        )
        joined = (old[0], old[1] * past, *old[2:-size], *rest)
        return (*clock, *choose(has_left, choose(has_right, joined, old), new))

    def normalize(self, state: State) -> State:
        clock, (rate, weight, *rest) = self._split(super().normalize(state))
        return (*clock, rate, *Steps(True).normalize((weight,)), *rest)

    def finish(self, state: State, element: Element) -> Values:
        own, size = self._split(state)[1], len(self.moments.identity)
        weight = np.where(own[0] > 0, own[1], 0.0)
        first = self._weighted(self.moments.of_one(own[2:-size]), weight)
        return self.moments.finish(self.moments.combine(first, own[-size:]), element)


_NONE, _SEVERAL = np.int64(-1), np.int64(-2)  # as floats, both are NaN


class KeepsConstants(Wrapper):
    """Make a float64 mean of equal values that very value. The state ends with its bits."""

    @property
    def identity(self) -> State:
        return (*self.inner.identity, _NONE)

    @property
    def empty(self) -> State:
        return self.identity

    def lift(self, element: Element) -> State:
        return (*self.inner.lift(element), element.value.astype(np.float64).view(np.int64))

    def skipped(self, element: Element) -> State:
        return (*self.inner.skipped(element), _NONE)

    def combine(self, left: State, right: State) -> State:
        ours, theirs = left[-1], right[-1]
        same = np.where((theirs == _NONE) | (theirs == ours), ours, _SEVERAL)
        return (*self.inner.combine(left[:-1], right[:-1]), np.where(ours == _NONE, theirs, same))

    def normalize(self, state: State) -> State:
        return (*self.inner.normalize(state[:-1]), state[-1])

    def finish(self, state: State, element: Element) -> Values:
        constant = state[-1].view(np.float64)
        return np.where(np.isnan(constant), self.inner.finish(state[:-1], element), constant)
