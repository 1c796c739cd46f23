"""Minima and maxima. Of equal values (0.0 and -0.0), a scan keeps the earlier."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..dtypes import NAT, computed_in, nan_of
from .base import Commutative, Element, State, Values, choose


@dataclass(frozen=True)
class Extreme(Commutative):
    """The best value so far.

    Where NaN "loses" to every number, this does the work of `Skip(MissingUntilSeen(...))` with
    half the state. Where it is "absent", as inside `Skip`, combining is a single instruction.
    """

    nan: Literal["wins", "loses", "absent"] = "wins"

    @property
    @abstractmethod
    def _worst(self) -> Values: ...

    @abstractmethod
    def beats(self, challenger: Values, holder: Values) -> Values:
        """Tell whether one value is strictly better than another."""

    @property
    def exactly_associative(self) -> bool:
        return True

    @property
    def selects(self) -> bool:
        return True

    @property
    def identity(self) -> State:
        return (nan_of(computed_in(self.dtype)) if self.nan == "loses" else self._worst,)

    def lift(self, element: Element) -> State:
        return (element.value.astype(computed_in(self.dtype)),)

    def combine(self, left: State, right: State) -> State:
        replaced = self.beats(right[0], left[0])
        if self.nan != "absent":
            replaced = replaced | np.isnan(right[0] if self.nan == "wins" else left[0])
        return choose(replaced, right, left)


class Minimum(Extreme):
    """The minimum."""

    @property
    def _worst(self) -> Values:
        return limits_of(self.dtype)[1]

    def beats(self, challenger: Values, holder: Values) -> Values:
        return challenger < holder


class Maximum(Extreme):
    """The maximum."""

    @property
    def _worst(self) -> Values:
        return limits_of(self.dtype)[0]

    def beats(self, challenger: Values, holder: Values) -> Values:
        return challenger > holder


def limits_of(dtype: np.dtype) -> np.ndarray:
    """Return the lowest and the highest value of a dtype."""
    dtype = computed_in(dtype)
    if dtype.kind == "f":
        return np.array([-np.inf, np.inf], dtype)
    if dtype.kind == "m":
        return np.array([NAT + 1, -1 - NAT]).view(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
