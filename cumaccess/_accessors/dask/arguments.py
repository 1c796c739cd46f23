"""A scan's arguments, for one partition at a time."""

from typing import Any, NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.base import is_dask_collection

from ..._arrays import is_lazy
from ..._groups import several_keys
from ..._scans.given import Given

_POSITIONAL = np.ndarray | pd.Index | pd.api.extensions.ExtensionArray
_FOR_EACH_ROW = "by", "reset", "decay"


class _Lazy(NamedTuple):
    """Stands for one of the collections that come with each partition."""

    number: int


class _Rows(NamedTuple):
    """Values for all rows, by position."""

    values: Any


def split(frame: Any, given: Given, down_rows: bool) -> tuple[Any, Given, list[Any]]:
    """Return a frame whose partitions come with those of the lazy arguments, and the rest.

    The third result lists the `meta` of the frame and of those arguments.
    """
    lazy = [frame]

    def stand_in(name: str, value: Any) -> Any:
        if name == "by" and (several_keys(value) or isinstance(value, list)):
            return [stand_in("key", each) for each in value] if down_rows else value
        by_row = down_rows and name in ("key", *_FOR_EACH_ROW)
        if by_row and is_lazy(value):
            value = dd.from_dask_array(value, index=frame.index)
        if name in ("by", "key") and _is_own_column(frame, value):
            return value.name
        if is_dask_collection(value):
            if not (by_row or (name in _FOR_EACH_ROW and value.ndim == 2)):
                raise TypeError(
                    f"{name} must be computed first: only values for each row may be lazy"
                )
            lazy.append(value)
            return _Lazy(len(lazy) - 1)
        value = np.asarray(value) if by_row and name != "key" and isinstance(value, list) else value
        has_rows = by_row and isinstance(value, _POSITIONAL) and value.shape[:1] not in ((), (1,))
        return _Rows(value) if has_rows else value

    rest = Given(*map(stand_in, given._fields, given))
    packed = dd.map_partitions(_together, *lazy, meta=frame._meta, enforce_metadata=False)
    return packed, rest, [each._meta for each in lazy]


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
    is_frequency = isinstance(given.reset, str | pd.offsets.BaseOffset)
    return Given(by=groupers or None, reset=given.reset if is_frequency else None)


def for_partition(given: Given, packed: Any, start: int, is_last: bool) -> Given:
    """Return the arguments for the partition that `packed` begins with."""
    stop = start + len(packed[0])

    def own(name: str, value: Any) -> Any:
        if isinstance(value, _Lazy):
            part = packed[value.number]
            # Or else it could pass for a column, which would then be left out of the result.
            return part.rename(None) if isinstance(part, pd.Series) else part
        if isinstance(value, _Rows):
            if len(value.values) < stop or (is_last and len(value.values) > stop):
                raise ValueError(f"{name} must have a value for each row, not {len(value.values)}")
            return value.values[start:stop]
        return (
            [own(name, each) for each in value] if name == "by" and type(value) is list else value
        )

    return Given(*map(own, given._fields, given))
