"""The kernel: one thread's share of the windows, block by block."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...compiler.memory import load, store
from ...jobs import Reach
from ...layout import Origins, Piece, divide
from ...operators import Values
from ..building import Arguments, Kernel, build_traced
from ..loops import Variable, as_long_as, loop, only_if
from .blocks import Block, Lanes, Single
from .bounds import CountedBounds, SearchedBounds
from .parts import Parts, stage_size
from .queue import LongQueue, Queue, Ring
from .variant import CpuWindowVariant


class WindowShare(NamedTuple):
    """A range of blocks. They are numbered bundle by bundle, and a bundle is `width` lanes."""

    first: int
    last: int  # one past the end
    blocks: int  # in a bundle
    steps: int  # in a block, or in each of its parts
    width: int
    across: Values  # bundles side by side along the inner axis


_ARGUMENTS = Arguments((Piece, WindowShare, Reach, Ring), (Origins, int))


@cache
def kernel_for(variant: CpuWindowVariant) -> Kernel:
    """Compile or load a kernel. If a window outgrows the ring, it sets the byte at `overflowed`."""
    return build_traced(_take_blocks, variant, _ARGUMENTS)


def _take_blocks(
    variant: CpuWindowVariant,
    piece: Piece,
    share: WindowShare,
    reach: Reach,
    ring: Ring,
    origins: Origins,
    overflowed: Values,
    memory: Values,
) -> None:
    piece, length = piece.placed(origins), piece.extent.length
    for number in loop(share.first, share.last):
        bundle, rank = divide(number, share.blocks)
        outer, column = divide(bundle, share.across)
        lanes = piece.box(outer, 0, column * share.width, length, share.width)
        if variant.form == "parts":
            block: Block = Parts(variant, lanes, share.steps, memory)
        elif variant.form == "lanes":
            block = Lanes(variant, lanes)
        else:
            block = Single(variant, lanes, memory)
        first = rank * share.steps * (block.width if variant.form == "parts" else 1)
        step, end = Variable(first), Variable(np.minimum(first + share.steps, length))
        if variant.search:
            end.value = np.where(load(overflowed, np.dtype(np.uint8)) == 0, end.value, first)
        with only_if(first < end.value):
            bounds = (SearchedBounds if variant.search else CountedBounds)(block, reach, first)
            queue = (LongQueue if variant.is_long else Queue)(
                block, ring, memory + stage_size(len(variant.operands))
            )
            with as_long_as(lambda: step.value < end.value):  # noqa: B023
                start, stop = bounds.at(step.value)
                fits = stop - start <= ring.longest if variant.search else np.True_
                with only_if(fits == 0):
                    store(overflowed, np.uint8(1))
                    end.value = first
                with only_if(fits):
                    queue.move(start, stop)
                    for each in block.columns():
                        block.write(step.value, each, queue.fold(start, each))
                step.value += 1
