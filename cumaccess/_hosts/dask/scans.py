"""The tasks of a scan of a dask Series or DataFrame."""

from functools import reduce
from itertools import pairwise
from typing import Any

from ..._chunked import Context, Summary, driver
from ..._chunked.driver import Line, Place
from ..._chunked.graph import Key, Layer, task
from ..._planning import Call
from ..pandas.host import Frame
from . import divisions, inputs, internals

_LONGEST = 1 << 40  # partition. Labels need positions that are in order, and not the true ones.


def scan(call: Call, lazy: list[Any], each: Any, down_rows: bool) -> Any:
    """Return a lazy scan of the first of some collections. `each` scans one partition."""
    packed, metas = inputs.packed(lazy)
    first, anchors = Summary(), dict[Any, Any]()  # the columns and dtypes that dask expects
    context = Context(Summary(), 0, first, True, anchors) if down_rows else None
    meta = each.scan(context, call._replace(engine="cpu"), metas, False)
    labels = divisions.labels_for(call, each.host(metas[0])) if down_rows and not anchors else None
    settings = each, call, first if down_rows else None, bool(anchors), labels
    return internals.planned(internals.ScanStep, packed, call.name, meta, _build, settings)


def _build(layer: Layer, partitions: list[Key], settings: tuple[Any, ...]) -> None:
    each, call, first, is_anchored, labels, edges = settings
    count, shared = len(partitions), layer.add("arguments", (0,), task(Call._make, call))
    needs_starts = inputs.has_rows(call) or call.operation.result == "position"
    places = places_of(layer, partitions, shared, is_anchored, needs_starts)
    if runs := divisions.runs(call, labels, edges):
        bounds = pairwise([None, *edges[1:-1], None])
        partitions = [
            layer.add("check", (k,), task(divisions.checked, *each), partitions[k])
            for k, each in enumerate(bounds)
        ]
    chunks: Any = {(k,): (places[k], shared, partitions[k], k + 1 == count) for k in range(count)}
    if first is not None:
        line = Line(
            call.reverse,
            call.reach,
            "by" in call.inputs,
            runs=runs,
            is_serial=call.operation.is_serial,
        )
        driver.add_tasks(layer, each.scan, first, chunks, line)
        return
    for index, (_, *arguments) in chunks.items():  # across the columns, each is on its own
        layer.add("", index, task(each.scan, None), *arguments)


def places_of(
    layer: Layer, partitions: list[Key], call: Key, is_anchored: bool, needs_starts: bool
) -> list[Any]:
    """Return what dask is to compute for each partition's `Place`."""
    if not (is_anchored or needs_starts):
        return [(Place, k * _LONGEST, {}) for k in range(len(partitions))]
    finding = task(_place, is_anchored)
    own = [layer.add("place", (k,), finding, call, each) for k, each in enumerate(partitions)]
    return [(_joined, keys) for keys in layer.before_each("start", (), own, task(_joined))]


def _place(is_anchored: bool, call: Call, packed: Any) -> Place:
    """Return the place after a partition, if it were the first."""
    anchors: dict[Any, Any] = {}
    if is_anchored:
        host = Frame(packed[0])
        host.context = Context(Summary(), anchors=anchors)
        host.resolve(inputs.frequencies(call))
    return Place(len(packed[0]), {k: v for k, v in anchors.items() if v is not None})


def _joined(places: list[Place]) -> Place:
    def then(one: Place, later: Place) -> Place:
        return Place(one.start + later.start, (later.anchors or {}) | (one.anchors or {}))

    return reduce(then, places, Place(0, {}))
