"""The order of work for any scan in chunks.

A chunk is *summarized* on its own. The summaries before it are *merged*, and *applied* to give its
results. dask has a task for each of these, so that even a single lane keeps every worker busy. A
batch takes all three at once.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import accumulate
from operator import getitem
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cumaccess_kernels.jobs import Reach

from .._execution import Task
from . import carries, order, windows
from .context import Context
from .excerpt import Excerpt
from .graph import Key, Layer, task
from .store import Store, distinct_hashes
from .summary import Summary

# Scans one chunk of any container, given a context or None, and then the chunk with its inputs.
ChunkScan: TypeAlias = Callable[..., Any]


class Place(NamedTuple):
    """What a chunk needs to know of those at lower positions, whichever way the scan goes."""

    start: int = 0
    anchors: dict[Hashable, Any] | None = None  # as a context has them


def summarize(scan: ChunkScan, first: Summary, place: Place | None, *chunk: Any) -> Summary:
    """Return a chunk's summary. `first` has the facts that all chunks must agree with."""
    start, anchors = place or Place()
    scan(Context(first, start, own := Summary(), False, anchors), *chunk)
    return own


def merge(summaries: Sequence[Summary]) -> Summary:
    """Join summaries from left to right."""
    return summaries[0].then(summaries[1:])


def run_chunk(task: Task, context: Context) -> Any:
    """Record the summary of one array in a chunk, and return its results if they are wanted."""
    if task.call.operation.reach:
        return windows.run_window(task, context)
    if task.call.operation.family and 0 not in task.source.shape:
        order.check_times(task, context)
    return carries.run_scan(task, context)


def apply(
    scan: ChunkScan,
    first: Summary,
    before: list[Summary],
    after: list[Summary],
    place: Place | None,
    *chunk: Any,
) -> Any:
    """Return a chunk's results, given the summaries before it and, from the end, after it."""
    (start, anchors), known = place or Place(), first.then(before)
    known = known.then([_merge_from_end(after)], adjoins=False) if after else known
    return scan(Context(known, start, anchors=anchors), *chunk)


def _merge_from_end(summaries: Sequence[Summary]) -> Summary:
    return merge(summaries[::-1])


# With many groups, the same steps hand on stores, and each reads only the groups that it needs.


def _summarize_groups(*arguments: Any) -> Store:
    return Store.of(summarize(*arguments))


def _merge_groups(stores: list[Store]) -> Store:
    return Store.of(merge([each.whole() for each in stores]))


def _next_level(
    fold: Callable[..., Summary], levels: list[Store], kept: int, chunks: list[Store]
) -> Store:
    """Return the states of some chunks' groups, compacted with all but the first `kept` levels."""
    known = _read([Store.stacked(levels)], chunks) if levels else []
    level = Store.of(fold([*known, *(each.whole() for each in chunks)]))
    return Store.stacked([*levels[kept:], level]).compacted()


def _apply_to_groups(
    scan: ChunkScan, first: Summary, own: Store, before: list[Store], after: list[Store], *rest: Any
) -> Any:
    found = _read([*before, *after], [own])
    return apply(scan, first, found[: len(before)], found[len(before) :], *rest)


def _read(stores: list[Store], chunks: list[Store]) -> list[Summary]:
    """Return what each store has of some chunks' groups."""
    hashes = distinct_hashes(np.concatenate([each.levels[0].hashes for each in chunks]))
    return [each.read(hashes) for each in stores]


def _go_on(
    scan: ChunkScan, first: Summary, before: Store | None, place: Place | None, *chunk: Any
) -> tuple[Any, Store]:
    """Return a chunk's results and the states after it, for steps that do not associate."""
    (start, anchors), store = place or Place(), before or Store.of(first)
    excerpt, own = Excerpt(store), Summary()
    result = scan(Context(excerpt.summary, start, own, True, anchors, excerpt=excerpt), *chunk)
    return result, excerpt.then(own) if own.states else store


class Line(NamedTuple):
    """What is known of a line of chunks before any is read. Chunks count along the axis."""

    reverse: bool = False
    reach: Reach | None = None
    has_many_groups: bool = False  # whether all may have far more than one has
    is_thin: bool = False  # whether their summaries are too large for many to wait
    runs: list[range] | None = None  # for each, the chunks that its runs lie in
    near: list[range] | None = None  # for each, the chunks that its windows reach
    is_serial: bool = False  # whether each has to wait for the last states of the one before


