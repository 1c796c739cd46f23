"""Any state as 32-bit words: the form in which it is shuffled, stored and handed to a kernel."""

from collections.abc import Iterable

import numpy as np

from .base import Operator, State, Values

WORD = np.dtype(np.uint32)


def to_bits(value: Values) -> Values:
    """Reinterpret a value as the unsigned integer of its size."""
    return value.view(f"u{value.dtype.itemsize}")


def from_bits(bits: Values, dtype: np.dtype) -> Values:
    """Reinterpret the low bits of an unsigned integer as `dtype`."""
    bits = bits.astype(f"u{dtype.itemsize}")
    return bits != 0 if dtype.kind == "b" else bits.view(dtype)  # any byte but 0 is true


def word_count(operator: Operator) -> int:
    """Return the number of words in a state."""
    return len(to_words(operator.identity))


def packed_dtype(operator: Operator) -> np.dtype:
    """Return the dtype of a state in memory: its words side by side."""
    return np.dtype((WORD, (word_count(operator),)))


def to_words(state: State) -> list[Values]:
    """Return one word for each field, or two (the low one first) for a 64-bit field."""
    words = []
    for bits in map(to_bits, state):
        words.append(bits.astype(WORD))
        if bits.dtype.itemsize == 8:
            words.append((bits >> np.uint64(32)).astype(WORD))
    return words


def from_words(operator: Operator, words: Iterable[Values]) -> State:
    """Undo `to_words`."""
    remaining = iter(words)
    state = []
    for field in operator.identity:
        bits = next(remaining)
        if field.itemsize == 8:
            bits = bits.astype(np.uint64) | (next(remaining).astype(np.uint64) << np.uint64(32))
        state.append(from_bits(bits, field.dtype))
    return tuple(state)


def pack(state: State, shape: tuple[int, ...]) -> np.ndarray:
    """Return an array of states with their words along a new last axis, in C order."""
    words = to_words(state)
    packed = np.empty((*shape, len(words)), WORD)
    for index, word in enumerate(words):
        packed[..., index] = word
    return packed
