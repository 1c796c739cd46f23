"""The kernels: one thread's share of a scan, block by block."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ...compiler.memory import atomic_add, atomic_load, load
from ...jobs import GROUP
from ...layout import Origins, Piece, divide
from ...operators import Values
from ...operators.words import WORD, from_words, word_count
from ..building import Kernel, arguments, build_traced
from ..loops import Variable, as_long_as, loop, only_if
from ..rows import fill_row, load_state, store_state
from ..vectors import WIDTH
from . import groups, sweeps
from .variant import CpuScanVariant, Slots

HEADER = 64  # the bytes of the table's counter, which has a cache line of its own
FLAG = 8  # bytes


class ScanShare(NamedTuple):
    """A range of bundles, and how they are cut. A bundle is `width` adjacent lanes."""

    first_bundle: int
    last_bundle: int  # one past the end
    blocks: Values  # in a lane
    stretch: int  # the blocks that a thread takes at a time, if threads share lanes
    steps: int  # in a block
    width: int
    across: Values  # bundles side by side along the inner axis
    row_size: int  # the bytes in a row of states


_arguments = arguments((Piece, ScanShare, Slots), (Origins, int))


@cache
def kernel_for(variant: CpuScanVariant, shares_lanes: bool) -> Kernel:
    """Compile or load a kernel. Scratch memory holds a row of totals, and then one of carries."""
    return build_traced(_take_stretches if shares_lanes else _take_bundles, variant, _arguments)


def _take_bundles(
    variant: CpuScanVariant,
    piece: Piece,
    share: ScanShare,
    slots: Slots,
    origins: Origins,
    _: Values,
    totals: Values,
) -> None:
    """Scan whole lanes."""
    carries = totals + share.row_size
    for bundle in loop(share.first_bundle, share.last_bundle):
        _start(variant, _cut(piece, origins, share, bundle, 0), origins.seeds, carries, slots)
        for block in loop(0, share.blocks):
            _sweep(variant, _cut(piece, origins, share, bundle, block), carries, totals, slots)
            with only_if(block + 1 < share.blocks):
                _advance_carries(variant, carries, totals, slots)


def _take_stretches(
    variant: CpuScanVariant,
    piece: Piece,
    share: ScanShare,
    slots: Slots,
    origins: Origins,
    table: Values,
    totals: Values,
) -> None:
    """Scan stretches of lanes in turn with other threads, reading each from memory once.

    A thread publishes the totals of its stretch, takes in those before it, and scans it from the
    cache. `table` starts as zeros: a counter, then a flag for each block, then each one's totals.
    No thread waits for another, which may be asleep: it finds a total that is late by itself.
    """
    folding, carries = replace(variant, writes=False, summarizes=False), totals + share.row_size
    stretches = divide(share.blocks + share.stretch - 1, share.stretch)[0]
    rows = table + HEADER + share.last_bundle * share.blocks * FLAG
    ticket, lane_of, done = (
        Variable(each) for each in (atomic_add(table, 1), np.int64(-1), np.int64(0))
    )
    with as_long_as(lambda: ticket.value < share.last_bundle * stretches):
        bundle, stretch = divide(ticket.value, stretches)
        first = stretch * share.stretch
        stop = np.minimum(first + share.stretch, share.blocks)
        with only_if(bundle != lane_of.value):
            _start(variant, _cut(piece, origins, share, bundle, 0), origins.seeds, carries, slots)
            lane_of.value, done.value = bundle, 0
        if not variant.summarizes:
            _touch(_cut(piece, origins, share, bundle, stop - 1).target.address)
        # Its own blocks come first. No thread needs those of a lane's last stretch.
        own = np.where(stop < share.blocks, share.stretch, 0)
        for turn in loop(0 - own, first - done.value):
            block = turn + np.where(turn < 0, stop, done.value)
            entry = bundle * share.blocks + block
            flag, row = table + HEADER + entry * FLAG, rows + entry * share.row_size
            with only_if(atomic_load(flag) == 0):
                box, found = (
                    _cut(piece, origins, share, bundle, block),
                    np.where(turn < 0, row, totals),
                )
                _sweep(folding, box, carries, found, slots)
            with only_if(turn < 0):
                atomic_add(flag, 1)
            with only_if(turn >= 0):
                # If the flag has come meanwhile, results may have replaced what was being folded.
                _advance_carries(
                    variant, carries, np.where(atomic_load(flag) != 0, row, totals), slots
                )
        for block in loop(first, stop):
            _sweep(variant, _cut(piece, origins, share, bundle, block), carries, totals, slots)
            _advance_carries(variant, carries, totals, slots)
        ticket.value, done.value = atomic_add(table, 1), stop


def _touch(address: Values) -> None:
    """Fault in a page of the result, and change nothing.

    Two threads that faulted on one at once would each zero it. So each takes the page at the end
    of its stretch, early enough for the thread that has the next stretch.
    """
    atomic_add(address & -8, 0)


def _sweep(variant: CpuScanVariant, *given: Values) -> None:
    loops = groups if any(operand.name == GROUP.name for operand in variant.operands) else sweeps
    (loops.sweep_along if variant.along else loops.sweep_across)(variant, *given)


def _cut(piece: Piece, origins: Origins, share: ScanShare, bundle: Values, block: Values) -> Piece:
    """Return one block of one bundle."""
    outer, column = divide(bundle, share.across)
    steps, width = share.steps, share.width
    return piece.placed(origins).box(outer, block * steps, column * width, steps, width)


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


def _advance_carries(
    variant: CpuScanVariant, carries: Values, totals: Values, slots: Slots
) -> None:
    operator = variant.operator
    for slot in loop(0, slots.used, WIDTH):
        carry, total = (load_state(operator, row, slot, WIDTH) for row in (carries, totals))
        store_state(operator, carries, slot, operator.normalize(operator.combine(carry, total)))
