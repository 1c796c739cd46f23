"""Factorize integers of which many are distinct, as a chunk's keys among others are.

The hash table has room for all. It holds only where each key came first, to stay small.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ..compiler.memory import load, prefetch, store
from ..compiler.tracing import Static, traced
from ..operators import Values
from .building import Kernel, arguments, bind, build
from .numbering import mixed

_KEY, _NUMBER = np.dtype(np.int64), np.dtype(np.int32)
_AHEAD = 16  # keys, whose slots are on their way into the cache


class _Addresses(NamedTuple):
    keys: Values
    length: int
    numbers: Values
    table: Values  # of the numbers, which count from 1
    mask: Values  # of a slot's bits
    distinct: Values  # the key of each number


@dataclass(frozen=True)
class _ManyVariant(Static):
    operands = ()


_arguments = arguments((), (_Addresses,))


def numbered(keys: np.ndarray) -> tuple[np.ndarray, range]:
    """Return each key's number and the range of those. There must be fewer than 2^31."""
    keys, length = np.ascontiguousarray(keys, _KEY), len(keys)
    numbers, distinct = np.empty(length, _NUMBER), np.empty(length + 1, _KEY)
    table = np.zeros(1 << (2 * length).bit_length(), _NUMBER)
    first = keys.ctypes.data, length, numbers.ctypes.data, table.ctypes.data
    bind(_kernel(), ())((*first, len(table) - 1, distinct.ctypes.data))
    return numbers, range(1, int(numbers.max()) + 1)


@cache
def _kernel() -> Kernel:
    variant = _ManyVariant()

    def number_many_keys(fixed: int, varying: int, scratch: int) -> None:
        at, _ = _arguments(variant, fixed, varying, scratch)
        count = 0
        for index in range(at.length):
            _expect(at, min(index + _AHEAD, at.length - 1))
            key, slot = _read(at, index)
            number = _number_in(at, slot)
            while number and _key_of(at, number) != key:
                slot += 1
                number = _number_in(at, slot)
            if not number:
                count = number = count + 1
                _insert(at, slot, key, number)
            _write(at, index, number)

    return build(number_many_keys, variant)


def _key_and_slot(at: _Addresses, index: Values) -> tuple[Values, Values]:
    key = load(at.keys + index * _KEY.itemsize, _KEY)
    return key, (mixed(key) >> 32).view(np.int64)


def _entry(at: _Addresses, slot: Values) -> Values:
    return at.table + (slot & at.mask) * _NUMBER.itemsize


@traced
def _read(at: _Addresses, index: Values) -> tuple[Values, Values]:
    return _key_and_slot(at, index)


@traced
def _expect(at: _Addresses, index: Values) -> None:
    prefetch(_entry(at, _key_and_slot(at, index)[1]))


@traced
def _number_in(at: _Addresses, slot: Values) -> Values:
    return load(_entry(at, slot), _NUMBER).astype(np.int64)


@traced
def _key_of(at: _Addresses, number: Values) -> Values:
    return load(at.distinct + number * _KEY.itemsize, _KEY)


@traced
def _insert(at: _Addresses, slot: Values, key: Values, number: Values) -> None:
    store(_entry(at, slot), number.astype(_NUMBER))
    store(at.distinct + number * _KEY.itemsize, key)


@traced
def _write(at: _Addresses, index: Values, number: Values) -> None:
    store(at.numbers + index * _NUMBER.itemsize, number.astype(_NUMBER))
