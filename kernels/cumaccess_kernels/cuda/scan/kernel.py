"""The kernel. Each block loads one tile, scans it in shared memory and stores it."""

from collections.abc import Callable

import numpy as np

from ...compiler.tracing import traced
from ...layout import Origins, Piece
from ...operators import Values
from .. import primitives as gpu
from ..tiles import Tile, find_tile
from ..tiling import Tiling
from .block import block_prefix, warp_prefix
from .items import (
    combine,
    find_items,
    item_bits,
    lane_start,
    normalize,
    thread_lanes,
    thread_reduce,
    thread_scan,
)
from .look_back import TileStates, claim_tile, look_back
from .staging import load_tile, prefetch_tile, store_tile
from .tiling import Access
from .variant import CudaScanVariant


def define(
    variant: CudaScanVariant,
) -> Callable[[Piece, Tiling, Access, Origins, TileStates], None]:
    """Return the kernel as a Python function."""
    stores, tall = not variant.summarizes, variant.tall
    prefetches = tall and variant.tuning.ahead > 0 and not variant.has_order

    def scan_tile(
        piece: Piece, tiling: Tiling, access: Access, origins: Origins, states: TileStates
    ) -> None:
        number = claim_tile(variant, states) if tall and tiling.depth > 1 else gpu.block_index()
        if prefetches and number + states.ahead < tiling.strips * tiling.depth:
            prefetch_tile(
                variant, _find_tile(variant, piece, origins, tiling, number + states.ahead)
            )
        tile = _find_tile(variant, piece, origins, tiling, number)
        load_tile(variant, tile, access)
        gpu.barrier()
        if not tall and tile.step_bits == item_bits(variant, tile):  # one thread scans each lane
            index, stop, stride = thread_lanes(variant, tile)
            while index < stop:
                items = find_items(variant, tile, index)
                thread_scan(variant, tile, items, (lane_start(variant, tile, items),))
                index = np.int32(index + stride)
        else:
            items = find_items(variant, tile, gpu.thread_index())
            so_far = thread_reduce(variant, tile, items)
            in_warp = warp_prefix(variant, tile, so_far)
            so_far = normalize(variant, combine(variant, in_warp, so_far))
            in_tile = block_prefix(variant, tile, so_far)
            so_far = normalize(variant, combine(variant, in_tile, so_far))
            carry = look_back(variant, piece, tiling, tile, items, so_far, states)
            thread_scan(variant, tile, items, (in_warp, in_tile, carry))
        if stores:
            gpu.barrier()
            store_tile(variant, tile, access)

    return scan_tile


@traced
def _find_tile(
    variant: CudaScanVariant, piece: Piece, origins: Origins, tiling: Tiling, number: Values
) -> Tile:
    """Do as `find_tile`, and tell the compiler what the variant knows of the tile."""
    if variant.form == "along":
        tiling = tiling._replace(column_bits=np.int64(0))
    if not variant.tall:
        return find_tile(piece, origins, tiling, number)._replace(rank=np.int64(0))
    step_bits = variant.tile_bits - tiling.column_bits
    return find_tile(piece, origins, tiling._replace(outer_bits=0, step_bits=step_bits), number)
