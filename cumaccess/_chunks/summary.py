"""All that later chunks need to know of earlier ones."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from .._groups import listing
from .._groups.listing import Keys
from .course import Course

_ROUNDED = {"i", "u"}, {"i", "f"}, {"u", "f"}  # the kinds of labels that are joined as floats


@dataclass
class Summary:
    """A summary is filled in for one chunk. Joining makes a new one, and changes neither."""

    # The `States` or `LastValue` of each column or variable, in its main scan and in each helper.
    states: dict[tuple[Hashable, str], Any] = field(default_factory=dict)
    keys: Keys | None = None  # of the groups
    # The labels of the positions that the states point at, which are in order.
    positions: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    labels: pd.Index | None = None
    # What must stay as it was at first, such as a frame's columns.
    facts: dict[Hashable, Any] = field(default_factory=dict)
    course: Course | None = None  # if `reset` is a frequency

    def __sizeof__(self) -> int:  # by which dask places tasks and spills
        return sum(each.nbytes for each in self.states.values())

    def then(self, later: "Summary") -> "Summary":
        """Return the summary of these chunks and the ones that are taken next."""
        facts = later.facts | self.facts
        if not (self.states and later.states):
            return replace(self if self.states else later, facts=facts)
        keys, (places, count) = self.keys, self._places_for(later.keys)
        if keys and later.keys and places is not None and count > len(keys[0]):
            keys = listing.joined(keys, [each[places >= len(keys[0])] for each in later.keys])
        states = {
            name: self.states[name].then(own, places, count)
            for name, own in later.states.items()
            if name in self.states  # floats have no helper for overflows, as integers may
        }
        joined = Summary(states, keys, facts=facts, course=later.course)
        if self.course and later.course:
            joined.course = self.course.then(later.course, places, count)
        if self.labels is not None and later.labels is not None:
            positions = np.concatenate([self.positions, later.positions])
            joined.positions = joined.pointed_at()
            found = pd.Index(positions).get_indexer(joined.positions)
            joined.labels = appended(self.labels, later.labels)[found]
        return joined

    def course_with(self, later: Course, keys: Keys | None) -> Course:
        """Return the course of these chunks and of another, which has some groups."""
        return self.course.then(later, *self._places_for(keys)) if self.course else later

    def _places_for(self, keys: Keys | None) -> tuple[np.ndarray | None, int]:
        """Return where some groups are to lie, new ones last, and how many there are then."""
        if (places := self.places_of(keys)) is None or self.keys is None:
            return None, 1
        count, new = len(self.keys[0]), np.flatnonzero(places < 0)
        places[new] = count + np.arange(len(new))
        return places, count + len(new)

    def places_of(self, keys: Keys | None) -> np.ndarray | None:
        """Return where the states of some groups lie, or -1 for those that are new."""
        before, now = len(self.keys or ()), len(keys or ())
        if before != now:
            raise ValueError(f"by must have as many keys as it had before, {before}, not {now}")
        return listing.places_among(self.keys, keys) if self.keys and keys else None

    def pointed_at(self) -> np.ndarray:
        """Return the positions in the states of a scan for positions."""
        found = [states.run[1].ravel() for states in self.states.values()]
        positions = np.unique(np.concatenate([self.positions[:0], *found]))
        return positions[positions >= 0]


def appended(labels: pd.Index, more: pd.Index) -> pd.Index:
    """Join labels. If either has none, it has no say in the dtype."""
    if not (len(labels) and len(more)):
        return more if len(more) else labels
    pair = labels, more
    rounds = {labels.dtype.kind, more.dtype.kind} in _ROUNDED and any(
        ((each > 2**53) | (each < -(2**53))).any() for each in pair if each.dtype.kind != "f"
    )
    if rounds or object in (labels.dtype, more.dtype):  # for which `append` infers a dtype
        objects = np.concatenate([each.astype(object).to_numpy() for each in pair])
        return pd.Index(objects, object, tupleize_cols=False)
    return labels.append(more)


def folded(summaries: Iterable[Summary]) -> Summary:
    """Join summaries from left to right. In that order, the bits do not depend on who does it."""
    return reduce(Summary.then, summaries, Summary())
