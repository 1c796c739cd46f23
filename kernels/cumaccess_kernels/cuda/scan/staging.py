"""Move a tile between global and shared memory, with neighbouring threads side by side."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import traced
from ...dtypes import bits_dtype
from ...layout import Strided
from ...operators import Values
from ...operators.words import resized
from .. import primitives as gpu
from ..tiles import Tile, coordinates, inside, places
from ..tiling import bits
from .sides import reordered
from .variant import Variant


def slot_offset(variant: Variant, slot: Values) -> Values:
    """Locate a slot. A spare one after each thread's share spreads a warp over the banks."""
    return (slot + (slot >> bits(variant.items))) * variant.slot.itemsize


@traced
def load_tile(variant: Variant, tile: Tile, direction: Values) -> None:
    """Fill the slots from the source. Those outside the array get some other element of it."""
    source, unsigned = tile.part.source, bits_dtype(variant.source.itemsize)

    def load(chunks: list[_Chunk], spare: Values) -> None:
        # Every load starts before the first is waited for.
        addresses = (np.where(chunk.inside, chunk.address, spare) for chunk in chunks)
        loaded = [gpu.load(address, unsigned, len(chunks[0].offsets)) for address in addresses]
        for chunk, values in zip(chunks, loaded, strict=True):
            for offset, value in zip(chunk.offsets, values, strict=True):
                gpu.store_shared(offset, resized(value, variant.slot.itemsize))

    _move(load, variant, tile, source, unsigned.itemsize, direction)


@traced
def store_tile(variant: Variant, tile: Tile, direction: Values) -> None:
    """Write the slots to the target."""
    size = variant.operator.dtype.itemsize

    def store(chunks: list[_Chunk], _: Values) -> None:
        for chunk in chunks:
            values = [resized(gpu.load_shared(at, variant.slot), size) for at in chunk.offsets]
            gpu.when(chunk.inside, gpu.store, chunk.address, values)

    _move(store, variant, tile, tile.part.target, size, direction)


class _Chunk(NamedTuple):
    """The elements that one instruction of one thread moves."""

    address: Values
    inside: Values
    offsets: list[Values]  # of the elements' slots, in the order of memory


def _move(
    action: Callable[[list[_Chunk], Values], None],
    variant: Variant,
    tile: Tile,
    operand: Strided,
    itemsize: int,
    direction: Values,
) -> None:
    """Call `action` with this thread's chunks, wide ones if possible, and the tile's first."""

    def in_chunks_of(width: int) -> None:
        flip = np.where(direction < 0, np.int32(width - 1), np.int32(0))
        start = operand.address - flip * itemsize  # a mirrored chunk starts at its last slot
        slot = gpu.thread_index() * width
        offsets = [slot_offset(variant, slot + (k ^ flip)) for k in range(width)]
        locate = partial(_places_in_order, variant) if variant.has_order else places
        found = locate(
            tile,
            Strided(start, *operand[1:]),
            slot,
            width * variant.tuning.threads,
            variant.items // width,
        )
        chunks = [
            _Chunk(
                at, inside(tile, slot + ahead), [o + slot_offset(variant, ahead) for o in offsets]
            )
            for ahead, at in found
        ]
        action(chunks, start)

    fast = np.where(tile.column_bits > 0, tile.part.extent.inner, tile.part.extent.length)
    wide = (direction != 0) & (fast & variant.chunk - 1 == 0)
    gpu.either(wide, lambda: in_chunks_of(variant.chunk), lambda: in_chunks_of(1))


def _places_in_order(
    variant: Variant, tile: Tile, operand: Strided, slot: Values, apart: int, count: int
) -> list[tuple[int, Values]]:
    """Do as `places`, looking up each step."""

    def address(slot: Values) -> Values:
        return operand.at(*reordered(variant, tile, coordinates(tile, slot), inside(tile, slot)))

    return [(ahead, address(slot + ahead)) for ahead in range(0, apart * count, apart)]
