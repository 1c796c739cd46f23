"""All that later chunks need to know of earlier ones."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from .._groups import listing
from .._groups.listing import Keys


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

    def __sizeof__(self) -> int:  # by which dask places tasks and spills
        return sum(each.nbytes for each in self.states.values())

    def then(self, later: "Summary") -> "Summary":
        """Return the summary of these chunks and the ones that are taken next."""
        facts = later.facts | self.facts
        if not (self.states and later.states):
            only = self if self.states else later
            return Summary(only.states, only.keys, only.positions, only.labels, facts)
        keys, places = self.keys, self.places_of(later.keys)
        if keys and later.keys and places is not None and (new := places < 0).any():
            places[new] = len(keys[0]) + np.arange(new.sum())
            keys = listing.joined(keys, [each[new] for each in later.keys])
        count = len(keys[0]) if keys else 1
        states = {k: self.states[k].then(v, places, count) for k, v in later.states.items()}
        joined = Summary(states, keys, facts=facts)
        if self.labels is not None and later.labels is not None:
            positions = np.concatenate([self.positions, later.positions])
            joined.positions = joined.pointed_at()
            found = pd.Index(positions).get_indexer(joined.positions)
            joined.labels = appended(self.labels, later.labels)[found]
        return joined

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
    joined = labels.append(more)  # which infers a dtype for objects
    return joined.astype(object) if labels.dtype == more.dtype != joined.dtype else joined


def folded(summaries: Iterable[Summary]) -> Summary:
    """Join summaries from left to right. In that order, the bits do not depend on who does it."""
    return reduce(Summary.then, summaries, Summary())
