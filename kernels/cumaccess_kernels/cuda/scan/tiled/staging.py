"""Move a tile between global and shared memory, with coalesced accesses."""

from collections.abc import Callable
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ....dtypes import bits_dtype
from ....layout import Extent, Strided, piece_of
from ....operators import Values
from ....operators.words import resized
from ... import primitives as gpu
from ...tiles import Tile, coordinates, inside, low_bits, places
from ...tiling import bits
from ..operands import reordered
from ..variant import Plane, Staged
from .tiling import Access
from .variant import TiledScanVariant

_BANKS = 128  # the bytes of shared memory that a warp can reach at once
_LINE = 128  # the bytes that one prefetch brings


def as_stored(variant: TiledScanVariant, tile: Tile) -> Tile:
    """Return the tile whose slots shared memory holds."""
    if variant.form != "packed":
        return tile
    part, zero, one = tile.part, np.int32(0), np.int32(1)
    arrays = list(part.arrays)
    for which, dtype, _ in variant.arrays:
        arrays[which] = Strided(arrays[which].address, 0, np.int64(dtype.itemsize), 0)
    row = piece_of(Extent(one, reduce(np.multiply, part.extent), one), arrays)
    return tile._replace(part=row, step_bits=np.int32(variant.tile_bits), column_bits=zero)


