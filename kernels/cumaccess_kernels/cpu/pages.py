"""Fault in a new result's pages, before threads write to it side by side."""

import ctypes
import math
from functools import partial

from ..jobs import Buffers
from ..views import dense_strides
from . import pool

_HUGE_PAGE = 2 << 20


def touch_pages(buffers: Buffers, threads: int) -> None:
    """Write a byte to each huge page of the target, with a range of pages for each thread.

    Threads that faulted on a page at once would each zero one, and all but one would be discarded.
    """
    target, size = buffers.target, buffers.target.dtype.itemsize
    is_read = any(each.address == target.address for each in (buffers.source, *buffers.operands))
    if is_read or not target.lies_as(dense_strides(target.shape, target.strides, size)):
        return
    pages = range(target.address, target.address + math.prod(target.shape) * size, _HUGE_PAGE)

    calls = [partial(_touch, slice(*share)) for share in pool.ranges(len(pages), threads)]
    pool.call_each(calls, pages, buffers)


def _touch(share: slice, pages: range) -> None:
    for address in pages[share]:
        ctypes.memset(address, 0, 1)
