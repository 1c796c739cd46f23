"""Sort hashes, which are spread evenly over the int64s, and find some among many.

Their leading bits tell nearly where each lies. A quicksort or a binary search would take several
times as long.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ..compiler.memory import load, store
from ..compiler.tracing import Static, traced
from ..operators import Values
from .building import Kernel, arguments, bind, build

_WORD = np.dtype(np.int64)
_FEW = 1 << 12  # hashes, which are not worth a kernel to sort


class _Unsorted(NamedTuple):
    given: Values
    length: int
    hashes: Values
    order: Values
    starts: Values  # of each value of the leading bits, which are 0 at first
    size: int  # of those
    shift: Values


class _Addresses(NamedTuple):
    hashes: Values
    last: int  # of their entries
    starts: Values  # in the middle of the directory, since hashes have a sign
    shift: Values
    wanted: Values
    length: int  # of those
    sizes: Values  # of the next two
    lacking: Values
    entries: Values


@dataclass(frozen=True)
class _SearchVariant(Static):
    operands = ()


_arguments, _sort_arguments = (arguments((), (each,)) for each in (_Addresses, _Unsorted))


def sorted_with_order(given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return some hashes in order, and where each was. Equal ones keep their order."""
    if len(given) < _FEW:
        return given.take(order := given.argsort(kind="stable")), order
    given, bits = np.ascontiguousarray(given, _WORD), len(given).bit_length() - 1
    hashes, order, starts = np.empty_like(given), np.empty_like(given), np.zeros(1 << bits, _WORD)
    results = hashes.ctypes.data, order.ctypes.data, starts.ctypes.data
    bind(_sort_kernel(), ())((given.ctypes.data, len(given), *results, len(starts), 64 - bits))
    return hashes, order


class Directory(NamedTuple):
    """Some hashes, with where they begin for each value of their leading bits."""

    hashes: np.ndarray
    starts: np.ndarray
    shift: int
    collisions: int  # how many are equal to the one before

    @classmethod
    def of(cls, hashes: np.ndarray) -> "Directory":
        """Return that of a contiguous array, which is not empty."""
        bits = max(len(hashes).bit_length() - 1, 1)
        sizes = np.bincount((hashes >> 64 - bits) + (1 << bits - 1), minlength=1 << bits)
        starts = np.minimum(sizes.cumsum() - sizes, len(hashes) - 1, dtype=_WORD)
        return cls(hashes, starts, 64 - bits, int(np.count_nonzero(hashes[1:] == hashes[:-1])))

    def search(self, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return all entries with some distinct hashes, and those hashes that have none."""
        wanted, count = np.ascontiguousarray(wanted, _WORD), len(wanted)
        room = np.empty(2 + count + count + self.collisions + 1, _WORD)
        middle, sizes = self.starts.ctypes.data + self.starts.nbytes // 2, room.ctypes.data
        own = self.hashes.ctypes.data, len(self.hashes) - 1, middle, self.shift
        results = sizes, sizes + 2 * _WORD.itemsize, sizes + (2 + count) * _WORD.itemsize
        bind(_kernel(), ())((*own, wanted.ctypes.data, count, *results))
        lacking, found = room[:2].tolist()
        return room[2 + count :][:found], room[2:][:lacking]


@cache
def _sort_kernel() -> Kernel:
    variant, word = _SearchVariant(), _WORD.itemsize

    def sort_hashes(fixed: int, varying: int, scratch: int) -> None:
        """Count by the leading bits, and leave the rest to insertion."""
        at, _ = _sort_arguments(variant, fixed, varying, scratch)
        middle, total = at.starts + at.size // 2 * word, 0
        for index in range(at.length):
            leading = _read(at.given, index) >> at.shift
            _write(middle, leading, _read(middle, leading) + 1)
        for leading in range(at.size):
            count = _read(at.starts, leading)
            _write(at.starts, leading, total)
            total += count
        for index in range(at.length):
            own = _read(at.given, index)
            entry = _read(middle, own >> at.shift)
            _write(middle, own >> at.shift, entry + 1)
            _write(at.hashes, entry, own)
            _write(at.order, entry, index)
        for index in range(1, at.length):
            entry, own, origin = index, _read(at.hashes, index), _read(at.order, index)
            while entry and _read(at.hashes, entry - 1) > own:
                _write(at.hashes, entry, _read(at.hashes, entry - 1))
                _write(at.order, entry, _read(at.order, entry - 1))
                entry -= 1
            _write(at.hashes, entry, own)
            _write(at.order, entry, origin)

    return build(sort_hashes, variant)


@cache
def _kernel() -> Kernel:
    variant = _SearchVariant()

    def search_hashes(fixed: int, varying: int, scratch: int) -> None:
        at, _ = _arguments(variant, fixed, varying, scratch)
        found = lacking = 0
        for index in range(at.length):
            wanted = _read(at.wanted, index)
            entry = _read(at.starts, wanted >> at.shift)
            for _probe in range(3):  # which is usually enough, and needs no branch
                entry = min(entry + (_read(at.hashes, entry) < wanted), at.last)
            while _read(at.hashes, entry) < wanted and entry < at.last:
                entry += 1
            is_there = _read(at.hashes, entry) == wanted
            _write(at.entries, found, entry)
            _write(at.lacking, lacking, wanted)
            found, lacking = found + is_there, lacking + 1 - is_there
            while entry < at.last and _read(at.hashes, entry + 1) == wanted:
                _write(at.entries, found, entry + 1)
                entry, found = entry + 1, found + 1
        _write(at.sizes, 0, lacking)
        _write(at.sizes, 1, found)

    return build(search_hashes, variant)


@traced
def _read(array: Values, index: Values) -> Values:
    return load(array + index * _WORD.itemsize, _WORD)


@traced
def _write(array: Values, index: Values, value: Values) -> None:
    store(array + index * _WORD.itemsize, value)
