"""Work on a Series or a DataFrame block by block."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ..columns import Column, blame, call_all, masked, run_all, unmasked
from . import internals
from .internals import Labelled

_REFUSALS = (TypeError, ValueError, NotImplementedError)
SMALL = 1 << 14  # a block of so few elements is quicker to copy than to make a call for


class Stack(NamedTuple):
    """Some columns, as 1-D arrays or as 2-D ones whose last axis is the index."""

    arrays: list[Any]
    blocks: Sequence[int] = ()  # the number of each among the frame's blocks
    is_copy: bool = False  # whether they are copied into one, with a row for each column

    @property
    def ndim(self) -> int:
        """How many axes `numbers` has."""
        return 2 if self.is_copy else self.arrays[0].ndim

    def numbers(self, column: Column) -> np.ndarray:
        """Return the data, as a masked array if the dtype has a mask."""
        if not self.is_copy:
            data, mask = column.numbers(self.arrays[0])
        else:
            parts = list(map(column.numbers, self.arrays))
            data, mask = _stacked([data for data, _ in parts]), None
            if any(mask is not None for _, mask in parts):
                mask = _stacked([np.zeros(d.shape, bool) if m is None else m for d, m in parts])
        return masked(data, mask) if column.masked else data

    def is_copied(self, column: Column) -> bool:
        """Tell whether `numbers` gives a copy, which may be overwritten."""
        return self.is_copy or column.is_copied(self.arrays[0])

    def map_columns(self, work: Callable[[Any, int], Any]) -> list[Any]:
        """Return an array for each of these, from `work(values, number)` for each column."""
        numbers = count()
        return [
            work(each, next(numbers))
            if each.ndim == 1
            else np.stack(list(map(work, each, numbers)))
            for each in self.arrays
        ]

    def split(self, column: Column | None, result: np.ndarray) -> list[Any]:
        """Return an array for each of these, from a result that has the shape of `numbers`.

        With no `column`, they stay NumPy's.
        """
        data, mask = unmasked(result)
        if not self.is_copy:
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


def _stacks_of(blocks: list[Any], rows: int) -> list[Stack]:
    """Return a frame's blocks in groups that are worth one call each."""
    if len(blocks) <= 2 or rows > SMALL:
        return [Stack([values], [number]) for number, values in enumerate(blocks)]
    groups: dict[Any, list[int]] = {}
    for number, values in enumerate(blocks):
        # Categories such as [0, 1] and [False, True] count as equal dtypes.
        joins = (values.ndim == 1 or values.size <= SMALL) and not isinstance(
            values, pd.Categorical
        )
        groups.setdefault(values.dtype if joins else number, []).append(number)
    return [Stack([blocks[n] for n in each], each, len(each) > 1) for each in groups.values()]


def _stacked(parts: list[np.ndarray]) -> np.ndarray:
    rows = [part if part.ndim == 2 else part[None] for part in parts]
    stack = np.empty((sum(map(len, rows)), rows[0].shape[1]), rows[0].dtype)  # in C order
    return np.concatenate(rows, out=stack)


_Prepare: TypeAlias = Callable[[Stack], Any]  # returns a `Pending`, or else the result itself
_IsSlow: TypeAlias = Callable[[Stack], bool] | None


def each_stack(
    obj: Labelled, prepare: _Prepare, is_slow: _IsSlow = None
) -> tuple[list[Stack], list[Any]]:
    """Return the stacks of blocks, and their results. All are prepared before any is run.

    `is_slow` tells for which of them preparing takes long, and may be done on another thread.
    """
    stacks = _stacks_of(internals.blocks(obj), len(obj))
    try:
        if is_slow and len(stacks) > 1 and len(obj) > SMALL:
            sizes = [stack.arrays[0].size for stack in stacks]
            calls = [partial(prepare, stack) for stack in stacks]
            return stacks, run_all(call_all(calls, sizes, list(map(is_slow, stacks))))
        return stacks, run_all(list(map(prepare, stacks)))
    except _REFUSALS as error:
        if obj.ndim == 1:
            raise
        failure = error
    for work in prepare, lambda stack: run_all([prepare(stack)]):  # to find the columns at fault
        for stack in stacks:
            _find_culprit(obj, stack, work)
    raise failure


def _find_culprit(frame: pd.DataFrame, stack: Stack, work: _Prepare) -> None:
    try:
        work(stack)
        return
    except _REFUSALS as error:
        failure = error
    if stack.is_copy:
        for array, number in zip(stack.arrays, stack.blocks, strict=True):
            _find_culprit(frame, Stack([array], [number]), work)
    columns = internals.columns_in(frame, stack.blocks)
    names = ", ".join(map(repr, frame.columns[columns[:5]]))
    blame(failure, f"column {names}{', ...' * (len(columns) > 5)}")
    raise failure


def mapped(
    obj: Labelled, prepare: _Prepare, is_slow: _IsSlow = None, index: pd.Index | None = None
) -> Labelled:
    """Return an object with the class and the labels of `obj`, and new values in its blocks.

    They are the results of `each_stack`: a list for each stack, with an array for each of its own.
    """
    new: dict[int, Any] = {}
    for stack, results in zip(*each_stack(obj, prepare, is_slow), strict=True):
        new.update(zip(stack.blocks, results, strict=True))
    return internals.with_blocks(obj, [new[number] for number in range(len(new))], index)
