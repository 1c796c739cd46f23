"""What a window hands on in place of states: the rows at the edges of each group."""

from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.dtypes import has_nan, nan_of
from cumaccess_kernels.jobs import Reach, is_within

from .._execution.keys.factorize import Factorized
from .states import in_finer_unit, widens


class Rows(NamedTuple):
    """Some steps of the axis, in their order. All columns share them."""

    behind: int  # how far windows reach, in steps or in ticks
    ahead: int
    by_time: bool
    slots: np.ndarray  # each one's group, among those of its summary
    positions: np.ndarray
    times: np.ndarray | None
    periods: np.ndarray | None

    @classmethod
    def of(cls, reach: Reach, *columns: Any) -> "Rows":
        """Return rows for windows of a reach. A negative `ahead` then says that none looks ahead."""
        return cls(reach.behind, reach.ahead if reach.looks_ahead else -1, reach.by_time, *columns)

    def take(self, indices: np.ndarray) -> "Rows":
        """Keep some of them."""
        return Rows(*self[:3], *(None if each is None else each[indices] for each in self[3:]))  # type: ignore[arg-type]

    def then(self, later: "Rows", places: np.ndarray | None) -> "Rows":
        """Add those of a later chunk, whose groups have these `places`."""
        later = later if places is None else later._replace(slots=places[later.slots])
        pairs = zip(self[3:], later[3:], strict=True)
        return Rows(*later[:3], *(None if b is None else np.concatenate([a, b]) for a, b in pairs))  # type: ignore[arg-type]

    def edges(self) -> np.ndarray:
        """Return which of them the windows of other chunks can reach.

        With times, each group's first and last are among them, to show which way times run.
        """
        if not (count := len(self.slots)):
            return np.empty(0, int)
        if self.by_time:
            return self._edges_in_time()
        least = self.times is not None
        behind, ahead = (min(max(each, least), count) for each in self[:2])
        if not (highest := int(self.slots.max())):
            return np.union1d(np.arange(ahead), np.arange(count - behind, count))
        order, heads = Factorized(numbers=self.slots, span=range(highest + 1)).in_order()
        starts = np.flatnonzero(heads)
        sizes, kept = np.diff(starts, append=count), np.zeros(count, bool)
        for firsts, most in (starts, ahead), (starts + np.maximum(sizes - behind, 0), behind):
            kept[order[_ranges(firsts, np.minimum(sizes, most))]] = True
        return np.flatnonzero(kept)

    def _edges_in_time(self) -> np.ndarray:
        assert self.times is not None
        ticks, steps, count = (
            self.times.view(np.int64),
            np.arange(len(self.slots)),
            self.slots.max() + 1,
        )
        first, last = np.full(count, steps[-1]), np.zeros(count, int)
        np.minimum.at(first, self.slots, steps)
        np.maximum.at(last, self.slots, steps)
        kept = is_within(ticks, ticks[last][self.slots], np.uint64(self.behind))
        if self.ahead >= 0:
            kept |= is_within(ticks, ticks[first][self.slots], np.uint64(self.ahead))
        kept[first] = True
        return np.flatnonzero(kept)


def _ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the numbers in several ranges."""
    return np.arange(sizes.sum()) + np.repeat(starts - (sizes.cumsum() - sizes), sizes)


class Tail(NamedTuple):
    """One column's or variable's part of those rows, which lie along the first axis."""

    dtype: Any  # of the data, or None if only `missing` matters
    masked: bool
    values: np.ndarray
    missing: np.ndarray  # where values are masked or NaN
    mask: np.ndarray
    inputs: dict[str, np.ndarray]  # those per element, whose other axes broadcast

    @property
    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """The fields that stand for a scan's states."""
        return self.values, self.missing

    @property
    def nbytes(self) -> int:
        """The size of the arrays."""
        return sum(each.nbytes for each in (*self[2:5], *self.inputs.values()))

    def blank(self) -> "Tail":
        """Return these rows, which are all missing, in a form that suits any dtype."""
        return self._replace(dtype=None)

    def take(self, indices: Any) -> "Tail":
        """Keep some rows."""
        inputs = {name: each[indices] for name, each in self.inputs.items()}
        return Tail(self.dtype, self.masked, *(each[indices] for each in self[2:5]), inputs)  # type: ignore[call-arg]

    def lane(self, index: int) -> "Tail":
        """Return one lane's part."""
        inputs = {name: each[:, index % each.shape[1]] for name, each in self.inputs.items()}
        return Tail(self.dtype, self.masked, *(each[:, index] for each in self[2:5]), inputs)  # type: ignore[call-arg]

    def in_unit(self, dtype: np.dtype) -> "Tail":
        """Return dates or durations in a finer unit."""
        values = in_finer_unit(
            np.where(self.mask, self.values.dtype.type("NaT"), self.values), dtype
        )
        return self._replace(dtype=dtype, values=values)

    def like(self, dtype: np.dtype, lanes: tuple[int, ...]) -> "Tail":
        """Return these rows in the dtype of another chunk, if that loses nothing."""
        if (own := self.values.shape[1:]) != lanes:
            raise ValueError(f"the other axes must keep the shape {own}, not have {lanes}")
        if self.dtype is None:
            values = np.zeros(self.values.shape, dtype)
            if has_nan(dtype):
                values[self.missing] = nan_of(dtype)
            return self._replace(values=values, mask=self.missing)
        if self.dtype != dtype and not widens(self.dtype, dtype):
            raise TypeError(f"the data must stay {self.dtype} throughout, not turn into {dtype}")
        return self._replace(dtype=dtype, values=self.values.astype(dtype, copy=False))

    def then(self, later: "Tail", *_: object) -> "Tail":
        """Add the rows of a later chunk."""
        model = self if widens(later.dtype, self.dtype) else later
        old, new = (each.like(model.values.dtype, later.values.shape[1:]) for each in (self, later))
        inputs = {
            name: side_by_side([(each.inputs.get(name), len(each.values)) for each in (old, new)])
            for name in old.inputs | new.inputs
        }
        arrays = (np.concatenate(pair) for pair in zip(old[2:5], new[2:5], strict=True))
        return Tail(model.dtype, old.masked or new.masked, *arrays, inputs)  # type: ignore[call-arg]


def side_by_side(parts: list[tuple[np.ndarray | None, int]]) -> np.ndarray:
    """Join some rows of an input after others. Where it was not given, it is False."""
    lanes = np.broadcast_shapes(*(each.shape[1:] for each, _ in parts if each is not None))
    return np.concatenate(
        [np.broadcast_to(False if each is None else each, (rows, *lanes)) for each, rows in parts]
    )
