"""The kernel. Each block loads one tile, scans it in shared memory and stores it."""

from collections.abc import Callable

import numpy as np

from ...layout import Origins, Piece
from .. import primitives as gpu
from ..tiles import find_tile
from ..tiling import Tiling
from .block import block_prefix, warp_prefix
from .look_back import Board, look_back, take_ticket
from .segments import (
    combine,
    find_segment,
    fold_segment,
    lane_start,
    scan_segment,
    segment_bits,
    segment_numbers,
    settle,
)
from .staging import load_tile, store_tile
from .tiling import Access
from .variant import Variant


def define(variant: Variant) -> Callable[[Piece, Tiling, Access, Origins, Board], None]:
    """Return the kernel as a Python function."""
    stores = not variant.summarizes

    def scan_tile(
        piece: Piece, tiling: Tiling, access: Access, origins: Origins, board: Board
    ) -> None:
        number = take_ticket(variant, board) if tiling.depth > 1 else gpu.block_index()
        tile = find_tile(piece, origins, tiling, number)
        load_tile(variant, tile, access.source)
        gpu.barrier()
        if tile.step_bits == segment_bits(variant, tile):  # each segment is a whole lane
            index, stop, stride = segment_numbers(variant, tile)
            while index < stop:
                segment = find_segment(variant, tile, index)
                scan_segment(variant, tile, segment, (lane_start(variant, tile, segment),))
                index = np.int32(index + stride)
        else:
            segment = find_segment(variant, tile, gpu.thread_index())
            so_far = fold_segment(variant, tile, segment)
            in_warp = warp_prefix(variant, tile, so_far)
            so_far = settle(variant, combine(variant, in_warp, so_far))
            in_tile = block_prefix(variant, tile, so_far)
            so_far = settle(variant, combine(variant, in_tile, so_far))
            carry = look_back(variant, piece, tiling, tile, segment, so_far, board)
            scan_segment(variant, tile, segment, (in_warp, in_tile, carry))
        if stores:
            gpu.barrier()
            store_tile(variant, tile, access.target)

    return scan_tile
