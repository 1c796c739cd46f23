"""Which of a tile's elements are a thread's items, and the prefix of the threads before it."""

from functools import partial

import numpy as np

from ....operators import State, Values
from ... import primitives as gpu
from ...states import store_state
from ...tiles import Tile, coordinates, inside, low_bits
from ...tiling import WARP_BITS, bits
from ..items import ThreadItems
from ..operands import read_flags
from ..prefixes import Run, fold_table
from ..variant import Plane
from .staging import as_stored, slot_offset
from .variant import TiledScanVariant


def item_bits(variant: TiledScanVariant, tile: Tile) -> Values:
    """Return log2 of the number of items: the items per thread, or the length of a shorter lane."""
    return np.minimum(tile.step_bits, bits(variant.items_per_thread))


def find_items(variant: TiledScanVariant, tile: Tile, number: Values) -> ThreadItems:
    """Return a thread's items by their number, which counts columns fastest, then along lanes."""
    size_bits, column = item_bits(variant, tile), low_bits(number, tile.column_bits)
    slot = (number - column << size_bits) + column
    if variant.stretches:
        spread = bits(variant.tuning.threads * variant.batch) - tile.column_bits
        size = ((tile.part.extent.length - 1 >> spread) + 1) * variant.batch
        place = np.int32(0), (number >> tile.column_bits) * size, column
        is_inside = column < tile.part.extent.inner
    else:
        size, place, is_inside = 1 << size_bits, coordinates(tile, slot), inside(tile, slot)
    length = np.where(is_inside, np.minimum(tile.part.extent.length - place[1], size), 0)
    if variant.form == "packed":
        offsets = partial(_packed_offsets, variant, tile, place, length)
    else:
        offsets = partial(_offsets, variant, tile, slot)
    return ThreadItems(*place, length, offsets, read_flags(variant, tile, place, length))


def _offsets(
    variant: TiledScanVariant, tile: Tile, slot: Values, plane: Plane, first: Values
) -> list[Values]:
    pitch = plane.slot.itemsize << tile.column_bits
    offset = slot_offset(variant, tile, plane, slot) ^ first * pitch
    steps = range(0, variant.batch, variant.chunk if variant.form == "along" else 1)
    return [variant.start_of(plane) + (offset ^ k * pitch) for k in steps]


def _packed_offsets(
    variant: TiledScanVariant, tile: Tile, place: tuple, count: Values, plane: Plane, first: Values
) -> list[Values]:
    stored, (_, length, inner) = as_stored(variant, tile), tile.part.extent
    outer, step, column = place
    start = (outer * length + step) * inner + column
    # Steps beyond the end, whose slots are another lane's, are clamped to the last one.
    taken = (np.minimum(first + k, count - 1) for k in range(variant.batch))
    found = (slot_offset(variant, stored, plane, start + each * inner) for each in taken)
    return [variant.start_of(plane) + each for each in found]


def _lane_bits(variant: TiledScanVariant, tile: Tile) -> Values:
    """Return log2 of the threads in which a lane's own recur."""
    return tile.column_bits + tile.step_bits - bits(variant.items_per_thread)


def _first_of(tile: Tile, size_bits: Values) -> Values:
    """Return this lane's first thread, in the aligned range of threads that has this one."""
    thread = gpu.thread_index()
    return (thread >> size_bits << size_bits) + low_bits(thread, tile.column_bits)


def find_run(variant: TiledScanVariant, tile: Tile) -> Run:
    """Return this thread's run."""
    run_bits = np.maximum(np.minimum(_lane_bits(variant, tile), WARP_BITS), tile.column_bits)
    return Run(_first_of(tile, run_bits), 1 << tile.column_bits, 1 << run_bits)


def block_prefix(variant: TiledScanVariant, tile: Tile, run: Run, run_so_far: State) -> State:
    """Fold the totals of the earlier runs of this thread's lane."""
    operator, table = variant.operator, variant.shared.states
    store_state(table, gpu.thread_index(), run_so_far)
    gpu.barrier()
    last_of_run = _first_of(tile, _lane_bits(variant, tile)) + run.size - run.stride
    indices = last_of_run, run.first, run.size
    return fold_table(operator, operator.identity, table, indices, variant.unroll)
