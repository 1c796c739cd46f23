"""Whether a total of integers or durations has wrapped."""

from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from ..dtypes import BOOL, NAT
from .arithmetic import Sum
from .base import Commutative, Element, State, Values
from .bounds import LOWER, UPPER
from .masks import MASKED
from .wrappers import Cast, Wrapper


@dataclass(frozen=True)
class Overflows(Commutative):
    """True where a total first leaves its dtype, and perhaps at later places.

    The state is the wrapped total and the same total in float64. Rounding sets them a little
    apart, and wrapping by the dtype's whole range. From a NaT on, the second is NaN.
    """

    dtype: np.dtype = field(default=BOOL, init=False, repr=False)
    total: np.dtype
    ufunc: np.ufunc  # np.add or np.multiply

    @property
    def _integer(self) -> np.dtype:
        return np.dtype(np.int64) if self.total.kind == "m" else self.total

    @property
    def missing(self) -> Values:
        return np.False_

    @property
    def identity(self) -> State:
        return self._integer.type(self.ufunc.identity), np.float64(self.ufunc.identity)

    def lift(self, element: Element) -> State:
        integer = element.value.astype(self._integer)
        estimate = integer.astype(np.float64)
        if self.total.kind == "m":
            estimate = np.where(np.isnan(element.value), np.nan, estimate)
        return integer, estimate

    def combine(self, left: State, right: State) -> State:
        return self.ufunc(left[0], right[0]), self.ufunc(left[1], right[1])

    def finish(self, state: State, element: Element) -> Values:
        integer, estimate = state
        wrapped = abs(estimate - integer.astype(np.float64)) > 2.0 ** (
            8 * integer.dtype.itemsize - 1
        )
        return wrapped | (integer == NAT) & (estimate < 0) if self.total.kind == "m" else wrapped


class _Probe(Wrapper):
    """Outputs whether another operator's result overflows, in place of that result."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", BOOL)

    @property
    def missing(self) -> Values:
        return np.False_


class Misfits(_Probe):
    """True where a `Cast` of integers changes a result."""

    inner: Cast

    def finish(self, state: State, element: Element) -> Values:
        return self.inner.output(state, element) != self.inner.finish(state, element)


class Rises(_Probe):
    """True where the drawdown of integers, dates or durations has wrapped, and so is positive."""

    inputs = (MASKED,)

    def finish(self, state: State, element: Element) -> Values:
        return (self.inner.finish(state, element).view(np.int64) > 0) & (element[MASKED] == 0)


@dataclass(frozen=True)
class Saturates(_Probe):
    """In an exclusive scan, true where a step takes a clamped sum beyond its dtype's limit."""

    unbounded: tuple[str, ...]  # "lower", "upper" or both, which are at that limit

    inputs = (MASKED, LOWER, UPPER)

    def finish(self, state: State, element: Element) -> Values:
        total, step = self.inner.finish(state, element), element.value.astype(self.inner.dtype)
        counts = element[MASKED] == 0
        if total.dtype.kind == "m":
            counts = counts & (total == total) & (step == step)
            total, step = total.view(np.int64), step.view(np.int64)
        beyond = {
            "lower": (step < 0) & (total < element[LOWER] - step),
            "upper": (step > 0) & (total > element[UPPER] - step),
        }
        return counts & reduce(np.bitwise_or, [beyond[each] for each in self.unbounded])


class Magnitudes(Sum):
    """The sum of the absolute values of integers or durations, which bounds their running sum."""

    def lift(self, element: Element) -> State:
        return (abs(element.value.astype(self.dtype)),)
