"""Adjoints of the scans whose step is `after = f(before, x)`, from the slopes of `f`.

The gradient of each `after` is that of its own result, plus the next one's times a slope. That is a
sum with decay, taken the other way.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import ClassVar

import numpy as np

from cumaccess_kernels.operators import State, Values
from cumaccess_kernels.operators.adjoints import Adjoint, Point, through

from . import DATA


@dataclass(frozen=True)
class Steps(Adjoint):
    """The part that all share: missing values, and the state before each step."""

    reverse: bool
    skips: bool
    keeps_gaps: bool
    given: tuple[str, ...]  # the call's inputs
    varies: bool  # whether bounds are arrays
    lags: bool  # whether the state before a step is the result at the step before
    is_marked: bool  # whether first steps are given as flags, since they cannot be told otherwise

    neutral: ClassVar = 0.0  # the state before any value, and what a skipped one counts as

    @abstractmethod
    def by(self, name: str, at: Point) -> Values:
        """Return the slope of `after` by "before", by the data or by an input. None is 1."""

    def x(self, at: Point) -> Values:
        """Return the value."""
        return at.xp.where(at.xp.isnan(at.x), self.neutral, at.x) if self.skips else at.x

    def before(self, at: Point) -> Values:
        """Return the state before the step."""
        if not self.lags:
            return at.before
        return at.xp.where(
            self.first(at), at.start if "initial" in self.given else self.neutral, at.lagged
        )

    def first(self, at: Point) -> Values:
        """Tell whether it is the first of its group and run."""
        if self.is_marked:
            return at.first
        return at.is_last | at.reset if "reset" in self.given else at.is_last

    def is_idle(self, at: Point) -> Values:
        """Tell whether skipping leaves no step at all, or return None if that is never so."""
        return at.xp.isnan(at.x) if self.skips else None

    def slope(self, at: Point) -> Values:
        if (slope := self.by("before", at)) is None or (idle := self.is_idle(at)) is None:
            return slope
        return slope | idle if slope.dtype == at.xp.bool else at.xp.where(idle, 1.0, slope)

    def terms(self, at: Point) -> State:
        return (_unless(at, at.xp.isnan(at.x) if self.keeps_gaps else None, at.grad),)

    def gradient(self, name: str, at: Point, sums: State) -> Values:
        slope = self.slope(at) if name == "initial" else self.by(name, at)
        found = sums[0] if slope is None else through(at, slope, sums[0])
        if name == "initial":
            found = at.xp.where(
                self.first(at), found + self.terms(at)[0] if self.exclusive else found, 0.0
            )
            return _unless(at, at.xp.isnan(at.start) if self.skips else None, found)
        return _unless(at, Steps.is_idle(self, at) if name == DATA else self.is_idle(at), found)


def _unless(at: Point, condition: Values, grad: Values) -> Values:
    return grad if condition is None else at.xp.where(condition, 0.0, grad)


class Totals(Steps):
    """`clip(decay * before + x, lower, upper)`, or any part of that. A tie is not clipped."""

    is_well_conditioned = True

    def is_idle(self, at: Point) -> Values:
        if self.skips and "decay" in self.given:
            return at.xp.isnan(at.x) & at.xp.isnan(at.decay)
        return None if self.varies else super().is_idle(at)

    def by(self, name: str, at: Point) -> Values:
        beyond, slope = self._beyond(at), None
        if name in beyond:
            return beyond[name]
        if name == "decay" or (name == "before" and "decay" in self.given):
            slope = self.before(at) if name == "decay" else self._decay(at)
        if not beyond:
            return slope
        is_clipped = reduce(or_, beyond.values())
        return ~is_clipped if slope is None else at.xp.where(is_clipped, 0.0, slope)

    def _decay(self, at: Point) -> Values:
        return at.xp.where(self.is_idle(at), 1.0, at.decay) if self.skips else at.decay

    def _beyond(self, at: Point) -> dict[str, Values]:
        if not (bounds := [name for name in ("lower", "upper") if name in self.given]):
            return {}
        total = at.wide(self.before(at))
        total = (total * self._decay(at) if "decay" in self.given else total) + self.x(at)
        return {name: total < at.lower if name == "lower" else total > at.upper for name in bounds}


class Products(Steps):
    """`before * x`. Nothing is divided, so zeros are no special case."""

    neutral = 1.0

    def by(self, name: str, at: Point) -> Values:
        return self.x(at) if name == "before" else self.before(at)

    def gradient(self, name: str, at: Point, sums: State) -> Values:
        found = super().gradient(name, at, sums)
        if name != DATA or "complex" in str(found.dtype):
            return found
        return _unless(at, at.xp.isinf(self.before(at)) & (sums[0] == 0), found)  # an overflow


class Maxima(Steps):
    """Of equal extremes, that at the lowest position counts. Or else the first NaN does."""

    neutral = -np.inf

    def by(self, name: str, at: Point) -> Values:
        return self.replaces(at) if name == DATA else ~self.replaces(at)

    def replaces(self, at: Point) -> Values:
        """Tell whether the value becomes the state."""
        before, isnan = self.before(at), at.xp.isnan
        wins = self._beats(at.x, before) | (at.x == before) & self.reverse
        if self.skips:  # then NaN stands for no value so far
            return wins | isnan(before)
        wins = wins | isnan(at.x) & ~isnan(before)
        return wins if "initial" in self.given else wins | self.first(at)

    def _beats(self, x: Values, before: Values) -> Values:
        return x > before


class Minima(Maxima):
    """As `Maxima`, for the lowest value."""

    neutral = np.inf

    def _beats(self, x: Values, before: Values) -> Values:
        return x < before


class Falls(Maxima):
    """`x - peak`, where the state is the peak. At a new one, that is 0 whatever `x` is."""

    def weights(self, at: Point) -> State:
        """Return the parts of the gradient that go to the value and to the peak."""
        grad = _unless(at, self.replaces(at) | at.xp.isnan(at.x), at.grad)
        return grad, -grad

    def terms(self, at: Point) -> State:
        return self.weights(at)[1:]

    def gradient(self, name: str, at: Point, sums: State) -> Values:
        found = super().gradient(name, at, sums)
        return found + self.weights(at)[0] if name == DATA else found


class RelativeFalls(Falls):
    """`(x - peak) / abs(peak)`."""

    def weights(self, at: Point) -> State:
        is_flat = self.replaces(at) | at.xp.isnan(at.x) | (at.before == 0)
        peak, x = (at.xp.where(is_flat, 1.0, each) for each in (at.before, at.x))
        grad = _unless(at, is_flat, at.grad) / abs(peak)
        return grad, -grad * x / peak


class Shares(Steps):
    """`logaddexp(before, value)`, where `x` is `value - before`. Both slopes are its sigmoids."""

    def by(self, name: str, at: Point) -> Values:
        odds = self.x(at)
        ratio = at.xp.exp(at.xp.where(odds > 0, -odds, odds))
        less = at.wide(ratio / (1 + ratio))
        return at.xp.where(odds > 0, *((1 - less, less) if name == DATA else (less, 1 - less)))


class Fills(Steps):
    """The value or, if that is missing, the state before it."""

    def by(self, name: str, at: Point) -> Values:
        return ~at.xp.isnan(at.x) if name == DATA else at.xp.isnan(at.x)

    def terms(self, at: Point) -> State:
        return (_unless(at, at.xp.isnan(at.result), at.grad),)
