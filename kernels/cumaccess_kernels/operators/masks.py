"""Wrappers for data with a mask beside it.

They do not say which results are masked: that depends on the mask alone.
"""

from dataclasses import dataclass

import numpy as np

from ..dtypes import has_nan
from .base import Element, Shortcut, State, Values, choose
from .positions import in_order
from .wrappers import Flagged, Wrapper


@dataclass(frozen=True)
class SkipMasked(Wrapper):
    """Leave masked elements out."""

    keeps_gaps: bool = False  # whether they show missing

    @property
    def shortcut(self) -> Shortcut | None:
        if (plain := super().shortcut) is None:
            return None

        def refuses(element: Element) -> Values:  # whatever value is under a mask, not its sides
            harmless = element._replace(value=element.value.dtype.type(1))
            return plain.refuses(element) & (element.masked == 0) | plain.refuses(harmless)

        return plain._replace(refuses=refuses)

    def lift(self, element: Element) -> State:
        return choose(element.masked, self.skipped(element), self.inner.lift(element))

    def finish(self, state: State, element: Element) -> Values:
        result = self.inner.finish(state, element)
        return np.where(element.masked, self.missing, result) if self.keeps_gaps else result


class StopAtMasked(Flagged):
    """Make a `Position` stay at the first element that is masked or NaN."""

    def lift(self, element: Element) -> State:
        number, masked = element.value, element.masked
        missing = masked | np.isnan(number) if has_nan(number.dtype) else masked
        return (*self.inner.lift(element), missing.astype(np.int32))

    def combine(self, left: State, right: State) -> State:
        going = (*self.inner.combine(left[:-1], right[:-1]), np.int32(0))
        return choose(left[-1] != 0, left, choose(right[-1] != 0, right, going))

    def merge(self, one: State, other: State) -> State:
        return self.combine(*in_order(one, other))
