"""Factorize integers: number the distinct ones as they come, by a hash table.

The table holds only the numbers, to stay small. If it fills up, a larger one starts again.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ..compiler.memory import load, prefetch, store
from ..compiler.tracing import Static, traced
from ..operators import Values
from .building import Kernel, arguments, bind, build

_KEY, _NUMBER = np.dtype(np.int64), np.dtype(np.int32)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, which spreads regular keys
_GROWTH = 16
_CACHED = 1 << 15  # distinct keys, whose table stays near a core
_AHEAD = 16  # keys, whose entries are on their way into the cache


class _Addresses(NamedTuple):
    keys: Values
    length: int
    numbers: Values
    table: Values  # of each number plus 1, or 0 in a free slot
    mask: Values  # of a slot's bits
    room: int  # in the next two
    distinct: Values  # the key of each number
    firsts: Values  # and where it came first
    count: Values  # which stays 0 if there is too little room


@dataclass(frozen=True)
class _NumberVariant(Static):
    operands = ()


_arguments = arguments((), (_Addresses,))


def numbered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each key's number, and where each number comes first. There must be some keys."""
    keys, length = np.ascontiguousarray(keys, _KEY), len(keys)
    numbers, count, rooms = np.empty(length, _NUMBER), np.zeros(1, _KEY), [length]
    while rooms[-1] > 2 * _CACHED:
        rooms.append(rooms[-1] // _GROWTH)
    while not count:
        room = rooms.pop()
        table = np.zeros(1 << (min(4 * room, 2 * length) - 1).bit_length(), _NUMBER)
        distinct, firsts = np.empty(room, _KEY), np.empty(room, _NUMBER)
        own = keys.ctypes.data, length, numbers.ctypes.data, table.ctypes.data, len(table) - 1, room
        bind(_kernel(), ())((*own, distinct.ctypes.data, firsts.ctypes.data, count.ctypes.data))
    return numbers, firsts[: count.item()]


@cache
def _kernel() -> Kernel:
    variant = _NumberVariant()

    def number_keys(fixed: int, varying: int, scratch: int) -> None:
        at, _ = _arguments(variant, fixed, varying, scratch)
        count = 0
        for index in range(at.length):
            if count > _CACHED and index + 2 * _AHEAD < at.length:
                _expect(at, index)
            key, slot = _read(at, index)
            number = _number_in(at, slot)
            while number >= 0 and _key_of(at, number) != key:
                slot += 1
                number = _number_in(at, slot)
            if number < 0:
                if count == at.room:
                    return
                number, count = count, count + 1
                _insert(at, slot, number, key, index)
            _write(at, index, number)
        _finish(at, count)

    return build(number_keys, variant)


def _mixed(word: Values) -> Values:
    """Return the hash of a 64-bit integer, whose high bits are the best."""
    once = word.view(np.uint64) * _GOLDEN
    return (once ^ once >> 32) * _GOLDEN  # twice, or keys with some strides would collide


def _entry(at: _Addresses, slot: Values) -> Values:
    return at.table + (slot & at.mask) * _NUMBER.itemsize


@traced
def _read(at: _Addresses, index: Values) -> tuple[Values, Values]:
    key = load(at.keys + index * _KEY.itemsize, _KEY)
    return key, (_mixed(key) >> 32).view(np.int64)


@traced
def _number_in(at: _Addresses, slot: Values) -> Values:
    return load(_entry(at, slot), _NUMBER).astype(np.int64) - 1


@traced
def _key_of(at: _Addresses, number: Values) -> Values:
    return load(at.distinct + number * _KEY.itemsize, _KEY)


@traced
def _expect(at: _Addresses, index: Values) -> None:
    """Fetch a later key's slot, and the key that a nearer one's slot leads to."""
    near, far = (_read(at, index + ahead)[1] for ahead in (_AHEAD, 2 * _AHEAD))
    prefetch(_entry(at, far))
    prefetch(at.distinct + _number_in(at, near) * _KEY.itemsize)


@traced
def _insert(at: _Addresses, slot: Values, number: Values, key: Values, index: Values) -> None:
    store(_entry(at, slot), (number + 1).astype(_NUMBER))
    store(at.distinct + number * _KEY.itemsize, key)
    store(at.firsts + number * _NUMBER.itemsize, index.astype(_NUMBER))


@traced
def _write(at: _Addresses, index: Values, number: Values) -> None:
    store(at.numbers + index * _NUMBER.itemsize, number.astype(_NUMBER))


@traced
def _finish(at: _Addresses, count: Values) -> None:
    store(at.count, count)
