"""Any state as 32-bit words: the form in which it is shuffled, stored and handed to a kernel."""

from collections.abc import Iterable
from functools import singledispatch

import numpy as np

from ..dtypes import bits_dtype, native
from .base import Operator, State, Values

WORD = np.dtype(np.uint32)


@singledispatch
def make_complex(real: Values, imag: Values) -> Values:
    """Join two floats of one dtype. `real + 1j * imag` would turn an inf into NaN."""
    parts = np.stack(np.broadcast_arrays(real, imag), axis=-1)
    return parts.view(f"c{2 * parts.itemsize}")[..., 0][()]


def parts_of(value: Values) -> State:
    """Return a value as the fields of a state, of which a complex number needs two."""
    return (value.real, value.imag) if value.dtype.kind == "c" else (value,)


def from_parts(parts: State) -> Values:
    """Undo `parts_of`."""
    return make_complex(*parts) if len(parts) == 2 else parts[0]


def to_bits(value: Values) -> Values:
    """Reinterpret a value as the `bits_dtype` of its size."""
    return value.view(bits_dtype(value.dtype.itemsize))


def resized(bits: Values, size: int) -> Values:
    """Return the low bytes of some bits, as the `bits_dtype` of that size."""
    if bits.dtype.itemsize > 8 >= size:
        bits = to_bits(bits.real)
    if bits.dtype.itemsize <= 8 < size:
        low = bits.astype(np.uint64).view(np.float64)
        return make_complex(low, low)
    return bits.astype(bits_dtype(size))


def from_bits(bits: Values, dtype: np.dtype) -> Values:
    """Reinterpret the low bits as `dtype`, and return that in this machine's byte order."""
    bits = resized(bits, dtype.itemsize)
    if dtype.kind == "b":
        return bits != 0  # any byte but 0 is true
    return bits.view(dtype) if dtype.isnative else bits.view(native(dtype)).byteswap()


def word_count(operator: Operator) -> int:
    """Return the number of words in a state."""
    return sum(1 + (field.itemsize == 8) for field in operator.identity)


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


def fields_of(operator: Operator, packed: np.ndarray) -> State:
    """Return views of each field in an array of the `packed_dtype`."""
    fields, start = [], 0
    for field in operator.identity:
        stop = start + max(1, field.itemsize // WORD.itemsize)
        fields.append(packed[..., start:stop].view(field.dtype)[..., 0])
        start = stop
    return tuple(fields)


def pack(operator: Operator, state: State, shape: tuple[int, ...]) -> np.ndarray:
    """Return an array of states with their words along a new last axis, in C order."""
    packed = np.zeros(shape, packed_dtype(operator))
    for place, field in zip(fields_of(operator, packed), state, strict=True):
        place[...] = field
    return packed
