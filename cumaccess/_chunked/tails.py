"""What a window hands on in place of states: its data in the `Rows` of a summary."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.dtypes import has_nan, nan_of

from .._operations import Operation
from .states import check_lanes, in_finer_unit, refusal, widens


class Tail(NamedTuple):
    """Some rows of one column or variable, which lie along the first axis of each array."""

    values: np.ndarray | None  # or None if only the mask matters, so that they suit any dtype
    mask: np.ndarray | None  # if the data are masked
    inputs: dict[str, np.ndarray]  # those per element, whose other axes broadcast

    @property
    def dtype(self) -> Any:
        """That of the data, or None."""
        return None if self.values is None else self.values.dtype

    @property
    def masked(self) -> bool:
        """Whether the data have a mask."""
        return self.mask is not None

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of rows, and the shape of the lanes."""
        return self._arrays[0].shape

    @property
    def nbytes(self) -> int:
        """The size of the arrays."""
        return sum(each.nbytes for each in self._arrays)

    @property
    def _arrays(self) -> list[np.ndarray]:
        found = self.values, self.mask, *self.inputs.values()
        return [each for each in found if each is not None]

    @property
    def _missing(self) -> np.ndarray:
        mask = np.zeros(self.shape, bool) if self.mask is None else self.mask
        lacks_nan = self.values is None or not has_nan(self.dtype)
        return mask if lacks_nan else mask | (self.values != self.values)

    def is_blank(self, operation: Operation) -> bool:
        """Tell whether these can go on in any dtype at all."""
        return operation.is_blank is not None and bool(operation.is_blank((self._missing,)).all())

    def blank(self) -> "Tail":
        """Return only which values are missing."""
        return Tail(None, self._missing, self.inputs)

    def take(self, indices: np.ndarray | slice) -> "Tail":
        """Keep some rows."""
        return self._mapped(lambda array: array[indices])

    def lane(self, index: int) -> "Tail":
        """Return one lane's part."""
        return self._mapped(lambda array: array[:, index % array.shape[1]])

    def _mapped(self, change: Callable[[np.ndarray], np.ndarray]) -> "Tail":
        values, mask = (None if each is None else change(each) for each in (self.values, self.mask))
        return Tail(values, mask, {name: change(each) for name, each in self.inputs.items()})

    def in_unit(self, dtype: np.dtype) -> "Tail":
        """Return dates or durations in a finer unit."""
        assert self.values is not None
        present = np.where(self._missing, np.array("NaT", self.dtype), self.values)
        return self._replace(values=in_finer_unit(present, dtype))

    def like(self, dtype: np.dtype, masked: bool, lanes: tuple[int, ...]) -> "Tail":
        """Return these rows in the dtype of another chunk, if that loses nothing."""
        check_lanes(self.shape[1:], lanes)
        if self.values is None:
            values, missing = np.zeros(self.shape, dtype), self._missing
            if has_nan(dtype):
                values[missing] = nan_of(dtype)
            needs_mask = masked or (missing.any() and not has_nan(dtype))
            return Tail(values, missing if needs_mask else None, self.inputs)
        if self.dtype != dtype and not widens(self.dtype, dtype):
            raise refusal(self.dtype, dtype)
        return self._replace(values=self.values.astype(dtype, copy=False))

    def then(self, later: Sequence["Tail"], *_: object) -> "Tail":
        """Add the rows of later chunks."""
        parts, model = [self, *later], self
        for each in later:
            check_lanes(self.shape[1:], each.shape[1:])
            model = model if widens(each.dtype, model.dtype) else each
        if model.values is not None:
            parts = [each.like(model.dtype, model.masked, self.shape[1:]) for each in parts]
        return _combined(parts, np.concatenate)

    def beside(self, others: Sequence["Tail"]) -> "Tail":
        """Add those of other groups."""
        return self.then(others)


def stacked(lanes: Sequence[Tail]) -> Tail:
    """Undo `Tail.lane`."""
    return _combined(lanes, partial(np.stack, axis=1))


def _combined(parts: Sequence[Tail], join: Callable[[list[np.ndarray]], np.ndarray]) -> Tail:
    def combine(arrays: list[np.ndarray | None]) -> Any:
        is_given = any(each is not None for each in arrays)
        return join(alike(arrays, [each.shape[0] for each in parts])) if is_given else None

    names = dict.fromkeys(name for each in parts for name in each.inputs)
    return Tail(
        combine([each.values for each in parts]),
        combine([each.mask for each in parts]),
        {name: combine([each.inputs.get(name) for each in parts]) for name in names},
    )


def alike(parts: Sequence[np.ndarray | None], lengths: Sequence[int]) -> list[np.ndarray]:
    """Broadcast parts of so many rows to the same lanes. One that was not given is False."""
    lanes = np.broadcast_shapes(*(each.shape[1:] for each in parts if each is not None))
    return [
        np.broadcast_to(False if each is None else each, (length, *lanes))
        for each, length in zip(parts, lengths, strict=True)
    ]
