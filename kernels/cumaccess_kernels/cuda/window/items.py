"""A thread's consecutive steps. With each, one element enters the window, and one is its oldest."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...operators import State, Values
from ...operators.base import choose
from .. import primitives as gpu
from .lanes import Lane


class Cuts(NamedTuple):
    """A thread's steps in stretches that are no longer than short windows reach."""

    flags: Values  # a bit for the first step of each
    last: Values  # such step
    reaches: Values  # whether windows hold more than the element that enters

    @staticmethod
    def of(back: Values, items: int) -> "Cuts":
        """Return those for windows whose oldest element is so far back."""
        size = np.maximum(back, 1).astype(np.int32)

        def take(current: tuple[Values, Values]) -> tuple[Values, Values]:
            return current[0] | 1 << current[1] + size, current[1] + size

        first = np.int32(1), np.int32(0)
        flags, last = gpu.repeat(lambda current: current[1] + size < items, take, first)
        return Cuts(flags, last, back > 0)


class Items(NamedTuple):
    """The states of those elements, by the number of the step."""

    lane: Lane
    entering: Callable[[int], State]
    oldest: Callable[[int, Values], State]  # which is empty unless it is wanted
    cuts: Cuts | None

    def prefixes(self, items: range | None = None, state: State | None = None) -> list[State]:
        """Return the fold of the elements that have entered, at all steps or at some."""
        found, combine = [], self.lane.operator.combine
        for item in items or range(self.lane.variant.items):
            lifted = self.entering(item)
            found.append(
                state := combine(self._unless_cut(item, state), lifted) if state else lifted
            )
        return found

    def results(self, step: Values, prefixes: list[State], middle: State) -> Iterator[Values]:
        """Yield the results from the last to that at `step`.

        Registers would not hold all the `prefixes`, so it takes one for each batch of the others.
        """
        variant, operator, suffix = self.lane.variant, self.lane.operator, middle
        wanted = self.cuts.reaches if self.cuts else np.True_
        for start in reversed(range(0, variant.items, variant.batch)):
            batch = range(start, min(start + variant.batch, variant.items))
            own = self.prefixes(batch, prefixes[start - 1] if start else None)
            for item, prefix in zip(batch[::-1], own[::-1], strict=True):
                suffix = operator.combine(self.oldest(item, wanted), suffix)
                element = self.lane.element(step + item)
                yield operator.output(operator.combine(suffix, prefix), element)
                suffix = self._unless_cut(item, suffix)

    def _unless_cut(self, item: int, state: State) -> State:
        """Return a fold as it goes on across the start of a step."""
        empty = self.lane.operator.empty
        return choose(self.cuts.flags & 1 << item != 0, empty, state) if self.cuts else state
