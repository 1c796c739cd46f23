"""Totals of durations."""

import numpy as np

from ..dtypes import NAT, TICKS
from .base import Element, State, Values
from .wrappers import Flagged


class OfDurations(Flagged):
    """Apply an operator for int64s to durations.

    The state has a flag for NaT, since the sum of one tile may happen to have the bits of NaT.
    """

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", TICKS)

    @property
    def missing(self) -> Values:
        return np.int64(NAT).view(TICKS)

    def lift(self, element: Element) -> State:
        counted = element.replace(value=element.value.view(np.int64))
        return (*self.inner.lift(counted), np.isnan(element.value).astype(np.int32))

    def finish(self, state: State, element: Element) -> Values:
        return np.where(state[-1] != 0, NAT, super().finish(state, element)).view(TICKS)
