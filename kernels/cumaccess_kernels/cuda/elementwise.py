"""Maps: each thread loads a few chunks of a tile, and stores their results."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..compiler.tracing import Static, traced
from ..dtypes import bits_dtype
from ..jobs import Buffers, Map
from ..layout import Cut, Origins, Piece, cut_map
from ..operators import Elementwise, Values
from ..operators.elementwise import Constants
from ..operators.words import from_bits, to_bits
from ..planning import cached_plan
from . import building, driver
from . import primitives as gpu
from .tiles import Tile, find_tile, inside, places
from .tiling import WIDEST, Tiling, bits, cover, direction
from .tuning import MapTuning, tuning_for


@dataclass(frozen=True)
class CudaMapVariant(Static):
    """All that the kernel is compiled for."""

    operator: Elementwise
    source: np.dtype
    tuning: MapTuning
    operands = ()

    @property
    def chunk(self) -> int:
        """The elements in one wide load or store."""
        return WIDEST // self.operator.dtype.itemsize

    @property
    def slots(self) -> int:
        """The elements in a tile."""
        return self.tuning.threads * self.tuning.loads * self.chunk

    @property
    def resources(self) -> building.Resources:
        """The launch bounds and shared memory."""
        return building.Resources(self.tuning.threads, 4, 0)


def run(job: Map, buffers: Buffers, stream: driver.Stream, scratch: driver.Scratch) -> None:
    """Queue a map."""
    plan = _plan(job, stream.device)
    piece, size = plan.cut.piece, job.dtype.itemsize
    for origins in plan.cut.origins(buffers):
        pairs = (piece.source, origins[0]), (piece.target, origins[1])
        wide = all(direction(*pair, size, WIDEST // size, True) == 1 for pair in pairs)
        arguments = (*plan.arguments, wide, *origins, *job.constants)
        driver.launch(stream, plan.kernel, plan.blocks, arguments)


class _MapLaunch(NamedTuple):
    cut: Cut
    kernel: driver.Kernel
    blocks: int
    arguments: tuple[int, ...]


@cached_plan
def _plan(job: Map, device: int) -> _MapLaunch:
    tuning = tuning_for(driver.describe(device).capability).map
    pieces, variant = cut_map(job), CudaMapVariant(job.operator, job.dtype, tuning)
    extent, tile_bits = pieces.piece.extent, bits(variant.slots)
    column_bits = min(bits(extent.inner), tile_bits)
    step_bits = min(bits(extent.length), tile_bits - column_bits)
    outer_bits = tile_bits - step_bits - column_bits
    tiling = cover(extent, outer_bits, column_bits, step_bits, 1 << step_bits)
    kernel = building.build(define, variant, device)
    return _MapLaunch(
        pieces, kernel, tiling.strips * tiling.depth, (*pieces.piece.numbers, *tiling)
    )


def define(variant: CudaMapVariant) -> Callable[[Piece, Tiling, int, Origins, Constants], None]:
    """Return the kernel as a Python function."""
    chunk, slots = variant.chunk, variant.slots
    stride = variant.tuning.threads * variant.tuning.narrow_loads

    def map_tile(
        piece: Piece, tiling: Tiling, wide: int, origins: Origins, constants: Constants
    ) -> None:
        tile = find_tile(piece, origins, tiling, gpu.block_index())
        if wide and tile.part.extent.inner & chunk - 1 == 0:
            _map_wide(variant, tile, constants)
        else:
            first = np.int32(0)
            while first < slots:
                _map_narrow(variant, tile, first, constants)
                first = np.int32(first + stride)

    return map_tile


@traced
def _map_wide(variant: CudaMapVariant, tile: Tile, constants: Constants) -> None:
    chunk = variant.chunk
    _map(variant, tile, gpu.thread_index() * chunk, chunk, variant.tuning.loads, constants)


@traced
def _map_narrow(variant: CudaMapVariant, tile: Tile, first: Values, constants: Constants) -> None:
    _map(variant, tile, first + gpu.thread_index(), 1, variant.tuning.narrow_loads, constants)


def _map(
    variant: CudaMapVariant, tile: Tile, slot: Values, width: int, count: int, constants: Constants
) -> None:
    """Map `count` chunks of `width` elements. Every load starts before the first is waited for."""
    operator, part = variant.operator, tile.part
    unsigned = bits_dtype(operator.dtype.itemsize)
    sources, targets = (
        places(tile, array, slot, variant.tuning.threads * width, count)
        for array in (part.source, part.target)
    )
    wanted = [inside(tile, slot + ahead) for ahead, _ in sources]
    chunks = [
        gpu.load(np.where(is_wanted, address, part.source.address), unsigned, width)
        for is_wanted, (_, address) in zip(wanted, sources, strict=True)
    ]
    for is_wanted, chunk, (_, address) in zip(wanted, chunks, targets, strict=True):
        results = [operator.apply(from_bits(each, variant.source), constants) for each in chunk]
        gpu.when(is_wanted, gpu.store, address, list(map(to_bits, results)))
