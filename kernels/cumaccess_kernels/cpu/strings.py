"""Factorize strings of bytes, by numbering an integer for each.

A short string fits in its integer. Longer ones are hashed, and then compared with the first that
has their number.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ..compiler.memory import load, prefetch, store
from ..compiler.tracing import Static, traced
from ..operators import Values
from . import numbering
from .building import Kernel, arguments, bind, build
from .loops import Variable, loop, only_if

_WORD, _NUMBER = np.dtype(np.int64), np.dtype(np.int32)
_HASHED = 1 << 62  # is set in each hash. A short string has its length there.
_NULL = -1
_ODD = np.uint64(0xBF58476D1CE4E5B9)
_CACHED = 1 << 12  # distinct strings, whose firsts stay near a core
_AHEAD = 16  # strings, whose firsts are on their way into the cache


class _Strings(NamedTuple):
    length: int
    offsets: Values  # of each one's first byte, and of the end
    data: Values
    last: Values  # the offset of the last whole word in the data
    words: Values  # one for each string
    numbers: Values  # or 0, to write the words
    firsts: Values
    distinct: int  # how many those are
    flag: Values  # for whether a word is a hash or, given numbers, whether two strings share one


@dataclass(frozen=True)
class _StringVariant(Static):
    operands = ()


_arguments = arguments((), (_Strings,))


def numbered(
    offsets: np.ndarray, data: np.ndarray, nulls: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray] | None:
    """Do as `numbering` does, unless hashes collide. Offsets are int64, and data uint8."""
    data = data if len(data) >= _WORD.itemsize else np.resize(data, _WORD.itemsize)
    words, last = np.empty(len(offsets) - 1, _WORD), len(data) - _WORD.itemsize

    def is_flagged(numbers: int, firsts: int, distinct: int) -> bool:
        flag, own = np.zeros(1, bool), (offsets.ctypes.data, data.ctypes.data, last)
        rest = words.ctypes.data, numbers, firsts, distinct, flag.ctypes.data
        bind(_kernel(), ())((len(words), *own, *rest))
        return flag.item()

    has_hashes = is_flagged(0, 0, 0)
    if nulls is not None:
        words[nulls] = _NULL
    numbers, firsts = numbering.numbered(words)
    collide = has_hashes and is_flagged(numbers.ctypes.data, firsts.ctypes.data, len(firsts))
    return None if collide else (numbers, firsts)


@cache
def _kernel() -> Kernel:
    variant = _StringVariant()

    def read_strings(fixed: int, varying: int, scratch: int) -> None:
        strings, _ = _arguments(variant, fixed, varying, scratch)
        if strings.numbers:
            _compare(strings)
        else:
            _write_words(strings)

    return build(read_strings, variant)


@traced
def _write_words(strings: _Strings) -> None:
    longest = Variable(np.int64(0))
    for index in loop(0, strings.length):
        start, size = _extent(strings, index)
        word, longest.value = Variable(size), np.maximum(longest.value, size)
        with only_if(size < _WORD.itemsize):
            word.value = _short(strings, start, size) | size << 56
        with only_if(size >= _WORD.itemsize):
            for at in _whole_words(size):
                word.value = _mixed(word.value) ^ load(strings.data + start + at, _WORD)
            word.value = _mixed(word.value) & _HASHED - 1 | _HASHED
        store(strings.words + index * _WORD.itemsize, word.value)
    store(strings.flag, (longest.value >= _WORD.itemsize).astype(np.uint8))


@traced
def _compare(strings: _Strings) -> None:
    differences = Variable(np.int64(0))
    for index in loop(0, strings.length):
        with only_if((strings.distinct > _CACHED) & (index + 2 * _AHEAD < strings.length)):
            near, far = (_first(strings, index + n * _AHEAD) for n in (1, 2))
            prefetch(strings.offsets + far * _WORD.itemsize)
            prefetch(strings.data + _extent(strings, near)[0])
        with only_if(load(strings.words + index * _WORD.itemsize, _WORD) >= _HASHED):
            (start, size), (other, its) = (
                _extent(strings, i) for i in (index, _first(strings, index))
            )
            differences.value |= size ^ its
            for at in _whole_words(np.minimum(size, its)):
                ours, theirs = (load(strings.data + each + at, _WORD) for each in (start, other))
                differences.value |= ours ^ theirs
    store(strings.flag, (differences.value != 0).astype(np.uint8))


def _extent(strings: _Strings, index: Values) -> tuple[Values, Values]:
    start, stop = (load(strings.offsets + (index + n) * _WORD.itemsize, _WORD) for n in (0, 1))
    return start, stop - start


def _first(strings: _Strings, index: Values) -> Values:
    number = load(strings.numbers + index * _NUMBER.itemsize, _NUMBER).astype(_WORD)
    return load(strings.firsts + number * _NUMBER.itemsize, _NUMBER).astype(_WORD)


def _short(strings: _Strings, start: Values, size: Values) -> Values:
    """Return fewer than eight bytes, without reading beyond the data."""
    at = np.minimum(start, strings.last)
    return load(strings.data + at, _WORD) >> (8 * (start - at) & 63) & (1 << 8 * size) - 1


def _whole_words(size: Values) -> Iterator[Values]:
    """Loop over the offsets of words that cover eight bytes or more. The last may overlap."""
    for at in loop(0, size, _WORD.itemsize):
        yield np.minimum(at, size - _WORD.itemsize)


def _mixed(word: Values) -> Values:
    """Spread each bit both ways. No two words give the same."""
    product = (word.view(np.uint64) ^ word.view(np.uint64) >> 29) * _ODD
    return (product ^ product >> 32).view(_WORD)
