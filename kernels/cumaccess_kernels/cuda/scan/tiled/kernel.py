"""The kernel. Each block loads one tile, scans it in shared memory and stores it."""

from collections.abc import Callable

import numpy as np

from ....compiler.tracing import traced
from ....layout import Origins, Piece
from ....operators import Values
from ... import primitives as gpu
from ...tiles import Tile, find_tile
from ...tiling import Tiling
from ..items import lane_start, thread_reduce, thread_scan
from ..prefixes import joined, warp_prefix
from ..tile_states import TileStates
from .look_back import Distances, claim_tile, look_back
from .staging import load_tile, prefetch_tile, store_tile
from .threads import block_prefix, find_items, find_run, item_bits
from .tiling import Access
from .variant import TiledScanVariant


def define(variant: TiledScanVariant) -> Callable[..., None]:
    """Return the kernel as a Python function."""

    def scan_tile(
        piece: Piece,
        tiling: Tiling,
        distances: Distances,
        access: Access,
        origins: Origins,
        states: TileStates,
    ) -> None:
        _scan_tile(variant, piece, tiling, distances, access, origins, states)

    return scan_tile


@traced
def _scan_tile(
    variant: TiledScanVariant,
    piece: Piece,
    tiling: Tiling,
    distances: Distances,
    access: Access,
    origins: Origins,
    states: TileStates,
) -> None:
    def find(number: Values) -> Tile:
        return _find_tile(variant, piece, origins, tiling, number)

    def share_lanes() -> None:
        operator, run = variant.operator, find_run(variant, tile)
        items = find_items(variant, tile, gpu.thread_index())
        so_far = thread_reduce(variant, tile, items)
        in_warp = warp_prefix(operator, run, so_far)
        so_far = joined(operator, in_warp, so_far)
        in_tile = block_prefix(variant, tile, run, so_far)
        so_far = joined(operator, in_tile, so_far)
        carry = look_back(variant, piece, tiling, tile, items, so_far, states, distances.window)
        thread_scan(variant, tile, items, (in_warp, in_tile, carry))

    looks_back = variant.tall and tiling.depth > 1
    number = gpu.either(looks_back, lambda: claim_tile(variant, states), gpu.block_index)
    if variant.tall and variant.tuning.ahead and not variant.has_order:
        later = number + distances.ahead
        gpu.when(later < tiling.strips * tiling.depth, lambda: prefetch_tile(variant, find(later)))
    tile = find(number)
    load_tile(variant, tile, access)
    gpu.barrier()
    is_shared = variant.tall or tile.step_bits != item_bits(variant, tile)
    gpu.either(is_shared, share_lanes, lambda: _scan_whole_lanes(variant, tile))
    if not variant.summarizes:
        gpu.barrier()
        store_tile(variant, tile, access)


def _scan_whole_lanes(variant: TiledScanVariant, tile: Tile) -> None:
    """Scan lanes that each fit in one thread's items."""
    threads = variant.tuning.threads
    stop = threads * variant.items_per_thread >> item_bits(variant, tile)

    def scan(index: Values) -> Values:
        items = find_items(variant, tile, index)
        thread_scan(variant, tile, items, (lane_start(variant, tile, items),))
        return index + threads

    gpu.repeat(lambda index: index < stop, scan, gpu.thread_index())


def _find_tile(
    variant: TiledScanVariant, piece: Piece, origins: Origins, tiling: Tiling, number: Values
) -> Tile:
    """Do as `find_tile`, and tell the compiler what the variant knows of the tile."""
    if variant.form == "along":
        tiling = tiling._replace(column_bits=np.int64(0))
    if not variant.tall:
        return find_tile(piece, origins, tiling, number)._replace(rank=np.int64(0))
    step_bits = variant.tile_bits - tiling.column_bits
    return find_tile(piece, origins, tiling._replace(outer_bits=0, step_bits=step_bits), number)
