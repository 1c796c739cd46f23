"""The kernel: one thread's share of a stage, box by box."""

from functools import cache
from typing import NamedTuple

from ...layout import Origins, Piece, divide
from ...operators import Values
from ..building import Arguments, Kernel, build_traced
from ..loops import loop
from .sweeps import CpuReduceVariant, sweep_across, sweep_along


class ReduceShare(NamedTuple):
    """A range of boxes. A box is one part of each of some adjacent lanes."""

    first: int
    last: int  # one past the end
    width: int  # the lanes in a box
    steps: int
    across: int  # boxes side by side along the inner axis
    parts: int  # of a lane
    part_stride: Values  # as in a `Stage`
    depth: int  # the steps that `sweep_across` takes before it turns to the next lanes


_ARGUMENTS = Arguments((Piece, ReduceShare), (Origins,))


@cache
def kernel_for(variant: CpuReduceVariant) -> Kernel:
    """Compile or load a kernel. Its scratch memory is a row of states."""
    return build_traced(_take_boxes, variant, _ARGUMENTS)


def _take_boxes(
    variant: CpuReduceVariant, piece: Piece, share: ReduceShare, origins: Origins, row: Values
) -> None:
    sweep = sweep_along if variant.along else sweep_across
    for number in loop(share.first, share.last):
        rest, column = divide(number, share.across)
        outer, part = divide(rest, share.parts)
        placed = piece.placed(origins._replace(target=origins.target + part * share.part_stride))
        box = placed.box(outer, part * share.steps, column * share.width, share.steps, share.width)
        sweep(variant, box, share.part_stride == 0, row, share.depth)
