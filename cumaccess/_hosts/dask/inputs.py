"""A scan's inputs, for one partition at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.base import is_dask_collection

from ..._arrays import is_arrow, is_polars
from ..._chunked.graph import snapshot
from ..._execution.elements import ambiguous
from ..._execution.keys import several_keys
from ..._operations import Keyword, Role
from ..._planning import Call
from ..host import is_name, map_inputs
from ..labels import without_na
from ..pandas.dtypes import exact, lacks_missing
from ..pandas.inputs import ByStep
from ..periods import is_frequency
from .internals import are_same, line_up

_POSITIONAL = np.ndarray | pd.Index | pd.api.extensions.ExtensionArray


class _Lazy(NamedTuple):
    """Stands for one of the collections that come with each partition."""

    number: int
    is_aligned: bool  # or else each of its partitions must turn out to have the frame's labels


class _Rows(NamedTuple):
    """Values for all rows, by position."""

    values: Any


def deferred(
    name: str, keyword: Keyword, value: Any, frame: Any, lazy: list[Any], down_rows: bool
) -> Any:
    """Return what stands for an input until a partition is there.

    `lazy` starts with the frame or its source, and gains the input if that has partitions too.
    """
    is_key = keyword.role in (Role.KEY, Role.TIME)
    has_rows = is_key or keyword.role is Role.PER_ELEMENT
    if keyword.role is Role.PER_LANE:
        has_rows = may_have_rows(value, frame) if down_rows else getattr(value, "ndim", 0) == 2

    def stand_in(value: Any) -> Any:
        if not is_dask_collection(value):
            return (
                _by_row(name, keyword, value, frame) if has_rows and down_rows else snapshot(value)
            )
        ndim = value.ndim if isinstance(value, dd.Series | dd.DataFrame | dd.Index) else 0
        if not has_rows or ndim < (1 if down_rows else 2):
            raise TypeError(
                f"{name} must be computed first: beside a dask frame, only a Series or a DataFrame "
                f"with its rows may be lazy, not this {type(value).__name__}"
            )
        if is_key and frame is lazy[0] and _is_own_column(frame, value):
            return value.name
        value, is_aligned = _aligned(name, value, frame)
        lazy.append(value)
        return _Lazy(len(lazy) - 1, is_aligned)

    return _each(stand_in, keyword, value)


def may_have_rows(value: Any, frame: Any) -> bool:
    """Tell whether an input per lane may have a value for each row."""
    if isinstance(value, dd.Series | dd.DataFrame | pd.Series | pd.DataFrame):
        return True
    return getattr(value, "ndim", None) == frame.ndim or (
        isinstance(value, list | tuple | range) and np.array(value, object).ndim == frame.ndim
    )


def packed(lazy: list[Any]) -> tuple[Any, list[Any]]:
    """Return a frame each of whose partitions is a tuple of those of `lazy`, and their `meta`."""
    together = dd.map_partitions(_together, *lazy, meta=lazy[0]._meta, enforce_metadata=False)
    return together, [each._meta for each in lazy]


def _by_row(name: str, keyword: Keyword, value: Any, frame: Any) -> Any:
    is_list = isinstance(value, list | tuple | range) and keyword.role is not Role.KEY
    value = np.array(value, object if keyword.is_typed else None) if is_list else snapshot(value)
    if is_arrow(value) or is_polars(value):  # keys or times, which keep their own container
        return _Rows(value[:])  # since polars' may be edited in place
    if not isinstance(value, _POSITIONAL):
        return value
    is_numbers = keyword.role is Role.PER_ELEMENT and keyword.gap is not False
    if is_numbers and (value.ndim, frame.ndim) == (1, 2):
        # Numbers become a column, so that no partition's own shape changes their meaning.
        if len(value) == len(frame.columns) > 1:  # the number of rows is not known yet
            raise ambiguous(name, len(value), 2, 0)
        if not isinstance(value, np.ndarray):
            value = exact(value) if keyword.is_typed else without_na(value, keyword.gap)
        value = value[:, None]
    return value if value.shape[:1] in ((), (1,)) else _Rows(value)


def _each(change: Callable[[Any], Any], keyword: Keyword, value: Any) -> Any:
    """Change an input or, if it is a list of keys, each of those."""
    is_list = isinstance(value, list) or (type(value) is tuple and several_keys(value))
    return list(map(change, value)) if is_list and keyword.role is Role.KEY else change(value)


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
        and are_same(frame[key.name], key)
    )


def _together(*partitions: Any) -> tuple[Any, ...]:
    return partitions


def has_rows(call: Call) -> bool:
    """Tell whether the partitions need to know where they start."""
    return any(isinstance(each, _Rows) for each in (*call.inputs.values(), *_keys(call)))


def without_nullables(call: Call) -> Call:
    """Make floats of a user's values that may hold NA, so that all partitions are alike."""
    call = call._replace(widens=True) if call.operation.is_serial else call
    series = {k: v for k, v in call.arguments.items() if isinstance(v, dd.Series | pd.Series)}
    found = {
        k: v for k, v in series.items() if v.dtype.kind in "biu" and not lacks_missing(v.dtype)
    }
    return call.with_inputs(**{name: each.astype(float) for name, each in found.items()})


def marked_stepwise(call: Call, frame: Any) -> Call:
    """Tell all partitions if an input per lane may differ by row, since a short one cannot see."""
    given = (v for k, v in call.inputs.items() if call.keywords[k].role is Role.PER_LANE)
    return call._replace(stepwise=any(may_have_rows(each, frame) for each in given))


def frequencies(call: Call) -> Call:
    """Return a call with only those inputs that may be frequencies."""
    groupers, reset = (
        [k for k in _keys(call) if isinstance(k, pd.Grouper)],
        call.inputs.get("reset"),
    )
    plain = call._replace(inputs={})
    return plain.with_inputs(by=groupers or None, reset=reset if is_frequency(reset) else None)


def names_in(call: Call) -> list[Any]:
    """Return all that the inputs could mean as the name of a column."""
    return names_among([*call.inputs.values(), *_keys(call)])


def names_among(given: list[Any]) -> list[Any]:
    """Do that for some arguments."""
    return list(filter(is_name, (e.key if isinstance(e, pd.Grouper) else e for e in given)))


def _keys(call: Call) -> list[Any]:
    by = call.inputs.get("by")
    return by if isinstance(by, list) else [by]


def for_partition(call: Call, packed: Any, start: int, is_last: bool) -> Call:
    """Return the call for the partition that `packed` begins with."""
    stop = start + len(packed[0])

    def own(name: str, value: Any) -> Any:
        if isinstance(value, _Lazy):
            part = packed[value.number]
            if not (value.is_aligned or part.index.equals(packed[0].index)):
                raise ValueError(f"{name} must have the frame's labels in each partition")
            # Or else it could pass for a column, which would then be left out of the result.
            if call.span == "reduce":  # whose labels take the key's name
                return part.copy()
            if not isinstance(part, pd.Series):
                return part
            return ByStep(part) if call.keywords[name].role is Role.PER_LANE else part.rename(None)
        if isinstance(value, _Rows):
            if len(value.values) < stop or (is_last and len(value.values) > stop):
                raise ValueError(f"{name} must have a value for each row, not {len(value.values)}")
            return value.values[start:stop]
        return value

    return map_inputs(call, lambda name, keyword, value: _each(partial(own, name), keyword, value))
