"""Read the operands of a tile's elements, and locate the elements if a job has an `ORDER`."""

from functools import reduce
from operator import or_

import numpy as np

from ...dtypes import bits_dtype
from ...jobs import ORDER, Operand
from ...operators import Element, Values
from ...operators.words import WORD
from .. import primitives as gpu
from ..elements import onward, read_element
from ..tiles import Tile, read_operand
from .variant import CudaScanVariant


def reordered(variant: CudaScanVariant, tile: Tile, at: tuple, wanted: Values) -> tuple:
    """Map coordinates in scan order to those in memory. Both count from the tile's start."""
    outer, step, column = at
    positions = tile.part.positions
    for operand, array in zip(variant.operands, tile.part.operands, strict=True):
        if operand.name == ORDER.name:
            step = (read_operand(operand, array, at, wanted) - positions.address) * positions.step
    return outer, step, column


def read_per_lane(
    variant: CudaScanVariant, tile: Tile, at: tuple, wanted: Values
) -> dict[Operand, Values]:
    """Return the operands that have one value along a lane."""
    located = ((variant.operands[each], tile.part.operands[each]) for each in variant.per_lane)
    return {operand: read_operand(operand, array, at, wanted) for operand, array in located}


def read_beyond(variant: CudaScanVariant, tile: Tile, last: tuple, wanted: Values) -> Values:
    """Return a staged operand that lags for a thread's `last` item, or None if there is none.

    That value lies in another thread's slots, which a result may have replaced, or in another tile.
    """
    for index in variant.staged:
        if (operand := variant.operands[index]).lags:
            at = onward(variant, tile.part, last)
            return read_operand(operand, tile.part.operands[index], at, wanted)
    return None


def read_flags(
    variant: CudaScanVariant, tile: Tile, at: tuple, length: Values
) -> tuple[Values, ...]:
    """Return a word for each of the variant's flags, with a bit for each of `length` steps."""
    operands = zip(variant.operands, tile.part.operands, strict=True)
    word = bits_dtype(max(variant.max_items // 8, WORD.itemsize))
    return tuple(
        _as_bits(array.at(*at), array.step, length, word)
        for operand, array in operands
        if operand in variant.flags
    )


def _as_bits(address: Values, stride: Values, length: Values, word: np.dtype) -> Values:
    def take(current: tuple[Values, Values]) -> tuple[Values, Values]:
        step, found = current

        def at_once() -> Values:
            (low,), (high,) = (gpu.load(address + step + k, np.dtype(np.uint64), 1) for k in (0, 8))
            return _packed(low) | _packed(high) << 8

        def one_by_one() -> Values:
            steps = (np.minimum(step + k, length - 1) for k in range(16))
            octets = [gpu.load(address + each * stride, np.dtype(np.uint8), 1)[0] for each in steps]
            return reduce(or_, ((each != 0).astype(WORD) << k for k, each in enumerate(octets)))

        is_dense = (stride == 1) & (address & 7 == 0) & (step + 16 <= length)
        more = gpu.either(is_dense, at_once, one_by_one)
        return step + 16, found | more.astype(word) << step.astype(word)

    return gpu.repeat(lambda current: current[0] < length, take, (np.int32(0), word.type(0)))[1]


def _packed(octets: Values) -> Values:
    """Return a bit for each byte of a uint64 that is not 0. The product gathers their top bits."""
    low = 0x7F7F7F7F7F7F7F7F
    tops = ((octets & low) + low | octets) & (2**64 - 1 - low)
    return (tops * 0x0002040810204081 >> 56).astype(WORD)


def element_at(
    variant: CudaScanVariant,
    tile: Tile,
    value: Values,
    known: dict[Operand, Values],
    at: tuple,
    wanted: Values,
) -> Element:
    """Return the `Element` for a value. Unless `wanted`, it may lie outside the array."""
    place = reordered(variant, tile, at, wanted)
    return read_element(variant, tile.part, value, known, at, place, wanted)
