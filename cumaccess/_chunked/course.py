"""Which way each group's labels have run through the periods of a `reset`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cumaccess_kernels.dtypes import NAT


class Course(NamedTuple):
    """The arrays have two rows, and a column for each group. NAT stands for none."""

    first: np.ndarray  # the period and the label
    last: np.ndarray
    turns: np.ndarray  # the first label at which the period rose, and at which it fell
    moves: np.ndarray  # how often the label rose, and fell, at least
    start: int = 0  # the position of the chunk, since a scan in reverse takes the later one first
    # The most moves each way in the groups that an excerpt leaves out.
    elsewhere: tuple[int, int] = (0, 0)

    @classmethod
    def blank(cls, count: int, start: int = 0) -> "Course":
        """Return the course of groups that have had no labels."""
        first, last, turns = np.full((3, 2, count), NAT)
        return cls(first, last, turns, np.zeros((2, count), np.int64), start)

    @classmethod
    def of(cls, marks: np.ndarray, groups: np.ndarray, count: int, start: int) -> "Course":
        """Return the course of some periods and labels, which come group by group."""
        course, opens = cls.blank(count, start), np.diff(groups, prepend=-1) != 0
        closes = np.roll(opens, -1)
        course.first[:, groups[opens]], course.last[:, groups[closes]] = (
            marks[:, opens],
            marks[:, closes],
        )
        for way, (turned, moved) in enumerate(_steps(np.roll(marks, 1, 1), marks) & ~opens):
            which, earliest = np.unique(groups[turned], return_index=True)
            course.turns[way, which] = marks[1, turned][earliest]
            course.moves[way] = np.bincount(groups[moved], minlength=count)
        return course

    def most_moves(self) -> tuple[int, int]:
        """Return how often the labels of any one group rose, and fell."""
        rises, falls = np.maximum(self.moves.max(1, initial=0), self.elsewhere).tolist()
        return rises, falls

    def take(self, groups: np.ndarray, most_moves: tuple[int, int]) -> "Course":
        """Keep some groups."""
        return Course._make([*(each.take(groups, 1) for each in self[:4]), self.start, most_moves])

    def beside(self, others: Sequence["Course"]) -> "Course":
        """Add other groups, of which the last have been taken in last."""
        tables = zip(*(each[:4] for each in (self, *others)), strict=True)
        return Course._make([*(np.concatenate(each, 1) for each in tables), *others[-1][4:]])

    def then(
        self, later: Sequence["Course"], places: Sequence[np.ndarray | None], count: int
    ) -> "Course":
        """Take in other chunks, whose groups have these `places` among `count`, if any."""
        tables, start = Course.blank(count)[:4], self.start
        for table, own in zip(tables, self[:4], strict=True):
            table[:, : own.shape[1]] = own
        for other, place in zip(later, places, strict=True):
            at = slice(None) if place is None else place
            known = Course._make([*(table[:, at] for table in tables), start, self.elsewhere])
            left, right = (other, known) if other.start < start else (known, other)
            turned, moved = _steps(left.last, right.first).swapaxes(0, 1)
            parts = (
                _either(left.first, right.first),
                _either(right.last, left.last),
                _either(left.turns, np.where(turned, right.first[1], right.turns)),
                left.moves + moved + right.moves,
            )
            for table, part in zip(tables, parts, strict=True):
                table[:, at] = part
            start = min(start, other.start)
        return Course._make([*tables, start, self.elsewhere])

    def falls_late(self, before: "Course | None") -> np.ndarray:
        """Tell for each group whether its first fall looks like a late row, not like a descent.

        A batch must decide that at once, since the rise that would prove it comes too late.
        """
        rises, falls = self.moves
        late = (self.turns[1] != NAT) & (rises > 0)
        if before is not None:
            known, (most_rises, most_falls) = slice(before.turns.shape[1]), self.most_moves()
            if most_rises or most_falls < 2:  # or else the whole table descends
                late[known] |= (self.turns[1, known] != NAT) & (falls[known] < 2)
            late[known] &= before.turns[1] == NAT
        return late


def _steps(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Tell where a period or a label rises, and where it falls."""
    return np.stack([after > before, after < before]) & (before != NAT) & (after != NAT)


def _either(preferred: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.where(preferred != NAT, preferred, other)
