"""A scan's arguments, for one partition at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.base import is_dask_collection

from ..._groups import several_keys
from ..._lazy.graph import snapshot
from ..._scans.given import Given, ambiguous_decay
from ..labels import without_na
from ..periods import is_frequency
from .frames import line_up

_POSITIONAL = np.ndarray | pd.Index | pd.api.extensions.ExtensionArray
_FOR_EACH_ROW = "by", "reset", "decay"


class _Lazy(NamedTuple):
    """Stands for one of the collections that come with each partition."""

    number: int
    is_aligned: bool  # or else each of its partitions must turn out to have the frame's labels


class _Rows(NamedTuple):
    """Values for all rows, by position."""

    values: Any


def split(frame: Any, given: Given, down_rows: bool) -> tuple[Any, Given, list[Any]]:
    """Return a frame whose partitions come with those of the lazy arguments, and the rest.

    The third result lists the `meta` of the frame and of those arguments.
    """
    lazy = [frame]

    def stand_in(name: str, value: Any) -> Any:
        by_row = down_rows and name in _FOR_EACH_ROW
        if not is_dask_collection(value):
            is_listed = by_row and name != "by" and isinstance(value, list | tuple)
            value = np.asarray(value) if is_listed else snapshot(value)
            if by_row and name == "decay" and frame.ndim == 2:
                value = _down_rows(value, len(frame.columns))
            is_positional = isinstance(value, _POSITIONAL) and value.shape[:1] not in ((), (1,))
            return _Rows(value) if by_row and is_positional else value
        ndim = value.ndim if isinstance(value, dd.Series | dd.DataFrame | dd.Index) else 0
        if name not in _FOR_EACH_ROW or ndim < (1 if down_rows else 2):
            raise TypeError(
                f"{name} must be computed first: beside a dask frame, only a Series or a DataFrame "
                f"with its rows may be lazy, not this {type(value).__name__}"
            )
        if name == "by" and _is_own_column(frame, value):
            return value.name
        value, is_aligned = _aligned(name, value, frame)
        lazy.append(value)
        return _Lazy(len(lazy) - 1, is_aligned)

    rest = _each(stand_in, given)
    packed = dd.map_partitions(_together, *lazy, meta=frame._meta, enforce_metadata=False)
    return packed, rest, [each._meta for each in lazy]


def _down_rows(decay: Any, columns: int) -> Any:
    """Return a 1-D `decay` as a column, so that no partition's own shape changes its meaning."""
    if not isinstance(decay, _POSITIONAL) or decay.ndim != 1:
        return decay
    if len(decay) == columns > 1:  # the number of rows is not known yet
        raise ambiguous_decay(columns, 2, 0)
    return (decay if isinstance(decay, np.ndarray) else without_na(decay, np.nan))[:, None]


def _each(change: Callable[[str, Any], Any], given: Given) -> Given:
    """Change each argument, and each key in a list of them."""
    has_keys = isinstance(given.by, list) or (type(given.by) is tuple and several_keys(given.by))
    changed = Given(*map(change, given._fields, given._replace(by=None) if has_keys else given))
    return changed._replace(by=[change("by", key) for key in given.by]) if has_keys else changed


def _aligned(name: str, value: Any, frame: Any) -> tuple[Any, bool]:
    """Return a lazy argument in the frame's partitions, and whether it is sure to match them."""
    if value.npartitions == 1 or line_up(value, frame):
        return value, True
    if value.known_divisions and frame.known_divisions:
        edges = frame.divisions
        if value.divisions != edges:
            value = value.loc[edges[0] : edges[-1]].repartition(divisions=list(edges), force=True)
        return value, True
    if value.npartitions != frame.npartitions:
        raise ValueError(f"{name} must have the frame's partitions, or both need known divisions")
    return value, False


def _is_own_column(frame: Any, key: Any) -> bool:
    return (
        isinstance(key, dd.Series)
        and frame.ndim == 2
        and key.name in frame.columns
        and frame[key.name]._name == key._name
    )


def _together(*partitions: Any) -> tuple[Any, ...]:
    return partitions


def has_rows(given: Given) -> bool:
    """Tell whether the partitions need to know where they start."""
    keys = given.by if isinstance(given.by, list) else []
    return any(isinstance(each, _Rows) for each in (*given, *keys))


def frequencies(given: Given) -> Given:
    """Return only those arguments that may be frequencies."""
    keys = given.by if isinstance(given.by, list) else [given.by]
    groupers = [key for key in keys if isinstance(key, pd.Grouper)]
    return Given(by=groupers or None, reset=given.reset if is_frequency(given.reset) else None)


def for_partition(given: Given, packed: Any, start: int, is_last: bool) -> Given:
    """Return the arguments for the partition that `packed` begins with."""
    stop = start + len(packed[0])

    def own(name: str, value: Any) -> Any:
        if isinstance(value, _Lazy):
            part = packed[value.number]
            if not (value.is_aligned or part.index.equals(packed[0].index)):
                raise ValueError(f"{name} must have the frame's labels in each partition")
            # Or else it could pass for a column, which would then be left out of the result.
            return part.rename(None) if isinstance(part, pd.Series) else part
        if isinstance(value, _Rows):
            if len(value.values) < stop or (is_last and len(value.values) > stop):
                raise ValueError(f"{name} must have a value for each row, not {len(value.values)}")
            return value.values[start:stop]
        return value

    return _each(own, given)
