"""The kernel: one thread's share of a scan, block by block."""

from functools import cache
from typing import NamedTuple

from ...compiler.memory import load
from ...compiler.tracing import traced
from ...layout import Origins, Piece, divide
from ...operators import Values
from ...operators.words import WORD, from_words, word_count
from ..building import Kernel, arguments, build
from ..rows import load_state, store_state
from ..vectors import WIDTH, spread
from .sweeps import Variant, sweep_across, sweep_along

# Every lane is cut at these steps, whether or not threads share it: that fixes the order of
# additions, and so the bits of the result.
BLOCK = 8192


class Share(NamedTuple):
    """A range of blocks in each of a range of bundles. A bundle is `width` adjacent lanes."""

    first_bundle: int
    last_bundle: int  # like `last_block`, one past the end
    first_block: int
    last_block: int
    width: int
    across: Values  # bundles side by side along the inner axis
    row_size: int  # the bytes in a row of states, one for each lane of a bundle


_arguments = arguments(Piece, Origins, Share, int, int)


@cache
def kernel_for(variant: Variant) -> Kernel:
    """Compile or load a kernel.

    `table` is the address of a row of totals for every bundle and block: a kernel that does not
    write fills it, and one that does reads the rows before its first block. `scratch` is the
    address of two rows of the thread's own.
    """
    sweep = sweep_along if variant.along else sweep_across
    writes = variant.writes

    def scan_share(address: int) -> None:
        piece, origins, share, table, scratch = _arguments(address)
        carries, totals = scratch, scratch + share.row_size
        blocks = (piece.extent.length + BLOCK - 1) // BLOCK
        for bundle in range(share.first_bundle, share.last_bundle):
            known = table + bundle * blocks * share.row_size
            start = _cut(piece, origins, share, bundle, 0)
            lanes = start.extent.inner
            for lane in range(0, lanes, WIDTH):
                _start(variant, carries, lane)
            for lane in range(lanes if origins.seeds else 0):
                _seed(variant, start, carries, lane)
            for block in range(0 if writes else share.first_block, share.last_block):
                found = known + block * share.row_size
                if block >= share.first_block:
                    found = totals if writes else found
                    sweep(variant, _cut(piece, origins, share, bundle, block), carries, found)
                if writes and block + 1 < share.last_block:
                    for lane in range(0, lanes, WIDTH):
                        _carry_over(variant, carries, found, lane)

    return build(scan_share, variant)


@traced
def _cut(piece: Piece, origins: Origins, share: Share, bundle: Values, block: Values) -> Piece:
    """Return one block of one bundle."""
    outer, beside = divide(bundle, share.across)
    return piece.placed(origins).box(outer, block * BLOCK, beside * share.width, BLOCK, share.width)


@traced
def _start(variant: Variant, carries: Values, lane: Values) -> None:
    operator = variant.operator
    store_state(operator, carries, lane, spread(operator.start(variant.exclusive)))


@traced
def _seed(variant: Variant, block: Piece, carries: Values, lane: Values) -> None:
    operator, at = variant.operator, block.seeds.at(0, 0, lane)
    words = [load(at + i * WORD.itemsize, WORD) for i in range(word_count(operator))]
    store_state(operator, carries, lane, from_words(operator, words))


@traced
def _carry_over(variant: Variant, carries: Values, totals: Values, lane: Values) -> None:
    operator = variant.operator
    carry, total = (load_state(operator, row, lane, WIDTH) for row in (carries, totals))
    store_state(operator, carries, lane, operator.settle(operator.combine(carry, total)))
