"""Fault in a new result's pages, before threads write to it side by side."""

import ctypes
import math
from functools import partial

from ..jobs import Buffers, Scan, Window
from ..views import dense_strides
from . import pool

_HUGE_PAGE = 2 << 20


def touch_pages(job: Scan | Window, buffers: Buffers, threads: int) -> None:
    """Write a byte to each huge page of the outputs, with a range of pages for each thread.

    Threads that faulted on a page at once would each zero one, and all but one would be discarded.
    """
    located = list(zip(job.operands, buffers.operands, strict=True))
    read = {buffers.source.address, *(view.address for each, view in located if not each.writes)}
    for target in buffers.target, *(view for each, view in located if each.writes):
        shape, size = target.shape, target.dtype.itemsize
        if target.address not in read and target.lies_as(
            dense_strides(shape, target.strides, size)
        ):
            pages = range(target.address, target.address + math.prod(shape) * size, _HUGE_PAGE)
            calls = [partial(_touch, slice(*share)) for share in pool.ranges(len(pages), threads)]
            pool.call_each(calls, pages, buffers)


def _touch(share: slice, pages: range) -> None:
    for address in pages[share]:
        ctypes.memset(address, 0, 1)
