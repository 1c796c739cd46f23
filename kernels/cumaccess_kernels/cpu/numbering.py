"""Factorize integers: number the distinct ones, by a hash table that stays in cache."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ..compiler.memory import load, store
from ..compiler.tracing import Static, traced
from ..operators import Values
from .building import Kernel, arguments, bind, build

_NUMBER = np.dtype(np.int16)
_MOST = np.iinfo(_NUMBER).max
_SLOT_BITS = 17  # so that the table is never more than a quarter full
_ENTRY = np.dtype([("key", np.int64), ("number", np.int64)])  # whose number is 0 while it is free
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, which spreads regular keys


class _Addresses(NamedTuple):
    keys: Values
    stride: Values
    length: int
    numbers: Values
    table: Values


@dataclass(frozen=True)
class _FactorizeVariant(Static):
    key: np.dtype
    operands = ()


_arguments = arguments((), (_Addresses,))


def numbered(keys: np.ndarray) -> tuple[np.ndarray, range] | None:
    """Return each key's number and the range of those, or None if too many keys are distinct."""
    numbers, table = np.empty(len(keys), _NUMBER), np.zeros(1 << _SLOT_BITS, _ENTRY)
    numbers[-1] = 0  # which stays 0 if the kernel gives up
    call = bind(_kernel_for(_FactorizeVariant(keys.dtype)), ())
    call((keys.ctypes.data, *keys.strides, len(keys), numbers.ctypes.data, table.ctypes.data))
    return (numbers, range(1, int(table["number"].max()) + 1)) if numbers[-1] else None


@cache
def _kernel_for(variant: _FactorizeVariant) -> Kernel:
    def number_keys(fixed: int, varying: int, scratch: int) -> None:
        at, _ = _arguments(variant, fixed, varying, scratch)
        count = 0
        for index in range(at.length):
            key, slot = _read(variant, at, index)
            held, number = _look_up(at, slot)
            while number and held != key:
                slot += 1
                held, number = _look_up(at, slot)
            if not number:
                if count == _MOST:
                    return
                count = number = count + 1
                _insert(at, slot, key, number)
            _write(at, index, number)

    return build(number_keys, variant)


@traced
def _read(variant: _FactorizeVariant, at: _Addresses, index: Values) -> tuple[Values, Values]:
    key = load(at.keys + index * at.stride, variant.key).astype(np.int64)
    return key, (mixed(key) >> 64 - _SLOT_BITS).view(np.int64)


def mixed(key: Values) -> Values:
    """Return the hash of an int64, whose high bits are the best."""
    once = key.view(np.uint64) * _GOLDEN
    return (once ^ once >> 32) * _GOLDEN  # twice, or keys with some strides would collide


def _fields(at: _Addresses, slot: Values) -> tuple[Values, Values]:
    entry = at.table + (slot & (1 << _SLOT_BITS) - 1) * _ENTRY.itemsize
    return entry, entry + 8


@traced
def _look_up(at: _Addresses, slot: Values) -> tuple[Values, ...]:
    return tuple(load(address, np.dtype(np.int64)) for address in _fields(at, slot))


@traced
def _insert(at: _Addresses, slot: Values, key: Values, number: Values) -> None:
    for address, value in zip(_fields(at, slot), (key, number), strict=True):
        store(address, value)


@traced
def _write(at: _Addresses, index: Values, number: Values) -> None:
    store(at.numbers + index * _NUMBER.itemsize, number.astype(_NUMBER))
