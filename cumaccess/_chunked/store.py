"""The summary of many groups, of which a chunk reads and writes only its own.

It is a log-structured merge tree. Nothing in it ever changes: a chunk's groups become a new level,
which hides their older states, and levels of a like size are compacted. Groups are found by the
hashes of their keys. Those that share a hash are read and written together, and `Summary` tells
them apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._arrays.host import cpu_module
from .._execution.keys.hashing import hashes_of
from .._execution.keys.listing import Keys
from .._execution.keys.sorts import Sort, check_same_sorts
from .rows import heads_of
from .summary import Summary

_NO_HASHES = np.empty(0, np.int64)
_GONE = -1  # the slot of a tombstone, which hides the older groups with its hash


@dataclass(frozen=True, eq=False)
class Level:
    """Some groups, with an entry for each in the order of their hashes."""

    summary: Summary
    hashes: np.ndarray
    slots: np.ndarray

    @classmethod
    def of(cls, summary: Summary, gone: np.ndarray = _NO_HASHES) -> "Level":
        """Return the level of a summary, with tombstones for some hashes."""
        if not summary.keys:
            return cls(summary, _NO_HASHES, _NO_HASHES)
        hashes, slots = _sorted(np.concatenate([hashes_of(summary.keys), gone]))
        slots[slots >= summary.count] = _GONE
        return cls(summary, hashes, slots)

    @cached_property
    def sorts(self) -> list[Sort]:
        """Those of the keys."""
        return list(map(Sort, self.summary.keys or ()))

    @cached_property
    def _directory(self) -> Any:
        return cpu_module("searching").Directory.of(self.hashes)

    def find(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the slots of the groups with some hashes, and the hashes that have no entry."""
        if not len(self.hashes):
            return self.slots, hashes
        entries, lacking = self._directory.search(hashes)
        slots = self.slots.take(entries)
        has_tombstones = len(self.slots) > self.summary.count
        return slots[slots != _GONE] if has_tombstones else slots, lacking


@dataclass(frozen=True, eq=False)
class Store:
    """Some levels, the newest first. That one has the facts, and the form of all the states."""

    levels: tuple[Level, ...]

    @classmethod
    def of(cls, summary: Summary) -> "Store":
        """Return a store with one level."""
        return cls((Level.of(summary),))

    @classmethod
    def stacked(cls, stores: Sequence["Store"]) -> "Store":
        """Return the levels of several, each of which goes on from those before it."""
        return cls(tuple(level for each in reversed(stores) for level in each.levels))

    def __sizeof__(self) -> int:  # by which dask places tasks and spills
        return sum(each.summary.__sizeof__() + 2 * each.hashes.nbytes for each in self.levels)

    @property
    def newest(self) -> Summary:
        """The groups that were written last. They tell all that is not a matter of one group."""
        return self.levels[0].summary

    @property
    def has_mixed_keys(self) -> bool:
        """Whether keys may be objects of any type."""
        return any(sort.is_mixed for each in self.levels for sort in each.sorts)

    def whole(self) -> Summary:
        """Return the summary of all groups."""
        return self.compacted().newest

    def read(self, hashes: np.ndarray) -> Summary:
        """Return the summary of the groups with some hashes, which are `distinct_hashes`."""
        parts: list[Summary] = []
        for level in self.levels:
            slots, hashes = level.find(hashes)
            if len(slots) or not parts:
                is_all = len(slots) == level.summary.count
                parts.append(level.summary if is_all else level.summary.take(slots))
            if not len(hashes):
                break
        return Summary.beside(parts[::-1])

    def written(self, summary: Summary, gone: np.ndarray = _NO_HASHES) -> "Store":
        """Return the store in which a summary replaces the groups that were read for it."""
        levels = Level.of(summary, gone), *self.levels
        sizes = np.array([len(each.hashes) for each in levels])
        # Compact every level of which half could be hidden. Then sizes grow geometrically.
        count = 1 + np.flatnonzero(2 * (sizes.cumsum() - sizes) >= sizes).max(initial=0)
        return self._with(levels, int(count))

    def compacted(self) -> "Store":
        """Return the same in one level."""
        return self._with(self.levels, len(self.levels))

    def without(self, keys: Keys) -> "Store":
        """Return the store that has never had some groups."""
        found = self.read(distinct_hashes(hashes_of(keys)))
        places, _ = found.copy().places_for(keys)
        assert places is not None
        self.check_sorts(keys)
        kept = np.ones(found.count, bool)
        kept[places[places < found.count]] = False
        if kept.all():
            return self
        return self.written(found.take(np.flatnonzero(kept)), hashes_of(found.keys)[~kept])

    def check_sorts(self, keys: Keys) -> None:
        """Raise if some keys are of another sort than those that it holds."""
        for number, key in enumerate(keys):
            check_same_sorts([each.sorts[number] for each in self.levels], Sort(key))

    @staticmethod
    def _with(levels: tuple[Level, ...], count: int) -> "Store":
        """Return some levels, with the first so many as one."""
        if count == 1:
            return Store(levels)
        return Store((_compacted(levels[:count], count == len(levels)), *levels[count:]))


def distinct_hashes(hashes: np.ndarray) -> np.ndarray:
    """Return each once, in order."""
    if (hashes[1:] > hashes[:-1]).all():
        return hashes
    return (hashes := _sorted(hashes)[0]).compress(heads_of(hashes))


def _sorted(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cpu_module("searching").sorted_with_order(hashes)


def _compacted(levels: Sequence[Level], is_oldest: bool) -> Level:
    """Keep for each hash the entries of the newest level that has any."""
    hashes = np.concatenate([each.hashes for each in levels])
    order = hashes.argsort(kind="stable")  # which merges sorted runs in linear time
    shown = heads_of(hashes := hashes.take(order))
    if not all(heads_of(each.hashes).all() for each in levels):  # which then has collisions
        ages = np.cumsum([len(each.hashes) for each in levels]).searchsorted(order, "right")
        shown = ages == ages[shown][shown.cumsum() - 1]
    order, hashes = order.take(shown := np.flatnonzero(shown)), hashes.take(shown)
    if len(order) == levels[0].summary.count == len(levels[0].slots):  # it hides all the others
        return levels[0]
    slots, parts, count = [], [], 0
    for each in reversed(levels):
        slots.append(np.where(each.slots == _GONE, _GONE, each.slots + count))
        if each.summary.count or each is levels[0]:
            parts.append(each.summary)
            count += each.summary.count
    found = np.concatenate(slots[::-1]).take(order)
    present = found != _GONE
    summary = Summary.beside(parts).take(found[present])
    if is_oldest or present.all():  # so that no tombstone has anything to hide
        return Level(summary, hashes[present], np.arange(summary.count))
    return Level(summary, hashes, np.where(present, present.cumsum() - 1, _GONE))
