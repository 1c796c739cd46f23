"""A counting sort of positions by their groups' numbers, which keeps each group's order."""

from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ..compiler.memory import LINE, load, prefetch, store
from ..compiler.tracing import Static, traced
from ..operators import Values
from . import pool
from .building import Kernel, arguments, bind, build
from .loops import loop, only_if


class _Share(NamedTuple):
    first: int
    last: int
    numbers: Values
    stride: Values
    lowest: int
    counts: Values
    order: Values  # or 0, to count only


@dataclass(frozen=True)
class _SortVariant(Static):
    number: np.dtype
    index: np.dtype

    operands = ()


_arguments = arguments((), (_Share,))


def sorted_by(numbers: np.ndarray, span: range, threads: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions group by group, and which of them is a group's first."""
    length = len(numbers)
    index = np.dtype(np.int32 if length < 2**31 else np.int64)
    threads = pool.threads_for(min(threads, max(length // (8 * len(span)), 1)), numbers.shape)
    order, counts = np.empty(length, index), np.zeros((threads, len(span)), index)
    call = bind(_kernel_for(_SortVariant(numbers.dtype, index)), ())

    def run(target: int, share: tuple[int, int], own: np.ndarray) -> None:
        call((*share, numbers.ctypes.data, *numbers.strides, span.start, own.ctypes.data, target))

    def in_shares(target: int) -> None:
        shares = zip(pool.ranges(length, threads), counts, strict=False)
        pool.run([partial(run, target, *each) for each in shares], threads)

    in_shares(0)
    counts[:] = counts.T.cumsum(dtype=index).reshape(-1, threads).T - counts
    heads = np.zeros(length + 1, bool)
    heads[counts[0]] = True
    in_shares(order.ctypes.data)
    return order, heads[:-1]


@cache
def _kernel_for(variant: _SortVariant) -> Kernel:
    def sort_share(fixed: int, varying: int, scratch: int) -> None:
        _place(variant, _arguments(variant, fixed, varying, scratch)[0])

    return build(sort_share, variant)


@traced
def _place(variant: _SortVariant, share: _Share) -> None:
    index = variant.index
    for position in loop(share.first, share.last):
        number = load(share.numbers + position * share.stride, variant.number).astype(np.int64)
        counter = share.counts + (number - share.lowest) * index.itemsize
        count = load(counter, index)
        store(counter, count + 1)
        with only_if(share.order != 0):
            place = share.order + count.astype(np.int64) * index.itemsize
            store(place, position.astype(index))
            prefetch(place + LINE)  # the processor cannot follow so many groups
