"""From keys as the user knows them to the groups that an accumulator is to drop."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..._arrays import loaded
from ..._chunked import Context
from ..._chunked.driver import Track
from ..._execution.keys import Groups, several_keys
from ..._execution.keys.given import checked
from ..._execution.keys.listing import Keys
from ..._execution.keys.sorts import Sort
from ..._hosts import periods
from .progress import Progress


def without(progress: Progress, keys: Any, by: Any) -> Progress:
    """Return the progress that has never had some groups. `by` is the accumulator's own."""
    tracks = dict(progress.tracks)
    grouped = {path: track for path, track in tracks.items() if track.store.newest.keys}
    if tracks and not grouped:
        raise ValueError("there are no groups to forget, since the batches had no by")
    for path, track in grouped.items():
        if found := _listed(keys, by, track):
            tracks[path] = track._replace(store=track.store.without(found))
    return progress._replace(tracks=tracks)


def _listed(keys: Any, by: Any, track: Track) -> Keys | None:
    """Return some keys as the summary of a batch would have them, or None if there are none."""
    summary = track.store.newest
    assert summary.keys
    count, names = len(summary.keys), summary.facts.get("by", [])
    if isinstance(keys, loaded("polars", "DataFrame")):
        keys = pd.DataFrame({each.name: checked("keys", each, len(each)) for each in keys})
    if count == 1 and not track.store.has_mixed_keys:
        keys = _untupled(keys)
    columns = _columns(_in_order(keys, names), count)
    if not (length := len(columns[0])):
        return None
    if count == 1 and isinstance(keys, tuple) and not track.store.has_mixed_keys:
        raise ValueError(f"a tuple is one key, but {keys!r} cannot be one; give several as a list")
    given = list(by) if isinstance(by, list) or several_keys(by) else [by]
    context = Context(summary, anchors=dict(track.anchors))
    for number, first in enumerate(names):
        own = given[number] if len(given) == count else None
        if isinstance(own, pd.Grouper) and isinstance(first, dict) == (own.freq is not None):
            labels = pd.Index(columns[number], tupleize_cols=False)
            columns[number] = periods.grouper_key(own, labels, context)
        elif isinstance(first, dict):
            raise ValueError("to forget periods, their pd.Grouper must be in the Accumulator's by")
    for number, column in enumerate(columns):
        own = Groups([column], length).listing(False).keys[0]
        _check_sort([level.sorts[number] for level in track.store.levels], own)
    return Groups(columns, length).listing(False).keys


def _untupled(keys: Any) -> Any:
    """Return the keys of a `by` that is a list of one, for which pandas makes tuples."""
    if isinstance(keys, pd.MultiIndex) and keys.nlevels == 1:
        return keys.get_level_values(0)
    if not isinstance(keys, list | set):
        return keys
    return [each[0] if isinstance(each, tuple) and len(each) == 1 else each for each in keys]


def _in_order(keys: Any, names: list[Any]) -> Any:
    """Put the columns of a frame or an index in the order of the keys that they are named after."""
    if isinstance(keys, pd.MultiIndex) and keys.nlevels > 1 and None not in keys.names:
        own = list(keys.names)
    else:
        own = list(keys.columns) if isinstance(keys, pd.DataFrame) else []
    if all(name not in names or names.index(name) == at for at, name in enumerate(own)):
        return keys
    if len(own) != len(names) or not all(name in own for name in names):
        raise ValueError(f"keys must have the columns of by, {names}, not {own}")
    return keys[names] if isinstance(keys, pd.DataFrame) else keys.reorder_levels(names)


def _check_sort(held: list[Sort], own: pd.Index) -> None:
    """Raise for keys that could only match by accident, as a mask would match 0 and 1."""
    held = [each for each in held if len(each.keys)]
    if not held or any(each.is_mixed for each in held):
        return
    is_mask = own.inferred_type == "boolean"
    is_mask = is_mask and not any(each.keys.inferred_type == "boolean" for each in held)
    parts = [own[at : at + 1] for at in range(len(own))] if Sort(own).is_mixed else [own]
    for part in filter(len, parts):
        if is_mask or Sort(part).name != held[0].name:
            raise ValueError(
                f"keys must be of the sort of those in by, {held[0].name} such as "
                f"{held[0].keys[:1].tolist()[0]!r}, not "
                f"{'a mask' if is_mask else repr(part.tolist()[0])}"
            )


def _columns(keys: Any, count: int) -> list[Any]:
    """Return an array for each of so many keys in `by`."""
    keys = keys.data if isinstance(keys, xr.DataArray) else keys
    if getattr(keys, "ndim", None) == 0:
        keys = keys.reshape(1)
    elif isinstance(keys, tuple) or not pd.api.types.is_list_like(keys):
        keys = [keys]
    if isinstance(keys, pd.DataFrame):
        columns = [each for _, each in keys.items()]
    elif isinstance(keys, pd.MultiIndex) and count > 1:
        columns = list(map(keys.get_level_values, range(keys.nlevels)))
    elif isinstance(keys, np.ndarray) and keys.ndim == 2:
        columns = list(keys.T)
    elif count == 1:
        columns = [keys if hasattr(keys, "dtype") or hasattr(keys, "null_count") else list(keys)]
    else:
        rows = list(keys)
        for row in rows:
            if not (isinstance(row, tuple) and len(row) == count):
                raise ValueError(
                    f"each key must be a tuple with a value for each of the {count} keys in by, "
                    f"not {row!r}"
                )
        columns = [[row[number] for row in rows] for number in range(count)]
    if len(columns) != count:
        raise ValueError(f"keys must have as many columns as by has, {count}, not {len(columns)}")
    return columns
