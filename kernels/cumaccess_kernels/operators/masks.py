"""Wrappers for masked data.

They do not say which results are masked: that depends on the mask alone.
"""

from dataclasses import dataclass

import numpy as np

from ..dtypes import has_nan
from .base import Element, Input, Shortcut, State, Values, choose
from .positions import in_order
from .wrappers import Flagged, Wrapper

MASKED = Input("masked", np.False_)


@dataclass(frozen=True)
class SkipMasked(Wrapper):
    """Leave masked elements out."""

    keeps_gaps: bool = False  # whether their own outputs are missing

    inputs = (MASKED,)

    @property
    def shortcut(self) -> Shortcut | None:
        if (plain := super().shortcut) is None:
            return None

        def refuses(element: Element) -> Values:  # a mask hides the value, but not other inputs
            harmless = element.replace(value=element.value.dtype.type(1))
            return plain.refuses(element) & (element[MASKED] == 0) | plain.refuses(harmless)

        return plain._replace(refuses=refuses)

    def lift(self, element: Element) -> State:
        return choose(element[MASKED], self.skipped(element), self.inner.lift(element))

    def finish(self, state: State, element: Element) -> Values:
        result = self.inner.finish(state, element)
        return np.where(element[MASKED], self.missing, result) if self.keeps_gaps else result


class StopAtMasked(Flagged):
    """Make a `Position` stay at the first element that is masked or NaN."""

    inputs = (MASKED,)

    def lift(self, element: Element) -> State:
        number, masked = element.value, element[MASKED]
        missing = masked | np.isnan(number) if has_nan(number.dtype) else masked
        return (*self.inner.lift(element), missing.astype(np.int32))

    def combine(self, left: State, right: State) -> State:
        going = (*self.inner.combine(left[:-1], right[:-1]), np.int32(0))
        return choose(left[-1] != 0, left, choose(right[-1] != 0, right, going))

    def merge(self, one: State, other: State) -> State:
        return self.combine(*in_order(one, other))
