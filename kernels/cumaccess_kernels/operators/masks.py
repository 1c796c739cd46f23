"""Wrappers for data with a mask beside it. Each element is a value and a flag, true if masked.

They do not say which results are masked: that depends on the mask alone.
"""

from dataclasses import dataclass

import numpy as np

from ..dtypes import has_nan
from .base import Shortcut, State, Values, choose
from .positions import in_order
from .wrappers import Wrapper


@dataclass(frozen=True)
class SkipMasked(Wrapper):
    """Leave masked elements out."""

    keeps_gaps: bool = False  # whether they show missing

    @property
    def flagged(self) -> bool:
        return True

    @property
    def shortcut(self) -> Shortcut | None:
        plain = super().shortcut
        return plain and Shortcut(plain.operator, lambda e: plain.refuses(e[0]) & (e[1] == 0))

    def lift(self, value: Values, position: Values) -> State:
        number, masked = value
        return choose(masked, self.empty, self.inner.lift(number, position))

    def finish(self, state: State, value: Values) -> Values:
        result = self.inner.finish(state, value and value[0])
        return np.where(value[1], self.missing, result) if self.keeps_gaps else result


class StopAtMasked(Wrapper):
    """Make a `Position` stay at the first element that is masked or NaN."""

    @property
    def flagged(self) -> bool:
        return True

    @property
    def identity(self) -> State:
        return (*self.inner.identity, np.int32(0))

    @property
    def empty(self) -> State:
        return self.identity

    def lift(self, value: Values, position: Values) -> State:
        number, masked = value
        missing = masked | np.isnan(number) if has_nan(number.dtype) else masked
        return (*self.inner.lift(number, position), missing.astype(np.int32))

    def combine(self, left: State, right: State) -> State:
        going = (*self.inner.combine(left[:-1], right[:-1]), np.int32(0))
        return choose(left[-1] != 0, left, choose(right[-1] != 0, right, going))

    def merge(self, one: State, other: State) -> State:
        return self.combine(*in_order(one, other))

    def finish(self, state: State, value: Values) -> Values:
        return self.inner.finish(state[:-1], None)
