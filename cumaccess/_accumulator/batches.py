"""Scan one batch, of whichever container."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from .._accessors.pandas import blocks
from .._accessors.pandas import scans as pandas_scans
from .._accessors.xarray import scans as xarray_scans
from .._accessors.xarray import trees, variables
from .._arrays import adapt
from .._checks import check_axis
from .._chunks import Link, Summary
from .._chunks.states import like_earlier
from . import calls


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
    method: str, keywords: dict[str, Any], batch: Any, progress: Progress
) -> tuple[Any, Progress]:
    """Return a batch's results, and the progress after it."""
    if hasattr(batch, "__dask_graph__") and batch.__dask_graph__() is not None:
        batch = batch.compute()
    container, scan = _scanner(batch)
    if progress.container not in (None, container):
        raise TypeError(
            f"batch must be of the first one's kind, {progress.container}, not {container}"
        )
    tracks = dict(progress.tracks)

    def advance(path: str, length: int, work: Callable[[Link], Any]) -> Any:
        before, start, anchors = tracks.get(path) or (Summary(), 0, {})
        link = Link(before, start, Summary(), anchors=dict(anchors))
        result = work(link)
        if length:  # an empty batch settles nothing, not even dtypes
            assert link.own is not None
            assert link.anchors is not None
            tracks[path] = Track(before.then(link.own), start + length, link.anchors)
        return result

    result = scan(method, keywords, batch, advance)
    return result, Progress(container if tracks else None, tuple(tracks.items()))


def _scanner(batch: Any) -> tuple[str, Callable[..., Any]]:
    if isinstance(batch, pd.Series | pd.DataFrame):
        return "pandas", _scan_pandas
    if isinstance(batch, xr.DataArray | xr.Dataset | xr.DataTree):
        return "xarray", _scan_xarray
    return "array", _scan_array


def _scan_array(method: str, keywords: dict[str, Any], batch: Any, advance: Callable) -> Any:
    request, axis, given = calls.for_array(method, keywords)
    shape = adapt(batch, "batch").shape

    def work(link: Link) -> Any:
        data = like_earlier(batch, link.earlier(), request.operation.result == "count")
        return request.prepare(data, axis, given._replace(link=link), name="batch")()

    return advance(".", shape[check_axis(axis, len(shape))], work)


def _scan_pandas(method: str, keywords: dict[str, Any], batch: Any, advance: Callable) -> Any:
    request, axis, numeric_only, given = calls.for_pandas(method, keywords)
    if blocks.axis_number(axis, batch.ndim):
        raise ValueError(f"axis must be 0, since batches add rows, not {axis!r}")

    def work(link: Link) -> Any:
        return pandas_scans.scan(request, batch, 0, numeric_only, given._replace(link=link))

    return advance(".", len(batch), work)


def _scan_xarray(method: str, keywords: dict[str, Any], batch: Any, advance: Callable) -> Any:
    request, dim, keep_attrs, given = calls.for_xarray(method, keywords)
    dims = variables.check_dims(dim, trees.dims_of(batch))
    variables.check_single(dims, "an Accumulator")

    def scan_node(node: Any, path: str) -> Any:
        if dims[0] not in node.dims:
            return node
        own = trees.for_node(given, path)

        def work(link: Link) -> Any:
            return xarray_scans.scan(request, node, dims, keep_attrs, own._replace(link=link))

        return advance(path, node.sizes[dims[0]], work)

    return trees.each_node(batch, scan_node)
