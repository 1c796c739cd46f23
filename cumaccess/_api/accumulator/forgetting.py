"""From keys as the user knows them to the groups that an accumulator is to drop."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..._chunked import Context
from ..._chunked.driver import Track
from ..._execution.keys import Groups, several_keys
from ..._execution.keys.listing import Keys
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
    columns = _columns(keys, count := len(summary.keys))
    if not (length := len(columns[0])):
        return None
    if count == 1 and isinstance(keys, tuple) and not track.store.has_mixed_keys:
        raise ValueError(f"a tuple is one key, but {keys!r} cannot be one; give several as a list")
    given = list(by) if isinstance(by, list) or several_keys(by) else [by]
    context = Context(summary, anchors=dict(track.anchors))
    for number, first in enumerate(summary.facts.get("by", [])):
        own = given[number] if len(given) == count else None
        if isinstance(own, pd.Grouper) and isinstance(first, dict) == (own.freq is not None):
            labels = pd.Index(columns[number], tupleize_cols=False)
            columns[number] = periods.grouper_key(own, labels, context)
        elif isinstance(first, dict):
            raise ValueError("to forget periods, their pd.Grouper must be in the Accumulator's by")
    return Groups(columns, length).listing(False).keys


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
