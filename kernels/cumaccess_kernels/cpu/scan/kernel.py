"""The kernels: one thread's share of a scan, which is whole lanes or stretches of them."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ...compiler.memory import atomic_add, atomic_load
from ...layout import Origins, divide
from ...operators import Values
from ..building import Arguments, Kernel, build_traced
from ..loops import Variable, as_long_as, loop, only_if
from ..pages import touch
from .bundles import Layout
from .variant import CpuScanVariant

# Threads that share lanes have a table, which starts as zeros: a counter for each pass, then a flag
# for each block of each bundle, then a row of totals for each.
HEADER, FLAG = 64, 8  # bytes


class ScanShare(NamedTuple):
    """A range of bundles. The rest is for threads that share their lanes."""

    first_bundle: Values
    last_bundle: Values  # one past the end
    stretch: Values = 0  # the blocks that a thread draws at a time
    folded: Values = 0  # in a first pass that scans nothing: the blocks of a lane that it folds


_ARGUMENTS = Arguments((Layout, ScanShare), (Origins, int))


@cache
def kernel_for(variant: CpuScanVariant, shares_lanes: bool) -> Kernel:
    """Compile or load a kernel."""
    return build_traced(_take_stretches if shares_lanes else _take_lanes, variant, _ARGUMENTS)


def _take_lanes(
    variant: CpuScanVariant,
    layout: Layout,
    share: ScanShare,
    origins: Origins,
    _: Values,
    scratch: Values,
) -> None:
    bundles = layout.placed(variant, origins, scratch)
    for bundle in loop(share.first_bundle, share.last_bundle):
        bundles.start(bundle)
        for block in loop(0, bundles.cuts.blocks):
            bundles.sweep(bundle, block, bundles.totals)
            with only_if(block + 1 < bundles.cuts.blocks):
                bundles.advance(bundles.totals)


def _take_stretches(
    variant: CpuScanVariant,
    layout: Layout,
    share: ScanShare,
    origins: Origins,
    table: Values,
    scratch: Values,
) -> None:
    """Scan stretches of lanes in turn with other threads.

    A thread publishes the totals of its stretch, takes in those before it, and scans it from the
    cache. No thread waits for another, which may be asleep: it folds a late block by itself.
    """
    bundles = layout.placed(variant, origins, scratch)
    folding = bundles._replace(variant=replace(variant, writes=False, summarizes=False))
    blocks, scans = bundles.cuts.blocks, share.folded == 0
    end, counter = np.where(scans, blocks, share.folded), np.where(scans, table, table + 8)
    stretches = divide(end + share.stretch - 1, share.stretch)[0]
    rows = table + HEADER + share.last_bundle * blocks * FLAG
    # The carries are those of the bundle `held`, after `done` of its blocks.
    ticket, held, done = map(Variable, (atomic_add(counter, 1), np.int64(-1), np.int64(0)))
    with as_long_as(lambda: ticket.value < share.last_bundle * stretches):
        bundle, stretch = divide(ticket.value, stretches)
        first = stretch * share.stretch
        stop = np.minimum(first + share.stretch, end)
        with only_if(bundle != held.value):
            bundles.start(bundle)
            held.value, done.value = bundle, 0
        with only_if(scans & variant.stores):  # early enough for the thread with the next stretch
            touch(bundles.box(bundle, stop - 1).target.address)
        # Its own blocks come first. No thread needs those of a lane's last stretch.
        own = np.where(stop < blocks, stop - first, 0)
        for turn in loop(0 - own, np.where(scans, first - done.value, 0)):
            block = turn + np.where(turn < 0, stop, done.value)
            entry = bundle * blocks + block
            flag, row = table + HEADER + entry * FLAG, rows + entry * bundles.cuts.row_size
            with only_if(atomic_load(flag) == 0):
                folding.sweep(bundle, block, np.where(turn < 0, row, bundles.totals))
            with only_if(turn < 0):
                atomic_add(flag, 1)
            with only_if(turn >= 0):
                # If the flag has come meanwhile, results may have replaced what was being folded.
                bundles.advance(np.where(atomic_load(flag) != 0, row, bundles.totals))
        for block in loop(first, np.where(scans, stop, first)):
            bundles.sweep(bundle, block, bundles.totals)
            bundles.advance(bundles.totals)
        ticket.value, done.value = atomic_add(counter, 1), stop
