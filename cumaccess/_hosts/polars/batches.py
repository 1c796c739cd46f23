"""A batch's columns as the earlier ones were. Numbers and units are cast further down."""

from functools import lru_cache
from typing import Any

import polars as pl

from ..._chunked import Context
from ..._chunked.casts import forget_dtype
from ..._planning import Call
from .dtypes import cast_exactly, column_for


def check_columns(names: list[str] | None, context: Context) -> None:
    """Raise unless a batch has the columns of the first, in any order. A Series has None."""
    if (first := context.fact("columns", own := names and sorted(names))) != own:
        old, new = ("a Series" if each is None else each for each in (first, own))
        raise ValueError(f"the columns must stay the same, {old}, not become {new}")


def like_earlier(call: Call, values: pl.Series, context: Context) -> pl.Series:
    """Return a column in a dtype in which the states can go on, with no value changed."""
    if not call.operation.has_typed_states:
        return values
    fact, kind = ("dtype", *context.owners), values.dtype
    first = _kind_in(context.fact(fact, _stored(kind)))
    if first == kind or (_is_number(call, first) and _is_number(call, kind)):
        return values
    if (cast := cast_exactly(values, first)) is not None:
        return cast
    zone, own_zone = (getattr(each, "time_zone", None) for each in (first, kind))
    is_finer = kind in (pl.Datetime, pl.Duration) and type(first) is type(kind)
    if first == pl.Null and call.operation.is_blank:
        forget_dtype(call.operation, context)
    elif is_finer and bool(zone) == bool(own_zone):
        values = values.dt.convert_time_zone(zone) if zone else values
    else:
        hint = "; give the reader a dtype for a column that may start blank" * (first == pl.Null)
        raise TypeError(f"the data must stay {first} throughout, not turn into {kind}{hint}")
    context.before.facts[fact] = _stored(values.dtype)
    return values


def _is_number(call: Call, kind: Any) -> bool:
    return (column := column_for(kind, call.operation)) is not None and not column.encodes


@lru_cache(maxsize=64)
def _stored(kind: Any) -> bytes:
    """Return a dtype in Arrow's format, since polars' pickles hold for one version only."""
    return pl.Series(dtype=kind).to_frame().write_ipc_stream(None).getvalue()


@lru_cache(maxsize=64)
def _kind_in(stored: bytes) -> Any:
    return pl.read_ipc_stream(stored).dtypes[0]
