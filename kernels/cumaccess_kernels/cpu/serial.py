"""Recurrences: a vector holds one step of several lanes or runs, and threads share those."""

import math
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ..compiler.memory import prefetch
from ..compiler.tracing import Static
from ..compiler.values import as_value, either, repeat, stack
from ..jobs import GROUP, Buffers, Serial, recurrence_of
from ..layout import Cut, Origins, Piece, ceil_div, cut_scan, divide
from ..operators import CARRY, Element, State, Values
from ..operators.base import choose
from ..planning import cached_plan
from . import pool
from .building import Arguments, Call, Kernel, bind, build_traced
from .loops import fold, loop, only_if, vectors
from .pages import Turns
from .rows import WIDEST_BUNDLE, fill_row, load_state, row_size_for, store_state, width_for
from .scan.variant import CpuScanVariant, access_for
from .vectors import WIDTH, broadcast, fills_vectors

_MOST_SLOTS = 1 << 15  # for the groups of adjacent lanes, which should stay in cache
_COSTLY = 60  # instructions in a step, beside which sorting and gathering take little time
_FEW_LANES, _DEPTH = 32, 64  # so few adjacent lanes take so many steps in registers


class _Share(NamedTuple):
    """The runs that start in a range of steps, in each of a range of bundles of adjacent lanes."""

    first_bundle: int
    last_bundle: int  # like `last_step`, one past the end
    first_step: Values
    last_step: Values
    width: Values
    across: Values  # bundles side by side along the inner axis
    depth: Values  # the steps that one vector takes before the next does
    groups: Values
    lowest: Values  # the number of the first group


@dataclass(frozen=True)
class _CpuSerialVariant(Static):
    scan: CpuScanVariant  # which loads and stores
    width: int  # of a vector
    prefetches: bool

    @property
    def operands(self) -> tuple:
        return self.scan.operands


def run(job: Serial, buffers: Buffers, threads: int) -> None:
    """Run a recurrence."""
    pieces, calls = _plan(job, threads)
    for origins in pieces.origins(buffers):
        pool.call_each(calls, origins, buffers)


def takes_groups(job: Serial) -> bool:
    """Tell whether to follow interleaved groups with a table. Sorted ones can run side by side."""
    lanes = math.prod(job.shape) // job.shape[job.axis]
    is_long = math.prod(job.shape) >= 2 * pool.ELEMENTS_PER_THREAD
    return lanes >= WIDTH or not (is_long and _is_costly(job))


def _is_costly(job: Serial) -> bool:
    return recurrence_of(job.operator).step.cost > _COSTLY


