"""All that later chunks need to know of earlier ones."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .._execution.keys import listing
from .._execution.keys.listing import Keys
from .course import Course
from .rows import Rows
from .tails import Tail


class Lookup(NamedTuple):
    """What lies at the positions that some states point at, since a later result may be there."""

    positions: np.ndarray  # in order
    values: Any  # an index of pandas'

    def at(self, positions: np.ndarray) -> "Lookup":
        """Keep the entries for some positions."""
        kept = np.flatnonzero(np.isin(self.positions, positions))
        kept = kept[self.positions[kept].argsort()]
        return Lookup(self.positions[kept], self.values[kept])

    def then(self, later: "Lookup") -> "Lookup":
        """Add the entries of another chunk."""
        positions = np.concatenate([self.positions, later.positions])
        return Lookup(positions, listing.appended(self.values, later.values))


@dataclass
class Summary:
    """A summary is filled in for one chunk. Joining makes a new one, and changes neither."""

    # For each column or variable and each step of the plan: `States`, a `Tail` or a stand-in.
    states: dict[tuple[Hashable, str], Any] = field(default_factory=dict)
    keys: Keys | None = None  # of the groups
    # The values of each owner whose states are positions in their place, or for None the labels.
    lookups: dict[Hashable, Lookup] = field(default_factory=dict)
    # What must stay as it was at first, such as a frame's columns.
    facts: dict[Hashable, Any] = field(default_factory=dict)
    course: Course | None = None  # if `reset` is a frequency
    rows: Rows | None = None  # for windows, whose states are a `Tail` of these, and for times

    def __sizeof__(self) -> int:  # by which dask places tasks and spills
        return sum(each.nbytes for each in (*self.states.values(), self.rows) if each)

    def copy(self) -> "Summary":
        """Return a summary whose entries can be replaced without changing this one."""
        return replace(self, states={**self.states}, lookups={**self.lookups}, facts={**self.facts})

    def then(self, later: "Summary", adjoins: bool = True) -> "Summary":
        """Return the summary of these chunks and the ones that are taken next.

        Unless those adjoin these, a chunk lies in between, which needs the rows on both its sides.
        """
        facts = later.facts | self.facts
        if not (self.states and later.states):
            return replace(self if self.states else later, facts=facts)
        keys, (places, count) = self.keys, self.places_for(later.keys)
        if keys and later.keys and places is not None and count > len(keys[0]):
            keys = listing.joined(keys, [each[places >= len(keys[0])] for each in later.keys])
        states = {
            name: self.states[name].then(own, places, count)
            for name, own in later.states.items()
            if name in self.states  # floats have no probe for overflow, as integers may
        }
        rows, course = None, later.course if adjoins else self.course
        if self.rows and later.rows:
            rows = Rows.joined([self.rows, later.rows.in_places(places)])
        if rows and adjoins:
            rows = rows.take(kept := rows.edges())
            states |= {k: v.take(kept) for k, v in states.items() if isinstance(v, Tail)}
        if self.course and later.course and adjoins:
            course = self.course.then(later.course, places, count)
        joined = Summary(states, keys, {}, facts, course, rows)
        for owner, own in later.lookups.items():
            both = self.lookups[owner].then(own) if owner in self.lookups else own
            joined.lookups[owner] = both.at(joined.pointed_at(owner))
        return joined

    def course_with(self, later: Course, keys: Keys | None) -> Course:
        """Return the course of these chunks and of another, which has some groups."""
        return self.course.then(later, *self.places_for(keys)) if self.course else later

    def places_for(self, keys: Keys | None) -> tuple[np.ndarray | None, int]:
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

    def pointed_at(self, owner: Hashable) -> np.ndarray:
        """Return the positions that an owner's states hold or, for None, those of the extremes."""
        if owner is not None:
            main = self.states[owner, "main"]
            return np.unique(np.asarray(main.values) if isinstance(main, Tail) else main.run[0])
        if self.rows and any(isinstance(each, Tail) for each in self.states.values()):
            return self.rows.positions
        return np.unique(np.concatenate([each.positions() for each in self.states.values()]))
