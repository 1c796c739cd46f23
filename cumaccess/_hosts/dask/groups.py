"""Reduce a dask Series or DataFrame by group or by period, to one partition.

A user's operator comes here without groups too, since each partition needs its operands.
"""

from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from ..._chunked import Context, Summary
from ..._chunked.driver import Place
from ..._chunked.graph import Key, Layer, task
from ..._planning import Call
from .. import cells
from ..host import map_inputs
from ..pandas import groups, reductions
from ..reductions import counting, min_count
from . import inputs, internals, scans
from .reductions import Part, Reducers, groups_in, without_groups


class _Settings(NamedTuple):
    each: Any  # makes a host of each partition
    call: Call
    first: Summary  # has the columns, the dtypes and the zone that dask expects
    is_anchored: bool
    empty: Any  # the columns to reduce, without their rows
    meta: Any  # their result


def reduce(call: Call, lazy: list[Any], each: Any) -> Any:
    """Return a lazy reduction of the first of some collections."""
    packed, metas = inputs.packed(lazy)
    first, anchors = Summary(), dict[Any, Any]()
    host = each.host(metas[0])
    own = inputs.for_partition(call._replace(engine="cpu"), metas, 0, False)
    meta = host.apply(own, Context(Summary(), 0, first, True, anchors))
    Reducers.of(call, host.obj)  # which may refuse a dtype
    settings = _Settings(each, call, first, bool(anchors), host.obj, meta)
    kind = internals.GroupsStep if call.is_segmented else internals.ReductionStep
    meta = meta.iloc[:0] if isinstance(meta, pd.Series) else meta
    return internals.planned(kind, packed, call.name, meta, _build, settings)


def _build(layer: Layer, partitions: list[Key], settings: _Settings) -> None:
    each, call, first, is_anchored, empty, meta = settings
    reducers, shared = (
        Reducers.of(call, empty),
        layer.add("arguments", (0,), task(Call._make, call)),
    )
    places = scans.places_of(layer, partitions, shared, is_anchored, inputs.has_rows(call))
    part, last = task(_part, each, first, reducers), len(partitions) - 1
    found = [
        layer.add("part", (k,), part, places[k], shared, key, k == last)
        for k, key in enumerate(partitions)
    ]
    found = layer.gathered((), found, task(reducers.merge))
    result = task(_result, call._replace(inputs={}), reducers, empty, meta)
    layer.add("", (0,), result, found)


def _part(
    each: Any,
    first: Summary,
    reducers: Reducers,
    place: Place,
    call: Call,
    packed: Any,
    is_last: bool,
) -> Part:
    host = each.host(packed[0])
    host.context = Context(first, place.start, anchors=dict(place.anchors or {}))
    call = host.resolve(inputs.for_partition(call, packed, place.start, is_last))
    return reducers.part(map_inputs(call, host.align), host.obj)


def _result(call: Call, reducers: Reducers, empty: Any, meta: Any, parts: list[Part]) -> Any:
    whole = reducers.merge(parts)
    if (by := groups_in([whole])) is None:
        return without_groups(call, 0, empty, reducers, whole.results) if whole.results else meta
    width = 1 if meta.ndim == 1 else meta.shape[1]
    index, places = cells.as_rows(by)
    if not whole.results:
        return (
            meta.iloc[:0].set_axis(index[:0]) if width else pd.DataFrame(None, index, meta.columns)
        )

    def joined(call: Call, columns: slice) -> Any:
        spread = partial(groups.spread, call.operation, index=index, places=places)
        pairs = zip(reducers.each[columns], whole.results[columns], strict=True)
        found = [each.finish(own, spread) for each, own in pairs]
        if meta.ndim == 1:
            return found[0].rename(meta.name)
        return pd.concat(found, axis=1).set_axis(meta.columns, axis=1)

    result = joined(call, slice(width))
    if min_count(call):
        result = reductions.at_least(call, meta, result, joined(counting(call), slice(width, None)))
    return result
