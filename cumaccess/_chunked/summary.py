"""All that later chunks need to know of earlier ones."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from .._execution.keys import listing
from .._execution.keys.listing import Keys
from .course import Course
from .rows import Rows, distinct, ranges
from .tails import Tail


class Lookup(NamedTuple):
    """What lies at the positions that some states point at, since a later result may be there."""

    positions: np.ndarray  # in order
    values: Any  # an index of pandas'

    @classmethod
    def joined(cls, parts: Sequence["Lookup"]) -> "Lookup":
        """Return the entries of several chunks."""
        positions = np.concatenate([each.positions for each in parts])
        order = positions.argsort(kind="stable")
        values = reduce(listing.appended, [each.values for each in parts])
        return cls(positions[order], values[order])

    def at(self, positions: np.ndarray) -> "Lookup":
        """Keep the entries for some positions, which are in order."""
        if not len(self.positions):
            return self
        kept = self.positions.searchsorted(positions)
        kept = kept[self.positions.take(kept, mode="clip") == positions]
        return Lookup(self.positions[kept], self.values[kept])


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
    _placed: Any = field(
        default=(None,) * 4, init=False, repr=False
    )  # the last answer of `places_for`

    def __sizeof__(self) -> int:  # by which dask places tasks and spills
        return sum(each.nbytes for each in (*self.states.values(), self.rows) if each)

    @property
    def count(self) -> int:
        """How many groups have a key."""
        return len(self.keys[0]) if self.keys else 0

    def copy(self) -> "Summary":
        """Return a summary whose entries can be replaced without changing this one."""
        return replace(self, states={**self.states}, lookups={**self.lookups}, facts={**self.facts})

    def then(self, later: Sequence["Summary"], adjoins: bool = True) -> "Summary":
        """Return the summary of these chunks and the ones that are taken next, one after another.

        In that order, the bits do not depend on who does it. Unless the later ones adjoin these, a
        chunk lies in between, which needs the rows on both its sides.
        """
        parts, facts = [self, *later], dict[Hashable, Any]()
        for each in reversed(parts):
            facts |= each.facts
        first, *later = parts = [each for each in parts if each.states] or parts[-1:]
        if not later:
            return replace(first, facts=facts)
        places, count = first._places([each.keys for each in later])
        states = {
            name: own.then([each.states[name] for each in later], places, count)
            for name, own in first.states.items()
            # Floats have no probe for overflow, as integers may.
            if all(name in each.states for each in later)
        }
        joined = Summary(states, first._keys_with(later, places), {}, facts, first.course)
        if first.rows:
            others = zip(_each("rows", later), places, strict=True)
            joined.rows = Rows.joined([first.rows, *(rows.in_places(at) for rows, at in others)])
        if joined.rows and adjoins:
            joined._keep_rows(joined.rows.edges())
        if first.course and adjoins:
            joined.course = first.course.then(_each("course", later), places, count)
        for owner in parts[-1].lookups:
            found = Lookup.joined([each.lookups[owner] for each in parts if owner in each.lookups])
            joined.lookups[owner] = found.at(joined.pointed_at(owner))
        return joined

    def _keys_with(self, later: Sequence["Summary"], places: list[Any]) -> Keys | None:
        """Return these keys, and then the new ones."""
        if not self.keys:
            return None
        parts, count = [self.keys], self.count
        for keys, at in zip(_each("keys", later), places, strict=True):
            if len(new := np.flatnonzero(at >= count)):
                parts.append([each.take(new) for each in keys])
                count += len(new)
        return list(map(listing.contiguous, listing.joined(parts)))

    def _keep_rows(self, kept: np.ndarray) -> None:
        assert self.rows
        self.rows = self.rows.take(kept)
        self.states |= {k: v.take(kept) for k, v in self.states.items() if isinstance(v, Tail)}

    @staticmethod
    def beside(parts: Sequence["Summary"]) -> "Summary":
        """Return the summary of other groups in each part. The last is that of the latest chunk."""
        first, *others = parts
        if not others:
            return first
        last = others[-1]
        states = {
            name: first.states[name].beside([each.states[name] for each in others])
            for name in last.states
        }
        joined = Summary(states, listing.joined(_each("keys", parts)), {}, last.facts)
        if first.course:
            joined.course = first.course.beside(_each("course", others))
        if first.rows:
            starts = np.cumsum([0, *(each.count for each in parts[:-1])])
            rows = zip(_each("rows", parts), starts, strict=True)
            joined.rows = Rows.joined([each._replace(slots=each.slots + n) for each, n in rows])
            joined._keep_rows(joined.rows.positions.argsort(kind="stable"))
        for owner in last.lookups:
            found = [each.lookups[owner] for each in parts if owner in each.lookups]
            joined.lookups[owner] = Lookup.joined(found)
        return joined

    def take(self, slots: np.ndarray) -> "Summary":
        """Return the summary of some groups, in any order. The work follows their number."""
        if not self.keys:
            return self
        states = {k: v if isinstance(v, Tail) else v.take(slots) for k, v in self.states.items()}
        part = Summary(states, [each.take(slots) for each in self.keys], {}, self.facts)
        if self.course:
            part.course = self.course.take(slots, self._most_moves)
        if self.rows:
            part.rows, (kept, own) = self.rows, self._rows_of(slots)
            part._keep_rows(kept)
            part.rows = part.rows._replace(slots=own)
        for owner, lookup in self.lookups.items():
            part.lookups[owner] = lookup.at(part.pointed_at(owner))
        return part

    def _rows_of(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return which rows are those of some groups, in order, and of which among them."""
        assert self.rows
        if 8 * len(slots) > self.count:  # a look at every row is then quicker than sorting
            places = np.full(self.count, -1)
            places[slots] = np.arange(len(slots))
            places = places[self.rows.slots]
            return (kept := np.flatnonzero(places >= 0)), places[kept]
        order, starts, sizes = self._grouped_rows
        kept = order[ranges(starts[slots], sizes := sizes[slots])]
        by_position = kept.argsort()
        return kept[by_position], np.arange(len(slots)).repeat(sizes)[by_position]

    @cached_property
    def _grouped_rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        assert self.rows
        return self.rows.grouped(self.count)

    @cached_property
    def _most_moves(self) -> tuple[int, int]:
        assert self.course
        return self.course.most_moves()

    def course_with(self, later: Course, keys: Keys | None) -> Course:
        """Return the course of these chunks and of another, which has some groups."""
        if not self.course:
            return later
        places, count = self.places_for(keys)
        return self.course.then([later], [places], count)

    def places_for(self, keys: Keys | None) -> tuple[np.ndarray | None, int]:
        """Return where a chunk's groups are to lie, new ones last, and how many there are then.

        The answer is kept, since the chunk asks again for each of its columns and steps.
        """
        (places,), count = self._places([keys])
        self._placed = self.keys, keys, places, count
        return places, count

    def _places(self, later: Sequence[Keys | None]) -> tuple[list[Any], int]:
        """Do that for several chunks. Without keys there is one group, whose place is None."""
        for keys in later:
            if (before := len(self.keys or ())) != (now := len(keys or ())):
                raise ValueError(f"by must have as many keys as it had before, {before}, not {now}")
        if not self.keys:
            return [None] * len(later), 1
        own, asked, places, count = self._placed
        if own is self.keys and len(later) == 1 and asked is later[0]:
            return [places], count
        places = listing.places_among(self.keys, list(filter(None, later)))
        return places, max(self.count, *(int(each.max(initial=-1)) + 1 for each in places))

    def pointed_at(self, owner: Hashable) -> np.ndarray:
        """Return the positions that an owner's states hold or, for None, those of the extremes."""
        if owner is not None:
            main = self.states[owner, "main"]
            return distinct(np.asarray(main.values) if isinstance(main, Tail) else main.run[0])
        if self.rows and any(isinstance(each, Tail) for each in self.states.values()):
            return self.rows.positions
        return distinct(np.concatenate([each.positions() for each in self.states.values()]))


def _each(name: str, parts: Sequence[Summary]) -> list[Any]:
    """Return a field that all summaries have if one does."""
    return [getattr(each, name) for each in parts]
