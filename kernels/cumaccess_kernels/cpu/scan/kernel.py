"""The kernel: one thread's share of a scan, block by block."""

from functools import cache
from typing import NamedTuple

from ...compiler.memory import load
from ...compiler.tracing import traced
from ...jobs import GROUP
from ...layout import Origins, Piece, divide
from ...operators import Values
from ...operators.words import WORD, from_words, word_count
from ..building import Kernel, arguments, build
from ..loops import loop, only_if
from ..rows import fill_row, load_state, store_state
from ..vectors import WIDTH
from . import groups, sweeps
from .variant import CpuScanVariant, Slots


class ScanShare(NamedTuple):
    """A range of blocks in each of a range of bundles. A bundle is `width` adjacent lanes."""

    first_bundle: int
    last_bundle: int  # like `last_block`, one past the end
    first_block: int
    last_block: int
    steps: int  # in a block
    width: int
    across: Values  # bundles side by side along the inner axis
    row_size: int  # the bytes in a row of states


_arguments = arguments((Piece, ScanShare, Slots), (Origins, int))


@cache
def kernel_for(variant: CpuScanVariant) -> Kernel:
    """Compile or load a kernel.

    `table` is the address of a row of totals for every bundle and block: a kernel that does not
    write fills it, and one that does reads the rows before its first block. Scratch memory holds
    the thread's own totals, then its carries.
    """
    loops = groups if any(operand.name == GROUP.name for operand in variant.operands) else sweeps
    sweep = loops.sweep_along if variant.along else loops.sweep_across
    writes = variant.writes

    def scan_share(fixed: int, varying: int, scratch: int) -> None:
        piece, share, slots, origins, table, totals = _arguments(variant, fixed, varying, scratch)
        carries = totals + share.row_size
        blocks = (piece.extent.length + share.steps - 1) // share.steps
        for bundle in range(share.first_bundle, share.last_bundle):
            known = table + bundle * blocks * share.row_size
            _start(variant, _cut(piece, origins, share, bundle, 0), origins.seeds, carries, slots)
            for block in range(0 if writes else share.first_block, share.last_block):
                found = known + block * share.row_size
                if block >= share.first_block:
                    found = totals if writes else found
                    sweep(
                        variant, _cut(piece, origins, share, bundle, block), carries, found, slots
                    )
                if writes and block + 1 < share.last_block:
                    _advance_carries(variant, carries, found, slots)

    return build(scan_share, variant)


@traced
def _cut(piece: Piece, origins: Origins, share: ScanShare, bundle: Values, block: Values) -> Piece:
    """Return one block of one bundle."""
    outer, column = divide(bundle, share.across)
    steps, width = share.steps, share.width
    return piece.placed(origins).box(outer, block * steps, column * width, steps, width)


@traced
def _start(
    variant: CpuScanVariant, block: Piece, seeds: Values, carries: Values, slots: Slots
) -> None:
    """Initialise the carries of a bundle's lanes."""
    operator = variant.operator
    used = (slots.used - 1 & slots.carried) + 1
    fill_row(operator, carries, used, operator.start(variant.exclusive))
    with only_if(seeds != 0):
        for lane in loop(0, block.extent.inner):
            at = block.seeds.at(0, 0, lane)
            words = [load(at + i * WORD.itemsize, WORD) for i in range(word_count(operator))]
            store_state(operator, carries, lane, from_words(operator, words))


@traced
def _advance_carries(
    variant: CpuScanVariant, carries: Values, totals: Values, slots: Slots
) -> None:
    operator = variant.operator
    for slot in loop(0, slots.used, WIDTH):
        carry, total = (load_state(operator, row, slot, WIDTH) for row in (carries, totals))
        store_state(operator, carries, slot, operator.normalize(operator.combine(carry, total)))