def slot_offset(variant: TiledScanVariant, tile: Tile, plane: Plane, slot: Values) -> Values:
    """Locate a slot in its plane.

    The items of a lane's threads would all begin in the same bank, so an XOR swizzles them.
    For numbers with no bit in common, `offset(a + b) == offset(a) ^ offset(b)`.
    """
    size = plane.slot.itemsize
    unit = np.maximum(size << tile.column_bits, variant.chunk * size)
    thread_bits = np.minimum(tile.step_bits, bits(variant.items_per_thread)) + tile.column_bits
    swizzle = slot >> np.maximum(thread_bits, bits(_BANKS // size))
    return slot * size ^ swizzle * unit & _BANKS - 1


def load_tile(variant: TiledScanVariant, tile: Tile, access: Access) -> None:
    """Fill the slots from the source and the staged inputs. Those outside the array get zeros."""
    for plane in variant.planes:
        if plane.read:
            _load(variant, tile, plane, plane.read, access.of(plane.read))


def store_tile(variant: TiledScanVariant, tile: Tile, access: Access) -> None:
    """Write the slots to the target and the staged outputs."""
    for plane in variant.planes:
        if plane.written:
            _store(variant, tile, plane, plane.written, access.of(plane.written))


def _load(
    variant: TiledScanVariant, tile: Tile, plane: Plane, array: Staged, direction: Values
) -> None:
    unsigned = bits_dtype(array.dtype.itemsize)

    def load(chunks: list[_Chunk], width: int) -> None:
        # Every load starts before the first is waited for.
        loaded = [gpu.load(chunk.address, unsigned, width, chunk.inside) for chunk in chunks]

        def keep(order: slice) -> None:
            for chunk, values in zip(chunks, loaded, strict=True):
                slots = [resized(value, plane.slot.itemsize) for value in values[order]]
                gpu.store_shared(chunk.offset, slots)

        _in_order_of_memory(keep, variant, width, direction)

    # Slots of other tiles take more registers to locate.
    count = variant.tuning.narrow_loads if variant.tall else variant.tuning.loads
    _move(load, variant, tile, plane, array, direction, count)


def _store(
    variant: TiledScanVariant, tile: Tile, plane: Plane, array: Staged, direction: Values
) -> None:
    size = array.dtype.itemsize

    def store(chunks: list[_Chunk], width: int) -> None:
        kept = [gpu.load_shared(chunk.offset, plane.slot, width) for chunk in chunks]

        def write(order: slice) -> None:
            for chunk, slots in zip(chunks, kept, strict=True):
                values = [resized(slot, size) for slot in slots[order]]
                gpu.when(chunk.inside, gpu.store, chunk.address, values)

        _in_order_of_memory(write, variant, width, direction)

    _move(store, variant, tile, plane, array, direction, variant.tuning.loads)


def prefetch_tile(variant: TiledScanVariant, tile: Tile) -> None:
    """Start fetching a tile's staged inputs and flags into the L2 cache."""

    def fetch(tile: Tile, array: Strided, itemsize: int) -> None:
        width = min(_LINE // itemsize, variant.items_per_thread)
        slot, count = gpu.thread_index() * width, variant.items_per_thread // width
        for address, is_inside in _locate(variant, tile, array, slot, width, count):
            gpu.when(is_inside, gpu.prefetch, address)

    stored = as_stored(variant, tile)
    for which, dtype, writes in variant.arrays:
        if not writes:
            fetch(stored, stored.part.arrays[which], dtype.itemsize)
    for operand, array in zip(variant.operands, tile.part.operands, strict=True):
        if operand in variant.flags:
            fetch(tile, array, 1)


def _in_order_of_memory(
    action: Callable[[slice], None], variant: TiledScanVariant, width: int, direction: Values
) -> None:
    if width == 1 or variant.form == "packed":
        action(np.s_[:])
    else:
        gpu.either(direction > 0, lambda: action(np.s_[:]), lambda: action(np.s_[::-1]))


class _Chunk(NamedTuple):
    """The elements that one instruction of one thread moves."""

    address: Values
    inside: Values
    offset: Values  # of the first one's slot


def _move(
    action: Callable[[list[_Chunk], int], None],
    variant: TiledScanVariant,
    tile: Tile,
    plane: Plane,
    array: Staged,
    direction: Values,
    narrow_count: int,
) -> None:
    """Call `action` with this thread's chunks, a few at a time, and with their width."""
    threads, tile, itemsize = variant.tuning.threads, as_stored(variant, tile), array.dtype.itemsize
    (outer, length, inner), (address, *strides) = tile.part.extent, tile.part.arrays[array.which]
    rows = (outer - 1 << tile.step_bits) + (length + variant.batch - 1 & -variant.batch)
    if variant.form == "packed":
        direction = (address & variant.chunk * itemsize - 1 == 0).astype(np.int32)

    def in_chunks_of(width: int, count: int) -> None:
        # A mirrored chunk starts at its last slot.
        start = address - np.where(direction < 0, np.int32((width - 1) * itemsize), 0)
        count = min(variant.items_per_thread // width, count)

        def take_round(first: Values) -> Values:
            slot = first + gpu.thread_index() * width
            found = _locate(variant, tile, Strided(start, *strides), slot, width, count)
            offsets = _offsets(variant, tile, plane, slot, width * threads, count)
            action([_Chunk(*at, offset) for at, offset in zip(found, offsets, strict=True)], width)
            return first + width * threads * count

        if width * count == variant.items_per_thread:
            take_round(np.int32(0))
        else:
            gpu.repeat(lambda first: first < rows << tile.column_bits, take_round, np.int32(0))

    fast = inner if variant.form == "across" else length
    gpu.either(
        (direction != 0) & (fast & variant.chunk - 1 == 0),
        lambda: in_chunks_of(variant.chunk, variant.tuning.loads),
        lambda: in_chunks_of(1, narrow_count),
    )


def _offsets(
    variant: TiledScanVariant, tile: Tile, plane: Plane, slot: Values, apart: int, count: int
) -> list[Values]:
    """Locate in shared memory `count` slots that are `apart`."""
    found = [slot_offset(variant, tile, plane, slot)]
    for bit in range(bits(apart), bits(apart * count)):
        offset = slot_offset(variant, tile, plane, np.int32(1 << bit))
        found += [each ^ offset for each in found]
    return [variant.start_of(plane) + each for each in found]


def _locate(
    variant: TiledScanVariant, tile: Tile, array: Strided, slot: Values, width: int, count: int
) -> list[tuple[Values, Values]]:
    """Return the address of each of a thread's next chunks, and whether it is inside the array."""
    apart = width * variant.tuning.threads
    if variant.has_order:
        slots = [slot + apart * k for k in range(count)]
        found = [(coordinates(tile, each), inside(tile, each)) for each in slots]
        return [(array.at(*reordered(variant, tile, *each)), each[1]) for each in found]
    if not variant.tall and variant.form != "packed":
        placed = places(tile, array, slot, apart, count)
        return [(address, inside(tile, slot + ahead)) for ahead, address in placed]
    # The thread stays in its column, which saves half the work.
    step, column = slot >> tile.column_bits, low_bits(slot, tile.column_bits)
    _, length, inner = tile.part.extent
    left = np.where(column < inner, (length << tile.column_bits) - slot, 0)
    stride = array.step * (apart >> tile.column_bits)
    addresses = accumulate([stride] * (count - 1), initial=array.at(0, step, column))
    return [(address, left > apart * k) for k, address in enumerate(addresses)]
