"""The kernel. Its form says what a block does with its tiles."""

from collections.abc import Callable

from ...compiler.tracing import traced
from ...jobs import Reach
from ...layout import Origins, Piece
from .counted import counted_windows
from .lanes import Lane
from .marching import marching_windows
from .pyramid import Pyramid, add_level
from .searched import searched_windows
from .variant import CudaWindowVariant, Tiling

_FORMS = {"marching": marching_windows, "searched": searched_windows, "pyramid": add_level}


def define(variant: CudaWindowVariant) -> Callable[[Piece, Tiling, Reach, Pyramid, Origins], None]:
    """Return the kernel as a Python function."""

    def window_tiles(
        piece: Piece, tiling: Tiling, reach: Reach, pyramid: Pyramid, origins: Origins
    ) -> None:
        _tiles(variant, piece, tiling, reach, pyramid, origins)

    return window_tiles


@traced
def _tiles(
    variant: CudaWindowVariant,
    piece: Piece,
    tiling: Tiling,
    reach: Reach,
    pyramid: Pyramid,
    origins: Origins,
) -> None:
    lane = Lane.of_thread(variant, piece, origins, tiling)
    _FORMS.get(variant.form, counted_windows)(lane, tiling, reach, pyramid)
