"""Scan a dask Series or DataFrame, by the same two passes as a dask array."""

from functools import reduce
from typing import Any, NamedTuple

from ..._chunks import Link, Summary
from ..._chunks.summary import folded
from ..._lazy.graph import Key, Layer, task
from ..._scans.given import Given
from ..._scans.request import Request
from ..pandas import blocks, scans
from . import arguments
from .frames import ScanStep, planned

_LONGEST = 1 << 40  # partition. Labels need positions that are in order, and not the true ones.


class _Place(NamedTuple):
    """What a partition may need to know of those before it, whichever way the scan goes."""

    start: int = 0
    anchors: Any = None

    def then(self, later: "_Place") -> "_Place":
        return _Place(self.start + later.start, (later.anchors or {}) | (self.anchors or {}))


def _joined(places: list[_Place]) -> _Place:
    return reduce(_Place.then, places, _Place(0, {}))


class _Work(NamedTuple):
    """What the tasks of one call share."""

    request: Request
    axis: int
    numeric_only: object
    facts: Summary  # the columns and dtypes that dask expects
    anchored: bool

    def scan(self, given: Given, packed: Any, link: Link | None, is_last: bool) -> Any:
        own = arguments.for_partition(given, packed, link.start if link else 0, is_last)
        return scans.scan(
            self.request, packed[0], self.axis, self.numeric_only, own._replace(link=link)
        )

    def place(self, given: Given, packed: Any) -> _Place:
        anchors: dict[Any, Any] = {}
        if self.anchored:
            scans.find_anchors(packed[0], arguments.frequencies(given), anchors)
        return _Place(len(packed[0]), {k: v for k, v in anchors.items() if v is not None})

    def summary(self, is_last: bool, given: Given, packed: Any, places: list[_Place]) -> Summary:
        start, anchors = _joined(places)
        self.scan(given, packed, Link(self.facts, start, own := Summary(), False, anchors), is_last)
        return own

    def results(self, is_last: bool, given: Given, packed: Any, places: list, before: list) -> Any:
        start, anchors = _joined(places)
        link = Link(folded([self.facts, *before]), start, anchors=anchors)
        return self.scan(given, packed, None if self.axis else link, is_last)


def scan(request: Request, frame: Any, axis: object, numeric_only: object, given: Given) -> Any:
    """Return a lazy scan with the same partitions."""
    axis = blocks.axis_number(axis, frame.ndim)
    packed, given, metas = arguments.split(frame, given, down_rows=axis == 0)
    facts = Summary()
    anchors: dict[Any, Any] = {}
    work = _Work(request._replace(engine="cpu"), axis, numeric_only, facts, False)
    meta = work.scan(
        given, metas, None if axis else Link(Summary(), 0, facts, True, anchors), False
    )
    work = work._replace(request=request, anchored=bool(anchors))
    return planned(ScanStep, packed, request.name, meta, _build, (work, given))


def _build(layer: Layer, partitions: list[Key], settings: tuple[_Work, Given]) -> None:
    work, given = settings
    request, count = work.request, len(partitions)
    shared = layer.add("arguments", (0,), task(Given._make, given))
    places: list[Any]
    if work.anchored or arguments.has_rows(given) or request.operation.result == "position":
        own = [
            layer.add("place", (k,), task(work.place), shared, partitions[k]) for k in range(count)
        ]
        places = layer.before_each("start", (), own, task(_joined))
    else:
        places = [[(_Place, k * _LONGEST)] for k in range(count)]

    def call(method: Any, number: int) -> tuple[Any, ...]:
        return task(method, number + 1 == count), shared, partitions[number], places[number]

    order = range(count)[:: -1 if request.reverse else 1]
    earlier: list[list[Key]] = [[]] * count
    if work.axis == 0:
        summaries = [layer.add("summary", (k,), *call(work.summary, k)) for k in order[:-1]]
        earlier = layer.before_each("carry", (), summaries, task(folded))
    for number, before in zip(order, earlier, strict=True):
        layer.add("", (number,), *call(work.results, number), before)
