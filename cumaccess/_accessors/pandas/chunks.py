"""A Series or a DataFrame that is one chunk of a longer one: a partition, or a batch."""

from typing import Any

import numpy as np

from ..._chunks import Link
from ..._chunks.states import LastValue
from ..._scans.request import Request
from ..labels import check_labelled, order_of
from . import blocks, casts
from .batches import Batch
from .blocks import Labelled

_FLOAT, _OBJECT = np.dtype(float), np.dtype(object)


def select(obj: Labelled, numeric_only: object, link: Link | None) -> Labelled:
    """Apply `numeric_only`. A blank column has no dtype to go by, so it goes as it did at first."""
    chosen = blocks.select(obj, numeric_only)
    first = link.before.facts.get("columns") if link and link.is_batch else None
    if chosen is obj or obj.ndim == 1 or first is None or first.equals(chosen.columns):
        return chosen
    is_blank = obj.isna().all().to_numpy()
    return obj.loc[:, np.where(is_blank, obj.columns.isin(first), obj.columns.isin(chosen.columns))]


def in_first_order(obj: Labelled, link: Link, reset: Any) -> Labelled:
    """Return a chunk with its columns in the order of the first's. Raise unless it has the same."""
    columns = None if obj.ndim == 1 else obj.columns
    first = link.fact("columns", columns)
    if first is not None and columns is not None:
        if first.equals(columns):
            return obj
        if link.is_batch and (order := order_of(first, columns)) is not None:
            check_labelled(reset)
            return obj.iloc[:, order]
    elif first is columns:
        return obj
    old, new = ("a Series" if each is None else each.tolist() for each in (first, columns))
    raise ValueError(f"the columns must stay the same, {old}, not become {new}")


def in_first_dtypes(request: Request, obj: Labelled, link: Link) -> Labelled:
    """Return a chunk in the dtypes of the first, or in those that its states can go on in."""
    if request.operation.result == "count":  # whose states are alike for all data
        return obj
    own = [obj.dtype] if obj.ndim == 1 else obj.dtypes.tolist()
    is_unknown = link.is_batch and not len(obj)  # as `read_csv` leaves the dtypes of no rows
    dtypes = list(link.fact("dtypes", [_FLOAT if is_unknown and e == _OBJECT else e for e in own]))
    for number, dtype in enumerate(own):
        wanted = casts.wanted_dtype(dtypes[number], link.of(number))
        if casts.goes_on(wanted, dtype):
            continue
        if obj.ndim == 1:
            obj = cast = casts.like_earlier(obj, wanted, link.of(0), "the data").__finalize__(obj)
        else:
            subject, obj = f"column {obj.columns[number]!r}", obj.copy(deep=False)
            cast = casts.like_earlier(obj.iloc[:, number], wanted, link.of(number), subject)
            obj.isetitem(number, cast)
        if link.is_batch:
            dtypes[number] = cast.dtype
            link.before.facts["dtypes"] = dtypes
    return obj


def for_batch(link: Link, batch: Batch) -> Link:
    """Return the link for some columns. Each has its own states, since chunks differ in blocks."""
    by_lane = batch.stacked or batch.arrays[0].ndim == 2
    return link._replace(owners=batch.columns.tolist(), by_lane=by_lane)


def by_pandas(request: Request, batch: Batch, link: Link) -> list[Any]:
    """Scan a batch that has no kernel by pandas' own method, from the last results so far."""
    owners, results = iter(link.owners), []

    def scan(values: Any) -> Any:
        series, own = blocks.as_labelled(values), link.of(next(owners))
        nothing = LastValue(series.iloc[:0].copy(), request.name, request.skipna)
        if link.own is not None:
            own.record(nothing.after(nothing.scan(series)))
        (before,) = own.earlier() or [nothing]
        return blocks.only_block(before.scan(series)) if link.shows else values

    for values in batch.arrays:
        results.append(scan(values) if values.ndim == 1 else np.stack(list(map(scan, values))))
    return results
