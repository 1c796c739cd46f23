"""Scan one batch, of whichever container."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from .._accessors.labels import check_labelled
from .._accessors.pandas import blocks
from .._accessors.pandas import scans as pandas_scans
from .._accessors.xarray import scans as xarray_scans
from .._accessors.xarray import trees, variables
from .._accessors.xarray.batches import in_first_order
from .._arrays import adapt
from .._checks import check_axis
from .._chunks import Link, Summary
from .._chunks.dtypes import like_earlier
from .._groups.sorts import check_same_sorts
from .._scans.given import Given
from . import calls
from .keywords import Axis, for_batch


class Track(NamedTuple):
    """How far one axis has come. A tree has one for each node."""

    summary: Summary
    length: int
    anchors: dict[Any, Any]


class Progress(NamedTuple):
    """All that the batches so far have left."""

    container: str | None = None
    tracks: tuple[tuple[str, Track], ...] = ()


def scan_batch(
    method: str, shared: dict[str, Any], own: dict[str, Any], batch: Any, progress: Progress
) -> tuple[Any, Progress]:
    """Return a batch's results, and the progress after it. Its `own` keywords hide shared ones."""
    container, scan = _scanner(batch)
    if progress.container not in (None, container):
        raise TypeError(
            f"batch must be of the first one's kind, {progress.container}, not {container}"
        )
    tracks, unseen = dict(progress.tracks), {path for path, _ in progress.tracks}

    def advance(path: str, given: Given, axis: Axis, work: Callable[[Given, Link], Any]) -> Any:
        unseen.discard(path)
        before, start, anchors = tracks.get(path) or (Summary(), 0, {})
        before = replace(before, states=dict(before.states), facts=dict(before.facts))
        link = Link(
            before, start, summary := Summary(), True, anchors := dict(anchors), is_batch=True
        )
        given = for_batch(given, shared.keys() - own.keys(), axis, start)
        result = work(given._replace(link=link), link)
        if axis.length:  # an empty batch settles nothing, not even dtypes
            _check_goes_on(before, summary)
            tracks[path] = Track(before.then(summary), start + axis.length, anchors)
        return result

    result = scan(method, shared | own, batch, advance)
    if unseen:
        raise ValueError(
            f"the batch must have the nodes that earlier ones had, but lacks {min(unseen)!r}"
        )
    return result, Progress(container if tracks else None, tuple(tracks.items()))


def _check_goes_on(before: Summary, own: Summary) -> None:
    if before.keys and own.keys:
        check_same_sorts(before.keys, own.keys)
    old, new = ({owner for owner, _ in each.states} for each in (before, own))
    if old and old != new:
        raise TypeError(
            f"{min(old ^ new, key=str)!r} must keep a dtype that can be scanned, or one that cannot"
        )


def _scanner(batch: Any) -> tuple[str, Callable[..., Any]]:
    if isinstance(batch, pd.Series | pd.DataFrame):
        return "pandas", _scan_pandas
    if isinstance(batch, xr.DataArray | xr.Dataset | xr.DataTree):
        return "xarray", _scan_xarray
    return "array", _scan_array


def _scan_array(method: str, keywords: dict[str, Any], batch: Any, advance: Callable) -> Any:
    request, axis, given = calls.for_array(method, keywords)
    shape = adapt(batch, "batch").shape
    index = check_axis(axis, len(shape))

    def work(given: Given, link: Link) -> Any:
        # The states of a count are alike for all data.
        data = batch if request.operation.result == "count" else like_earlier(batch, link)
        return request.prepare(data, axis, given, name="batch")()

    return advance(".", given, Axis(shape[index], {len(shape) - index}), work)


def _scan_pandas(method: str, keywords: dict[str, Any], batch: Any, advance: Callable) -> Any:
    request, axis, numeric_only, given = calls.for_pandas(method, keywords)
    if blocks.axis_number(axis, batch.ndim):
        raise ValueError(f"axis must be 0, since batches add rows, not {axis!r}")

    def work(given: Given, _: Link) -> Any:
        return pandas_scans.scan(request, batch, 0, numeric_only, given)

    return advance(".", given, Axis(len(batch), {batch.ndim}, batch.index), work)


def _scan_xarray(method: str, keywords: dict[str, Any], batch: Any, advance: Callable) -> Any:
    request, dim, keep_attrs, given = calls.for_xarray(method, keywords)
    dims = variables.check_dims(dim, trees.dims_of(batch))
    variables.check_single(dims, "an Accumulator")
    (dim,) = dims

    def scan_node(node: Any, path: str) -> Any:
        if dim not in node.dims:
            return node
        labels = node.get_index(dim)

        def work(given: Given, link: Link) -> Any:
            if (ordered := in_first_order(node, link)) is not node:
                check_labelled(given.reset)
            if (local := link.in_first_zone(labels)).dtype == labels.dtype:
                return xarray_scans.scan(request, ordered, dims, keep_attrs, given)
            # So that a part of a date, such as "time.month", is that of the first batch's zone.
            ordered = ordered.assign_coords({dim: (dim, local, node[dim].attrs)})
            result = xarray_scans.scan(request, ordered, dims, keep_attrs, given)
            return result.assign_coords({dim: node[dim].variable})

        arrays = node.data_vars.variables.values() if isinstance(node, xr.Dataset) else [node]
        depths = {each.ndim - each.get_axis_num(dim) for each in arrays if dim in each.dims}
        axis = Axis(len(labels), depths or {1}, labels, dim)
        return advance(path, trees.for_node(given, path), axis, work)

    return trees.each_node(batch, scan_node)
