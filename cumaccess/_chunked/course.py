"""Which way each group's labels have run through the periods of a `reset`."""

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

    def then(self, other: "Course", places: np.ndarray | None, count: int) -> "Course":
        """Take in another chunk, whose groups have these `places` among `count`, if it has any."""
        joined = Course.blank(count, min(self.start, other.start))
        at = slice(None) if places is None else places
        for table, own in zip(joined[:4], self[:4], strict=True):
            table[:, : own.shape[1]] = own
        known = Course._make([*(table[:, at] for table in joined[:4]), self.start])
        left, right = (other, known) if other.start < self.start else (known, other)
        turned, moved = _steps(left.last, right.first).swapaxes(0, 1)
        parts = (
            _either(left.first, right.first),
            _either(right.last, left.last),
            _either(left.turns, np.where(turned, right.first[1], right.turns)),
            left.moves + moved + right.moves,
        )
        for table, part in zip(joined[:4], parts, strict=True):
            table[:, at] = part
        return joined

    def falls_late(self, before: "Course | None") -> np.ndarray:
        """Tell for each group whether its first fall looks like a late row, not like a descent.

        A batch must decide that at once, since the rise that would prove it comes too late.
        """
        rises, falls = self.moves
        late = (self.turns[1] != NAT) & (rises > 0)
        if before is not None:
            known = slice(before.turns.shape[1])
            if rises.any() or not (falls >= 2).any():  # or else the whole table descends
                late[known] |= (self.turns[1, known] != NAT) & (falls[known] < 2)
            late[known] &= before.turns[1] == NAT
        return late


def _steps(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Tell where a period or a label rises, and where it falls."""
    return np.stack([after > before, after < before]) & (before != NAT) & (after != NAT)


def _either(preferred: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.where(preferred != NAT, preferred, other)
