"""The rows at the edges of each group, which are all that other chunks' windows can reach."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cumaccess_kernels.jobs import Reach, is_within

from .._execution.keys.factorize import factorize
from .._execution.times import tick_of


class Rows(NamedTuple):
    """Some steps of the axis, in their order. All columns share them."""

    reach: Reach  # of the windows, in steps or in nanoseconds
    positions: np.ndarray
    slots: np.ndarray | None  # each one's group among those of its summary, or -1 for no key
    times: np.ndarray | None
    periods: np.ndarray | None  # if `reset` is a frequency

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        """Return some rows after others, whose groups are numbered alike."""
        reaches, positions, *optional = zip(*parts, strict=True)
        columns = (None if each[0] is None else np.concatenate(each) for each in optional)
        return cls(reaches[0], np.concatenate(positions), *columns)

    @property
    def nbytes(self) -> int:
        """The size of the arrays."""
        return sum(each.nbytes for each in self[1:] if each is not None)

    def take(self, indices: np.ndarray | slice) -> "Rows":
        """Keep some of them."""
        columns = (None if each is None else each[indices] for each in self[2:])
        return Rows(self.reach, self.positions[indices], *columns)

    def in_places(self, places: np.ndarray | None) -> "Rows":
        """Number their groups as another summary does."""
        return self if places is None else self._replace(slots=np.append(places, -1)[self.slots])

    def grouped(self, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return them group by group, with where each of so many groups starts, and its size."""
        assert self.slots is not None
        starts, sizes = np.zeros((2, count), int)
        if not len(self.slots):
            return self.slots, starts, sizes
        order, found = by_group(self.slots)
        firsts = found.cumsum() - found
        slots = self.slots[order[firsts]]
        starts[slots], sizes[slots] = firsts, found
        return order, starts, sizes

    def edges(self) -> np.ndarray:
        """Return which of them the windows of other chunks can reach.

        With times, each group's first and last are among them, to show which way times run.
        """
        if not (count := len(self.positions)):
            return np.empty(0, int)
        if self.slots is None:
            return np.flatnonzero(self._near_ends(slice(None), np.array([count])))
        (order, sizes), kept = by_group(self.slots), np.empty(count, bool)
        kept[order] = self._near_ends(order, sizes)
        return np.flatnonzero(kept & (self.slots >= 0))

    def _near_ends(self, order: np.ndarray | slice, sizes: np.ndarray) -> np.ndarray:
        """Tell which are edges, in an order in which groups of these sizes follow one another."""
        reach, stops = self.reach, sizes.cumsum()
        starts, kept = stops - sizes, np.zeros(stops[-1], bool)
        if self.times is not None:
            kept[starts] = kept[stops - 1] = True
        if self.times is not None and reach.by_time:
            ticks = self.times[order].view(np.int64)
            behind, ahead = ticks_of(reach, self.times.dtype)
            kept |= is_within(ticks, ticks[stops - 1].repeat(sizes), behind)
            if reach.looks_ahead:
                kept |= is_within(ticks, ticks[starts].repeat(sizes), ahead)
        else:
            late, early = (np.minimum(sizes, steps) for steps in steps_of(reach, len(kept)))
            kept[ranges(starts, early)] = kept[ranges(stops - late, late)] = True
        return kept


def by_group(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the steps group by group, and the size of each group."""
    order, heads = factorize([keys]).in_order()
    return order, np.diff(np.flatnonzero(heads), append=len(keys))


def steps_of(reach: Reach, length: int) -> list[int]:
    """Return how many other steps of an axis a window can hold, behind and ahead."""
    return [min(max(each, 0), length) for each in (reach.behind, reach.ahead)]


def ticks_of(reach: Reach, dtype: np.dtype) -> list[np.uint64]:
    """Return how far a window by time reaches, behind and ahead, in the unit of some times."""
    tick = tick_of(dtype)
    assert tick
    return [np.uint64(min(max(each, 0) // tick, 2**64 - 1)) for each in (reach.behind, reach.ahead)]


def ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the numbers in several ranges."""
    return np.arange(sizes.sum()) + np.repeat(starts - (sizes.cumsum() - sizes), sizes)


def distinct(numbers: np.ndarray) -> np.ndarray:
    """Return each of some integers once, in order. `np.unique` takes many times as long."""
    if ((numbers := numbers.ravel())[1:] > numbers[:-1]).all():
        return numbers
    return (numbers := np.sort(numbers)).compress(heads_of(numbers))


def heads_of(numbers: np.ndarray) -> np.ndarray:
    """Tell which of some numbers differ from the one before."""
    heads = np.ones(len(numbers), bool)
    heads[1:] = numbers[1:] != numbers[:-1]
    return heads
