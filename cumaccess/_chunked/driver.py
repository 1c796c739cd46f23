"""The order of work for any scan in chunks.

A chunk is *summarized* on its own. The summaries before it are *merged*, and *applied* to give its
results. dask has a task for each of these, so that even a single lane keeps every worker busy. A
batch takes all three at once.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

from .._execution.keys.sorts import check_same_sorts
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


def apply(
    scan: ChunkScan, first: Summary, before: list[Summary], place: Place | None, *chunk: Any
) -> Any:
    """Return a chunk's results, given the summaries before it."""
    start, anchors = place or Place()
    return scan(Context(merge([first, *before]), start, anchors=anchors), *chunk)


def add_tasks(
    layer: Layer, scan: ChunkScan, first: Summary, chunks: dict[Key, tuple], wide: bool = True
) -> None:
    """Add dask's tasks for one line of chunks, which come in the scan's order.

    Each has a `Place`, if it needs one, and its arguments for `scan`, as dask is to compute them.
    """
    summarizing, applying = task(summarize, scan, first), task(apply, scan, first)
    *earlier, _ = indices = list(chunks)
    summaries = [layer.add("summary", index, summarizing, *chunks[index]) for index in earlier]
    carries = layer.before_each("carry", indices[0], summaries, task(merge), wide)
    for index, before in zip(indices, carries, strict=True):
        layer.add("", index, applying, before, *chunks[index])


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
