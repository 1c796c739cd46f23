"""Fault in each of a new result's huge pages on one thread.

Threads that faulted on a page at once would each zero one, and all but one would be discarded.
"""

import ctypes
import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..compiler.memory import atomic_add
from ..jobs import Buffers, Operand, Window
from ..layout import Piece, divide
from ..operators import Values
from ..views import dense_strides
from . import pool
from .loops import loop, only_if

_PAGE_BITS = 21
HUGE_PAGE = 1 << _PAGE_BITS


class Turns(NamedTuple):
    """How threads that write side by side down some rows take the pages ahead of them in turn.

    A page is then still in the cache when they write it, as it is not after `touch_pages`.
    """

    rank: Values
    threads: Values  # or 0 if they do not
    steps: Values  # ahead

    @staticmethod
    def of(rank: int, threads: int, piece: Piece) -> "Turns":
        """Return those of one of the threads that share an interleaved piece's lanes."""
        is_shared = piece.extent.outer < threads
        return Turns(
            rank, threads * is_shared, threads * HUGE_PAGE // (abs(piece.target.step) or 1)
        )

    def touch_ahead(self, box: Piece, operands: tuple[Operand, ...], step: Values) -> None:
        """Call this before each of a box's steps, in traced code."""
        written = (array for each, array in zip(operands, box.operands, strict=True) if each.writes)
        outputs, last = (box.target, *written), step + self.steps
        stop = np.where(self.threads > 0, np.minimum(last + 1, box.extent.length), 0)
        for later in loop(np.where(step == 0, step, last), stop):
            for array in outputs:
                page, before = (array.at(0, each, 0) >> _PAGE_BITS for each in (later, later - 1))
                with only_if(page != before), only_if(divide(page, self.threads)[1] == self.rank):
                    touch(array.at(0, later, 0))


def touch(address: Values) -> None:
    """Fault in a page for writing, and change nothing that it holds. This is traced code."""
    atomic_add(address & -8, 0)


def touch_pages(job: Window, buffers: Buffers, threads: int) -> None:
    """Write a byte to each huge page of the outputs, with a range of pages for each thread."""
    located = list(zip(job.operands, buffers.operands, strict=True))
    read = {buffers.source.address, *(view.address for each, view in located if not each.writes)}
    for target in buffers.target, *(view for each, view in located if each.writes):
        shape, size = target.shape, target.dtype.itemsize
        if target.address not in read and target.lies_as(
            dense_strides(shape, target.strides, size)
        ):
            pages = range(target.address, target.address + math.prod(shape) * size, HUGE_PAGE)
            calls = [
                partial(_write_bytes, slice(*share)) for share in pool.ranges(len(pages), threads)
            ]
            pool.call_each(calls, pages, buffers)


def _write_bytes(share: slice, pages: range) -> None:
    for address in pages[share]:
        ctypes.memset(address, 0, 1)
