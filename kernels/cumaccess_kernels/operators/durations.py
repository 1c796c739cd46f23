"""Sums of durations."""

import numpy as np

from ..dtypes import NAT
from .base import Commutative, State, Values


class DurationSum(Commutative):
    """The sum, which wraps.

    The state notes a NaT apart, since the sum of one tile may happen to have the bits of NaT.
    """

    @property
    def identity(self) -> State:
        return np.int64(0), np.int32(0)

    def lift(self, value: Values, position: Values) -> State:
        return value.view(np.int64), np.isnan(value).astype(np.int32)

    def combine(self, left: State, right: State) -> State:
        return left[0] + right[0], left[1] | right[1]

    def finish(self, state: State, value: Values) -> Values:
        return np.where(state[1] != 0, NAT, state[0]).view(self.dtype)
