"""How both kernels read keys."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import Static
from ...dtypes import bits_dtype, computed_in, kind_of
from ...operators import Values
from ...operators.words import from_bits, to_bits
from .. import primitives as gpu
from ..building import Resources


@dataclass(frozen=True)
class KeysVariant(Static):
    """All that either kernel is compiled for."""

    key: np.dtype
    index: np.dtype  # holds every position
    has_order: bool  # or else the keys are read in their own order
    resources: Resources
    operands = ()


class Keys(NamedTuple):
    """One array of keys, and the order to take them in."""

    address: Values
    stride: Values
    length: Values
    order: Values  # the address of the positions


def position_at(variant: KeysVariant, keys: Keys, step: Values) -> Values:
    """Return the position that the order has at a step."""
    if not variant.has_order:
        return step
    (position,) = gpu.load(keys.order + step * variant.index.itemsize, variant.index, 1)
    return position.astype(np.int64)


def key_at(variant: KeysVariant, keys: Keys, position: Values) -> Values:
    """Return a key."""
    (bits,) = gpu.load(keys.address + position * keys.stride, bits_dtype(variant.key.itemsize), 1)
    return from_bits(bits, variant.key).astype(computed_in(variant.key))


def code_of(variant: KeysVariant, keys: Keys, key: Values) -> Values:
    """Return a key's radix code: a uint64 that only equal keys share, small if keys are close.

    It is the distance from the first key, with the sign as its lowest bit.
    """
    apart = _as_integer(key) - _as_integer(key_at(variant, keys, np.int64(0)))
    return to_bits(abs(apart)) << np.uint64(1) | (apart < 0).astype(np.uint64)


def _as_integer(key: Values) -> Values:
    return (to_bits(key + 0.0) if kind_of(key.dtype) == "f" else key).astype(np.int64)  # no -0.0
