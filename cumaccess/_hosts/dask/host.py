"""A dask Series or DataFrame as a host. Its results are lazy, and keep the partitions."""

from functools import reduce
from typing import Any, NamedTuple

from ..._chunked import Context, Summary, driver
from ..._chunked.driver import Place
from ..._chunked.graph import Key, Layer, task
from ..._operations import Keyword
from ..._planning import Call
from ..host import Host
from ..pandas.host import Frame, axis_number
from . import inputs, internals, reductions

_LONGEST = 1 << 40  # partition. Labels need positions that are in order, and not the true ones.


class LazyFrame(Host):
    """Names are left for the pandas host to look up, in each partition."""

    kind = "dask"

    def __init__(self, frame: Any, axis: object = 0, numeric_only: object = False) -> None:
        self.frame, self.settings = frame, _Settings(axis, numeric_only)
        self.down_rows = axis_number(axis, frame.ndim) == 0
        self.lazy = [frame]  # and then the inputs that have partitions too

    def align(self, name: str, keyword: Keyword, value: Any) -> Any:
        return inputs.deferred(name, keyword, value, self.lazy, self.down_rows)

    def scan(self, call: Call) -> Any:
        packed, metas = inputs.packed(self.lazy)
        first, anchors = Summary(), dict[Any, Any]()  # the columns and dtypes that dask expects
        context = Context(Summary(), 0, first, True, anchors) if self.down_rows else None
        meta = self.settings.scan(context, call._replace(engine="cpu"), metas, False)
        settings = self.settings, call, first if self.down_rows else None, bool(anchors)
        return internals.planned(internals.ScanStep, packed, call.name, meta, _build, settings)

    def reduce(self, call: Call) -> Any:
        if not self.down_rows:
            return self.map(call)
        return reductions.reduce(call, self.frame, *self.settings)

    def map(self, call: Call) -> Any:
        meta = self.settings.apply(call._replace(engine="cpu"), self.frame._meta)
        work = task(self.settings.apply, call)
        return self.frame.map_partitions(work, meta=meta, enforce_metadata=False)


class _Settings(NamedTuple):
    """What makes each partition a host."""

    axis: object
    numeric_only: object

    def apply(self, call: Call, partition: Any, context: Context | None = None) -> Any:
        return Frame(partition, *self).apply(call, context)

    def scan(self, context: Context | None, call: Call, packed: Any, is_last: bool) -> Any:
        own = inputs.for_partition(call, packed, context.start if context else 0, is_last)
        return self.apply(own, packed[0], context)


def _build(layer: Layer, partitions: list[Key], settings: tuple[Any, ...]) -> None:
    each, call, first, is_anchored = settings
    count, shared = len(partitions), layer.add("arguments", (0,), task(Call._make, call))
    places: list[Any] = [(Place, k * _LONGEST, {}) for k in range(count)]
    if is_anchored or inputs.has_rows(call) or call.operation.result == "position":
        finding = task(_place, is_anchored)
        own = [layer.add("place", (k,), finding, shared, partitions[k]) for k in range(count)]
        places = [(_joined, keys) for keys in layer.before_each("start", (), own, task(_joined))]
    order = range(count)[:: -1 if call.reverse else 1]
    chunks: Any = {(k,): (places[k], shared, partitions[k], k + 1 == count) for k in order}
    if first is not None:
        driver.add_tasks(layer, each.scan, first, chunks, reach=call.reach)
        return
    for index, (_, *arguments) in chunks.items():  # across the columns, each is on its own
        layer.add("", index, task(each.scan, None), *arguments)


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
