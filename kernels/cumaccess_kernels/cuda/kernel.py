"""The CUDA kernel. Each block loads one tile, scans it in shared memory and stores it."""

from collections.abc import Callable
from functools import cache, partial

import numba
import numpy as np

from ..compiler.caching import compile_cached
from ..compiler.tracing import integers
from ..forking import compiling
from ..layout import Origins, Piece
from . import driver, toolchain
from . import primitives as gpu
from .block import block_prefix, warp_prefix
from .look_back import look_back, take_ticket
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
from .tiles import find_tile, load_tile, store_tile
from .tiling import Access, Tiling
from .variant import Variant

SIGNATURE = numba.void(*map(integers, (Piece, Tiling, Access, Origins, int)))


def define(variant: Variant) -> Callable[[Piece, Tiling, Access, Origins, int], None]:
    """Return the kernel as a Python function."""

    def scan_tile(
        piece: Piece, tiling: Tiling, access: Access, origins: Origins, board: int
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
        gpu.barrier()
        store_tile(variant, tile, access.target)

    return scan_tile


@cache
def kernel_for(variant: Variant, device: int) -> driver.Kernel:
    """Compile or load the kernel for the current device."""
    tuning, capability = variant.tuning, driver.card(device).capability
    jit = partial(toolchain.jit, SIGNATURE, tuning.threads, tuning.blocks)
    with compiling:
        dispatcher = compile_cached(define(variant), (variant, capability), jit)
    _loaded.append(dispatcher)
    return driver.prepare(device, toolchain.handle(dispatcher), tuning.threads, variant.shared.end)


_loaded: list[object] = []  # a kernel is unloaded along with its dispatcher