def add_tasks(
    layer: Layer, scan: ChunkScan, first: Summary, chunks: dict[Key, tuple], line: Line
) -> None:
    """Add dask's tasks for one line of chunks.

    Each has a `Place`, if it needs one, and its arguments for `scan`, as dask is to compute them.
    """
    indices, reach, in_stores = list(chunks), line.reach, line.has_many_groups
    summarizing = task(_summarize_groups if in_stores else summarize, scan, first)
    runs = line.runs or [range(len(indices))] * len(indices)

    if line.is_serial:
        _add_chain(layer, task(_go_on, scan, first), chunks, runs, line.reverse)
        return

    def summary(number: int) -> Key:
        return layer.add("summary", indices[number], summarizing, *chunks[indices[number]])

    def chained(step: str, backwards: bool, fold: Callable[..., Summary]) -> list[list[Any]]:
        """Return for each chunk what it needs of those that are taken before it."""
        way, found = slice(None, None, -1 if backwards else 1), []
        numbers = range(len(indices))[way]
        for origin, users in _chains([numbers.index(each[way][0]) for each in runs[way]]):
            name, items = (*indices[0], origin), list(map(summary, numbers[origin : users[-1]]))
            if in_stores:
                level = task(_next_level, fold)
                chain = layer.levels_before_each(step, name, items, level, Store.stacked)
            else:
                chain = layer.before_each(step, name, items, task(fold), not line.is_thin)
            found += chain[users[0] - origin :]
        return found[way]

    before: list[list[Any]] = [[]] * len(indices)
    after = before
    if line.near:
        cover = layer.covering(indices[0], summary, task(_merge_groups if in_stores else merge))
        pairs = list(enumerate(zip(line.near, runs, strict=True)))
        before = [cover(max(near.start, run.start), own) for own, (near, run) in pairs]
        after = [cover(own + 1, min(near.stop, run.stop))[::-1] for own, (near, run) in pairs]
    else:
        if not reach or reach.behind > 0 or reach.by_time:
            before = chained("carry", line.reverse, merge)
        if reach and reach.looks_ahead:
            after = chained("ahead", True, _merge_from_end)
    alone, applying = task(apply, scan, first), task(_apply_to_groups, scan, first)
    for number, (index, *around) in enumerate(zip(indices, before, after, strict=True)):
        work = (applying, summary(number)) if in_stores and any(around) else (alone,)
        layer.add("", index, *work, *around, *chunks[index])


def _add_chain(
    layer: Layer,
    go_on: Callable[..., Any],
    chunks: dict[Key, tuple],
    runs: list[range],
    reverse: bool,
) -> None:
    """Add tasks that hand on their states, unless no run goes on from one chunk to the next."""
    way = slice(None, None, -1 if reverse else 1)
    numbers, before = range(len(chunks))[way], None
    origins = [numbers.index(each[way][0]) for each in runs[way]]
    earliest = list(accumulate(reversed(origins), min))[::-1]
    for number, index in enumerate([*chunks][way]):
        before = before if earliest[number] < number else None
        both = layer.add("steps", index, go_on, before, *chunks[index])
        layer.add("", index, getitem, both, 0)
        before = layer.add("states", index, getitem, both, 1)


def _chains(origins: list[int]) -> Iterator[tuple[int, range]]:
    """Yield where each chain starts and the chunks that use it, given the first that each needs.

    Where runs overlap, as those of groups do, a chain goes on until a new one would start among its
    users. Or else each chunk could have its own.
    """
    origin = first = 0
    for number, needed in enumerate(list(accumulate(reversed(origins), min))[::-1]):
        if needed > origin and needed >= first:
            yield origin, range(first, number)
            origin, first = needed, number
    yield origin, range(first, len(origins))


class Track(NamedTuple):
    """How far the batches of one axis have come."""

    store: Store
    length: int
    anchors: dict[Hashable, Any]


def advance(scan: ChunkScan, track: Track | None, length: int) -> tuple[Any, Track | None]:
    """Return the results of a batch of so many steps, and a new track. The old one stays valid."""
    store, start, anchors = track or (Store.of(Summary()), 0, {})
    excerpt, own, anchors = Excerpt(store), Summary(), dict(anchors)
    result = scan(
        Context(excerpt.summary, start, own, True, anchors, excerpt=excerpt, is_batch=True)
    )
    if not length:  # an empty batch settles nothing, not even dtypes
        return result, track
    old, new = ({owner for owner, _ in each.states} for each in (excerpt.summary, own))
    if old and old != new:
        raise TypeError(
            f"{min(old ^ new, key=str)!r} must keep a dtype that can be scanned, or one that cannot"
        )
    return result, Track(excerpt.then(own), start + length, anchors)
