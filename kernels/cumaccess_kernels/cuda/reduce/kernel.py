"""The kernel. Each block reduces one part of some lanes."""

from collections.abc import Callable
from typing import NamedTuple

from ...compiler.tracing import traced
from ...layout import Origins, Piece
from .. import primitives as gpu
from ..tiles import find_tile
from ..tiling import Tiling
from .teams import merge_team
from .threads import find_place, fold_chunks, store_results
from .variant import CudaReduceVariant


class Settings(NamedTuple):
    """The kernel's other arguments."""

    team_bits: int
    part_stride: int  # as in a `Stage`
    aligned: int  # whether the source is fit for wide loads


def define(variant: CudaReduceVariant) -> Callable[[Piece, Tiling, Settings, Origins], None]:
    """Return the kernel as a Python function."""

    def reduce_tile(piece: Piece, tiling: Tiling, settings: Settings, origins: Origins) -> None:
        _reduce_tile(variant, piece, tiling, settings, origins)

    return reduce_tile


@traced
def _reduce_tile(
    variant: CudaReduceVariant, piece: Piece, tiling: Tiling, settings: Settings, origins: Origins
) -> None:
    tile = find_tile(piece, origins, tiling, gpu.block_index())
    place = find_place(variant, tile, settings.team_bits)
    totals = merge_team(variant, place, fold_chunks(variant, tile, place, settings.aligned))
    gpu.when(place.rank == 0, store_results, variant, tile, place, totals, settings.part_stride)
