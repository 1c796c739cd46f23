"""Arrays of one dtype that go to a kernel in one call."""

from typing import Any, NamedTuple

import numpy as np

from .columns import Column


class Batch(NamedTuple):
    """Some columns, as 1-D arrays or as 2-D ones whose last axis is the index."""

    arrays: list[Any]
    places: Any = None  # pandas' note of where each lies in the frame
    stacked: bool = False  # whether they are copied into one, with a row for each column

    @property
    def columns(self) -> np.ndarray:
        """The number of each column in the frame."""
        return np.concatenate([place.as_array for place in self.places])

    def numbers(self, column: Column) -> np.ndarray:
        """Return the data, as a masked array if the dtype has a mask."""
        if not self.stacked:
            data, mask = column.numbers(self.arrays[0])
        else:
            parts = list(map(column.numbers, self.arrays))
            data, mask = _stacked([data for data, _ in parts]), None
            if any(mask is not None for _, mask in parts):
                mask = _stacked([np.zeros(d.shape, bool) if m is None else m for d, m in parts])
        if column.masked:
            return np.ma.MaskedArray(data, np.ma.nomask if mask is None else mask)
        return data

    def is_copied(self, column: Column) -> bool:
        """Tell whether `numbers` gives a copy, which may be overwritten."""
        return self.stacked or column.is_copied(self.arrays[0])

    def split(self, column: Column | None, result: np.ndarray) -> list[Any]:
        """Return an array for each of these, from a result that has the shape of `numbers`.

        With no `column`, they stay NumPy's.
        """
        data, mask = unmasked(result)
        if not self.stacked:
            return [column.restored(data, mask) if column else data]
        parts, start = [], 0
        for array in self.arrays:
            is_flat = array.ndim == 1
            stop = start + (1 if is_flat else len(array))
            at = start if is_flat else slice(start, stop)
            own = data[at], None if mask is None else mask[at]
            parts.append(column.restored(*own) if column else own[0])
            start = stop
        return parts


def unmasked(result: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return a result's data and its mask, if it has one."""
    if type(result) is np.ndarray:
        return result, None
    mask = np.ma.getmask(result)
    return np.asarray(result), mask if isinstance(mask, np.ndarray) else None


def _stacked(parts: list[np.ndarray]) -> np.ndarray:
    rows = [part if part.ndim == 2 else part[None] for part in parts]
    stack = np.empty((sum(map(len, rows)), rows[0].shape[1]), rows[0].dtype)  # in C order
    return np.concatenate(rows, out=stack)