@cached_plan
def _plan(job: Serial, threads: int) -> tuple[Cut, list[Call]]:
    pieces = cut_scan(job)
    piece, groups = pieces.piece, len(job.groups)
    fills = fills_vectors(piece.extent.inner, piece.source.inner, job.dtype)
    if not fills and piece.extent.outer >= WIDTH:
        piece, fills = piece.swapped(), True
        pieces = pieces._replace(piece=piece, interleaved=False)
    (outer, length, inner), unit = piece.extent, WIDTH if fills else 1
    threads = pool.threads_for(threads, piece.extent)
    by_runs = bool(job.heads) and not fills and _is_costly(job)
    if by_runs:
        width = 1
    elif pieces.interleaved:
        width = width_for(job, piece.extent, threads if fills else 1, unit)
    else:
        width = max(min(WIDEST_BUNDLE // length, _MOST_SLOTS // groups), 1)
        if outer < threads:
            width = unit * ceil_div(inner, unit * threads * ceil_div(inner, width * threads))
        width = min(max(width & -unit, unit), inner)
    across = ceil_div(inner, width)
    bundles, is_wide = outer * across, pieces.interleaved and inner > _FEW_LANES
    depth = 1 if is_wide else _DEPTH if pieces.interleaved else length
    flags = [at for e, at in zip(job.operands, piece.operands, strict=True) if e.name in job.heads]
    if bundles < threads and flags and (width == 1 or not any(each.inner for each in flags)):
        parts = [(0, bundles, *each) for each in pool.ranges(length, threads)]
    else:
        parts = [(*each, 0, length) for each in pool.ranges(bundles, threads)]
    if fills or by_runs:
        access = access_for(job, piece, along=by_runs)
    else:  # one element has no stride
        access = tuple(not each.writes for each in job.operands), True
    form = by_runs, False, False, *access, True, False
    scan = CpuScanVariant(job.operator, job.dtype, job.operands, False, *form)
    kernel = _kernel_for(_CpuSerialVariant(scan, WIDTH if by_runs else unit, is_wide))
    shares = (_Share(*part, width, across, depth, groups, job.groups.start) for part in parts)
    scratch = row_size_for(job.operator, groups * unit * ceil_div(width, unit))
    planned = (
        (*piece.numbers, *share, *Turns.of(rank, len(parts), piece))
        for rank, share in enumerate(shares)
    )
    return pieces, [bind(kernel, each, scratch) for each in planned]


_ARGUMENTS = Arguments((Piece, _Share, Turns), (Origins,))


@cache
def _kernel_for(variant: _CpuSerialVariant) -> Kernel:
    return build_traced(_take_bundles, variant, _ARGUMENTS)


def _take_bundles(
    variant: _CpuSerialVariant,
    piece: Piece,
    share: _Share,
    turns: Turns,
    origins: Origins,
    row: Values,
) -> None:
    for bundle in loop(share.first_bundle, share.last_bundle):
        _take_bundle(variant, piece, origins, share, turns, bundle, row)


def _take_bundle(
    variant: _CpuSerialVariant,
    piece: Piece,
    origins: Origins,
    share: _Share,
    turns: Turns,
    bundle: Values,
    row: Values,
) -> None:
    """`row` has room for a state for each group and lane."""
    scan, width, operator = variant.scan, variant.width, recurrence_of(variant.scan.operator)
    outer, column = divide(bundle, share.across)
    box = piece.placed(origins).box(
        outer, 0, column * share.width, piece.extent.length, share.width
    )
    start, stop = (_next_run(variant, box, each) for each in (share.first_step, share.last_step))
    if scan.along:
        with only_if(start < stop):
            _take_runs(variant, box, start, stop)
        return
    pitch, has_groups = share.width + width - 1 & -width, GROUP.name in operator.cuts

    def lanes() -> Values:
        count = box.extent.inner
        return vectors(count) if width > 1 else ((lane, np.int64(1)) for lane in loop(0, count))

    def take(lane: Values, filled: Values, step: Values, state: State) -> State:
        element, _ = scan.locate(box, lane, step, filled, width)
        if variant.prefetches:  # the processor's own prefetching loses track between rows
            for array in box.source, box.target:
                prefetch(array.at(0, step + 1, lane))
        if has_groups:
            slot = (element[GROUP].astype(np.int64) - share.lowest) * pitch + lane
            state = load_state(operator, row, slot, width)
        state = operator.begin(state, element) if operator.cuts else state
        state = broadcast(operator.advance(state, element), width)
        _store(variant, box, lane, step, filled, element, state)
        if has_groups:
            store_state(operator, row, slot, state)
        return state

    fill_row(operator, row, pitch * share.groups, operator.identity)
    if not operator.cuts:  # so that no choice lies on the path from one step to the next
        for lane, filled in lanes():
            first = operator.begin(
                operator.identity, scan.locate(box, lane, start, filled, width)[0]
            )
            store_state(operator, row, lane, broadcast(first, width))
    for first in loop(start, stop, share.depth):
        if variant.prefetches:
            turns.touch_ahead(box, scan.operands, first)
        for lane, filled in lanes():
            last = first + 1 if variant.prefetches else np.minimum(first + share.depth, stop)
            before = load_state(operator, row, lane, width)
            after = fold(first, last, 1, partial(take, lane, filled), before)
            if not has_groups:
                store_state(operator, row, lane, after)


def _take_runs(variant: _CpuSerialVariant, box: Piece, start: Values, stop: Values) -> None:
    """Share some runs of one lane among the elements of a vector, which take them side by side."""
    operator, lane, filled = recurrence_of(variant.scan.operator), np.int64(0), np.int64(WIDTH)
    edges = [start]
    for part in range(1, WIDTH):
        edges.append(
            _next_run(variant, box, np.maximum(start + (stop - start) * part // WIDTH, edges[-1]))
        )
    firsts: Values = stack(edges)
    stops: Values = stack([*edges[1:], stop])
    # A part that is empty repeats the first step, and one that has ended its last step.
    is_empty = firsts == stops
    firsts = np.where(is_empty, start, firsts)
    stops = np.where(is_empty, start + 1, stops)

    def take(current: tuple[Values, State]) -> tuple[Values, State]:
        steps, before = current
        at = np.minimum(steps, stops - 1)
        element, _ = variant.scan.locate(box, lane, at, filled, WIDTH)
        after = operator.advance(operator.begin(before, element), element)
        after = broadcast(choose(steps < stops, after, before))
        _store(variant, box, lane, at, filled, element, after)
        return steps + 1, after

    repeat(lambda e: (e[0] < stops).any(), take, (firsts, broadcast(operator.identity)))


def _store(
    variant: _CpuSerialVariant,
    box: Piece,
    lane: Values,
    step: Values,
    filled: Values,
    element: Element,
    state: State,
) -> None:
    """Write a step's results and, if it is its group's last in a chunk, its state."""
    for scan in variant.scan, *[replace(variant.scan, summarizes=True)] * bool(element[CARRY]):
        _, target = scan.locate(box, lane, step, filled, variant.width)
        target.store(*broadcast(scan.output(state, element), variant.width))


def _next_run(variant: _CpuSerialVariant, box: Piece, step: Values) -> Values:
    """Return the first step from this one on at which a run starts, or else the length."""
    operator, length = recurrence_of(variant.scan.operator), box.extent.length

    def goes_on(step: Values) -> Values:
        def is_inside() -> Values:
            at = step - int(operator.reverse)
            element: Element = variant.scan.locate(box, np.int64(0), at, np.int64(1), 1)[0]
            return as_value(operator.is_head(element), count=1).any() == 0

        return either((step > 0) & (step < length), is_inside, lambda: np.False_)

    return repeat(goes_on, lambda step: step + 1, step)
