"""How kernels read keys, and the kernel that turns them into radix codes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import Static, traced
from ...dtypes import bits_dtype, computed_in, kind_of
from ...operators import Values
from ...operators.words import from_bits, to_bits
from .. import primitives as gpu
from ..building import Resources

LOADS = 8  # that each thread has in flight


class Keys(NamedTuple):
    """One array of keys."""

    address: Values
    stride: Values
    length: Values


def key_at(dtype: np.dtype, address: Values) -> Values:
    """Return a key."""
    (bits,) = gpu.load(address, bits_dtype(dtype.itemsize), 1)
    return from_bits(bits, dtype).astype(computed_in(dtype))


def as_integer(key: Values) -> Values:
    """Return an int32 or an int64 that only equal keys share."""
    bits = to_bits(key + 0.0) if kind_of(key.dtype) == "f" else key  # with no -0.0
    return bits.astype(np.int64 if key.dtype.itemsize == 8 else np.int32)


@dataclass(frozen=True)
class EncodeVariant(Static):
    """All that the kernel is compiled for."""

    key: np.dtype
    code: np.dtype
    order: np.dtype | None  # of the positions, unless the keys are read as they stand
    resources: Resources
    operands = ()


class Encoding(NamedTuple):
    """A key's part of a code is its distance from the lowest, less the bits that none has."""

    lowest: Values
    unused: Values  # low bits
    place: Values  # the bits of the earlier keys, which the codes have already
    order: Values  # an address, like the next
    codes: Values


def define(variant: EncodeVariant) -> Callable[[Keys, Encoding], None]:
    """Return the kernel as a Python function."""

    def encode_keys(keys: Keys, encoding: Encoding) -> None:
        _encode(variant, keys, encoding)

    return encode_keys


@traced
def _encode(variant: EncodeVariant, keys: Keys, encoding: Encoding) -> None:
    threads, code, index = variant.resources.threads, variant.code, variant.order
    first = gpu.block_index().astype(np.int64) * (threads * LOADS) + gpu.thread_index()
    steps = [first + load * threads for load in range(LOADS)]
    positions = [np.minimum(step, keys.length - 1) for step in steps]
    if index is not None:
        positions = [
            gpu.load(encoding.order + at * index.itemsize, index, 1)[0] for at in positions
        ]
    found = [as_integer(key_at(variant.key, keys.address + at * keys.stride)) for at in positions]
    for step, key in zip(steps, found, strict=True):
        distance = to_bits(key - encoding.lowest.astype(key.dtype))
        own = (distance >> encoding.unused.astype(distance.dtype)).astype(code)
        address, wanted = encoding.codes + step * code.itemsize, step < keys.length
        (earlier,) = gpu.load(address, code, 1, wanted & (encoding.place > 0))
        gpu.when(wanted, gpu.store, address, [earlier | own << encoding.place.astype(code)])
