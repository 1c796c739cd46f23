"""The order of work for any scan in chunks.

A chunk is *summarized* on its own. The summaries before it are *merged*, and *applied* to give its
results. dask has a task for each of these, so that even a single lane keeps every worker busy. A
batch takes all three at once.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

from cumaccess_kernels.jobs import Reach

from .._execution import Task
from .._execution.keys.sorts import check_same_sorts
from . import carries, order, windows
from .context import Context
from .graph import Key, Layer, task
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


def merge(summaries: Iterable[Summary]) -> Summary:
    """Join summaries from left to right. In that order, the bits do not depend on who does it."""
    return reduce(Summary.then, summaries)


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
    (start, anchors), known = place or Place(), merge([first, *before])
    known = known.then(_merge_from_end(after), adjoins=False) if after else known
    return scan(Context(known, start, anchors=anchors), *chunk)


def _merge_from_end(summaries: list[Summary]) -> Summary:
    return merge(summaries[::-1])


def add_tasks(
    layer: Layer,
    scan: ChunkScan,
    first: Summary,
    chunks: dict[Key, tuple],
    wide: bool = True,
    reach: Reach | None = None,
    near: list[range] | None = None,
) -> None:
    """Add dask's tasks for one line of chunks, which come in the scan's order.

    Each has a `Place`, if it needs one, and its arguments for `scan`, as dask is to compute them.
    The windows of each chunk reach only those `near` it, if that is known.
    """
    summarizing, applying = task(summarize, scan, first), task(apply, scan, first)
    indices = list(chunks)

    def summary(number: int) -> Key:
        return layer.add("summary", indices[number], summarizing, *chunks[indices[number]])

    def chain(step: str, numbers: range, fold: Callable[..., Summary]) -> list[list[Key]]:
        return layer.before_each(step, indices[0], list(map(summary, numbers)), task(fold), wide)

    before: list[list[Key]] = [[]] * len(indices)
    after = before
    if near:
        cover = layer.covering(indices[0], summary, task(merge))
        before = [cover(each.start, own) for own, each in enumerate(near)]
        after = [cover(own + 1, each.stop)[::-1] for own, each in enumerate(near)]
    else:
        if not reach or reach.behind > 0 or reach.by_time:
            before = chain("carry", range(len(indices) - 1), merge)
        if reach and reach.looks_ahead:
            after = chain("ahead", range(len(indices) - 1, 0, -1), _merge_from_end)[::-1]
    for index, *around in zip(indices, before, after, strict=True):
        layer.add("", index, applying, *around, *chunks[index])


class Track(NamedTuple):
    """How far the batches of one axis have come."""

    summary: Summary
    length: int
    anchors: dict[Hashable, Any]


def advance(scan: ChunkScan, track: Track | None, length: int) -> tuple[Any, Track | None]:
    """Return the results of a batch of so many steps, and a new track. The old one stays valid."""
    before, start, anchors = track or (Summary(), 0, {})
    before = before.copy()
    own, anchors = Summary(), dict(anchors)
    result = scan(Context(before, start, own, True, anchors, is_batch=True))
    if not length:  # an empty batch settles nothing, not even dtypes
        return result, track
    if before.keys and own.keys:
        check_same_sorts(before.keys, own.keys)
    old, new = ({owner for owner, _ in each.states} for each in (before, own))
    if old and old != new:
        raise TypeError(
            f"{min(old ^ new, key=str)!r} must keep a dtype that can be scanned, or one that cannot"
        )
    return result, Track(before.then(own), start + length, anchors)
